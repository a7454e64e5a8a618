"""The first steps of a build: find the sources, and read and clean those that are new."""

import re
from dataclasses import dataclass
from pathlib import Path

from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.tasks import Workers
from discorpus.pipelines.posts.records.cleaning import CleanJob, clean_part
from discorpus.pipelines.posts.records.reading import ReadJob, read_source
from discorpus.pipelines.posts.records.store import Reading, RecordStore
from discorpus.pipelines.recipe import Recipe
from discorpus.pipelines.sources import ReadOptions, Source, find_sources
from discorpus.pipelines.sources.tasks.pairs import PairsSource
from discorpus.pipelines.storage.sources import identify, stamp
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.release.manifest import SourceEntry


@dataclass(frozen=True)
class Collected:
    source: Source
    entry: SourceEntry
    stamps: list[str]

    @property
    def identity(self) -> str:
        """What decides its records, wherever it lies and whatever it is called."""
        return fingerprint(self.entry.checksum, type(self.source).__name__, self.source.version)


@dataclass(frozen=True)
class Records:
    """Every record of the sources, cleaned, in the sources' order."""

    parts: list[Path]
    readings: list[Reading]
    sources_read: int
    files: set[Path]
    """All that the store holds for these sources."""

    @property
    def count(self) -> int:
        return sum(reading.records for reading in self.readings)

    @property
    def dropped(self) -> dict[str, int]:
        """What never became a record."""
        return {
            "malformed": sum(reading.malformed for reading in self.readings),
            "filtered": sum(reading.skipped for reading in self.readings),
        }


def collect(recipe: Recipe, workspace: Workspace, step_sources: list[Source]) -> list[Collected]:
    own = [workspace.releases, workspace.link, workspace.private, workspace.root / "runs"]
    sources = find_sources(recipe.sources, workspace.root / "downloads", own)
    claimed = {source.path.resolve() for source in step_sources}
    sources = [source for source in sources if source.path.resolve() not in claimed] + step_sources
    if task := recipe.task:
        sources = [
            PairsSource(each.path, each.name, each, task.max_pairs, task.max_tokens, task.tokenizer)
            for each in sources
        ]
    stamps = [[stamp(file) for file in source.files] for source in sources]
    entries = identify(workspace, [(encodable(Path(each.name).name), each.files) for each in sources])
    return [Collected(*each) for each in zip(sources, entries, stamps, strict=True)]


def record_store(recipe: Recipe, workspace: Workspace, keep: dict[str, str]) -> RecordStore:
    split_column = recipe.splits.column
    passthrough = tuple(dict.fromkeys([*keep, split_column] if split_column else keep))
    options = ReadOptions(recipe.columns.rename, passthrough, frozenset(recipe.filters.subreddits))
    return RecordStore(workspace.private, workspace.salt(), options, dict(keep), split_column)


def read_and_clean(sources: list[Collected], store: RecordStore, workers: Workers, scratch: Path) -> Records:
    names = [_stored_name(source, store) for source in sources]
    readings = {name: reading for name in names if (reading := store.reading(name))}
    unread = {name: source for name, source in zip(names, sources, strict=True) if name not in readings}
    largest_first = sorted(unread, key=lambda name: -unread[name].entry.bytes)
    jobs = [ReadJob(unread[name].source, name, unread[name].stamps, store, scratch) for name in largest_first]
    with progress_bar("Reading", sum(source.entry.bytes for source in unread.values()), "bytes") as bar:
        for job, reading in workers.map("read", read_source, jobs):
            readings[job.name] = reading
            bar.update(unread[job.name].entry.bytes)

    parts = [part for name in names for part in readings[name].parts]
    raw = [CleanJob(scratch / part, store) for part in dict.fromkeys(parts) if not store.part(part).exists()]
    with progress_bar("Cleaning", len(raw), "parts") as bar:
        for _ in workers.map("clean", clean_part, raw):
            bar.update()

    files = {*map(store.part, parts), *map(store.index, names), *map(store.rejects, names)}
    records = Records(list(map(store.part, parts)), [readings[name] for name in names], len(unread), files)
    for column in store.extras:
        if records.count and not any(column in reading.filled for reading in records.readings):
            raise DiscorpusError(f"No source has a value in '{column}'. Check the recipe's columns.keep.")
    return records


def _stored_name(source: Collected, store: RecordStore) -> str:
    options = store.options
    settings = fingerprint(source.identity, store.settings, options.columns, sorted(options.subreddits))
    readable = re.sub(r"[^A-Za-z0-9]+", "_", source.entry.name)[:60]
    return f"{readable}-{settings}"
