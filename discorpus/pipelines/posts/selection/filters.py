"""Users' filters, in order: each sees only what the built-in filters and those before it have kept.

Verdicts lie beside the cleaned records, so a filter judges a record once, in any worker. That would be wrong
for one that remembers what it has seen, such as a cap. Such a filter gives itself away by changing its own
variables, and is then run from the start over all the records, in one worker and in the sources' order.
"""

import itertools
import random
import sys
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from discorpus.pipelines.extensions.loading import StepSpec, blaming, loaded_step, unload_step
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.storage.grouping import Frames, Grouper
from discorpus.pipelines.storage.parquet import open_parquet
from discorpus.schemas.atomic import replacing

if TYPE_CHECKING:
    from discorpus.pipelines.posts.records.collection import Records

_KEPT, _DROPPED, _UNSEEN = range(3)
_DEEPEST_STATE = 4


@dataclass(frozen=True)
class FilterJob:
    spec: StepSpec
    part: Path
    rows: np.ndarray

    @property
    def file(self) -> Path:
        """A byte for each record of the part. There is no text in it to forget."""
        return self.part.with_suffix(f".{self.spec.fingerprint}.verdicts")

    def verdicts(self) -> np.ndarray:
        """Up to the last of `rows` at least."""
        stored = np.fromfile(self.file, np.uint8) if self.file.exists() else np.empty(0, np.uint8)
        return np.pad(
            stored, (0, max(self.rows.max(initial=0) + 1 - len(stored), 0)), constant_values=_UNSEEN
        )


def run_filters(
    filters: Mapping[str, StepSpec],
    usable: Frames,
    records: Records,
    grouper: Grouper,
    funnel: Funnel,
    workers: Workers,
) -> Frames:
    """The rows of `usable` that pass. The verdicts' files are added to `records.files`."""
    if not filters:
        return usable
    usable = grouper.store(usable)
    empty = next(iter(usable)).clear()
    numbers, by_part = [], grouper.store()
    for number, frame in grouper.by_file(usable):
        numbers.append(number)
        by_part.add(frame)
    for name, spec in filters.items():
        # The old texts of deleted posts are there only to keep their reposts out.
        jobs = [
            FilterJob(
                spec, records.parts[number], frame.filter("is_newest")["offset"].to_numpy().astype("u4")
            )
            for number, frame in zip(numbers, by_part, strict=True)
        ]
        records.files.update(job.file for job in jobs)
        by_part = grouper.store(
            funnel.drop(frame, name, pl.col("offset").is_in(pl.Series(dropped, dtype=pl.Int64).implode()))
            for frame, dropped in zip(by_part, _dropped(name, jobs, workers), strict=True)
        )
    return itertools.chain([empty], (frame.drop("offset") for frame in by_part))


def _dropped(name: str, jobs: list[FilterJob], workers: Workers) -> Iterable[np.ndarray]:
    new = [job for job in jobs if (job.verdicts()[job.rows] == _UNSEEN).any()]
    changes: set[bool] = set()
    until_changed = itertools.takewhile(lambda _: True not in changes, new)
    with progress_bar(name, len(new), "parts") as bar:
        for _, is_changed in workers.map("filter", judge_part, until_changed):
            changes.add(is_changed)
            bar.update()
    if True not in changes:
        return (job.rows[job.verdicts()[job.rows] == _DROPPED] for job in jobs)
    for job in jobs:
        job.file.unlink(missing_ok=True)
    [(_, dropped)] = workers.map("filter", judge_in_order, [jobs])
    return dropped


def judge_part(job: FilterJob) -> bool:
    """Store the verdicts that are missing, unless the filter turns out to have a memory. Returns whether."""
    step, verdicts = loaded_step(job.spec), job.verdicts()
    rows, before = job.rows[verdicts[job.rows] == _UNSEEN], _state(step)
    verdicts[rows] = list(_judge(step, job, rows))
    if _state(step) != before:
        unload_step(step)
        return True
    with replacing(job.file) as partial:
        partial.write_bytes(verdicts.tobytes())
    return False


def judge_in_order(jobs: list[FilterJob]) -> list[np.ndarray]:
    step = loaded_step(jobs[0].spec)
    try:
        return [job.rows[np.fromiter(_judge(step, job, job.rows), np.uint8) == _DROPPED] for job in jobs]
    finally:
        unload_step(step)  # A full cap changes no more, and would then pass for having no memory.


def _judge(step: Any, job: FilterJob, rows: np.ndarray) -> Iterator[int]:
    with open_parquet(job.part) as part:
        records = part.read([name for name in part.schema_arrow.names if name[0] != "_"])
    for record in records.take(rows).to_pylist():
        with blaming(job.spec.use, f"on record {record['id']}"):
            verdict = step.keep(record)
            if verdict not in (True, False):  # A forgotten `return` would drop them all.
                raise TypeError(f"keep() returned {verdict!r:.60}, not True or False")
        yield _KEPT if verdict else _DROPPED


def _state(step: Any) -> object:
    """The numbers and collections in the step, its class and its module. A model is not looked into."""
    module = type(step).__module__

    def plain(value: Any, depth: int) -> object:
        if isinstance(value, int | float | str | itertools.count):
            return repr(value)
        if isinstance(value, random.Random | np.random.Generator):
            return repr(value.getstate() if isinstance(value, random.Random) else value.bit_generator.state)
        if depth < _DEEPEST_STATE:
            if isinstance(value, Mapping):
                return [
                    plain(item, depth + 1) for key, item in value.items() if not str(key).startswith("__")
                ]
            if isinstance(value, list | tuple):
                return [plain(item, depth + 1) for item in value]
            if getattr(value, "__module__", None) == module and hasattr(value, "__dict__"):
                return plain(vars(value), depth + 1)
        return (
            len(value)
            if isinstance(value, Sized) and type(value).__module__ in ("builtins", "collections")
            else None
        )

    owners = step, *type(step).__mro__[:-1], *filter(None, [sys.modules.get(module)])
    return [plain(vars(owner), 0) for owner in owners]
