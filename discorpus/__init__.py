"""Discourse-annotated corpora from Reddit dumps and PDTB-style annotations."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from discorpus.annotators.annotator import Annotator, parse
    from discorpus.pipelines.posts.api import build
    from discorpus.schemas.errors import DiscorpusError
    from discorpus.schemas.formats.files import read_tree, write_tree
    from discorpus.schemas.release.corpus import open_corpus

__all__ = ["Annotator", "DiscorpusError", "build", "open_corpus", "parse", "read_tree", "write_tree"]

# Imported on first use, so that `import discorpus` and `--help` load no heavy library.
_MODULES = {
    "Annotator": "annotators.annotator",
    "DiscorpusError": "schemas.errors",
    "build": "pipelines.posts.api",
    "open_corpus": "schemas.release.corpus",
    "parse": "annotators.annotator",
    "read_tree": "schemas.formats.files",
    "write_tree": "schemas.formats.files",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
