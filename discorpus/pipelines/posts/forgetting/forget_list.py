"""The hashes of what has been forgotten, and the screens that keep it out of the private files."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.orchestration.errors import without_quotations
from discorpus.pipelines.posts import keys
from discorpus.pipelines.posts.forgetting.matching import Claim, Entry, Index, Matches
from discorpus.pipelines.storage.parquet import open_parquet, read_parquet, write_parquet
from discorpus.pipelines.storage.sources import stamp
from discorpus.schemas.fingerprint import fingerprint

KINDS = (
    "request",  # something that was asked for, as opposed to what followed from it
    "author",
    "subreddit",
    "post",  # an id
    "id",  # an id in format 1, which also names the record that has another id now
    "former",  # a named record's id in format 1 with its author, for the files of that format
    "copy",  # the id of a copy with its text
    "thread",  # an id whose rows lose their title
    "title",
    "article",  # the id of a post whose connective examples go
    "name",  # an account as a file's name may spell it
)

_FILE = "forgotten.parquet"
_SCHEMA = pa.schema(
    [
        ("kind", pa.string()),
        ("key", pa.uint64()),
        ("signature", keys.SIGNATURE),
        ("since", pa.int64()),
        ("owner", pa.uint64()),
    ]
)
_LESSON = b"forgotten"
_SURVIVING = (
    *("_id_key", "_former_key", "_given_key", "_thread_key", "_parent_as_post_key"),
    *("_is_movable", "_nsfw", "_words"),
    *("_id_code", "_thread_code", "_parent_code", "_line", "_is_chosen", "_marks"),
)
_WORD_OF_A_NAME = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*|\d+")
_LONGEST_NAME = 40


@dataclass
class ForgetList:
    """It only ever grows. `load` shares one between callers, so make a larger one with `plus`."""

    hashes: dict[str, set[int]] = field(default_factory=lambda: {kind: set() for kind in KINDS})
    texts: dict[int, Claim] = field(default_factory=dict)
    signatures: dict[bytes, Claim] = field(default_factory=dict)

    @staticmethod
    def load(private: Path) -> ForgetList:
        path = private / _FILE
        return _read(path, stamp(path)) if path.exists() else ForgetList()

    def save(self, private: Path) -> None:
        rows = [dict(zip(_SCHEMA.names, entry, strict=True)) for entry in self]
        write_parquet(private / _FILE, pa.Table.from_pylist(rows, _SCHEMA))

    def __iter__(self) -> Iterator[Entry]:
        yield from (Entry(kind, key) for kind in KINDS for key in self.hashes[kind])
        yield from (Entry("text", key, None, *claim) for key, claim in self.texts.items())
        yield from (Entry("signature", None, each, *claim) for each, claim in self.signatures.items())

    def __len__(self) -> int:
        return sum(map(len, (*self.hashes.values(), self.texts, self.signatures)))

    def lacks(self, entry: Entry) -> bool:
        """A text that is listed is lacked again by the entry of an earlier post."""
        if entry.kind in self.hashes:
            return entry.key not in self.hashes[entry.kind]
        claim = self.signatures.get(entry.signature) if entry.signature else self.texts.get(entry.key or 0)
        return claim is None or (claim.since is not None and (entry.since or claim.since) < claim.since)

    def plus(self, entries: Iterable[Entry]) -> ForgetList:
        hashes = {kind: set(each) for kind, each in self.hashes.items()}
        larger = ForgetList(hashes, dict(self.texts), dict(self.signatures))
        for kind, key, signature, since, owner in filter(larger.lacks, entries):
            if signature:
                larger.signatures[signature] = Claim(since, owner)
            elif kind == "text":
                larger.texts[key or 0] = Claim(since, owner)
            else:
                hashes[kind].add(key or 0)
        return larger

    @property
    def fingerprint(self) -> str:
        """Of the requests alone: the rest follows from them and the sources, and can grow during a build."""
        return fingerprint(sorted(self.hashes["request"]))

    def matches(self, table: pa.Table) -> Matches:
        return Matches(table, self._index)

    def screen_records(self, table: pa.Table) -> pa.Table:
        """Blank a part's forgotten records, which still count as read.

        What they would teach the list goes into the table's metadata, for `lesson_in` to find.
        """
        if not self:
            return table
        found = self.matches(table)
        metadata = {name: value for name, value in (table.schema.metadata or {}).items() if name != _LESSON}
        if lesson := list(filter(self.lacks, found.lesson())):
            metadata[_LESSON] = msgspec.json.encode(lesson)
        blanks = {"title": found.untitled, "_title_key": found.untitled, "parent_text": found.orphaned}
        blanks |= dict.fromkeys(("_thread_author", "_crosspost_author"), found.untitled)
        stand_ins = {"_reason": "forgotten", "_signature": bytes(keys.SIGNATURE_BYTES)}

        def screened(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
            is_blank = found.gone | blanks.get(name, False)
            if name in _SURVIVING or not np.any(is_blank):
                return column
            return pc.if_else(is_blank, pa.scalar(stand_ins.get(name), column.type), column)

        columns = list(map(screened, table.column_names, table.columns))
        return pa.table(columns, table.schema.with_metadata(metadata))

    def screen_reject(self, reject: dict[str, Any], salt: bytes) -> dict[str, Any]:
        """Once anything is forgotten, keep only where a malformed line is.

        It can be any piece of a post in any spelling, which no hash would recognise.
        """
        if not self:
            return reject
        file, cause = self.screen_name(reject["file"], salt), without_quotations(reject["cause"])
        return reject | {"file": file, "cause": self.screen_name(cause, salt), "raw": ""}

    def screen_name(self, name: str, salt: bytes) -> str:
        """A file's name with `forgotten` in the place of each listed account or subreddit."""
        if not (self.hashes["author"] or self.hashes["subreddit"]):
            return name
        if (name, salt) not in self._screened:
            words, screened, done = list(_WORD_OF_A_NAME.finditer(name)), "", 0
            for number, first in enumerate(words):
                start, following = first.start(), words[number : number + _LONGEST_NAME]
                ends = [word.end() for word in following if done <= start >= word.end() - _LONGEST_NAME]
                if end := max((end for end in ends if self._lists_name(name[start:end], salt)), default=0):
                    screened, done = f"{screened}{name[done:start]}forgotten", end
            self._screened[name, salt] = screened + name[done:]
        return self._screened[name, salt]

    def _lists_name(self, name: str, salt: bytes) -> bool:
        return (
            name_key(name, salt) in self.hashes["name"]
            or keys.key(keys.author_hash(name, salt)) in self.hashes["author"]
            or keys.key(keys.published_subreddit(name.lower(), salt)) in self.hashes["subreddit"]
        )

    @cached_property
    def _screened(self) -> dict[tuple[str, bytes], str]:
        return {}

    @cached_property
    def _index(self) -> Index:
        return Index(self.hashes, self.texts, self.signatures)


def name_key(account: str, salt: bytes) -> int:
    """The same whatever stands between the name's words."""
    return keys.key(keys.author_hash(re.sub(r"[\W_]+", "", account), salt))


def lesson_in(part: Path) -> list[Entry]:
    """What the cleaning job that blanked this part learnt from its records."""
    with open_parquet(part) as file:
        return msgspec.json.decode((file.schema_arrow.metadata or {}).get(_LESSON, b"[]"), type=list[Entry])


@lru_cache(maxsize=1)
def _read(path: Path, _stamp: str) -> ForgetList:
    forgotten = ForgetList().plus(Entry(**row) for row in read_parquet(path).to_pylist())
    if not forgotten.hashes["request"]:  # Format 1 did not tell requests from what followed.
        forgotten.hashes["request"].update(
            *(forgotten.hashes[kind] for kind in ("id", "author", "subreddit"))
        )
    return forgotten
