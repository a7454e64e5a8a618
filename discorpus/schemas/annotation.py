"""Everything that the annotator says about one text."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.formats.outline import write_outline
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

    def __str__(self) -> str:
        """The tree as an outline, then each keyphrase with its score and the outline's number for its EDU."""
        lines = write_outline(self).splitlines()
        if self.keyphrases:
            lines += ["", "Keyphrases"]
            lines += [
                f"{each.score:6.2f}  {one_line(each.text)} [{each.edu + 1}]" for each in self.keyphrases
            ]
        return "\n".join(lines)

    def to_dict(self) -> dict[str, Any]:
        """Plain values, named as the columns of a release are."""
        return {
            "text": self.text,
            "edus": [edu._asdict() for edu in self.edus],
            "tree": [node._asdict() for node in self.tree],
            "keyphrases": [keyphrase._asdict() for keyphrase in self.keyphrases],
        }
