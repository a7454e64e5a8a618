"""ConvoKit corpora, as a folder or a zip, in the old layout or the new. Pickled fields are never opened."""

import io
import sqlite3
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import lru_cache, partial
from pathlib import Path, PurePosixPath
from typing import Any

import msgspec

from discorpus.pipelines.sources.formats.json_rows import read_json
from discorpus.pipelines.sources.formats.streams import blaming, buffered, refuse_padding
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.pipelines.sources.record import Item, ReadOptions, Source
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import stream_values

UTTERANCES = ("utterances.jsonl", "utterances.json")
_CONVERSATIONS = "conversations.json"
_OLD_KEYS = {"user": "speaker", "root": "conversation_id"}
_PICKLED = "<##bin"  # how a reference into a pickle file starts


def is_corpus(folder: Path) -> bool:
    return any((folder / name).is_file() for name in UTTERANCES)


class ConvoKitSource(Source):
    """Utterances, with the titles that ConvoKit keeps apart from them."""

    @property
    def files(self) -> list[Path]:
        if not self.path.is_dir():
            return [self.path]
        return [self.path / name for name in (*UTTERANCES, _CONVERSATIONS) if (self.path / name).is_file()]

    def read(self, options: ReadOptions) -> Iterator[Item]:
        # SQLite gives the empty name a temporary file, so a large corpus's titles need no memory.
        with ExitStack() as stack, closing(sqlite3.connect("", check_same_thread=False)) as index:
            with blaming(self.path):
                folder = self.path if self.path.is_dir() else self._in_zip(stack)
            index.execute("CREATE TABLE threads (id TEXT PRIMARY KEY, meta BLOB)")
            if (folder / _CONVERSATIONS).is_file():
                with _open(folder / _CONVERSATIONS) as stream:
                    index.executemany(
                        "INSERT OR REPLACE INTO threads VALUES (?, ?)",
                        _threads(stream, folder / _CONVERSATIONS, options),
                    )
            thread_meta = lru_cache(maxsize=4096)(partial(_look_up, index))

            def flatten(utterance: Any) -> Any:
                if not isinstance(utterance, dict):
                    return utterance
                meta = utterance.pop("meta", None)
                row = utterance
                if "user" in row or "root" in row:
                    row = {_OLD_KEYS.get(key, key): value for key, value in utterance.items()}
                # In the user's own corpora, `meta` may have keys such as `id` that mean something else.
                return thread_meta(str(row.get("conversation_id"))) | _known(meta) | row

            utterances = next((folder / name for name in UTTERANCES if (folder / name).is_file()), None)
            if utterances is None:
                raise DiscorpusError(f"{self.path}: {UTTERANCES[0]} is missing. Copy the corpus again.")

            def outcomes(normaliser: Normaliser) -> Iterator[Outcome]:
                with _open(utterances) as stream:
                    yield from read_json(stream, normaliser, flatten)

            yield from Normaliser.read(utterances, options, outcomes)

    def _in_zip(self, stack: ExitStack) -> zipfile.Path:
        refuse_padding(self.path)
        archive = stack.enter_context(zipfile.ZipFile(stack.enter_context(self.path.open("rb"))))
        members = map(PurePosixPath, archive.namelist())
        folders = {member.parent for member in members if member.name in UTTERANCES}
        if len(folders) != 1:
            raise DiscorpusError(
                f"{self.path}: a zip must hold one ConvoKit corpus, and this has {len(folders)} "
                f"folders with {UTTERANCES[0]}. Unpack it and give the files inside."
            )
        return zipfile.Path(archive).joinpath(*folders.pop().parts)


@contextmanager
def _open(file: Path | zipfile.Path) -> Iterator[io.BufferedReader]:
    with blaming(file), file.open("rb") as stream:
        yield buffered(stream)


def _known(meta: object) -> dict[str, Any]:
    """The metadata that has a readable value."""
    if not isinstance(meta, dict):
        return {}
    return {
        key: value
        for key, value in meta.items()
        if value is not None and (type(value) is not str or (value and not value.startswith(_PICKLED)))
    }


def _threads(stream: io.BufferedReader, file: object, options: ReadOptions) -> Iterator[tuple[str, bytes]]:
    """What each conversation lends its utterances."""
    lent = {
        "title",
        "subreddit",
        "over_18",
        "link_flair_text",
        *options.columns.values(),
        *options.passthrough,
    }
    values = stream_values(stream, "{}", file)
    for thread, entry in zip(values, values, strict=True):
        meta = _known(entry.get("meta", entry))
        yield thread, msgspec.msgpack.encode({key: meta[key] for key in lent if key in meta})


def _look_up(index: sqlite3.Connection, thread: str) -> dict[str, Any]:
    found = index.execute("SELECT meta FROM threads WHERE id = ?", (thread,)).fetchone()
    return msgspec.msgpack.decode(found[0]) if found else {}
