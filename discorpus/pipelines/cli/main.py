"""The `discorpus` program."""

import importlib
import pkgutil
import sys

from discorpus.pipelines.cli import commands
from discorpus.pipelines.cli.app import app
from discorpus.pipelines.orchestration import refuse_windows
from discorpus.schemas.errors import DiscorpusError

_CHANGING_DATASETS = {"build", "connectives", "connectives-experiment", "forget", "run", "serve"}


def main() -> None:
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name)
    arguments = sys.argv[1:]
    words = [argument for argument in arguments if argument != "--verbose"]
    try:
        if _CHANGING_DATASETS.intersection(words[:1]) and "--help" not in words:
            refuse_windows()
        app(words, prog_name="discorpus")
    except (DiscorpusError, OSError) as error:
        if "--verbose" in arguments:
            raise
        sys.exit(f"Error: {error}")
