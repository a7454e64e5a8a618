"""The first steps of a build: find the sources, and read and clean those that are new."""

import math
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

from discorpus.pipelines.orchestration.memory import reading_memory
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.records.cleaning import CleanJob, clean_part
from discorpus.pipelines.posts.records.ids import Scope, recall_scopes, settle_scopes
from discorpus.pipelines.posts.records.reading import ReadJob, read_source
from discorpus.pipelines.posts.records.sieve import Sieve
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.sources import ReadOptions, Source, Understood, find_sources
from discorpus.pipelines.sources.tasks.pairs import PairsSource
from discorpus.pipelines.storage.grouping import Stored
from discorpus.pipelines.storage.sources import first_stamp, identify
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.release.manifest import SourceEntry


@dataclass(frozen=True)
class Collected:
    source: Source
    entry: SourceEntry
    stamps: list[str]
    scope: Scope

    @property
    def identity(self) -> str:
        """What decides its records, wherever it lies and whatever it is called."""
        return fingerprint(self.entry.checksum, type(self.source).__name__, self.source.version)


@dataclass(frozen=True)
class Records:
    """Every record of the sources, in the sources' order. `parts` exist once they have been cleaned."""

    sources: list[Collected]
    parts: list[Path]
    readings: list[Reading]
    sources_read: int
    files: set[Path]
    """All that the store holds for these sources."""
    second_passes: dict[int, Reading] = field(default_factory=dict)
    """By the number of their source. `readings` and `parts` include them."""
    relatives: Stored | None = None
    """The `id`, `thread` and `parent` codes of what the sieve ruled out of the chosen records' threads."""

    @property
    def is_sifted(self) -> bool:
        """Whether the sieve has ruled any out."""
        return any(reading.outlines for reading in self.readings)

    @property
    def part_sources(self) -> list[int]:
        """The number of each part's source."""
        return [number for number, reading in enumerate(self.readings) for _ in reading.parts]

    @property
    def count(self) -> int:
        return sum(reading.records for reading in self.readings)

    @property
    def entries(self) -> list[SourceEntry]:
        return [
            replace(source.entry, records=reading.records + reading.skipped)
            for source, reading in zip(self.sources, self.readings, strict=True)
        ]

    @property
    def layouts(self) -> list[Understood]:
        return [layout for reading in self.readings for layout in reading.layouts]

    @property
    def dropped(self) -> dict[str, int]:
        """What never became a record."""
        return {
            "malformed": sum(reading.malformed for reading in self.readings),
            "filtered": sum(reading.skipped for reading in self.readings),
        }


def collect_sources(recipe: Recipe, workspace: Workspace, step_sources: list[Source]) -> list[Collected]:
    own = [workspace.releases, workspace.link, workspace.private, workspace.root / "runs"]
    sources = find_sources(recipe.sources, workspace.root / "downloads", own)
    claimed = {source.path.resolve() for source in step_sources}
    sources = [source for source in sources if source.path.resolve() not in claimed] + step_sources
    if task := recipe.task:
        sources = [
            PairsSource(each.path, each.name, each, task.max_pairs, task.max_tokens, task.tokenizer)
            for each in sources
        ]
    stamps = [[first_stamp(file) for file in source.files] for source in sources]
    forgotten, salt = ForgetList.load(workspace.private), workspace.salt()
    names = [forgotten.screen_name(encodable(Path(each.name).name), salt) for each in sources]
    entries = identify(workspace, [(name, each.files) for name, each in zip(names, sources, strict=True)])
    scopes = recall_scopes(workspace.private, sources, entries)
    return [Collected(*each) for each in zip(sources, entries, stamps, scopes, strict=True)]


def record_store(recipe: Recipe, workspace: Workspace, keep: dict[str, str]) -> RecordStore:
    split_column = recipe.splits.column
    passthrough = tuple(dict.fromkeys([*keep, split_column] if split_column else keep))
    columns, subreddits = recipe.columns, frozenset(recipe.filters.subreddits)
    options = ReadOptions(
        columns.rename, passthrough, subreddits, columns.day_first, columns.constants, describe=True
    )
    options = replace(options, sieve=Sieve.of(recipe), text_period=_text_period(recipe))
    return RecordStore(
        workspace.private, workspace.salt(), options, dict(keep), split_column, recipe.cleaning
    )


