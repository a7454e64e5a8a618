"""A URL that stands in for a Path, so that searches and readers are the same for both."""

import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import PurePosixPath
from typing import Any

from discorpus.pipelines.remote.attempts import attempt
from discorpus.pipelines.remote.store import BUCKETS, FOLDER, Bucket, Entry, Store
from discorpus.pipelines.remote.stream import RemoteStream
from discorpus.pipelines.remote.urls import WEB, Url, screen_library_logs
from discorpus.schemas.errors import DiscorpusError

_WILDCARD = re.compile(r"[*?\[]")
_DEEPEST = 40  # A web server's links can form a loop.


@dataclass
class _Survey:
    """What one search has learnt. Each file is looked at once, so all steps of a build mean one version."""

    origin: Url
    entries: dict[Url, Entry | None] = field(default_factory=dict)
    listings: dict[Url, dict[str, Entry | None]] = field(default_factory=dict)

    @cached_property
    def store(self) -> Store:
        screen_library_logs()
        if self.origin.scheme in BUCKETS:
            return Bucket(self.origin)
        if self.origin.scheme == "hf":
            from discorpus.pipelines.remote.hub import Hub

            return Hub(self.origin)
        if self.origin.scheme in WEB:
            from discorpus.pipelines.remote.web import Web

            return Web()
        raise DiscorpusError(f"{self.origin}: only https://, http://, s3://, gs:// and hf:// can be read.")


class RemotePath:
    """The part of Path that sources use. As text it has no credentials, and it can be sent to a worker."""

    def __init__(self, url: Url, survey: _Survey | None = None) -> None:
        self.url, self._survey = url, survey or _Survey(url)
        pure = PurePosixPath(str(url))
        self.name, self.stem, self.suffix, self.suffixes = pure.name, pure.stem, pure.suffix, pure.suffixes
        self.parts, self.match = pure.parts, pure.match

    def __str__(self) -> str:
        return str(self.url)

    __repr__ = __str__

    def __eq__(self, other: object) -> bool:
        return isinstance(other, RemotePath) and self.url.place == other.url.place

    def __hash__(self) -> int:
        return hash(self.url.place)

    def __lt__(self, other: RemotePath) -> bool:
        return self.parts < other.parts

    def __reduce__(self) -> tuple[Any, ...]:
        return RemotePath, (self.url, _Survey(self.url, {self.url: self._entry()}))

    def __truediv__(self, name: str) -> RemotePath:
        return RemotePath(self.url / name, self._survey)

    @property
    def parent(self) -> RemotePath:
        return RemotePath(self.url.parent, self._survey)

    @property
    def parents(self) -> list[RemotePath]:
        return [] if self.url.parent == self.url else [self.parent, *self.parent.parents]

    def with_name(self, name: str) -> RemotePath:
        return self.parent / name

    def with_suffix(self, suffix: str) -> RemotePath:
        return self.with_name(self.stem + suffix)

    def resolve(self) -> RemotePath:
        return self

    def exists(self) -> bool:
        return self.name in self._survey.listings.get(self.url.parent, ()) or self._entry() is not None

    def is_dir(self) -> bool:
        listing = self._survey.listings.get(self.url.parent, {})
        return (listing[self.name] if self.name in listing else self._entry()) == FOLDER

    def is_file(self) -> bool:
        return self.exists() and not self.is_dir()

    def iterdir(self) -> list[RemotePath]:
        if len(self.parts) > _DEEPEST:
            raise DiscorpusError(f"{self}: the folders go on for ever. Name the files, or give a glob.")
        if self.url not in self._survey.listings:
            self._survey.listings[self.url] = attempt(self.url, lambda: self._survey.store.list(self.url))
        return [self / name for name in sorted(self._survey.listings[self.url])]

    def glob(self, pattern: str) -> Iterator[RemotePath]:
        """As in a shell, a wildcard does not match a leading dot."""
        first, _, rest = pattern.partition("/")
        if not first:
            yield self
        elif not _WILDCARD.search(first):
            yield from (each for each in (self / first).glob(rest) if each.exists())
        else:
            if first == "**":
                yield from self.glob(rest)
            for child in self.iterdir():
                if child.name.startswith(".") and not first.startswith("."):
                    continue
                if first == "**":
                    yield from child.glob(pattern) if rest and child.is_dir() else ()
                elif fnmatchcase(child.name, first) and (not rest or child.is_dir()):
                    yield from child.glob(rest)

    def expand(self) -> tuple[RemotePath, list[RemotePath]]:
        """The folder above any wildcard, and what matches. A file with brackets in its name is itself."""
        host, *names = self.url.path.split("/")
        plain = next((at for at, name in enumerate(names) if _WILDCARD.search(name)), None)
        if plain is None or ("*" not in self.url.path and self.exists()):
            return self, [self] if self.exists() else []
        root = RemotePath(replace(self.url, path="/".join([host, *names[:plain]])), self._survey)
        return root, sorted(root.glob(str(self).removeprefix(f"{root}/")))

    def stat(self) -> Entry:
        if (entry := self._entry()) is None:
            raise DiscorpusError(f"{self}: no such file. Check the address.")
        return entry

    def open(self, mode: str = "rb", buffering: int = -1, *, reads_ahead: bool = True) -> RemoteStream:
        return RemoteStream(self._survey.store, self.url, self.stat(), reads_ahead)

    def checksum(self) -> str:
        """Its SHA-256 if the server knows it. If not, a name for this version of the file at this place."""
        entry = self.stat()
        return entry.sha256 or "etag:" + hashlib.sha256(repr((self.url.place, *entry)).encode()).hexdigest()

    def afresh(self) -> RemotePath:
        """The same place, as it is now."""
        survey = _Survey(self.url)
        survey.store = self._survey.store
        return RemotePath(self.url, survey)

    def _entry(self) -> Entry | None:
        survey, url = self._survey, self.url
        listing = survey.listings.get(url.parent) if url.parent != url else None
        if listing is not None and (self.name not in listing or listing[self.name]):
            return listing.get(self.name)
        if url not in survey.entries:
            survey.entries[url] = attempt(url, lambda: survey.store.look(url))
        return survey.entries[url]
