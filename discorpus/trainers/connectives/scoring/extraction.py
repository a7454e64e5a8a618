"""Finding the connective in a full output: what is left once the input is aligned to it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from discorpus.schemas.connectives.example import NONE

_WORD = re.compile(r"\w+|&")


def words(text: str) -> list[str]:
    return _WORD.findall(text.lower())


class Extractor:
    def __init__(self, connectives: Iterable[str]) -> None:
        # Several forms can have the same words: "cause" and "'cause".
        self._forms: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
        for connective in sorted(connectives, key=lambda form: (len(form), form)):
            self._forms[tuple(words(connective))].append(connective)
        self._longest = max(map(len, self._forms), default=0)

    def extract(self, output: str, texts: Sequence[str]) -> str:
        """The longest, then leftmost, connective among the words that the six `texts` do not explain."""
        written = words(output)
        first, second = words(" ".join(texts[:3])), words(" ".join(texts[3:]))
        aligned = max(align(written, first + second), align(written, second + first), key=sum)
        hits = [
            (at - end, at, tuple(written[at:end]))
            for start, stop in _unaligned_runs(written, aligned)
            for at in range(start, stop)
            for end in range(at + 1, min(at + self._longest, stop) + 1)
            if tuple(written[at:end]) in self._forms
        ]
        if not hits:
            return NONE
        forms = self._forms[min(hits)[2]]
        return next((form for form in reversed(forms) if form in output.lower()), forms[0])


def align(written: Sequence[str], given: Sequence[str]) -> list[bool]:
    """Which written words are in a longest common subsequence with the given ones."""
    # Matching equal ends first is safe, and keeps a single insertion in one piece.
    shortest = min(len(written), len(given))
    head = next((at for at in range(shortest) if written[at] != given[at]), shortest)
    tail = next((at for at in range(shortest - head) if written[~at] != given[~at]), shortest - head)
    middle = _common(written[head : len(written) - tail], given[head : len(given) - tail])
    return [True] * head + middle + [True] * tail


def _common(written: Sequence[str], given: Sequence[str]) -> list[bool]:
    """Bit-parallel: a row has a 0 for each given word at which the subsequence's length rises."""
    places: defaultdict[str, int] = defaultdict(int)
    for at, word in enumerate(given):
        places[word] |= 1 << at
    full = (1 << len(given)) - 1
    rows = [full]
    for word in written:
        matches = rows[-1] & places[word]
        rows.append(((rows[-1] + matches) | (rows[-1] - matches)) & full)
    aligned = [False] * len(written)
    row, column = len(written), len(given)
    while row and column:
        if written[row - 1] == given[column - 1]:
            row, column = row - 1, column - 1
            aligned[row] = True
        elif rows[row] >> (column - 1) & 1:
            column -= 1
        else:
            row -= 1
    return aligned


def _unaligned_runs(written: Sequence[str], aligned: Sequence[bool]) -> Iterator[tuple[int, int]]:
    """Each run, and its equals further left: in "in fact in Rome", "fact in" aligns as well as "in fact"."""
    position = 0
    for is_aligned, run in groupby(aligned):
        start, position = position, position + len(list(run))
        if not is_aligned:
            end = position
            yield start, end
            while start and aligned[start - 1] and written[start - 1] == written[end - 1]:
                start, end = start - 1, end - 1
                yield start, end
