"""ConvoKit's Reddit corpora by name."""

import logging
import os
import shutil
import site
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from filelock import FileLock

from discorpus.schemas.errors import DiscorpusError, require_extra

ATTEMPTS = 3
RETRY_SECONDS = 5.0
STALL_SECONDS = 120.0

_SCRIPT = "import sys, convokit; convokit.download(sys.argv[1], verbose=False, data_dir=sys.argv[2])"
# What ConvoKit ends with when its server lacks the corpus; trying again cannot help.
_NO_SUCH_CORPUS = ("HTTP Error 404", "unknown url type")

logger = logging.getLogger(__name__)


def download_corpus(name: str, folder: Path) -> Path:
    """The corpus's zip in `folder`, where it appears only once it is whole."""
    target = folder / f"{name}.zip"
    if target.is_file():
        return target
    require_extra("convokit", "convokit")
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / f".{name}.lock"):
        for abandoned in folder.glob(f".{name}-partial-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        if not target.is_file():  # another process may have fetched it while we waited
            _fetch(name, target)
    return target


def _fetch(name: str, target: Path) -> None:
    for attempt in range(ATTEMPTS):
        time.sleep(RETRY_SECONDS * attempt)
        logger.info("Downloading %s (attempt %d of %d)", name, attempt + 1, ATTEMPTS)
        with tempfile.TemporaryDirectory(prefix=f".{name}-partial-", dir=target.parent) as temporary:
            scratch = Path(temporary).resolve()
            failure = _run_convokit(name, scratch)
            if failure is None:  # ConvoKit has unpacked the zip, which checks every member's CRC
                (scratch / target.name).replace(target)
                return
        if any(sign in failure for sign in _NO_SUCH_CORPUS):
            raise DiscorpusError(
                f"{name}: there is no such file, and ConvoKit has no corpus of that name ({failure}). "
                "Subreddit names are case-sensitive, and its corpora end in October 2018."
            )
    raise DiscorpusError(
        f"{name}: the download failed {ATTEMPTS} times ({failure}). "
        "Check the connection, or download the corpus's zip yourself and give its path."
    )


def _run_convokit(name: str, scratch: Path) -> str | None:
    """Return why the download failed, if it did. ConvoKit has no time-out, so it is killed when it stalls."""
    # ConvoKit keeps its settings, and a list of downloads that it trusts unchecked, in the home folder.
    homes = {"HOME": str(scratch), "USERPROFILE": str(scratch), "PYTHONUSERBASE": site.getuserbase()}
    log = scratch / "log.txt"
    with log.open("wb") as errors:
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", _SCRIPT, name, str(scratch)],
            env=os.environ | homes,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=errors,
        )
    try:
        written = 0
        while process.poll() is None:
            try:
                process.wait(STALL_SECONDS)
            except subprocess.TimeoutExpired:
                before, written = written, _bytes_in(scratch)
                if written == before:
                    return f"nothing arrived for {STALL_SECONDS:g} seconds"
    finally:
        process.kill()
        process.wait()
    if process.returncode == 0:
        return None
    return log.read_text(errors="replace").strip().rpartition("\n")[2] or f"exit status {process.returncode}"


def _bytes_in(folder: Path) -> int:
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
