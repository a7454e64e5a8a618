"""The phrases that can be connectives, and what English says of them that a small treebank does not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from discorpus.annotators.parser.encoding import word_spans

_STAND_INS = {
    "because": "bc, b/c, bcs, bcuz, becuase, beacuse, cos, coz",
    "though": "tho",
    "even though": "even tho, eventhough",
    "until": "til, untill",
    "without": "w/o",
    "afterwards": "afterward, thereafter",
    "as long as": "so long as, provided that, providing that",
    "consequently": "accordingly",
    "finally": "lastly",
    "in contrast": "conversely, on the contrary",
    "in the meantime": "meanwhile",
}
STAND_INS = {
    " ".join(phrase[start:end] for start, end in word_spans(phrase)): known
    for known, phrases in _STAND_INS.items()
    for phrase in phrases.split(", ")
}
"""Forum spellings and rarer connectives that GDTB lacks, each with the phrase that it is read as."""

SUBORDINATORS = frozenset(
    {"apart from", "as if", "as much as", "as though", "because of", "before", "besides", "cuz", "even as"}
    | {"even when", "in case", "no matter", "till", "unlike", "until", "whatever", "whereas", "whether"}
    | {"whilst"}
)
"""These can come before both arguments, although they never do in GDTB's train split."""

DENIERS = frozenset({"but", "even so", "however", "nevertheless", "nonetheless", "still", "yet"})
"""In PDTB-3, the argument that holds one of these is the one that denies an expectation. GDTB often has it
the other way, since it follows the nucleus of its tree."""


class Lexicon:
    """Finds phrases among a text's words. Each is given in lower case, with a space between its words."""

    def __init__(self, entries: Mapping[str, int]) -> None:
        self._by_first_word: dict[str, list[tuple[list[str], int]]] = defaultdict(list)
        for phrase, entry in entries.items():
            self._by_first_word[phrase.split()[0]].append((phrase.split(), entry))

    def find(self, words: list[str]) -> Iterator[tuple[int, int, int]]:
        """The first word of each match, the word after it, and its entry. Matches may overlap."""
        for first, word in enumerate(words):
            if word in self._by_first_word:
                for phrase, entry in self._by_first_word[word]:
                    if words[first : first + len(phrase)] == phrase:
                        yield first, first + len(phrase), entry
