"""The 16 variants of Stevens-Guille et al. (2022), as views of the same examples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, get_args

from discorpus.schemas.connectives.example import NONE, Example, at_depth
from discorpus.schemas.errors import DiscorpusError

SEPARATOR = "<sep>"
SenseDetail = Literal["full", "depth2", "depth1", "none"]
Target = Literal["connective", "full"]
DEPTHS = {"full": 3, "depth2": 2, "depth1": 1, "none": 0}


@dataclass(frozen=True)
class Variant:
    sense: SenseDetail = "full"
    order: bool = True
    target: Target = "connective"
    unstripped: bool = False
    """Keep the punctuation that betrays a connective, as the paper's code does."""

    @property
    def name(self) -> str:
        name = f"{self.sense}-{'order' if self.order else 'noorder'}-{self.target}"
        return f"{name}-unstripped" if self.unstripped else name

    @classmethod
    def named(cls, name: str) -> Variant:
        for variant in (*all_variants(), *all_variants(unstripped=True)):
            if variant.name == name:
                return variant
        raise DiscorpusError(
            f"There is no variant '{name}'. Join a sense (full, depth2, depth1, none), order or noorder, "
            "and a target (connective, full), as in full-order-connective."
        )

    def fields(self, sense: str, order: str, texts: Sequence[str]) -> list[str]:
        flags = [at_depth(sense, DEPTHS[self.sense]).replace(".", "_")] if self.sense != "none" else []
        return [*flags, *([order] if self.order else []), *(text or NONE for text in texts)]

    def input_fields(self, example: Example) -> list[str]:
        return self.fields(example.sense, example.order, example.texts(self.unstripped))

    def input(self, example: Example) -> str:
        return joined(self.input_fields(example))

    def output(self, example: Example) -> str:
        return example.target if self.target == "full" else example.connective


def joined(fields: Sequence[str]) -> str:
    return f" {SEPARATOR} ".join(fields)


def all_variants(unstripped: bool = False) -> list[Variant]:
    choices = product(get_args(SenseDetail), (True, False), get_args(Target))
    return [Variant(sense, order, target, unstripped) for sense, order, target in choices]
