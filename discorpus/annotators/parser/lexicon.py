"""The phrases that can be connectives, and what English says of them that a small treebank does not."""

import re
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
    "rather than": "as opposed to",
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

_AUXILIARY = (
    "['’](s|d|ll)|am|is|are|was|were|do|does|did|has|have|will|wo|would|can|ca|could|should|may|might"
)
_FOLLOWING = {
    **dict.fromkeys(("so that", "now that"), f"{_AUXILIARY}|means|makes|leaves|seems|sounds"),
    **dict.fromkeys(("when", "where"), _AUXILIARY),
    "after": "all [,.]",
    "as": "opposed|such|to",
    "because": "of",
    "either": "[.]|way",
    "next": "to",
    "once": "again",
    "so": "far|many|much",
}
_NOT_BEFORE = {phrase: re.compile(f"({words})( |$)") for phrase, words in _FOLLOWING.items()}
"""Before these words a phrase is something else, as in "so that's why" and "where is it?". The heads have
seen too few of them to tell."""
_NOT_AFTER = {"not just": ("why",), "then": ("back", "by", "since", "till", "until")}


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
                    past = first + len(phrase)
                    if words[first:past] == phrase and not _is_lookalike(words, first, past):
                        yield first, past, entry


def _is_lookalike(words: list[str], first: int, past: int) -> bool:
    phrase = " ".join(words[first:past])
    if phrase in _NOT_BEFORE:
        return bool(_NOT_BEFORE[phrase].match(" ".join(words[past : past + 2])))
    return first > 0 and words[first - 1] in _NOT_AFTER.get(phrase, ())