def read_sources(
    sources: list[Collected], store: RecordStore, workers: Workers, scratch: Path, from_format_1: bool
) -> Records:
    """A source whose own ids turn out to be another's too is read a second time, with a suffix on them."""
    names = [stored_name(source, store) for source in sources]
    readings = {name: reading for name in names if (reading := store.reading(name))}
    new = len(set(names) - readings.keys())
    _read_missing(dict(zip(names, sources, strict=True)), readings, store, workers, scratch)
    scopes = settle_scopes(
        [each.scope for each in sources], [readings[name] for name in names], store, from_format_1
    )
    sources = [replace(source, scope=scope) for source, scope in zip(sources, scopes, strict=True)]
    names = [stored_name(source, store) for source in sources]
    _read_missing(dict(zip(names, sources, strict=True)), readings, store, workers, scratch)

    parts = [store.part(part) for name in names for part in readings[name].parts]
    files = {file for name in names for file in (*store.files_of(name, readings[name]), store.rejects(name))}
    return Records(sources, parts, [readings[name] for name in names], new, files)


def clean_records(records: Records, store: RecordStore, workers: Workers) -> None:
    new = [part for part in dict.fromkeys(records.parts) if not part.exists()]
    with progress_bar("Cleaning", len(new), "parts") as bar:
        for _ in workers.map(
            "clean a part", clean_part, [CleanJob(store.raw(part.stem), store) for part in new]
        ):
            bar.update()


def read_all(
    step: str, jobs: list[tuple[Collected, ReadJob]], workers: Workers, scratch: Path
) -> dict[str, Reading]:
    """By the jobs' names. The bar follows the bytes that the workers have read."""
    sizes = {scratch / job.name: source.entry.bytes for source, job in jobs}
    largest_first = sorted(jobs, key=lambda each: -each[0].entry.bytes)
    reporting = [replace(job, progress=scratch / job.name) for _, job in largest_first]
    readings, done = {}, dict[Path, int]()
    with progress_bar(step, sum(sizes.values()), "bytes") as bar:

        def follow() -> None:
            for file in sizes.keys() & set(scratch.iterdir()):
                done[file] = max(done.get(file, 0), min(int(file.read_text() or 0), sizes[file]))
            bar.update(sum(done.values()) - bar.n)

        for job, reading in workers.map(
            "read a source", read_source, reporting, lambda job: reading_memory(job.source.files), follow
        ):
            readings[job.name], done[scratch / job.name] = reading, sizes[scratch / job.name]
            (scratch / job.name).unlink(missing_ok=True)
        follow()
    return readings


def _read_missing(
    sources: dict[str, Collected],
    readings: dict[str, Reading],
    store: RecordStore,
    workers: Workers,
    scratch: Path,
) -> None:
    unread = {name: source for name, source in sources.items() if name not in readings}
    jobs = [
        (each, ReadJob(each.source, name, each.stamps, each.scope, store)) for name, each in unread.items()
    ]
    readings |= read_all("Reading", jobs, workers, scratch)


def _text_period(recipe: Recipe) -> tuple[int | None, int | None]:
    """Outside it, no text can bring a record or its thread in. A second pass reads what is still needed."""
    since, before = recipe.filters.since, recipe.filters.before
    if recipe.filters.keywords and recipe.filters.keywords_in == "thread":
        return None, None
    return math.floor(since.timestamp()) if since else None, math.ceil(before.timestamp()) if before else None


def stored_name(source: Collected, store: RecordStore, *kind: str) -> str:
    options = store.options.identity(source.source.path)
    settings = fingerprint(source.identity, source.scope.effect, store.settings, options, *kind)
    readable = re.sub(r"[^A-Za-z0-9]+", "_", source.entry.name)[:60]
    return f"{readable}-{settings}"
