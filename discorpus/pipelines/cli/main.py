"""The `discorpus` program."""

import importlib
import pkgutil
import sys

from discorpus.pipelines.cli import commands
from discorpus.pipelines.cli.app import app
from discorpus.schemas.errors import DiscorpusError


def main() -> None:
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name)
    arguments = sys.argv[1:]
    try:
        app([argument for argument in arguments if argument != "--verbose"], prog_name="discorpus")
    except (DiscorpusError, OSError) as error:
        if "--verbose" in arguments:
            raise
        sys.exit(f"Error: {error}")
