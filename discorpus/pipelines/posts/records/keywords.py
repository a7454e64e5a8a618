"""Finding keywords in cleaned texts, without cleaning the many that cannot hold one.

One automaton looks for all the keywords at once, in a text's ASCII letters and digits. That is exact enough
for raw Markdown, except where cleaning would join or decode letters. The patterns below find those texts.
"""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl
import pyarrow as pa
from ahocorasick_rs import BytesAhoCorasick, Implementation

from discorpus.annotators.cleaning.masking import MASK

_FLAT = bytes(byte if chr(byte).isalnum() and byte < 128 else 32 for byte in range(256)).lower()
_INVISIBLE = r"\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_FOLD_TO_ASCII = r"ßẞſ\u212aİŉǰẖ-ẚﬀ-ﬆ"
_ENTITIES = {"&lt;": "<", "&gt;": ">", "&nbsp;": " ", "&quot;": '"', "&#39;": "'", "&#x200B;": "\u200b"}
_JOINING = rf"(?:[*~^`\[\]{_INVISIBLE}]|>!|!<|\^\()"
_MARKS = rf"(?:{_JOINING}|[_\\!])*"
_NOTICES = "View Poll|Processing (?:img|gif|video)|on old Reddit"
# Without any of these, the cleaned text has the same words, in the same order.
_MARKED = rf"[&*~^`\[\]{_INVISIBLE}{_FOLD_TO_ASCII}]|>!|://|www\.|\.[a-zA-Z]{{2,6}}\\?/|{_NOTICES}"
# Letters that are joined across Markdown's marks or a link's address, or that are written in another way.
_OPAQUE = (
    rf"[a-zA-Z0-9]{_MARKS}{_JOINING}{_MARKS}[a-zA-Z0-9]|`\s[^`]*\s`"
    rf"|(?:\] ?[(\[]|\^\()(?s:.*)[)\]]{_MARKS}[a-zA-Z0-9]"
    rf"|&#?[a-zA-Z0-9]+;|[{_FOLD_TO_ASCII}]|{_NOTICES}"
)
# An address, which cleaning takes out, may stand between the words of a phrase.
_INTERRUPTED = r"\]|/|www\."


class Keywords:
    """Words or phrases, whole and in any case. A `*` stands for any ending of its word."""

    def __init__(self, keywords: Sequence[str]) -> None:
        self._keywords = [_folded(keyword) for keyword in keywords]
        stems = {number: stem for number, each in enumerate(self._keywords) if (stem := _stem(each))}
        self._numbers = list(stems)
        self._stems = _automaton(list(stems.values()))
        words = {stem: _longest_word(stem) for stem in stems.values()}
        self._has_phrases = any(stem != word for stem, word in words.items())
        self._words = _automaton(list(words.values())) if self._has_phrases else self._stems
        self._stemless = [number for number in range(len(keywords)) if number not in stems]

    def are_in(self, cleaned: str | None) -> bool:
        """A mask, such as `[email]`, is not one of the author's words."""
        text = _folded(MASK.sub("_", cleaned or ""))
        found = self._stems.find_matches_as_indexes(b" %b " % _flat(text), overlapping=True)
        numbers = {self._numbers[stem] for stem, _, _ in found}.union(self._stemless)
        return any(_pattern(self._keywords[number]).search(text) for number in numbers)

    def may_be_in(self, raw: pl.Series) -> np.ndarray:
        """True for each text that holds a keyword once it is cleaned, and for few others."""
        raw = raw.fill_null("")
        found = _holds(self._stems, raw, self._has_phrases)
        if len(places := raw.str.contains(_MARKED).arg_true().to_numpy()):
            marked = raw.gather(places).str.replace_all("&(?:amp;)+", "&").str.replace_many(_ENTITIES)
            found[places] |= marked.str.contains(_OPAQUE).to_numpy()
            # An entity beside a word ends it, as a space does. Only in a phrase does its name get in the way.
            if self._has_phrases:
                found[places] |= _holds(self._stems, marked, True)
                is_interrupted = marked.str.contains(_INTERRUPTED).to_numpy()
                found[places[is_interrupted]] |= _holds(self._words, marked.filter(is_interrupted), False)
        if self._stemless:
            firsts = "".join({rf"\x{{{ord(self._keywords[number][0]):x}}}" for number in self._stemless})
            found |= raw.str.contains(f"(?i)[{firsts}]").to_numpy()
        return found


def _folded(text: str) -> str:
    return text.casefold().replace("’", "'")


def _flat(text: str) -> bytes:
    return b" ".join(text.encode().translate(_FLAT).split())


def _stem(keyword: str) -> bytes:
    """The longest stretch that every match has, with a space at each end that is a word's end."""
    *open_ended, last = keyword.split("*")
    stretches = [b" " + _flat(each) for each in open_ended] + [b" %b " % _flat(last)]
    return max((each for each in stretches if each.strip()), key=len, default=b"")


def _longest_word(stem: bytes) -> bytes:
    return max(re.findall(rb"(?=( \w+ ?))", stem), key=len)


@lru_cache(maxsize=100_000)
def _pattern(keyword: str) -> re.Pattern[str]:
    """A phrase can run over a line break, but not into the next paragraph."""
    words = r"[ \n]".join(re.escape(word).replace(r"\*", r"\w*") for word in keyword.split())
    return re.compile(rf"(?<!\w){words}(?!\w)")


def _automaton(patterns: list[bytes]) -> BytesAhoCorasick:
    # The faster kind takes about 150 bytes for each letter.
    kind = Implementation.DFA if sum(map(len, patterns)) < 500_000 else Implementation.ContiguousNFA
    return BytesAhoCorasick(patterns, implementation=kind)


def _holds(automaton: BytesAhoCorasick, texts: pl.Series, single_spaces: bool) -> np.ndarray:
    """The texts are searched end to end, as one."""
    found = np.zeros(len(texts), bool)
    if not len(texts):
        return found
    padded = (" " + texts + " ").rechunk().to_arrow().cast(pa.large_string())
    _, offsets, data = padded.buffers()
    starts, flat = np.frombuffer(offsets, np.int64, len(texts)), data.to_pybytes().translate(_FLAT)
    if single_spaces:
        letters = np.frombuffer(flat, np.uint8)
        repeated = np.flatnonzero((letters[1:] == 32) & (letters[:-1] == 32)) + 1
        flat = np.delete(letters, repeated).tobytes()
        starts = starts - repeated.searchsorted(starts)
    first_letters = [start + 1 for _, start, _ in automaton.find_matches_as_indexes(flat, overlapping=True)]
    found[starts.searchsorted(first_letters, "right") - 1] = True
    return found
