"""Blanking forgotten posts in the ConvoKit corpora that builds have downloaded.

Deleting a zip would only make the next build fetch the posts again. Every utterance keeps its place and id.
"""

import json
import logging
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Any

import pyarrow.compute as pc

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.keys import author_hash, key
from discorpus.pipelines.sources.formats.streams import buffered
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.pipelines.storage.sources import stamp
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import PARTIAL, replacing, write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.json_lines import decode, stream_values
from discorpus.schemas.reddit import CORPUS_NAME

_UTTERANCES = "utterances.jsonl"
_HARMLESS = ("score", "subreddit", "retrieved_on", "timestamp", "over_18")
_DAMAGE = (zipfile.BadZipFile, zlib.error, DiscorpusError, EOFError, ValueError, KeyError, AttributeError)


class _Unchanged(Exception):
    pass


def downloaded(workspace: Workspace) -> list[Path]:
    return sorted(file for file in workspace.root.glob("downloads/*.zip") if CORPUS_NAME.fullmatch(file.stem))


def sweep_downloads(workspace: Workspace, salt: bytes) -> list[Path]:
    """Go through each zip once for each state of the list. Returns those that could not be read."""
    forgotten, record = ForgetList.load(workspace.private), workspace.private / "downloads.json"
    if not forgotten or not (files := downloaded(workspace)):
        return []

    def state(file: Path) -> str:
        return fingerprint(stamp(file), len(forgotten))

    swept, damaged = json.loads(record.read_bytes()) if record.exists() else [], []
    for partial in workspace.root.glob(f"downloads/.*{PARTIAL}"):
        partial.unlink()
    if waiting := [file for file in files if state(file) not in swept]:
        blanker = _Blanker(forgotten, salt, _blanked_ids(workspace))
        for file in waiting:
            try:
                blanker.rewrite(file)
            except _Unchanged:
                pass
            except _DAMAGE as error:
                logging.getLogger(__name__).warning("Cannot clear %s (%s)", file, type(error).__name__)
                damaged.append(file)
        write_text(record, json.dumps([state(file) for file in files if file not in damaged]))
    return damaged


def _blanked_ids(workspace: Workspace) -> set[int]:
    """A copy is known by its cleaned text, which only the parts had."""
    found: set[int] = set()
    for part in workspace.private.glob("records/[!.]*.parquet"):
        table = read_parquet(part, ["_id_key", "_reason"])
        found.update(table["_id_key"].filter(pc.equal(table["_reason"], "forgotten")).to_pylist())
    return found


class _Blanker:
    def __init__(self, forgotten: ForgetList, salt: bytes, blanked: set[int]) -> None:
        self.listed, self.salt = forgotten.hashes, salt
        self.ids = blanked | self.listed["post"] | self.listed["id"]
        self.is_changed = False

    def rewrite(self, file: Path) -> None:
        self.is_changed = False
        with zipfile.ZipFile(file) as old, replacing(file) as partial:
            # The utterances come first, since they tell who started each conversation.
            members = sorted(old.namelist(), key=lambda name: PurePosixPath(name).name != _UTTERANCES)
            if not members or PurePosixPath(members[0]).name != _UTTERANCES:
                raise KeyError(_UTTERANCES)
            with zipfile.ZipFile(partial, "w", zipfile.ZIP_DEFLATED, compresslevel=3) as new:
                for member in members:
                    with old.open(member) as source, new.open(member, "w", force_zip64=True) as target:
                        self._copy(PurePosixPath(member).name, source, target)
            if not self.is_changed:
                raise _Unchanged

    def _copy(self, name: str, source: IO[bytes], target: IO[bytes]) -> None:
        if name == _UTTERANCES:
            target.writelines(map(self._utterance, buffered(source)))
        elif name in ("conversations.json", "speakers.json", "users.json"):
            values, separator = stream_values(buffered(source), "{}"), ""
            target.write(b"{")
            for label, entry in zip(values, values, strict=True):
                if name == "conversations.json":
                    entry = self._conversation(label, entry)
                elif self._is_forgotten_account(label):
                    self.is_changed = True
                    continue
                target.write(f"{separator}{json.dumps(label)}: {json.dumps(entry)}".encode())
                separator = ", "
            target.write(b"}")
        else:
            shutil.copyfileobj(source, target)

    def _utterance(self, line: bytes) -> bytes:
        if not line.strip():
            return line
        utterance = decode(line)
        speaker = "speaker" if "speaker" in utterance else "user"
        thread, meta = utterance.get("conversation_id", utterance.get("root")), utterance.get("meta") or {}
        own = key(f"{'t3' if utterance['id'] == thread else 't1'}_{utterance['id']}")
        if (
            own in self.ids
            or self._is_forgotten_account(utterance[speaker])
            or key(str(meta.get("subreddit")).lower()) in self.listed["subreddit"]
        ):
            self.ids.add(own)
            blank = utterance | {"text": "[deleted]", speaker: "[deleted]", "meta": _bare(meta)}
        elif meta.get("permalink") and self._has_lost_title(thread):  # A link spells the title out.
            blank = utterance | {"meta": meta | {"permalink": ""}}
        else:
            return line
        self.is_changed |= blank != utterance
        return json.dumps(blank).encode() + b"\n"

    def _conversation(self, thread: str, entry: dict[str, Any]) -> dict[str, Any]:
        meta = entry.get("meta", entry)
        title = key(" ".join(str(meta.get("title")).split()))
        if not self._has_lost_title(thread) and title not in self.listed["title"]:
            return entry
        self.is_changed |= _bare(meta) != meta
        return entry | {"meta": _bare(meta)} if "meta" in entry else _bare(meta)

    def _has_lost_title(self, thread: str) -> bool:
        return (post := key(f"t3_{thread}")) in self.ids or post in self.listed["thread"]

    def _is_forgotten_account(self, name: object) -> bool:
        return bool(self.listed["author"]) and key(author_hash(str(name), self.salt)) in self.listed["author"]


def _bare(meta: dict[str, Any]) -> dict[str, Any]:
    return {name: value if name in _HARMLESS else None for name, value in meta.items()}
