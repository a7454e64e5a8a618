"""A connective example, and its PDTB-3 sense, such as `Contingency.Cause.Reason`."""

import re
from typing import NamedTuple

NONE = "none"
"""The connective of an implicit relation, and what a model reads in place of an empty field."""
TEXT_FIELDS = ("left1", "arg1", "right1", "left2", "arg2", "right2")
EDGE_CUES = " ,;:-‐‑‒–—―"
CLASSES = ("Comparison", "Contingency", "Expansion", "Temporal")
# Corpora differ in these spellings; we keep the PDTB's.
_SPELLINGS = {"+belief": "+Belief", "+speechact": "+SpeechAct", "-as-except": "-as-excpt"}
_MISSPELT = re.compile("|".join(map(re.escape, _SPELLINGS)), re.IGNORECASE)


class Example(NamedTuple):
    """A relation in one of its senses. The text fields are empty strings where there is no text."""

    id: str
    article: str
    explicit: bool
    sense: str
    order: str
    """`12` if Arg1 starts first, otherwise `21`."""
    connective: str
    left1: str
    arg1: str
    right1: str
    left2: str
    arg2: str
    right2: str
    target: str
    """The full output: the sentences of the arguments and the connective, as written."""
    left1_unstripped: str
    arg1_unstripped: str
    right1_unstripped: str
    left2_unstripped: str
    arg2_unstripped: str
    right2_unstripped: str
    head: str
    """The corpus's head of the connective, or its suggestion for an implicit relation. Never a target."""
    slot_start: int
    slot_end: int
    """The connective's place in `target`; if implicit, the empty range before the later argument."""

    def texts(self, unstripped: bool = False) -> list[str]:
        return [getattr(self, f"{name}_unstripped" if unstripped else name) for name in TEXT_FIELDS]


def one_line(text: str) -> str:
    return " ".join(text.replace("\ufeff", "").split())


def lower_first(text: str) -> str:
    return text[:1].lower() + text[1:]


def without_leaks(text: str) -> str:
    """Hide the punctuation and case that would tell a model where a connective stood."""
    return lower_first(text.strip(EDGE_CUES))


def standard_sense(sense: str) -> str:
    return _MISSPELT.sub(lambda found: _SPELLINGS[found[0].lower()], sense.strip())


def at_depth(sense: str, depth: int) -> str:
    return ".".join(sense.split(".")[:depth])
