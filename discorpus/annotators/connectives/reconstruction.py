"""Arguments, contexts and targets, from a relation's offsets."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from discorpus.annotators.connectives.articles import Article
from discorpus.annotators.connectives.pipes import (
    Misaligned,
    RawText,
    Relation,
    Span,
    find_slips,
    read_raw,
    read_relations,
)
from discorpus.annotators.spacy_tagger import SpacyTagger
from discorpus.schemas.connectives.example import (
    CLASSES,
    NONE,
    TEXT_FIELDS,
    Example,
    at_depth,
    lower_first,
    one_line,
    without_leaks,
)

VERSION = 3
_LINE = re.compile(r"[^\r\n]+")


class Dropped(NamedTuple):
    id: str
    reason: str


class Sentences:
    def __init__(self, text: str, starts: Sequence[int]) -> None:
        self.text, self._edges = text, [*starts, len(text)]

    def around(self, span: Span) -> Span:
        edges = self._edges
        return edges[bisect_right(edges, span[0]) - 1], edges[bisect_left(edges, span[1])]

    def trimmed(self, span: Span) -> Span:
        piece = self.text[slice(*span)]
        return span[1] - len(piece.lstrip()), span[0] + len(piece.rstrip())

    def between(self, regions: Sequence[Span], start: int, end: int) -> str:
        """What the regions hold from `start` to `end`, with a space for each gap."""
        if len(regions) == 1:
            return self.text[max(regions[0][0], start) : min(regions[0][1], end)]
        clipped = ((max(first, start), min(last, end)) for first, last in regions)
        return " ".join(self.text[first:last] for first, last in clipped if first < last)


def reconstruct(
    article: Article, tagger: SpacyTagger, encoding: str | None = None, skip_misaligned: bool = False
) -> Iterator[Example | Dropped]:
    """One result for each sense of each relation, in the file's order."""
    relations = read_relations(article)
    if not relations:
        return
    raw = read_raw(article, relations[0].line, encoding)
    unusable, slips = None, set[int]()
    if set(raw.text.replace("\n", " ")) == {"_", " "}:  # GUM publishes its Reddit texts like this.
        unusable = "masked"
    else:
        try:
            slips = find_slips(article, relations, raw)
        except Misaligned:
            if not skip_misaligned:
                raise
            unusable = "misaligned"  # A shifted span can land on word boundaries by chance: none is trusted.
    if unusable:
        yield from (Dropped(id, unusable) for each in relations for id, _ in _pairs(article, each))
        return
    sentences = Sentences(raw.text, sentence_starts(raw, tagger))
    for relation in relations:
        for id, sense in _pairs(article, relation):
            reason = "bad_offsets" if relation.line in slips else reason_to_drop(relation, sense)
            yield (
                Dropped(id, reason) if reason else make_example(id, article.name, relation, sense, sentences)
            )


def _pairs(article: Article, relation: Relation) -> list[tuple[str, str]]:
    return [(f"{article.name}:{relation.line}:{at}", sense) for at, sense in enumerate(relation.senses, 1)]


def reason_to_drop(relation: Relation, sense: str) -> str | None:
    if relation.rejected:
        return "rejected"
    if relation.type not in ("Explicit", "Implicit"):
        return relation.type.lower()
    parts = [relation.arg1, relation.arg2, *([relation.connective] if relation.type == "Explicit" else [])]
    if not all(parts):
        return "missing_span"
    if any(len(spans) > 1 for spans in parts):
        return "discontinuous"
    if at_depth(sense, 1) not in CLASSES:
        return "unknown_sense"
    if any(before[1] > after[0] for before, after in pairwise(sorted(spans[0] for spans in parts))):
        return "overlap"
    return None


def make_example(id: str, article: str, relation: Relation, sense: str, sentences: Sentences) -> Example:
    arg1, arg2 = sentences.trimmed(relation.arg1[0]), sentences.trimmed(relation.arg2[0])
    earlier, later = sorted((arg1, arg2))
    explicit = relation.type == "Explicit"
    slot = sentences.trimmed(relation.connective[0]) if explicit else (later[0], later[0])
    regions = _merged([sentences.around(span) for span in (arg1, arg2, slot if explicit else later)])
    start, end = regions[0][0], regions[-1][1]

    def without_connective(first: int, last: int) -> str:
        before = sentences.between(regions, first, min(last, slot[0]))
        return one_line(f"{before} {sentences.between(regions, max(first, slot[1]), last)}")

    # In a shared sentence, the earlier argument owns everything before the later one starts.
    border = min(sentences.around(earlier)[1], later[0])
    texts = [without_connective(*span) for span in pairwise((start, *earlier, border, *later, end))]
    if arg1 != earlier:
        texts = texts[3:] + texts[:3]
    surface = one_line(sentences.text[slice(*slot)])
    slot_start = len(one_line(sentences.between(regions, start, slot[0] + 1))) - 1
    fields = dict(zip(TEXT_FIELDS, texts, strict=True))
    return Example(
        id=id,
        article=article,
        explicit=explicit,
        sense=sense,
        order="12" if arg1 == earlier else "21",
        connective=surface.lower() if explicit else NONE,
        target=one_line(sentences.between(regions, start, end)),
        head=relation.head or surface.lower(),
        slot_start=slot_start,
        slot_end=slot_start + len(surface),
        **{name: without_leaks(text) for name, text in fields.items()},
        **{f"{name}_unstripped": lower_first(text) for name, text in fields.items()},
    )


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


def sentence_starts(raw: RawText, tagger: SpacyTagger) -> list[int]:
    """Sorted offsets, from 0. Each line starts a sentence; outside the PDTB, spaCy divides it further."""
    lines = list(_LINE.finditer(raw.text))
    starts = {0, *(line.start() for line in lines)}
    if not raw.is_pdtb:
        # The model's own sentence recogniser is many times faster than its dependency parser.
        recogniser = tagger.nlp.get_pipe("senter")
        with tagger.nlp.memory_zone():
            for line in lines:
                sentences = recogniser(tagger.nlp.tokenizer(line[0])).sents
                starts.update(line.start() + sentence.start_char for sentence in sentences)
    return sorted(starts)
