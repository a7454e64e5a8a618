"""TextRank keyphrases, as in Appendix D of the RSTGen paper (Adewoyin, Dutta and He 2022)."""

import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import compress, pairwise

import numpy as np

from discorpus.annotators.tags import TaggedText
from discorpus.schemas.annotation import Keyphrase
from discorpus.schemas.formats.characters import LETTER_OR_DIGIT
from discorpus.schemas.tree import Discourse

VERSION = 2
DAMPING = 0.85
WINDOW = 3
# Mixing in the step before last (Chebyshev's method, in its stationary form) shrinks the error by 0.56
# a step instead of 0.85, so that this many steps come closer to the solution than the paper's 1e-8.
STEPS = 42
MIX = 2 / (1 + math.sqrt(1 - DAMPING**2))
# Phrases that tie in theory must tie in floating point too, so that the earlier comes first.
DIGITS = 6
DETERMINERS = frozenset(
    """a an the this that these those some any no each every either neither another all both such what which
    whose my your his her its our their""".split()  # noqa: SIM905
)


def keyphrases(discourses: Sequence[Discourse], tagged: Sequence[TaggedText]) -> list[list[Keyphrase]]:
    """Each text's noun chunks and entities that have a content word, best first.

    Phrases with the same lemmas count once, whatever determiners lead them.
    """
    return list(map(_ranked_phrases, discourses, tagged, word_scores(tagged), strict=True))


def _ranked_phrases(discourse: Discourse, tagged: TaggedText, scores: list[float]) -> list[Keyphrase]:
    text, edus = discourse.text, discourse.edus
    ranked = sorted(
        (-round(total / (end - start + 1), DIGITS), start, end)
        for start, end in {*tagged.chunks, *tagged.entities}
        if (total := sum(scores[start:end]))
    )
    starts, ends, lemmas = tagged.starts, tagged.ends, tagged.lemmas
    boundaries = [edu.start for edu in edus[1:]]
    phrases: dict[tuple[str, ...], Keyphrase] = {}
    for negated, start, end in ranked:
        first = start
        while first < end - 1 and lemmas[first] in DETERMINERS:
            first += 1
        key = tuple(lemmas[first:end])
        left, right = starts[start], ends[end - 1]
        if key in phrases or not LETTER_OR_DIGIT.search(text, left, right):
            continue
        edu = bisect_right(boundaries, left)
        if edu < len(boundaries) and boundaries[edu] < right:
            # Across a boundary, the EDU with most of the words wins, and the leftmost on a tie.
            edu = Counter(bisect_right(boundaries, word) for word in starts[start:end]).most_common(1)[0][0]
        phrases[key] = Keyphrase(text[left:right], left, right, -negated, edu)
    return list(phrases.values())


def word_scores(texts: Sequence[TaggedText]) -> list[list[float]]:
    """Each content word has the score of its lemma; other words have 0.

    The texts are solved at once, as unconnected parts of one graph, which saves most of a short one's time.
    """
    nodes: list[int] = []
    words: list[int] = []
    sentence_starts: list[int] = []
    bounds, count = [0], 0
    for tagged in texts:
        numbers: dict[str, int] = {}
        first, lemmas = bounds[-1], compress(tagged.lemmas, tagged.tags)
        nodes += [numbers.setdefault(lemma, count + len(numbers)) for lemma in lemmas]
        count += len(numbers)
        bounds.append(first + len(tagged.tags))
        words += compress(range(first, bounds[-1]), tagged.tags)
        sentence_starts += [first, *(first + start for start in tagged.sentences)]
    scores = np.zeros(bounds[-1])
    if count:
        sentences = np.searchsorted(sentence_starts, words, "right")
        scores[words] = node_scores(*links(np.array(nodes), sentences, count), count)[nodes]
    return [scores[first:past].tolist() for first, past in pairwise(bounds)]


def links(nodes: np.ndarray, sentences: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The ends of each edge, in both directions: lemmas within `WINDOW` content words in a sentence."""
    gaps = range(1, WINDOW + 1)
    earlier = np.concatenate([nodes[:-gap] for gap in gaps])
    later = np.concatenate([nodes[gap:] for gap in gaps])
    linked = np.concatenate([sentences[:-gap] == sentences[gap:] for gap in gaps]) & (earlier != later)
    pairs = np.concatenate([(earlier * count + later)[linked], (later * count + earlier)[linked]])
    pairs.sort()
    # Several times faster than np.unique on the few hundred pairs of a post.
    return np.divmod(np.concatenate([pairs[:1], pairs[1:][pairs[1:] != pairs[:-1]]]), count)


def node_scores(sources: np.ndarray, targets: np.ndarray, count: int) -> np.ndarray:
    """Solve S(i) = 0.15 + 0.85 Σ S(j) / degree(j), over the neighbours j of i."""
    share = MIX * DAMPING / np.maximum(np.bincount(sources, minlength=count), 1)
    before = scores = np.ones(count)
    for _ in range(STEPS):
        received = np.bincount(targets, (scores * share)[sources], count)
        before, scores = scores, received + (1 - MIX) * before + MIX * (1 - DAMPING)
    return scores
