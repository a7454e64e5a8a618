"""WritingPrompts as Fan et al. (2018) released it: prompts and stories in two files, line by line."""

from collections.abc import Iterator
from itertools import zip_longest
from pathlib import Path

from discorpus.pipelines.sources.formats.streams import COMPRESSIONS, open_bytes, uncompressed
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.pipelines.sources.record import Item, ReadOptions, Source
from discorpus.pipelines.sources.tasks.rows import TaskNormaliser
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import numbered_lines, refuse_zeros

PROMPTS, STORIES = ".wp_source", ".wp_target"


class StoriesSource(Source):
    """`path` is the file of stories."""

    @property
    def files(self) -> list[Path]:
        return [partner(self.path), self.path]

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return TaskNormaliser.read(self.path, options, self._outcomes)

    def _outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        for number, prompt, story in self._pairs():
            yield from normaliser.outcomes({"prompt": prompt, "story": story}, number, story)

    def _pairs(self) -> Iterator[tuple[int, str, str]]:
        for number, (prompt, story) in enumerate(zip_longest(*map(_lines, self.files)), 1):
            if not f"{prompt or ''}{story or ''}".strip():
                continue
            if prompt is None or story is None:
                short, long = self.files if prompt is None else self.files[::-1]
                raise DiscorpusError(
                    f"{short} ends at line {number - 1:,}, and {long} goes on. "
                    "Give files that match line by line."
                )
            yield number, prompt, story


def partner(path: Path) -> Path:
    """The other file of a pair, compressed or not."""
    names = _partner_names(path)
    if not has_partner(path):
        raise DiscorpusError(f"{path} needs {names[0].name} beside it. Add that file, or leave this one out.")
    return next(name for name in names if name.is_file())


def has_partner(path: Path) -> bool:
    return any(name.is_file() for name in _partner_names(path))


def _partner_names(path: Path) -> list[Path]:
    plain = uncompressed(path)
    other = plain.stem + (PROMPTS if plain.suffix.lower() == STORIES else STORIES)
    return [path.with_name(other + suffix) for suffix in ("", *COMPRESSIONS)]


def _lines(path: Path) -> Iterator[str]:
    with open_bytes(path) as stream:
        for number, line in numbered_lines(stream, path, "Write one text a line"):
            refuse_zeros(line, f"{path}, line {number}")
            yield line.decode()
