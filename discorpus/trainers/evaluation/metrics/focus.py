"""GRUEN's focus (Zhu and Bhat 2020): whether each sentence stays near the one before it."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from discorpus.trainers.evaluation.outputs import NotComputed

PENALTY = 0.1
CALIBRATED_VECTORS = "core_web_md-3.8.0"
DISTANT = 8.62
"""19 in 20 adjacent sentences on Reddit are closer than this; see benchmarks/focus_threshold.py."""
CLOSE = 7 + math.log(0.05 / 0.95)
"""Where sigmoid(x - 7) is 0.05. GRUEN's code takes the distance for a similarity, and so penalises less."""

Variant = Literal["distant", "published"]
Bag = tuple[np.ndarray, np.ndarray]
"""The vectors of a sentence's words, and their weights."""


class Focus:
    def __init__(self, vectors: str, variant: Variant = "distant", threshold: float | None = None) -> None:
        import spacy

        try:
            self._nlp = spacy.load(
                vectors, exclude=["tok2vec", "tagger", "parser", "senter", "ner", "lemmatizer"]
            )
        except OSError:
            raise NotComputed(
                f"spaCy's {vectors} is not installed: run python -m spacy download en_core_web_md"
            ) from None
        if not len(self._nlp.vocab.vectors):
            raise NotComputed(f"spaCy's {vectors} has no word vectors: give en_core_web_md")
        name = f"{self._nlp.meta['name']}-{self._nlp.meta['version']}"
        if threshold is None and variant == "distant" and name != CALIBRATED_VECTORS:
            raise NotComputed(
                f"the threshold is for {CALIBRATED_VECTORS}, not {name}: give --focus-threshold"
            )
        self._variant = variant
        self._threshold = (DISTANT if variant == "distant" else CLOSE) if threshold is None else threshold
        self.settings = {
            "vectors": name,
            "variant": variant,
            "threshold": self._threshold,
            "penalty": PENALTY,
        }

    def __call__(self, texts: Sequence[Sequence[str]]) -> list[float | None]:
        return [-PENALTY if any(map(self._is_flagged, self.distances(text))) else 0.0 for text in texts]

    def distances(self, sentences: Sequence[str]) -> list[float]:
        """Between adjacent sentences that both have content words."""
        bags = pairwise(map(self._bag, sentences))
        return [movers_distance(one, other) for one, other in bags if one and other]

    def _is_flagged(self, distance: float) -> bool:
        return distance > self._threshold if self._variant == "distant" else distance < self._threshold

    def _bag(self, sentence: str) -> Bag | None:
        tokens: Any = self._nlp.make_doc(sentence)
        counts = Counter(token.orth for token in tokens if token.is_alpha and not token.is_stop)
        if not counts:
            return None
        weights = np.log1p(list(counts.values()))
        return np.array([self._nlp.vocab.get_vector(word) for word in counts]), weights / weights.sum()


def movers_distance(one: Bag, other: Bag) -> float:
    from scipy.stats import wasserstein_distance_nd

    return float(wasserstein_distance_nd(one[0], other[0], one[1], other[1]))
