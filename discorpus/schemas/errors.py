"""Failures that the person running the job can put right."""

import sys
from importlib.util import find_spec


class DiscorpusError(Exception):
    """The message names the file, the record, the cause and the remedy; it is shown without a traceback."""


def require_extra(extra: str, *modules: str) -> None:
    """Stop with one line that names `extra` unless all of `modules` are installed."""
    for module in modules:
        if find_spec(module) is None:
            is_apart = module == "convokit" and sys.version_info >= (3, 14)  # See pyproject.toml.
            then = ", then pip install --no-deps convokit" if is_apart else ""
            raise DiscorpusError(
                f"This needs the '{extra}' extra ({module} is not installed): "
                f'run pip install ".[{extra}]" in the discorpus checkout{then}.'
            )
