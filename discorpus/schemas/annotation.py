"""Everything that the annotator says about one text."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.formats.graph import to_networkx
from discorpus.schemas.formats.outline import write_outline
from discorpus.schemas.formats.svg import write_svg
from discorpus.schemas.tree import Connective, Discourse

if TYPE_CHECKING:
    import networkx as nx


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
        """The tree as an outline, then the connectives and keyphrases, which use its numbers for EDUs."""
        lines = write_outline(self).splitlines()
        if self.connectives:
            lines += ["", "Connectives", *map(self._connective_line, self.connectives)]
        if self.keyphrases:
            lines += ["", "Keyphrases"]
            lines += [
                f"{each.score:6.2f}  {one_line(each.text)} [{each.edu + 1}]" for each in self.keyphrases
            ]
        return "\n".join(lines)

    def _connective_line(self, connective: Connective) -> str:
        def numbers(start: int, end: int) -> str:
            first, last = (bisect_right(self.edus, at, key=lambda edu: edu.start) for at in (start, end - 1))
            return f"[{first}]" if first == last else f"[{first}–{last}]"

        words = one_line(self.text[connective.start : connective.end]) or "(implicit)"
        arguments = f"Arg1 {numbers(*connective[3:5])}, Arg2 {numbers(*connective[5:7])}"
        return f"{connective.confidence:6.2f}  {words}: {connective.sense}, {arguments}"

    def _repr_svg_(self) -> str:
        return write_svg(self)

    def _repr_html_(self) -> str:
        """Notebooks prefer this, and a wide tree then scrolls instead of shrinking."""
        return f'<div style="overflow-x: auto"><div style="width: max-content">{write_svg(self)}</div></div>'

    def to_networkx(self) -> nx.DiGraph:
        """The tree as a graph whose nodes are `(first, last)` EDUs."""
        return to_networkx(self)

    @staticmethod
    def from_dict(values: dict[str, Any]) -> Annotation:
        """From `to_dict`'s values, such as a row of a release or a line of its JSON."""
        discourse = Discourse.from_dict(values)
        keyphrases = [Keyphrase(**keyphrase) for keyphrase in values["keyphrases"]]
        return Annotation(
            discourse.text, discourse.edus, discourse.tree, keyphrases, connectives=discourse.connectives
        )

    def to_dict(self) -> dict[str, Any]:
        """Plain values, named as the columns of a release are."""
        return {
            "text": self.text,
            "edus": [edu._asdict() for edu in self.edus],
            "tree": [node._asdict() for node in self.tree],
            "keyphrases": [keyphrase._asdict() for keyphrase in self.keyphrases],
            "connectives": [connective._asdict() for connective in self.connectives],
        }
