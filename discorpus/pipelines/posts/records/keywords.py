"""Finding keywords in cleaned texts, without cleaning the many that cannot hold one.

One automaton looks for all the keywords at once, in a text's ASCII letters and digits. That is exact enough
for raw Markdown, except where cleaning would join or decode letters. The patterns below find those texts.
"""

import html
import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import polars as pl
from ahocorasick_rs import BytesAhoCorasick, Implementation

from discorpus.annotators.cleaning.masking import MASK

_FLAT = bytes(byte if chr(byte).isalnum() and byte < 128 else 32 for byte in range(256)).lower()
_INVISIBLE = r"\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff"
_FOLD_TO_ASCII = r"ßẞſ\u212aİŉǰẖ-ẚﬀ-ﬆ"
_COMMON_ENTITIES = "lt gt nbsp quot apos ndash mdash hellip #39 #039 #x27 #32 #x20 #x200B"
_ENTITIES = {f"&{name};": html.unescape(f"&{name};") for name in _COMMON_ENTITIES.split()}
_LETTER = "[a-zA-Z0-9]"
_JOINING = rf"(?:[*~^`\[\]{_INVISIBLE}]|>!|!<|\^\()"
_MARKS = rf"(?:{_JOINING}|[_\\!])*"
_BRACKETS = r"""\([^()]*(?:[(\\"'<](?s:.*))?\)"""
# Cleaning may join two words here, by taking out the marks between them.
_GLUED = rf"{_LETTER}{_MARKS}{_JOINING}{_MARKS}{_LETTER}|`\s[^`]*\s`|\^{_BRACKETS}{_MARKS}{_LETTER}"
# Here it may join them by taking out letters too, such as a link's address, or it may make new letters.
_OPAQUE = (
    rf"\] ?(?:{_BRACKETS}|\[[^\]]*\]){_MARKS}{_LETTER}|{_LETTER}{_MARKS}!\[|&#?{_LETTER}+;|[{_FOLD_TO_ASCII}]"
    r"|View Poll|Processing (?:img|gif|video)|on old Reddit"
)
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
        self._letters = _automaton([word.strip() for word in words.values()])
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
        if len(places := raw.str.contains("&", literal=True).arg_true()):
            decoded = raw.gather(places).str.replace_all("&(?:amp;)+", "&").str.replace_many(_ENTITIES)
            raw = raw.clone().scatter(places, decoded)
        found = _holds(self._words, raw, False)
        if self._has_phrases:
            # Between a phrase's words there may be an address, which cleaning takes out.
            some = raw.filter(found)
            found[found] = _holds(self._stems, some, True) | some.str.contains(_INTERRUPTED).to_numpy()
        is_odd = raw.str.contains(f"{_GLUED}|{_OPAQUE}").to_numpy()
        if len(odd := raw.filter(is_odd)):
            letters = (_flat(text).replace(b" ", b"") for text in odd)
            has_letters = [bool(self._letters.find_matches_as_indexes(each)) for each in letters]
            found[is_odd] |= odd.str.contains(_OPAQUE).to_numpy() | has_letters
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
    flat = b" %b " % texts.str.join(" ").cast(pl.Binary).item().translate(_FLAT)
    lengths = texts.str.len_bytes().to_numpy().astype(np.int64) + 1
    starts = lengths.cumsum() - lengths + 1
    if single_spaces:
        letters = np.frombuffer(flat, np.uint8)
        repeated = np.flatnonzero((letters[1:] == 32) & (letters[:-1] == 32)) + 1
        flat = np.delete(letters, repeated).tobytes()
        starts = starts - repeated.searchsorted(starts)
    first_letters = [start + 1 for _, start, _ in automaton.find_matches_as_indexes(flat, overlapping=True)]
    found[starts.searchsorted(first_letters, "right") - 1] = True
    return found
