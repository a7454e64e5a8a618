"""Finding a user's step, in the build's process and again in each worker."""

import functools
import importlib
import inspect
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Any

from discorpus.pipelines.extensions import AnnotatorStep, FilterStep, SourceStep
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum, fingerprint

KINDS = (SourceStep, FilterStep, AnnotatorStep)


@dataclass(frozen=True)
class StepSpec:
    """All that a worker needs to make the step for itself."""

    use: str
    folder: Path = field(compare=False)
    settings: dict[str, Any] = field(compare=False)
    columns: tuple[str, ...]
    fingerprint: str


def find_step(use: str, folder: Path, settings: dict[str, Any]) -> tuple[StepSpec, Any]:
    """`use` is `module:Class`. The module is a file in `folder`, or anything that Python can import."""
    module, _, name = use.partition(":")
    with blaming(use, f"on import (modules are sought in {folder} and among installed packages)"):
        kind = getattr(_import(module, folder), name)
    if not (isinstance(kind, type) and issubclass(kind, KINDS)):
        raise DiscorpusError(
            f"{use} is not a step. Derive it from SourceStep, FilterStep or AnnotatorStep, "
            "in discorpus.pipelines.extensions."
        )
    with blaming(use, "when given the recipe's settings"):
        step = kind(**settings)
        code = checksum(Path(inspect.getfile(kind)))
    columns = getattr(step, "columns", {})
    if not isinstance(columns, dict):
        raise DiscorpusError(f'{use}.columns must give each name a type, as in {{"questions": "int"}}.')
    identity = fingerprint(use, step.version, settings, list(columns.items()), code)
    return StepSpec(use, folder, settings, tuple(columns), identity), step


@functools.lru_cache(maxsize=16)
def loaded_step(spec: StepSpec) -> Any:
    found, step = find_step(spec.use, spec.folder, spec.settings)
    if found != spec:
        raise DiscorpusError(
            f"A worker has another {spec.use} than the build began with. Run the build again."
        )
    with blaming(spec.use, "in load()"):
        step.load()
    return step


def unload_step(step: Any) -> None:
    """Make this process start the step from nothing next time, its module's variables included."""
    loaded_step.cache_clear()
    sys.modules.pop(type(step).__module__, None)


@contextmanager
def blaming(use: str, when: str) -> Iterator[None]:
    """Name the step, and the line outside discorpus that was reached first."""
    try:
        yield
    except Exception as error:
        ours = (str(Path(__file__).parents[2]), "<", importlib.__file__, inspect.getfile(contextmanager))
        frames = [
            each for each in traceback.extract_tb(error.__traceback__) if not each.filename.startswith(ours)
        ]
        line = f" ({frames[0].filename}, line {frames[0].lineno})" if frames else ""
        raise DiscorpusError(
            f"{use} failed {when}: {type(error).__name__}: {error}{line}. Mend it and build again."
        ) from error


def _import(name: str, folder: Path) -> ModuleType:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))
    file = folder / f"{name}.py"
    if not file.is_file():
        return importlib.import_module(name)
    # Named by its contents, so that a long-lived process sees an edit, or another recipe's file.
    alias = f"{name}_{fingerprint(file, checksum(file))}"
    if alias not in sys.modules:
        module = sys.modules[alias] = ModuleType(alias)
        module.__file__ = str(file)
        try:
            exec(compile(file.read_bytes(), file, "exec"), vars(module))
        except BaseException:
            del sys.modules[alias]
            raise
    return sys.modules[alias]
