"""Files of predictions: JSON lines of `id` and `connective`."""

from collections.abc import Sequence
from pathlib import Path

from discorpus.schemas.connectives.example import NONE, Example, one_line
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import json_lines

_FORM = (
    'Each line needs an object such as {"id": "wsj_0003:4:1", "connective": "but"}, with "none" if implicit.'
)


def read_predictions(path: Path, examples: Sequence[Example], split: str) -> list[str]:
    """The file's connective for each example. It must have each of them once, and nothing else."""
    wanted = {example.id for example in examples}
    found: dict[str, str] = {}
    with path.open("rb") as stream:
        records = list(json_lines(stream, path))
    for number, record in records:
        place = f"{path}, line {number}"
        for key in ("id", "connective"):
            if not isinstance(record, dict) or not isinstance(record.get(key), str):
                raise DiscorpusError(f"{place}: '{key}' is missing or is not text. {_FORM}")
        id = record["id"].strip()
        if id not in wanted:
            raise DiscorpusError(
                f"{place}: the {split} split has no example {id[:80]!r}. "
                "Predict that split of this release alone."
            )
        if id in found:
            raise DiscorpusError(f"{place}: a second prediction for {id!r}. Keep one.")
        found[id] = one_line(record["connective"]).lower() or NONE
    if missing := sorted(wanted - found.keys()):
        raise DiscorpusError(
            f"{path} is missing {len(missing):,} of the {len(wanted):,} examples in the {split} split, "
            f"such as {missing[0]!r}. Predict them all, so that scores can be compared."
        )
    return [found[example.id] for example in examples]
