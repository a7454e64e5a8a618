"""A plan as people ask for it: by a tree, an example or a size."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from discorpus.annotators.annotator import check_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.formats.files import READERS, read_tree
from discorpus.schemas.relations import relation_class
from discorpus.schemas.tree import Discourse, Node
from discorpus.trainers.generator.plans.notation import fine_label, read_brackets, relation_names
from discorpus.trainers.generator.plans.plan import NULL, Phrase, Plan
from discorpus.trainers.generator.settings import Limits, Parts
from discorpus.trainers.tree_predictor.growth import check_size

_PLACED = re.compile(r"(.*)@(-?\d{1,9})", re.DOTALL)


@dataclass(frozen=True)
class Request:
    """Give at most one of `tree`, `like`, and `edus` or `relations`. With none, the text has no tree."""

    tree: str | Path | None = None
    """Brackets, or an rs3, rs4, dis or rsd file."""
    like: str | None = None
    """A text whose tree to copy."""
    edus: int | None = None
    relations: Sequence[str] = ()
    keyphrases: Sequence[str | Phrase] = ()
    """`red fox@2` places a phrase in the second EDU."""
    title: str = ""
    claim: str = ""
    prefix: str = ""
    connectives: Sequence[str | Phrase] = ()
    """`because@2` opens the second EDU. One without a place goes where it suits the tree's relations."""

    def __post_init__(self) -> None:
        if any(isinstance(each, str) for each in (self.relations, self.keyphrases, self.connectives)):
            raise TypeError("relations, keyphrases and connectives are lists, even of one")
        sized = self.edus is not None or bool(self.relations)
        if (self.tree is not None) + (self.like is not None) + sized > 1:
            raise DiscorpusError(
                "The plan has more than one shape. Give --tree, or --like, or --edus and --relation."
            )
        if self.connectives and self.tree is None and self.like is None and not sized:
            raise DiscorpusError(
                "A connective opens an EDU of a tree. Give --tree, --like, --edus or --relation."
            )

    def relation_names(self) -> list[str]:
        """All that are asked for by name, as they are written."""
        has_brackets = isinstance(self.tree, str) and _is_brackets(self.tree)
        return [*self.relations, *(relation_names(str(self.tree)) if has_brackets else ())]

    def check_parts(self, parts: Parts, predicted: bool = False) -> None:
        """What is asked for by name must not be passed over. A `predicted` tree can use any title."""
        written = read_brackets(self.tree) if isinstance(self.tree, str) and _is_brackets(self.tree) else ()
        asked = {
            "tree": self.tree or self.like or self.edus or self.relations or predicted,
            "relations": self.relations or any(node.relation != NULL for node in written),
            "nuclearity": any(node.nuclearity != NULL for node in written),
            "keyphrases": self.keyphrases,
            "title": self.title and not predicted,
            "claim": self.claim,
        }
        for part, value in asked.items():
            if value and not getattr(parts, part):
                raise DiscorpusError(
                    f"This model was trained with no {part}. Leave that out, or train one with --{part}."
                )

    def plan(self, limits: Limits, parse: Callable[[str], Discourse]) -> Plan:
        """All but a tree that has yet to be drawn."""
        tree: Sequence[Node] = ()
        if self.tree is not None:
            tree = _given_tree(self.tree, limits.edus)
        elif self.like is not None:
            check_text(self.like, "The example")
            tree = _shape(
                parse(unicodedata.normalize("NFC", encodable(self.like))), limits.edus, "The example"
            )
        phrases, connectives = (
            tuple(each if isinstance(each, Phrase) else read_phrase(each) for each in given)
            for given in (self.keyphrases, self.connectives)
        )
        return Plan(tree, phrases, self.title, self.claim, self.prefix, connectives)


def read_phrase(text: str) -> Phrase:
    placed = _PLACED.fullmatch(text.strip())
    return Phrase(placed[1].strip(), int(placed[2]) - 1) if placed else Phrase(text.strip())


def _is_brackets(tree: str) -> bool:
    return Path(tree).suffix.lower() not in READERS and ("(" in tree or "." not in tree)


def _given_tree(tree: str | Path, most_edus: int) -> Sequence[Node]:
    if isinstance(tree, str) and _is_brackets(tree):
        return read_brackets(tree)
    return _shape(read_tree(Path(tree).expanduser()), most_edus, str(tree))


def _shape(discourse: Discourse, most_edus: int, source: str) -> tuple[Node, ...]:
    try:
        check_size(len(discourse.edus), most_edus)
        return tuple(
            node._replace(
                relation=relation_class(node.relation),
                label=node.label or fine_label(node.relation, node.nuclearity),
            )
            for node in discourse.tree
        )
    except DiscorpusError as error:
        raise DiscorpusError(f"{source} cannot be a plan. {error}") from error
