"""Opening files, compressed or not, so that damage is always an error that names the file."""

import bz2
import codecs
import io
import lzma
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from xopen import xopen

from discorpus.pipelines.sources.formats.joined_streams import JoinedStreams
from discorpus.schemas.errors import DiscorpusError

COMPRESSIONS = (".zst", ".bz2", ".xz", ".gz")
MAX_RECORD_BYTES = 64 * 2**20
_JOINED = {".bz2": bz2.BZ2Decompressor, ".xz": lzma.LZMADecompressor}


@contextmanager
def blaming(file: object) -> Iterator[None]:
    """Report a failure to read as a fault of `file`."""
    try:
        yield
    except (DiscorpusError, MemoryError):
        raise
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        raise DiscorpusError(f"{file}: cannot be opened ({error.strerror}).") from error
    except UnicodeDecodeError as error:
        near = error.object[max(error.start - 30, 0) : error.end + 10]
        raise DiscorpusError(f"{file}: is not UTF-8 text (near {near!r}). Save it as UTF-8.") from error
    except Exception as error:  # each decompressor and parser has error classes of its own
        cause = str(error).strip().partition("\n")[0].rstrip(".")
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
def open_bytes(path: Path) -> Iterator[io.BufferedReader]:
    with blaming(path):
        if path.suffix.lower() in COMPRESSIONS and not path.stat().st_size:
            raise EOFError("it is empty")
        if decompressor := _JOINED.get(path.suffix.lower()):
            with path.open("rb") as file:
                yield buffered(JoinedStreams(file, decompressor))
        else:
            # In this process, xopen allows zstd's 2 GiB window and raises at a truncated frame.
            with xopen(path, "rb", threads=0) as stream:
                yield buffered(stream)


def uncompressed(path: Path) -> Path:
    """The name that tells the format."""
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def numbered_lines(stream: io.BufferedReader, file: object) -> Iterator[tuple[int, bytes]]:
    """The lines of a file of JSON Lines, from 1. An endless one is refused before it fills the memory."""
    for number, line in enumerate(iter(partial(stream.readline, MAX_RECORD_BYTES), b""), 1):
        if len(line) == MAX_RECORD_BYTES:
            raise DiscorpusError(
                f"{file}, line {number}: is longer than {MAX_RECORD_BYTES >> 20} MB. "
                "Write one JSON object a line."
            )
        yield number, line
