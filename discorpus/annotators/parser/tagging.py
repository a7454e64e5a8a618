"""From the word classifiers' scores to what TextRank needs."""

import numpy as np

from discorpus.annotators.parser.config import BEGINS, CHUNK, ENTITY, SENTENCE_START, TAG, WORD_TAGS
from discorpus.annotators.parser.encoding import Encoding
from discorpus.annotators.tags import TaggedText

Lemmas = dict[str, dict[str, str]]
"""By tag, the lemma of each lower-case form that differs from its lemma."""


def unit_starts(encoding: Encoding, scores: np.ndarray) -> np.ndarray:
    """The words that start a unit, given each word's scores for no and yes.

    A paragraph's first word always does: the network alone runs lists of bare phrases together.
    """
    starts = scores[:, 1] > scores[:, 0]
    starts[encoding.paragraph_words] = True
    return starts.nonzero()[0]


def tagged_text(encoding: Encoding, scores: np.ndarray, lemmas: Lemmas) -> TaggedText:
    text, starts, ends = encoding.text, encoding.word_starts, encoding.word_ends
    tags = [WORD_TAGS[tag] for tag in scores[:, TAG].argmax(axis=1).tolist()]
    forms = [text[start:end].lower() for start, end in zip(starts, ends, strict=True)]
    paragraphs = set(encoding.paragraph_words)
    return TaggedText(
        starts,
        ends,
        tags,
        [lemmas[tag].get(form, form) if tag else form for tag, form in zip(tags, forms, strict=True)],
        unit_starts(encoding, scores[:, SENTENCE_START]).tolist(),
        _spans(scores[:, CHUNK], paragraphs),
        _spans(scores[:, ENTITY], paragraphs),
    )


def _spans(scores: np.ndarray, paragraphs: set[int]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for word, label in enumerate(scores.argmax(axis=1).tolist()):
        if not label:
            continue
        if label != BEGINS and spans and spans[-1][1] == word and word not in paragraphs:
            spans[-1] = (spans[-1][0], word + 1)
        else:
            spans.append((word, word + 1))
    return spans
