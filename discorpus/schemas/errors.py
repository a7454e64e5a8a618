"""Failures that the person running the job can put right."""

from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path
from typing import Any


class DiscorpusError(Exception):
    """The message names the file, the record, the cause and the remedy; it is shown without a traceback."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with one line that names `extra` unless all of `modules` are installed."""
    for module in modules:
        if find_spec(module) is None:
            then = ", then pip install --no-deps convokit" * (module == "convokit")  # See pyproject.toml.
            raise DiscorpusError(
                f"This needs the '{extra}' extra ({module} is not installed): "
                f'run pip install ".[{extra}]" in the discorpus checkout{then}.'
            )


def check_format(path: Path, stored: Mapping[str, Any], newest: int) -> None:
    """Refuse by name what a later discorpus stored. `newest` is the last format that this one knows."""
    if (version := stored["format_version"]) > newest:
        raise DiscorpusError(
            f"{path} has format version {version}, and this discorpus reads up to {newest}. "
            "Upgrade discorpus."
        )
