"""The database in which `discorpus serve` keeps Prefect's history of runs."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

from platformdirs import user_state_path

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import replacing
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint

# Prefect insists on a write-ahead log, whose shared memory fails on a network file system, and a home folder
# may be on one too. With this VFS, SQLite locks the file for one process and shares no memory.
_ONE_PROCESS = "vfs=unix-excl"
_FORMER_FILE = "prefect/prefect.db"
_CLEARING = """
    UPDATE flow_run_state SET message = NULL, data = NULL;
    UPDATE task_run_state SET message = NULL, data = NULL;
    DELETE FROM log;
    DELETE FROM event_resources;
    DELETE FROM events;
    VACUUM;
    PRAGMA wal_checkpoint(TRUNCATE);
"""


def database_file(workspace: Workspace) -> Path:
    """Outside the dataset, which is often on a network file system."""
    return user_state_path("discorpus") / "serve" / f"{fingerprint(str(workspace.root.resolve()))}.db"


def database_url(workspace: Workspace) -> str:
    """Takes over a history that an earlier version kept in the dataset. Only one `serve` may call it."""
    file, former = database_file(workspace), workspace.private / _FORMER_FILE
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if clear_former_messages(workspace):
        if not file.exists():
            with replacing(file) as partial:
                shutil.copyfile(former, partial)
        for each in former.parent.glob(f"{former.name}*"):
            each.unlink()
    return f"sqlite+aiosqlite:///file:{quote(str(file))}?{_ONE_PROCESS}&uri=true"


def clear_former_messages(workspace: Workspace) -> bool:
    """Earlier versions let errors quote posts. The runs stay. False if there is no such history."""
    former = workspace.private / _FORMER_FILE
    if not former.exists():
        return False
    try:
        with closing(sqlite3.connect(former, timeout=60)) as database:
            database.executescript(_CLEARING)
    except sqlite3.Error as error:
        raise DiscorpusError(
            f"Cannot clear the error messages in {former} ({error}). "
            "Stop `discorpus serve` and try again, or delete that file and its history of runs."
        ) from error
    return True
