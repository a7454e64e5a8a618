"""Discourse-annotated corpora from Reddit dumps and PDTB-style annotations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from discorpus.annotators.annotator import Annotator, parse
    from discorpus.pipelines.connectives.api import build_connectives
    from discorpus.pipelines.posts.api import build
    from discorpus.schemas.connectives.dataset import open_connectives
    from discorpus.schemas.errors import DiscorpusError
    from discorpus.schemas.formats.files import read_tree, write_tree
    from discorpus.schemas.release.corpus import open_corpus
    from discorpus.trainers.generator.generator import Generator as Generator
    from discorpus.trainers.generator.plans.request import Request
    from discorpus.trainers.generator.training import train_generator as train_generator

__all__ = [
    "Annotator",
    "DiscorpusError",
    "Request",
    "build",
    "build_connectives",
    "open_connectives",
    "open_corpus",
    "parse",
    "read_tree",
    "write_tree",
]

# Imported on first use, so that `import discorpus` and `--help` load no heavy library.
_MODULES = {
    "Annotator": "annotators.annotator",
    "DiscorpusError": "schemas.errors",
    "Generator": "trainers.generator.generator",
    "Request": "trainers.generator.plans.request",
    "build": "pipelines.posts.api",
    "build_connectives": "pipelines.connectives.api",
    "open_connectives": "schemas.connectives.dataset",
    "open_corpus": "schemas.release.corpus",
    "parse": "annotators.annotator",
    "read_tree": "schemas.formats.files",
    "train_generator": "trainers.generator.training",
    "write_tree": "schemas.formats.files",
}
# Not in `__all__`, so that `import *` and `help` work on the base install.
_NEEDING_TORCH = ("Generator", "train_generator")


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if name in _NEEDING_TORCH:
        from discorpus.schemas.errors import require_extra

        require_extra("train", "torch", "transformers", "accelerate")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
