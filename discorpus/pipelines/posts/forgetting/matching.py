"""Which rows of a table the forget list reaches: in a part, a cache, the rejects or a release."""

import re
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.posts import keys

COLUMNS = (
    *("id", "thread_id", "author", "subreddit", "created_utc", "title", "text", "omitted", "reason"),
    *("_id_key", "_former_key", "_thread_key", "_text_key", "_title_key", "_signature"),
    *("parent_id", "parent_text"),
    *("_thread_author", "_crosspost_key", "_crosspost_author", "_examples"),
)
"""Those that matter here. A table has some of them, and a cache, which has no `text`, adds `edus`.

A shard of connective examples is known by its `article` alone, and the posts behind it have `_examples`.
"""

_STORED_KEYS = {"id": "_id_key", "thread_id": "_thread_key", "text": "_text_key", "title": "_title_key"}
_SIMILARITY = 0.7
_LONG_WORD = re.compile(r"\w{5,}")
_DISTINCTIVE_CHARACTERS = 120
_UNDATED = np.iinfo(np.int64).min


class Entry(NamedTuple):
    """A row of the list."""

    kind: str
    key: int | None
    signature: bytes | None = None
    since: int | None = None
    owner: int | None = None


class Claim(NamedTuple):
    """When a forgotten text was posted, and the key of its author. Another's earlier post is no copy."""

    since: int | None
    owner: int | None


def is_distinctive(text: str, words: int = 20, long_words: int = 8) -> bool:
    """Whether two people are unlikely to have written it independently. Stock phrases use short words."""
    return len(text.split()) >= words or len(set(_LONG_WORD.findall(text.lower()))) >= long_words


class Index:
    """The list as sorted arrays."""

    def __init__(
        self, hashes: Mapping[str, set[int]], texts: Mapping[int, Claim], signatures: Mapping[bytes, Claim]
    ) -> None:
        listed = {**hashes, "text": set(texts)}
        self.keys = {kind: np.array(sorted(each), np.uint64) for kind, each in listed.items()}
        self.text_claims = _claim_arrays([texts[key] for key in sorted(texts)])
        ordered = sorted(signatures)
        self.signature_claims = _claim_arrays([signatures[each] for each in ordered])
        self.signatures = np.frombuffer(b"".join(ordered), np.uint8).reshape(-1, keys.SIGNATURE_BYTES)
        self.bands = [
            np.unique(keys.band_keys(self.signatures, band), return_index=True) for band in range(keys.BANDS)
        ]


