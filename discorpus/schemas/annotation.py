"""Everything that the annotator says about one text."""

from dataclasses import dataclass
from typing import NamedTuple

from discorpus.schemas.tree import Discourse


class Keyphrase(NamedTuple):
    """A phrase at code points `start..end` (half-open), placed in EDU number `edu`."""

    text: str
    start: int
    end: int
    score: float
    edu: int


@dataclass(slots=True)
class Annotation(Discourse):
    """A parsed text with its keyphrases, best first."""

    keyphrases: list[Keyphrase]
