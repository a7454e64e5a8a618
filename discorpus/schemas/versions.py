"""What users store opens in every later discorpus, and an earlier one refuses it by name."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from discorpus.schemas.errors import DiscorpusError


def check_format(path: Path, stored: Mapping[str, Any], newest: int) -> None:
    """`stored` is what `path` holds, and `newest` the last format of such files that this code knows."""
    if (version := stored["format_version"]) > newest:
        raise DiscorpusError(
            f"{path} has format version {version}, and this discorpus reads up to {newest}. "
            "Upgrade discorpus."
        )
