"""Opening files, compressed or not, so that damage is always an error that names the file."""

import bz2
import codecs
import io
import lzma
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from types import SimpleNamespace
from typing import Any, BinaryIO

import zstandard
from xopen import xopen

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import ZEROS

COMPRESSIONS = (".zst", ".bz2", ".xz", ".gz")
_PADDING = bytes(16)
_JOINED = {".bz2": bz2.BZ2Decompressor, ".xz": lzma.LZMADecompressor}
_count: ContextVar[Callable[[int], None]] = ContextVar("count", default=lambda size: None)


@contextmanager
def blaming(file: object) -> Iterator[None]:
    """Report a failure to read as a fault of `file`."""
    try:
        yield
    except DiscorpusError, MemoryError:
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise DiscorpusError(f"{file}: cannot be opened ({error.strerror}).") from error
    except UnicodeDecodeError as error:
        if bytes(16) in error.object:
            raise DiscorpusError(f"{file}: {ZEROS}.") from None
        byte = error.object[error.start]
        raise DiscorpusError(
            f"{file}: is not UTF-8 text (it has the byte {byte:#x}). Save it as UTF-8."
        ) from None
    except Exception as error:  # each decompressor and parser has error classes of its own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        if isinstance(file, Path) and _has_gap(file):
            raise DiscorpusError(f"{file}: {ZEROS}.") from error
        raise DiscorpusError(
            f"{file}: is truncated or corrupt ({cause}). Download or save it again."
        ) from error


def buffered(stream: Any) -> io.BufferedReader:
    """A stream that is quick to read by lines, placed after any byte-order mark."""
    reader = io.BufferedReader(stream, buffer_size=2**18)
    start = reader.peek(3)
    if start.startswith(codecs.BOM_UTF8):
        reader.read(3)
    elif start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        start[:8].decode()  # raises the error that names the encoding as the cause
    return reader


@contextmanager
def counting_bytes(count: Callable[[int], None]) -> Iterator[None]:
    """Call `count` with the size of each piece that is read from a file that `open_stored` opens."""
    token = _count.set(count)
    try:
        yield
    finally:
        _count.reset(token)


def count_read(size: int) -> None:
    """For a reader that opens its file in another way."""
    _count.get()(size)


@contextmanager
def open_stored(path: Path) -> Iterator[io.BufferedReader]:
    """A source's bytes as they lie, without unpacking them."""
    with path.open("rb") as file:
        yield io.BufferedReader(_Counted(file, _count.get()))


class _Counted(io.RawIOBase):
    def __init__(self, file: Any, count: Callable[[int], None]) -> None:
        self._file, self._count = file, count

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._file.seek(offset, whence)

    def readinto(self, buffer: Any) -> int:
        self._count(size := self._file.readinto(buffer))
        return size


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with blaming(path):
        refuse_padding(path)
        if path.suffix.lower() in COMPRESSIONS and not path.stat().st_size:
            raise EOFError("it is empty")
        with open_stored(path) as file:
            if decompressor := _JOINED.get(path.suffix.lower()):
                yield buffered(JoinedStreams(file, decompressor))
            elif file.peek(4).startswith(zstandard.FRAME_HEADER):
                with ZstdFrames(file) as stream:
                    yield buffered(stream)
            else:
                with xopen(file, "rb", threads=0) as stream:
                    yield buffered(stream)


def uncompressed(path: Path) -> Path:
    """The name that tells the format."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def refuse_padding(path: Path) -> None:
    """Downloaders make a file of zeros and fill it in. No format that we read starts or ends with many."""
    # The stream of a URL looks for them as it goes.
    if isinstance(path, Path) and path.is_file() and path.stat().st_size >= len(_PADDING):
        with path.open("rb") as file:
            start = file.read(len(_PADDING))
            file.seek(-len(_PADDING), io.SEEK_END)
            if _PADDING in (start, file.read()):
                raise DiscorpusError(f"{path}: {ZEROS}.")


def _has_gap(path: Path) -> bool:
    """Whether a thousand samples of a damaged file meet a piece that a torrent has not fetched yet."""
    with suppress(OSError), path.open("rb") as file:
        size = path.stat().st_size
        return any(
            os.pread(file.fileno(), 512, at) == bytes(512) for at in range(0, size, max(512, size // 1000))
        )
    return False


class ZstdFrames(io.RawIOBase):
    """Unpacks megabytes at a time without the interpreter's lock, which Python's own zstd takes back often.

    `zstandard` does not say whether its input ended inside a frame. So we put a frame of our own after the
    file's, and that comes out whole only if the file was.
    """

    _ENDING = bytes(range(1, 5)) * 100

    def __init__(self, file: BinaryIO) -> None:
        self._has_ended = False
        self._rest: io.BytesIO | None = None
        ending = io.BytesIO(zstandard.compress(self._ENDING))

        def read(size: int) -> bytes:
            data = file.read(size)
            self._has_ended = not data
            return data or ending.read()

        unpacker = zstandard.ZstdDecompressor(max_window_size=2**31)
        self._frames: Any = unpacker.stream_reader(SimpleNamespace(read=read), 2**21, read_across_frames=True)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if self._rest is None:
            size = self._frames.readinto(buffer)
            if not self._has_ended:
                return size
            if not (rest := bytes(buffer[:size]) + self._frames.readall()).endswith(self._ENDING):
                raise EOFError("it ends in the middle of a frame")
            self._rest = io.BytesIO(rest.removesuffix(self._ENDING))
        return self._rest.readinto(buffer)

    def close(self) -> None:
        self._frames = None  # and its window of 2 GiB, which the reader's own `close` would keep
        super().close()


class JoinedStreams(io.RawIOBase):
    """bzip2 and xz files, which parallel compressors write as many streams end to end.

    `bz2.open` and `lzma.open` take damage early in a later stream for the end, and lose the rest.
    """

    def __init__(self, file: BinaryIO, new_decompressor: Callable[[], Any]) -> None:
        self._file, self._new, self._stream = file, new_decompressor, new_decompressor()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = b""
        while not data:
            if self._stream.eof:
                if not (compressed := self._stream.unused_data or self._file.read(2**16)):
                    return 0
                self._stream = self._new()
            elif not self._stream.needs_input:
                compressed = b""
            elif not (compressed := self._file.read(2**16)):
                raise EOFError("it ends in the middle of a stream")
            data = self._stream.decompress(compressed, len(buffer))
        buffer[: len(data)] = data
        return len(data)
