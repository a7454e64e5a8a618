"""Metrics of shared words. All but redundancy are from 0 to 100, as Ji and Huang (2021) use them."""

import math
import warnings
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import combinations
from types import SimpleNamespace
from typing import Any

import nltk
from nltk.corpus import wordnet
from nltk.translate.bleu_score import brevity_penalty, modified_precision
from nltk.translate.meteor_score import single_meteor_score
from rapidfuzz.distance import Levenshtein

from discorpus.trainers.evaluation.outputs import NotComputed, Result, means

ORDERS = (1, 2, 3, 4)
SETTINGS = {"tokens": "Treebank", "nltk": nltk.__version__, "scale": 100}
Words = Sequence[str]
PENALTY, SHARED, EDITS, LEAST_WORDS = 0.1, 0.8, 0.6, 5


def words(sentences: Iterable[str]) -> list[str]:
    """What `nltk.word_tokenize` gives for these sentences."""
    return [word for sentence in sentences for word in nltk.word_tokenize(sentence, preserve_line=True)]


def bleu(outputs: Sequence[Words], references: Sequence[Words], settings: Mapping[str, Any]) -> Result:
    """NLTK's `sentence_bleu` from its parts, since it warns of every precision of 0."""
    scores: dict[str, list[float]] = {f"bleu_{order}": [] for order in ORDERS}
    for output, reference in zip(outputs, references, strict=True):
        precisions = [float(modified_precision([reference], output, order)) for order in ORDERS]
        penalty = brevity_penalty(len(reference), len(output))
        for order in ORDERS:
            scores[f"bleu_{order}"].append(100 * penalty * _geometric_mean(precisions[:order]))
    return means(scores, {**settings, "cased": True, "smoothing": None, "average": "over texts"})


def meteor(outputs: Sequence[Words], references: Sequence[Words], settings: Mapping[str, Any]) -> Result:
    try:
        with warnings.catch_warnings(action="ignore"):  # That other languages' wordnets are absent.
            version = wordnet.get_version()
    except LookupError:
        raise NotComputed("WordNet is not installed: run python -m nltk.downloader wordnet") from None
    # Stemming and looking up each word once makes it several times faster.
    stemmer = SimpleNamespace(stem=cache(nltk.PorterStemmer().stem))
    synonyms = SimpleNamespace(synsets=cache(wordnet.synsets))
    scores = [
        100 * single_meteor_score(reference, output, stemmer=stemmer, wordnet=synonyms)
        for output, reference in zip(outputs, references, strict=True)
    ]
    return means({"meteor": scores}, {**settings, "wordnet": version, "alpha": 0.9, "beta": 3, "gamma": 0.5})


def distinct(outputs: Sequence[Words], references: Sequence[Words], settings: Mapping[str, Any]) -> Result:
    """Without references, no n-gram is skipped."""
    known = {word.lower() for reference in references for word in reference}
    lowered = [[word.lower() for word in output] for output in outputs]
    scores = {}
    for order in ORDERS:
        counts = {
            gram: n for gram, n in _counts(lowered, order).items() if not known or known.issuperset(gram)
        }
        scores[f"distinct_{order}"] = 100 * len(counts) / sum(counts.values()) if counts else None
    own = {"cased": False, "vocabulary": "the references'" if known else "any"}
    return {"scores": scores, "texts": len(outputs), "settings": {**settings, **own}}


def ms_jaccard(outputs: Sequence[Words], references: Sequence[Words], settings: Mapping[str, Any]) -> Result:
    """Alihosseini et al. (2019)."""
    indices = []
    for order in ORDERS:
        # Each side is scaled by the other's size, which is the same ratio in whole numbers.
        ours = Counter({gram: n * len(references) for gram, n in _counts(outputs, order).items()})
        theirs = Counter({gram: n * len(outputs) for gram, n in _counts(references, order).items()})
        indices.append((ours & theirs).total() / max((ours | theirs).total(), 1))
    scores = {f"ms_jaccard_{order}": 100 * _geometric_mean(indices[:order]) for order in ORDERS}
    return {"scores": scores, "texts": len(outputs), "settings": {**settings, "cased": True}}


def _counts(texts: Iterable[Words], order: int) -> Counter[tuple[str, ...]]:
    return Counter(gram for text in texts for gram in nltk.ngrams(text, order))


def _geometric_mean(values: Collection[float]) -> float:
    return math.prod(values) ** (1 / len(values))


class Redundancy:
    """GRUEN's non-redundancy (Zhu and Bhat 2020)."""

    def __init__(self) -> None:
        self.settings = {"penalty": PENALTY, "shared": SHARED, "edits": EDITS, "least_words": LEAST_WORDS}

    def __call__(self, texts: Sequence[Sequence[str]]) -> list[float | None]:
        return [-sum(flags(*pair) for pair in combinations(text, 2)) * PENALTY for text in texts]


def flags(first: str, second: str) -> int:
    """In how many of four ways two sentences repeat each other."""
    if first in second or second in first:
        return 4
    one, other = first.split(), second.split()
    if max(len(one), len(other)) < LEAST_WORDS:
        return 0
    fewer, more = sorted((one, other), key=len)
    shorter, longer = sorted((first, second), key=len)
    spaced, vocabulary = f" {' '.join(more)} ", set(other)
    return (
        any(shorter[run] in longer for run in _long_runs(len(shorter)))
        + any(f" {' '.join(fewer[run])} " in spaced for run in _long_runs(len(fewer)))
        + (Levenshtein.distance(first, second) < EDITS * len(longer))
        + (sum(word in vocabulary for word in one) > SHARED * len(fewer))
    )


def _long_runs(length: int) -> list[slice]:
    """A common run that is long enough holds one of these, which is far quicker than finding the longest."""
    size = math.floor(SHARED * length) + 1
    return [slice(start, start + size) for start in range(length - size + 1)]
