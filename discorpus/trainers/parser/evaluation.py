"""A parser's scores on gold documents, and the calibration of its confidence."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from discorpus.annotators.parser.parser import Parser
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.tree import Discourse
from discorpus.trainers.parser import scoring
from discorpus.trainers.parser.data.treebanks import Document

SHARES_KEPT = (1.0, 0.75, 0.5, 0.25, 0.1)
FEWEST_NODES_TO_CALIBRATE = 300


def evaluate_parser(
    parse: Callable[[list[str]], list[Discourse]], documents: Sequence[Document], whole: bool = False
) -> dict[str, Any]:
    """Scores from raw text, on the documents' post-sized pieces or on the whole documents."""
    genres, gold = [], []
    for document in documents:
        for text in [document.discourse] if whole else scoring.pieces(document.discourse):
            genres.append(document.genre)
            gold.append(text)
    if not gold:
        raise DiscorpusError(
            f"No tree has {scoring.MIN_PIECE_EDUS} EDUs, the fewest that a piece may have. Pass --whole."
        )
    predicted = parse([text.text for text in gold])

    def scores(numbers: Sequence[int]) -> dict[str, float]:
        chosen = [[texts[number] for number in numbers] for texts in (gold, predicted)]
        return {**_rounded(scoring.score(*chosen)), "texts": len(numbers)}

    sureness = [_mean_confidence(text) for text in predicted]
    ranked = sorted(range(len(gold)), key=lambda number: -sureness[number])
    kept = {share: ranked[: max(round(share * len(ranked)), 1)] for share in SHARES_KEPT}
    return {
        **scores(ranked),
        "unit": "documents" if whole else "pieces",
        "by_genre": {
            genre: scores([number for number in ranked if genres[number] == genre])
            for genre in sorted(set(genres))
        },
        "by_relation": {
            name: _rounded(row) for name, row in scoring.score_by_relation(gold, predicted).items()
        },
        "by_share_kept": [
            {"share": share, "min_confidence": round(sureness[numbers[-1]], 2), **scores(numbers)}
            for share, numbers in kept.items()
        ],
        "by_confidence": _reliability(gold, predicted),
    }


def fit_calibration(parser: Parser, documents: Sequence[Document]) -> list[float] | None:
    """Logistic weights that predict whether a node is right, or None where there are too few nodes."""
    gold = [piece for document in documents for piece in scoring.pieces(document.discourse)]
    analyses = parser.analyse([piece.text for piece in gold], lambda analysis: analysis, lambda _: None)
    rows, right = [], []
    for piece, analysis in zip(gold, analyses, strict=True):
        if analysis and analysis.decisions:
            rows.append(analysis.labels_and_evidence()[1])
            right += scoring.correct_nodes(piece, parser.discourse(analysis))
    if len(right) < FEWEST_NODES_TO_CALIBRATE:
        return None
    evidence, outcomes = np.concatenate(rows), np.array(right)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence @ weights
        value = (np.logaddexp(0, logits) - outcomes * logits).sum() + weights @ weights / 2
        return value, evidence.T @ (expit(logits) - outcomes) + weights

    return list(minimize(loss, np.zeros(evidence.shape[1]), jac=True).x.round(4).tolist())


def _reliability(gold: Sequence[Discourse], predicted: Sequence[Discourse]) -> list[dict[str, float]]:
    """For each fifth of the confidence scale, how sure the parser was and how often it was right."""
    sure = np.array([node.confidence for text in predicted for node in text.tree])
    right = np.array(
        [hit for pair in zip(gold, predicted, strict=True) for hit in scoring.correct_nodes(*pair)]
    )
    bands = np.minimum(sure * 5 // 1, 4)
    return [
        _rounded({"confidence": sure[band].mean(), "right": right[band].mean(), "nodes": int(band.sum())})
        for band in (bands == number for number in np.unique(bands))
    ]


def _mean_confidence(text: Discourse) -> float:
    return sum(node.confidence for node in text.tree) / max(len(text.tree), 1)


def _rounded(values: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 2) for name, value in values.items()}