class Matches:
    """Each property has a boolean for each row. Near copies are found only with a `_signature` column."""

    def __init__(self, table: pa.Table, index: Index) -> None:
        self.table, self._index = table, index
        self._columns = set(table.column_names)
        self._known_keys: dict[str, np.ndarray] = {}
        self._may_be_format_1 = self._columns.isdisjoint(("_former_key", "omitted"))

    @cached_property
    def named(self) -> np.ndarray:
        """The rows that a request names by id, author or subreddit. A blanked record has nothing left."""
        by_id = self._lists("post", "id") | self._lists("id", "id") | self._lists("id", "_former_key")
        is_named = by_id | self._lists("author", "author") | self._lists("subreddit", "subreddit")
        return is_named & self._has("id")

    @cached_property
    def copies(self) -> np.ndarray:
        return (self._repeats[0] | self._lists("copy", "id", "text")) & ~self.named

    @cached_property
    def originals(self) -> np.ndarray:
        """The rows that stay although a forgotten post repeats them, since another wrote them first."""
        return self._repeats[1] & ~self.gone

    @cached_property
    def gone(self) -> np.ndarray:
        former = self._may_be_format_1 and self._lists("former", "id", "author")
        return self.named | self.copies | former | self._lists("article", "article")

    @cached_property
    def untitled(self) -> np.ndarray:
        """The rows that stay, but whose title is a forgotten post's."""
        in_thread = self._is_post("thread_id") & self._lists_post("thread_id")
        listed = self._lists("thread", "id") | self._lists("thread", "thread_id")
        repeated = self._lists("title", "title")
        return ((in_thread | listed | repeated) & self._has("title") | self._borrows_title) & ~self.gone

    @cached_property
    def orphaned(self) -> np.ndarray:
        """The rows that stay, but whose `parent_text` is a forgotten post's."""
        found = np.zeros(len(self.table), bool)
        if (held := self._has("parent_text")).any() and pa.types.is_string(self.table["parent_text"].type):
            parents = self.table.select(["parent_id", "parent_text"]).filter(held)
            matches = Matches(parents.rename_columns(["id", "text"]), self._index)
            found[held] = matches.named | matches.copies
        return found & ~self.gone

    def lesson(self) -> Iterator[Entry]:
        """What the list needs in order to know these rows elsewhere, and their copies, once they are gone."""
        named, has_text = self.named, self._has("text")
        yield from self._entries("post", named, "id")
        yield from self._entries("former", named & self._has("_former_key"), "_former_key", "author")
        if "text" not in self._columns:
            yield from self._cached_texts()
            return
        if self._may_be_format_1 and "reason" not in self._columns:  # The rejects are alike in every format.
            yield from self._entries("id", named, "id")
        yield from self._texts(np.flatnonzero(named & has_text))
        if "_examples" in self._columns:
            yield from self._entries("article", self.gone, "id")
            return
        for title in self.table["title"].filter(named & self._is_post("id")).drop_null().to_pylist():
            if is_distinctive(title, words=5, long_words=3):
                yield Entry("title", keys.key(title))

        yield from self._entries("copy", self.copies, "id", "text")
        yield from self._entries("thread", self.copies & self._is_post("id") | self._borrows_title, "id")
        # These tell whose a post is even where the post itself says [deleted].
        in_own_thread = self._lists("author", "_thread_author") & self._is_post("thread_id")
        yield from self._entries("post", in_own_thread, "thread_id")
        is_crossposted = self._lists("author", "_crosspost_author") & self._has("_crosspost_key")
        yield from self._entries("post", is_crossposted, "_crosspost_key")

    def keys(self, column: str) -> np.ndarray:
        """The key of each value, and 0 for none."""
        if column not in self._known_keys:
            self._known_keys[column] = self._hash(column)
        return self._known_keys[column]

    def _hash(self, column: str) -> np.ndarray:
        name = stored if (stored := _STORED_KEYS.get(column)) in self._columns else column
        if name not in self._columns:
            return np.zeros(len(self.table), np.uint64)
        values = self.table[name]
        if not pa.types.is_integer(values.type):
            values = pc.utf8_lower(values) if name == "subreddit" else values
            distinct = values.combine_chunks().dictionary_encode()
            values = keys.keys(distinct.dictionary.to_pylist()).take(distinct.indices)
        return values.fill_null(0).to_numpy()

    @cached_property
    def _borrows_title(self) -> np.ndarray:
        by_author = self._lists("author", "_thread_author") | self._lists("author", "_crosspost_author")
        return by_author | self._lists_post("_crosspost_key") & self._has("title")

    @cached_property
    def _repeats(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows with a listed text, or nearly: those that came after it, and those that came before."""
        later, earlier = np.zeros((2, len(self.table)), bool)
        for rows, (since, owner) in self._claims():
            author, created = self.keys("author")[rows], self._created[rows]
            is_another = (author != 0) & (owner != 0) & (author != owner)
            came_first = is_another & (created != _UNDATED) & (created < since)
            later[rows[~came_first]] = True
            earlier[rows[came_first]] = True
        return later, earlier

    def _claims(self) -> Iterator[tuple[np.ndarray, list[np.ndarray]]]:
        index = self._index
        if len(index.keys["text"]):
            rows, places = _find(index.keys["text"], self.keys("text"))
            yield rows, [each[places] for each in index.text_claims]
        if len(index.signatures) and "_signature" in self._columns:
            signatures, has_text = keys.signature_rows(self.table["_signature"]), self._has("text")
            for band, (listed, owners) in enumerate(index.bands):
                rows, places = _find(listed, keys.band_keys(signatures, band))
                similarity = keys.similarity(signatures[rows], index.signatures[owners[places]])
                is_near = has_text[rows] & (similarity >= _SIMILARITY)
                yield rows[is_near], [each[owners[places[is_near]]] for each in index.signature_claims]

    @cached_property
    def _created(self) -> np.ndarray:
        if "created_utc" not in self._columns:
            return np.full(len(self.table), _UNDATED)
        return self.table["created_utc"].cast(pa.int64()).fill_null(_UNDATED).to_numpy()

    def _texts(self, rows: np.ndarray) -> Iterator[Entry]:
        texts = zip(rows, self.table["text"].take(rows).to_pylist(), strict=True)
        distinctive = {row: text for row, text in texts if is_distinctive(text)}
        signatures = keys.signatures(list(distinctive.values()))
        for (row, text), signature in zip(distinctive.items(), signatures, strict=True):
            since = None if self._created[row] == _UNDATED else int(self._created[row])
            claim = Claim(since, int(self.keys("author")[row]))
            yield Entry("text", keys.key(text), None, *claim)
            yield Entry("signature", None, signature.tobytes(), *claim)

    def _cached_texts(self) -> Iterator[Entry]:
        """A cache may be all that is left of a post. It shows only how long the text was."""
        if "edus" in self._columns:
            for row in self.table.select(["_text_key", "edus"]).filter(self.named).to_pylist():
                if row["edus"] and row["edus"][-1]["end"] >= _DISTINCTIVE_CHARACTERS:
                    yield Entry("text", row["_text_key"])

    def _entries(self, kind: str, rows: np.ndarray, *columns: str) -> Iterator[Entry]:
        if rows.any():
            yield from (Entry(kind, key) for key in self._joined(columns)[rows].tolist())

    def _lists(self, kind: str, *columns: str) -> np.ndarray:
        found = np.zeros(len(self.table), bool)
        if len(listed := self._index.keys[kind]):
            found[_find(listed, self._joined(columns))[0]] = True
        return found

    def _lists_post(self, column: str) -> np.ndarray:
        return self._lists("post", column) | self._lists("id", column)

    def _joined(self, columns: tuple[str, ...]) -> np.ndarray:
        return np.bitwise_xor.reduce([self.keys(column) for column in columns])

    def _has(self, column: str) -> np.ndarray:
        if column not in self._columns:
            return np.zeros(len(self.table), bool)
        return self.table[column].is_valid().to_numpy()

    def _is_post(self, column: str) -> np.ndarray:
        if column not in self._columns:
            return np.zeros(len(self.table), bool)
        return pc.starts_with(self.table[column], "t3_").fill_null(False).to_numpy()


def _find(listed: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The positions of the wanted keys that are listed, and their positions in the list."""
    places = np.searchsorted(listed, wanted).clip(max=len(listed) - 1)
    rows = np.flatnonzero(listed[places] == wanted)
    return rows, places[rows]


def _claim_arrays(claims: list[Claim]) -> tuple[np.ndarray, np.ndarray]:
    since = np.array([_UNDATED if claim.since is None else claim.since for claim in claims], np.int64)
    return since, np.array([claim.owner or 0 for claim in claims], np.uint64)
