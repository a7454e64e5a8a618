"""JSON as Python and Reddit write it: with NaN and halves of emoji, which strict parsers refuse."""

import codecs
import io
import json
import re
from collections.abc import Iterator
from typing import Any

import msgspec

from discorpus.pipelines.sources.formats.streams import MAX_RECORD_BYTES
from discorpus.schemas.formats.characters import encodable

_DECODER = json.JSONDecoder(strict=False)
_SEPARATORS = re.compile(r"[\s,:]*")
_ESCAPED_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_CHUNK_BYTES = 2**18


def decode(line: bytes) -> Any:
    """One value."""
    try:
        return msgspec.json.decode(line)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _without_surrogates(_DECODER.decode(line.decode("utf-8-sig", "surrogatepass")))


def stream_values(stream: io.BufferedReader, brackets: str = "") -> Iterator[Any]:
    """Each value inside a document's outer `brackets`; an object gives its keys and values in turn.

    ijson would do this, but stops at the NaN and the lone surrogates that ConvoKit can write.
    """
    utf8 = codecs.getincrementaldecoder("utf-8")()
    text, position, inside, exhausted = "", 0, False, False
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
                if exhausted or len(text) - position > MAX_RECORD_BYTES:
                    raise ValueError(f"{error.msg}: {text[error.pos : error.pos + 40]!r}") from None
            else:
                if end < len(text) or exhausted:  # a number might go on in the next chunk
                    yield (
                        _without_surrogates(value)
                        if _ESCAPED_SURROGATE.search(text, position, end)
                        else value
                    )
                    position = end
                    continue
        elif exhausted:
            if inside:
                raise EOFError(f"it ends before the closing {brackets[1]}")
            return
        chunk = stream.read(max(_CHUNK_BYTES, len(text) - position))  # doubling keeps a long value linear
        text, position, exhausted = text[position:] + utf8.decode(chunk, final=not chunk), 0, not chunk


def _without_surrogates(value: Any) -> Any:
    return json.loads(encodable(json.dumps(value, ensure_ascii=False)))
