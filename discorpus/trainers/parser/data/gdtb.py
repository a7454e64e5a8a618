"""GDTB's PDTB-style relations on GUM's documents, moved from its tokenised text to the text as written."""

from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from discorpus.annotators.connectives.articles import Article
from discorpus.annotators.connectives.pipes import Span, read_raw, read_relations
from discorpus.schemas.connectives.example import CLASSES, at_depth
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.parser.data.gum import roots_near


class GoldRelation(NamedTuple):
    start: int
    end: int
    """As a `Connective`'s. Of a connective in parts, such as "if ... then", this is the first."""
    senses: list[str]
    arg1: list[Span]
    arg2: list[Span]

    @property
    def is_explicit(self) -> bool:
        return self.start < self.end


def find_article(tree_file: Path) -> Article | None:
    """GUM's own repository has GDTB in `rst/gdtb/pdtb`."""
    for root in roots_near(tree_file):
        for folder in root / "gdtb", root / "gdtb" / "pdtb":
            for file in sorted(folder.glob(f"gold/*/{tree_file.stem}")):
                return Article(file.name, file, folder / "raw" / file.parent.name / file.name)
    return None


def read_gold_relations(article: Article, text: str) -> list[GoldRelation]:
    """The explicit and implicit relations, in text order. Rows that differ only in sense are one relation."""
    raw = read_raw(article, 1).text
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    before = [0, *accumulate(int(not character.isspace()) for character in raw)]
    if before[-1] != len(offsets):
        raise DiscorpusError(
            f"{article.raw} does not have the text of its tree. Take both from one release of GUM."
        )

    def moved(spans: list[Span]) -> list[Span]:
        if any(end > len(raw) or before[start] == before[end] for start, end in spans):
            raise DiscorpusError(f"{article.annotations} does not fit {article.raw}. Restore both from GUM.")
        return sorted((offsets[before[start]], offsets[before[end] - 1] + 1) for start, end in spans)

    relations: dict[Span, GoldRelation] = {}
    for row in read_relations(article):
        senses = [sense for sense in row.senses if at_depth(sense, 1) in CLASSES]
        has_place = row.type == "Implicit" or (row.type == "Explicit" and row.connective)
        if has_place and senses and row.arg1 and row.arg2:
            arg1, arg2 = moved(row.arg1), moved(row.arg2)
            later = max(arg1[0][0], arg2[0][0])
            place = moved(row.connective)[0] if row.connective else (later, later)
            relations.setdefault(place, GoldRelation(*place, [], arg1, arg2)).senses.extend(senses)
    return sorted(relations.values())
