"""dipo's trees, over our offsets and with our 18 classes."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import redirect_stdout
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.binarise import TreeBuilder
from discorpus.schemas.tree import Discourse, Edu

if TYPE_CHECKING:
    from discorpus.annotators.parser.parser import GivenEdus, Parser

Link = tuple[int, int, int, str, str]
"""The first EDU of a node, the first of its right child, the first after it, its relation and nuclearity."""


class DipoParser:
    def __init__(self, name: str, network: Any, classes: Mapping[str, str], segmenter: Parser | None):
        self.name, self.network, self.classes, self.segmenter = name, network, classes, segmenter

    def parse(self, texts: Sequence[str], edus: GivenEdus = None) -> list[Discourse]:
        """One text at a time, so that none depends on another. dipo gives no confidence, so it is 1."""
        if self.segmenter is None and any(edus or ()):
            raise DiscorpusError(
                f"{self.name} finds its own EDUs, and cannot be given any. Choose another parser."
            )
        return [
            self._parse(text, given) if text.strip() else Discourse(text, [], [])
            for text, given in zip(texts, edus or [None] * len(texts), strict=True)
        ]

    def _parse(self, text: str, given: Sequence[Edu] | None) -> Discourse:
        try:
            with redirect_stdout(sys.stderr):  # Standard output is for results.
                tree = self._predict(text, given)
                spans = tree.spans_with_ranges()
        except (RuntimeError, ValueError) as error:
            raise DiscorpusError(
                f"{self.name} cannot parse the text of {len(text):,} characters that starts {text[:60]!r}: "
                f"{error}. Leave that text out, or choose another parser."
            ) from error
        links = [
            (first, split, past, self.classes[label], nuclearity)
            for ((first, split), (_, past)), nuclearity, label in spans
        ]
        return place_tree(text, tree.edu_strings, links)

    def _predict(self, text: str, given: Sequence[Edu] | None) -> Any:
        from dipo.rst.data.tree import RstTree

        if self.segmenter is None:
            return self.network.predict_from_text(text)
        edus = [
            " ".join(text[start:end].split()) for start, end in given or self.segmenter.segment([text])[0]
        ]
        # dipo takes EDUs only as a tree. Any will do, and a balanced one keeps its recursion shallow.
        splits = sorted(range(1, len(edus)), key=lambda split: -(split & -split))
        return self.network.predict(
            RstTree.from_parsing_actions([(at, "NN", "joint") for at in splits], edus)
        )


def place_tree(text: str, segments: Sequence[str], links: Sequence[Link]) -> Discourse:
    """Find `segments` in `text`. One that matches no text is left out, with its parent."""
    places = [at for at, character in enumerate(text) if not character.isspace()]
    cuts = _cuts("".join(text.split()), ["".join(segment.split()) for segment in segments])
    edus = [Edu(places[start], places[end - 1] + 1) for start, end in pairwise(cuts) if start < end]
    kept_before = [0, *accumulate(int(start < end) for start, end in pairwise(cuts))]
    builder = TreeBuilder()
    for *bounds, relation, nuclearity in links:
        first, split, past = (kept_before[bound] for bound in bounds)
        if first < split < past:
            builder.add((first, split - 1), (split, past - 1), relation, nuclearity)
    return Discourse(text, edus, builder.finish([text[start:end] for start, end in edus]).tree)


def _cuts(text: str, segments: list[str]) -> list[int]:
    """Where each segment starts in `text`, and its end. Neither has white space."""
    starts = list(accumulate(map(len, segments), initial=0))[1:-1]
    copy = "".join(segments)
    if copy == text:
        return [0, *starts, len(text)]
    # The generative parsers decode their EDUs from tokens, which can change case or lose rare characters.
    theirs, ours = ([character.lower() for character in each] for each in (copy, text))
    moved: list[int] = []
    for _, start, end, text_start, text_end in SequenceMatcher(
        None, theirs, ours, autojunk=False
    ).get_opcodes():
        moved += [min(text_start + step, text_end) for step in range(end - start)]
    moved.append(len(text))
    return [0, *(moved[start] for start in starts), len(text)]
