"""bzip2 and xz files, which parallel compressors write as many streams end to end."""

import io
from collections.abc import Callable
from typing import Any, BinaryIO


class JoinedStreams(io.RawIOBase):
    """`bz2.open` and `lzma.open` take damage early in a later stream for the end, and lose the rest."""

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
