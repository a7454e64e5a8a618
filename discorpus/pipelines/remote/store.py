"""What we need from a place that holds files, and how a bucket gives it through fsspec."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, NamedTuple

import fsspec

from discorpus.pipelines.remote.urls import Url
from discorpus.schemas.errors import DiscorpusError, require_extra

BUCKETS = {"s3": "s3fs", "gs": "gcsfs"}
_BLOCK_BYTES, _BLOCKS_AT_ONCE = 8 * 2**20, 4


class Entry(NamedTuple):
    st_size: int
    version: str
    """The server's word for these contents, such as an ETag. Two files can have the same one."""
    sha256: str | None = None


FOLDER = Entry(0, "folder")
Chunks = Generator[bytes]


class Store(ABC):
    """Its methods make one attempt, and raise their library's errors."""

    @abstractmethod
    def look(self, url: Url) -> Entry | None:
        """What is there at this moment."""

    @abstractmethod
    def list(self, url: Url) -> dict[str, Entry | None]:
        """A folder's files and folders by name, with None for a file that the list does not describe."""

    @abstractmethod
    def chunks(self, url: Url, entry: Entry, start: int, end: int) -> Chunks:
        """The bytes from `start` on. They can stop before `end`, or go past it."""

    def has_ranges(self, url: Url) -> bool:
        """Whether a part of the file comes without all that is before it."""
        return True


class Bucket(Store):
    def __init__(self, url: Url) -> None:
        self.files = bucket_files(url)

    def look(self, url: Url) -> Entry | None:
        with suppress(FileNotFoundError):
            return _entry(self.files.info(url.path))
        return None

    def list(self, url: Url) -> dict[str, Entry | None]:
        return {name: _entry(facts) for name, facts in list_folder(self.files, url.path).items()}

    def chunks(self, url: Url, entry: Entry, start: int, end: int) -> Chunks:
        def block(at: int) -> bytes:
            stop = min(at + _BLOCK_BYTES, end)
            try:
                if len(data := self.files.cat_file(url.path, start=at, end=stop)) == stop - at:
                    return data
                raise EOFError(f"{len(data):,} of {stop - at:,} bytes arrived")
            except Exception:
                if self.look(url) != entry:
                    raise changed(url) from None
                raise

        # One connection to a bucket is slower than decompression.
        with ThreadPoolExecutor(_BLOCKS_AT_ONCE) as threads:
            coming: deque[Future[bytes]] = deque()
            for at in range(start, end, _BLOCK_BYTES):
                coming.append(threads.submit(block, at))
                if len(coming) == _BLOCKS_AT_ONCE:
                    yield coming.popleft().result()
            while coming:
                yield coming.popleft().result()


def changed(url: Url) -> DiscorpusError:
    return DiscorpusError(f"{url} changed while it was read. Run again when it is complete.")


def bucket_files(url: Url) -> fsspec.AbstractFileSystem:
    require_extra("buckets", BUCKETS[url.scheme])
    refuse_credentials(url, has_login=url.scheme == "s3")
    login = {"key": url.user, "secret": url.password} if url.user else {}
    return fsspec.filesystem(url.scheme, use_listings_cache=False, **login)


def refuse_credentials(url: Url, has_login: bool = False) -> None:
    if url.query or ((url.user or url.password) and not has_login):
        raise DiscorpusError(
            f"{url}: {url.scheme}:// does not take these credentials or settings in the URL. "
            "Give them in the environment, as for the service's own tools."
        )


def list_folder(files: fsspec.AbstractFileSystem, path: str) -> dict[str, dict[str, Any]]:
    """Not `find` or `glob`, which pass over a folder that they fail to list."""
    with suppress(FileNotFoundError):
        # A bucket can hold an empty object that stands for the folder itself.
        inside = (each for each in files.ls(path, detail=True) if each["name"].rstrip("/") != path)
        return {each["name"].rstrip("/").rpartition("/")[2]: each for each in inside}
    return {}


def _entry(facts: dict[str, Any]) -> Entry:
    if facts["type"] == "directory":
        return FOLDER
    version = facts.get("ETag") or facts.get("md5Hash") or facts["generation"]
    return Entry(facts["size"], str(version).strip('"'))
