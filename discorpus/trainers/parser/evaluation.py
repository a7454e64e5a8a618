"""A parser's scores on gold documents, and the calibration of its confidence."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from discorpus.annotators.annotator import Annotator
from discorpus.annotators.parser.confidence import node_evidence
from discorpus.annotators.parser.parser import GivenEdus, Parser
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.tree import Discourse
from discorpus.trainers.parser import scoring
from discorpus.trainers.parser.connective_scoring import score_connectives, verdicts
from discorpus.trainers.parser.data.treebanks import Document, Paths, read_treebanks

Parse = Callable[[list[str], GivenEdus], list[Discourse]]

SHARES_KEPT = (1.0, 0.75, 0.5, 0.25, 0.1)
FEWEST_TO_CALIBRATE = 300


def evaluate_parser(
    treebanks: Paths,
    parser: str = "default",
    split: str = "dev",
    whole: bool = False,
    device: str = "cpu",
    gold_edus: bool = False,
) -> dict[str, Any]:
    """Score a parser on gold trees, and on GDTB's relations if they lie nearby. `split` applies to GUM."""
    annotator = Annotator(parser, device=device)
    settings = {
        "parser": annotator.describe()["parser"],
        "split": split,
        "gold_edus": gold_edus,
        "device": device,
    }
    documents = read_treebanks(treebanks, split)
    scores = score_parser(annotator.loaded_parser.parse, documents, whole, gold_edus)
    return {**settings, "documents": len(documents), **scores}


def score_parser(
    parse: Parse, documents: Sequence[Document], whole: bool = False, gold_edus: bool = False
) -> dict[str, Any]:
    """Scores from raw text, on the documents' post-sized pieces or on the whole documents.

    Connectives are always scored on whole documents, since a piece can lack one of their arguments.
    """

    def parsed(texts: Sequence[Discourse]) -> list[Discourse]:
        return parse([text.text for text in texts], [text.edus for text in texts] if gold_edus else None)

    genres, gold = [], []
    for document in documents:
        for text in [document.discourse] if whole else scoring.pieces(document.discourse):
            genres.append(document.genre)
            gold.append(text)
    if not gold:
        raise DiscorpusError(
            f"No tree has {scoring.MIN_PIECE_EDUS} EDUs, the fewest that a piece may have. Pass --whole."
        )
    predicted = parsed(gold)
    finer: dict[str, Any] = {}
    labelled = [pair for pair in zip(gold, predicted, strict=True) if _has_labels(pair[0])]
    if labelled and any(map(_has_labels, predicted)):
        truths, guesses = zip(*labelled, strict=True)
        finer = scoring.score_labels(truths, guesses) | {
            "by_label": scoring.score_by("label", truths, guesses)
        }
    if any(text.connectives for text in predicted) and any(each.relations for each in documents):
        whole_texts = predicted if whole else parsed([each.discourse for each in documents])
        pairs = [
            (each.relations, text)
            for each, text in zip(documents, whole_texts, strict=True)
            if each.relations
        ]
        finer["connectives"] = score_connectives(*zip(*pairs, strict=True)) | {
            "by_confidence": _reliability(
                [each.confidence for _, text in pairs for each in text.connectives],
                [each.full for truth, text in pairs for each in verdicts(truth, text.text, text.connectives)],
                "relations",
            )
        }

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
        "by_relation": _rounded(scoring.score_by("relation", gold, predicted)),
        "by_share_kept": [
            {"share": share, "min_confidence": round(sureness[numbers[-1]], 2), **scores(numbers)}
            for share, numbers in kept.items()
        ],
        "by_confidence": _reliability(
            [node.confidence for text in predicted for node in text.tree],
            [hit for pair in zip(gold, predicted, strict=True) for hit in scoring.correct_nodes(*pair)],
            "nodes",
        ),
        **_rounded(finer),
    }


def fit_calibration(parser: Parser, documents: Sequence[Document]) -> list[float] | None:
    """Logistic weights that predict whether a node is right, or None where there are too few nodes."""
    gold = [piece for document in documents for piece in scoring.pieces(document.discourse)]
    analyses = parser.analyse([piece.text for piece in gold], lambda analysis: analysis, lambda _: None)
    rows, right = [], []
    for piece, analysis in zip(gold, analyses, strict=True):
        if analysis and analysis.decisions:
            rows.append(node_evidence(analysis))
            right += scoring.correct_nodes(piece, Discourse(piece.text, analysis.edus, parser.tree(analysis)))
    return _logistic_weights(rows, right)


def fit_connective_calibration(parser: Parser, documents: Sequence[Document]) -> list[float] | None:
    """The same for whether a connective is right in span, second-level sense and both arguments."""
    rows, right = [], []
    for each in documents:
        if each.relations and (finder := parser.connective_finder):
            (found,) = parser.analyse([each.discourse.text], lambda one: finder.find([one])[0], lambda _: [])
            rows += [[evidence] for _, evidence in found]
            judged = verdicts(each.relations, each.discourse.text, [connective for connective, _ in found])
            right += [verdict.full for verdict in judged]
    return _logistic_weights(rows, right)


def _logistic_weights(rows: Sequence[Any], right: list[bool]) -> list[float] | None:
    if len(right) < FEWEST_TO_CALIBRATE:
        return None
    evidence, outcomes = np.concatenate(rows), np.array(right)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits = evidence @ weights
        value = (np.logaddexp(0, logits) - outcomes * logits).sum() + weights @ weights / 2
        return value, evidence.T @ (expit(logits) - outcomes) + weights

    return list(minimize(loss, np.zeros(evidence.shape[1]), jac=True).x.round(4).tolist())


def _reliability(confidences: Sequence[float], outcomes: Sequence[bool], unit: str) -> list[dict[str, float]]:
    """For each fifth of the confidence scale, how sure the parser was and how often it was right."""
    sure, right = np.array(confidences), np.array(outcomes)
    bands = np.minimum(sure * 5 // 1, 4)
    return [
        _rounded({"confidence": sure[band].mean(), "right": right[band].mean(), unit: int(band.sum())})
        for band in (bands == number for number in np.unique(bands))
    ]


def _mean_confidence(text: Discourse) -> float:
    return sum(node.confidence for node in text.tree) / max(len(text.tree), 1)


def _has_labels(text: Discourse) -> bool:
    return any(node.label for node in text.tree)


def _rounded(values: Any) -> Any:
    if isinstance(values, dict):
        return {name: _rounded(value) for name, value in values.items()}
    return round(float(values), 2) if isinstance(values, float) else values
