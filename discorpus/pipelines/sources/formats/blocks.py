"""Lines by the block, with one thread unpacking the next while another works on the last."""

import io
import sys
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np

from discorpus.schemas.json_lines import MAX_RECORD_BYTES, MAX_RECORD_VALUES, refuse_large

BLOCK_BYTES = 2**24
_LINE_ROOM = 2**16
_MOST_LINES = 20_000
_WAITING = 2
_TURN_SECONDS = 1e-4


class Block(NamedTuple):
    data: memoryview
    bounds: np.ndarray
    """Where each line starts, and where the last ends."""
    numbers: np.ndarray
    """Of the lines in their file, from 1."""

    def lines(self, places: np.ndarray) -> list[memoryview]:
        spans = zip(self.bounds[places].tolist(), self.bounds[places + 1].tolist(), strict=True)
        return [self.data[start:end] for start, end in spans]

    def only(self, places: np.ndarray) -> Block:
        bounds = np.concatenate([[0], np.diff(self.bounds)[places].cumsum()])
        return Block(memoryview(b"".join(self.lines(places))), bounds, self.numbers[places])


def pieces(stream: io.BufferedReader) -> Iterator[np.ndarray]:
    """Bytes that end with a line, unless that is too long."""
    while size := stream.readinto((data := np.empty(BLOCK_BYTES + _LINE_ROOM, np.uint8))[:BLOCK_BYTES].data):
        rest = np.frombuffer(stream.readline(MAX_RECORD_BYTES), np.uint8)
        if len(rest) > _LINE_ROOM:
            yield np.concatenate([data[:size], rest])
        else:
            data[size : size + len(rest)] = rest
            yield data[: size + len(rest)]


def blocks(pieces: Iterator[np.ndarray], file: object) -> Iterator[Block]:
    """An endless line is refused before it fills the memory."""
    first, is_end = 1, np.empty(0, bool)
    for data in pieces:
        if len(is_end) < len(data):
            is_end = np.empty(len(data) + _LINE_ROOM, bool)
        ends = np.equal(data[:-1], 10, out=is_end[: len(data) - 1]).nonzero()[0]
        bounds = np.concatenate([[0], ends + 1, [len(data)]])
        for place in np.flatnonzero(np.diff(bounds) > MAX_RECORD_VALUES):
            refuse_large(data[bounds[place] : bounds[place + 1]].tobytes(), f"{file}, line {first + place}")
        for start in range(0, len(bounds) - 1, _MOST_LINES):
            some = bounds[start : start + _MOST_LINES + 1]
            yield Block(data.data, some, np.arange(len(some) - 1) + first)
            first += len(some) - 1


@contextmanager
def ahead[Item](items: Iterator[Item]) -> Iterator[Iterator[Item]]:
    """The same items, made by a thread that keeps a little ahead. It has ended when the context has."""

    def taken() -> Iterator[Item]:
        while (item := coming.popleft().result()) is not None:
            coming.append(thread.submit(next, items, None))
            yield item

    # A thread that comes back from unpacking would wait 5 ms for the interpreter, several times a block.
    usual, thread = sys.getswitchinterval(), ThreadPoolExecutor(1)
    sys.setswitchinterval(_TURN_SECONDS)
    try:
        coming = deque(thread.submit(next, items, None) for _ in range(_WAITING))
        yield taken()
    finally:
        thread.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual)
