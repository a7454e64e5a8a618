"""A remote file, open for reading. It ends only at its size: a dropped connection is taken up again."""

import io
import tempfile
from contextlib import suppress
from types import TracebackType
from typing import IO, Any

from discorpus.pipelines.remote.attempts import PATIENT, attempt
from discorpus.pipelines.remote.store import Chunks, Entry, Store, changed
from discorpus.pipelines.remote.urls import Url
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import ZEROS

_SMALLEST_REQUEST, _GROWTH = 2**16, 16
_PADDING = bytes(16)


class RemoteStream(io.RawIOBase):
    """With `reads_ahead`, requests grow while reading goes on in order. Without, each read is one."""

    def __init__(self, store: Store, url: Url, entry: Entry, reads_ahead: bool) -> None:
        self._store, self._url, self._entry, self._reads_ahead = store, url, entry, reads_ahead
        self.name = url.name
        self._position = self._run_start = self._received = self._asked = 0
        self._chunk = memoryview(b"")  # It ends at `_received`.
        self._chunks: Chunks | None = None
        self._last_bytes = b""
        self._has_ranges = False
        self._copy: IO[bytes] | None = None

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if (position := (0, self._position, self._entry.st_size)[whence] + offset) < 0:
            raise OSError("cannot seek before the start")
        self._position = position
        return position

    def readinto(self, buffer: Any) -> int:
        target, start = memoryview(buffer).cast("B"), self._position
        end = max(start, min(start + len(target), self._entry.st_size))
        while self._position < end:
            if self._copy:
                self._copy.seek(self._position)
                piece = memoryview(self._copy.read(end - self._position))
            elif 0 < (behind := self._received - self._position) <= len(self._chunk):
                piece = self._chunk[-behind:][: end - self._position]
            elif behind:
                self._jump()
                continue
            else:
                self._receive(end)
                continue
            target[self._position - start :][: len(piece)] = piece
            self._position += len(piece)
        return end - start

    def readall(self) -> bytes:
        return self.read(max(self._entry.st_size - self._position, 0)) or b""

    def close(self) -> None:
        self._hang_up()
        if self._copy:
            self._copy.close()
        super().close()

    def __exit__(self, kind: Any, error: BaseException | None, traceback: TracebackType | None) -> None:
        """Halves of two versions look like damage to a reader, so name the real cause."""
        self.close()
        is_damage = isinstance(error, Exception) and not isinstance(error, DiscorpusError)
        if is_damage and attempt(self._url, lambda: self._store.look(self._url)) != self._entry:
            raise changed(self._url) from None

    def _jump(self) -> None:
        """If the server can only start from the top, one temporary copy saves a download for each jump."""
        self._hang_up()
        if self._position and not self._has_ranges:
            self._has_ranges = attempt(self._url, lambda: self._store.has_ranges(self._url), PATIENT)
        self._run_start = self._received = self._position if self._has_ranges else 0
        self._chunk, self._last_bytes = memoryview(b""), b""
        if self._received != self._position:
            copy = tempfile.TemporaryFile()  # noqa: SIM115  (`close` closes it)
            while self._received < self._entry.st_size:
                self._receive(self._entry.st_size)
                copy.write(self._chunk)
            self._copy = copy

    def _receive(self, needed: int) -> None:
        chunk = attempt(self._url, lambda: self._next_chunk(needed), PATIENT)
        self._chunk, self._received = memoryview(chunk), self._received + len(chunk)
        self._last_bytes = (self._last_bytes + chunk[-len(_PADDING) :])[-len(_PADDING) :]
        if self._received > self._entry.st_size:
            raise changed(self._url)
        if self._received == self._entry.st_size and self._last_bytes == _PADDING:
            raise DiscorpusError(f"{self._url}: {ZEROS}.")

    def _next_chunk(self, needed: int) -> bytes:
        if self._chunks and (chunk := self._continued()):
            return chunk
        ahead = max(_SMALLEST_REQUEST, _GROWTH * (self._received - self._run_start)) * self._reads_ahead
        self._asked = min(max(needed, self._received + ahead), self._entry.st_size)
        self._chunks = self._store.chunks(self._url, self._entry, self._received, self._asked)
        if chunk := self._continued():
            return chunk
        raise EOFError(f"nothing arrived after byte {self._received:,}")

    def _continued(self) -> bytes:
        """The next bytes of the open request. One that has failed or ended is closed."""
        chunks, self._chunks = self._chunks, None
        chunk = next(chunks, b"") if chunks else b""
        self._chunks = chunks if chunk else None
        return chunk

    def _hang_up(self) -> None:
        if chunks := self._chunks:
            self._chunks = None
            if self._received == self._asked:
                with suppress(Exception):
                    next(chunks, None)  # A response that is read to its end leaves its connection open.
            chunks.close()
