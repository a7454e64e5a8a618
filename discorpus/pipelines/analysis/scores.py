"""The parser's F1 for each label. A manifest keeps them, since the parser may later be replaced or moved."""

from discorpus.annotators.parser.loading import measured_scores
from discorpus.schemas.connectives.example import at_depth

Scores = dict[str, dict[str, float]]


def parser_scores(parser: str) -> Scores:
    """In percent, by what `stats` counts and then by value. Empty if the parser was never scored."""
    if (measured := measured_scores(parser)) is None:
        return {}
    scores = {
        of: {value: each["f1"] for value, each in measured.get(f"by_{of}", {}).items()}
        for of in ("relation", "label", "sense")
    }
    found = measured.get("connectives", {})
    return scores | {
        "implicit": {kind: found[kind]["span"] for kind in ("explicit", "implicit") if kind in found}
    }


def f1(scores: Scores, of: str, value: str) -> float | None:
    """Senses were scored at their second level, and connectives all together."""
    if of == "connective":
        of, value = "implicit", "explicit"
    return scores.get(of, {}).get(at_depth(value, 2) if of == "sense" else value)
