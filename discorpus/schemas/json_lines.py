"""JSON Lines and large JSON documents, read in bounded memory.

Python and Reddit write NaN and halves of emoji, which strict parsers refuse. Both are read here.
"""

import codecs
import json
import re
from collections.abc import Iterator
from functools import partial
from typing import IO, Any

import msgspec

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.characters import encodable

MAX_RECORD_BYTES = 32 * 2**20
MAX_RECORD_VALUES = 2_000_000  # A value of three bytes takes sixty in memory.
TOO_LARGE = f"is larger than the limit of {MAX_RECORD_BYTES >> 20} MB or {MAX_RECORD_VALUES:,} values"
ZEROS = "is padded with zero bytes, as an unfinished download is. Let it finish, or download it again"

_DECODER = json.JSONDecoder(strict=False)
_SEPARATORS = re.compile(r"[\s,:]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_CHUNK_BYTES = 2**18
_REMEDY = "Write one JSON object a line"


def json_lines(stream: IO[bytes], file: object, exactly: bool = False) -> Iterator[tuple[int, Any]]:
    """The number and the value of each line that is not blank. A line that is not JSON is an error."""
    for number, line in numbered_lines(stream, file):
        if not line.isspace():
            try:
                yield number, decode(line, exactly)
            except ValueError as error:
                raise DiscorpusError(f"{file}, line {number}: {error}. Write one object a line.") from None


def numbered_lines(stream: IO[bytes], file: object, remedy: str = _REMEDY) -> Iterator[tuple[int, bytes]]:
    """Lines, from 1. An endless one is refused before it fills the memory."""
    for number, line in enumerate(iter(partial(stream.readline, MAX_RECORD_BYTES), b""), 1):
        if len(line) > MAX_RECORD_VALUES:
            refuse_large(line, f"{file}, line {number}", remedy)
        yield number, line


def refuse_large(line: bytes, place: str, remedy: str = _REMEDY) -> None:
    """Only a line of more than MAX_RECORD_VALUES bytes can be too large."""
    refuse_zeros(line, place)
    if len(line) >= MAX_RECORD_BYTES or sum(map(line.count, b",[{")) > MAX_RECORD_VALUES:
        raise DiscorpusError(f"{place}: {TOO_LARGE}. {remedy}.")


def refuse_zeros(line: bytes, place: str) -> None:
    """A torrent leaves zeros wherever a piece has not arrived, and they stand for any number of lines."""
    if bytes(16) in line or line.endswith(b"\0"):
        raise DiscorpusError(f"{place}: {ZEROS}.")


def decode(line: bytes, exactly: bool = False) -> Any:
    """One value, or a ValueError that does not quote the line. Half an emoji is U+FFFD unless `exactly`."""
    try:
        return msgspec.json.decode(line)
    except ValueError, RecursionError:
        if bytes(16) in line:  # They would pass inside a string.
            raise ValueError("padded with zero bytes") from None
    try:
        value = _DECODER.decode(line.decode("utf-8-sig", "surrogatepass"))
        return value if exactly else _without_surrogates(value)
    except UnicodeDecodeError:
        raise ValueError("not UTF-8 text; save the file as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise ValueError(f"not valid JSON ({getattr(error, 'msg', error)})") from None


def stream_values(stream: IO[bytes], brackets: str = "", file: object = "The file") -> Iterator[Any]:
    """Each value inside a document's outer `brackets`; an object gives its keys and values in turn.

    ijson would do this, but stops at the NaN and the lone surrogates that ConvoKit can write.
    """
    utf8 = codecs.getincrementaldecoder("utf-8")()
    text, position, inside, exhausted, lines = "", 0, False, False, 1
    while True:
        if separators := _SEPARATORS.match(text, position):
            position = separators.end()
        if position < len(text):
            if brackets and text[position] == brackets[inside]:
                position, inside = position + 1, not inside
                continue
            try:
                value, end = _DECODER.raw_decode(text, position)
            except json.JSONDecodeError as error:
                # A value that the chunk's end has cut fails in its last string or its last few characters.
                if exhausted or not (error.msg.startswith("Unterminated") or error.pos > len(text) - 20):
                    raise ValueError(f"line {lines + error.lineno - 1}: {error.msg}") from None
            else:
                if end < len(text) or exhausted:  # a number might go on in the next chunk
                    has_halves = _ESCAPED_SURROGATE.search(text, position, end)
                    yield _without_surrogates(value) if has_halves else value
                    position = end
                    continue
        elif exhausted:
            if inside:
                raise EOFError(f"it ends before the closing {brackets[1]}")
            return
        lines, text, position = lines + text.count("\n", 0, position), text[position:], 0
        room = MAX_RECORD_BYTES - len(text)
        chunk = stream.read(min(max(_CHUNK_BYTES, len(text)), room))  # doubling keeps a long value linear
        refuse_zeros(chunk, str(file))
        text, exhausted = text + utf8.decode(chunk, final=not chunk), not chunk
        if not room or (len(text) > MAX_RECORD_VALUES and sum(map(text.count, ",[{")) > MAX_RECORD_VALUES):
            raise DiscorpusError(f"{file}, line {lines}: a value {TOO_LARGE}. Write one JSON object a line.")


def _without_surrogates(value: Any) -> Any:
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))
