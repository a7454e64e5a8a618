"""A user's source step, as one source for each of its files."""

import glob
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from discorpus.pipelines.extensions.loading import StepSpec, blaming, loaded_step
from discorpus.pipelines.sources import Item, ReadOptions, Source
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint


@dataclass(frozen=True)
class StepSource(Source):
    spec: StepSpec

    @property
    def version(self) -> str:  # type: ignore[override]
        """The step may make ids from the file's name."""
        return fingerprint(Source.version, self.spec.fingerprint, self.path)

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return Normaliser.read(self.path, options, self._outcomes)

    def _outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        for number, row in enumerate(self._rows(), 1):
            yield from normaliser.outcomes(row, number)

    def _rows(self) -> Iterator[object]:
        step = loaded_step(self.spec)
        with blaming(self.spec.use, f"on {self.path}"):
            yield from step.read(self.path)


def step_sources(spec: StepSpec, patterns: list[str]) -> list[Source]:
    sources: list[Source] = []
    for pattern in patterns:
        given = spec.folder / Path(pattern).expanduser()
        names = glob.glob(str(Path(pattern).expanduser()), root_dir=spec.folder, recursive=True)  # noqa: PTH207
        files = sorted(filter(Path.is_file, {given, *(spec.folder / name for name in names)}))
        if not files:
            raise DiscorpusError(f"{spec.use} has no files: none matches {given}. Give a file or a glob.")
        sources += [StepSource(file, str(file), spec) for file in files]
    return sources
