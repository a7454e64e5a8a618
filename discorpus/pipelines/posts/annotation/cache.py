"""Finding what the cache lacks, and sharing it out between the workers."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.annotation.worker import (
    AnnotateJob,
    Models,
    Rows,
    annotate_texts,
    measure_speed,
)
from discorpus.pipelines.storage.grouping import (
    FILE_ROWS,
    Frames,
    Grouper,
    Stored,
    addresses,
    positions_by_number,
)
from discorpus.pipelines.storage.parquet import read_parquet

# About ten seconds of work at most. Jobs shrink towards the end, so that the workers finish together.
_MOST_WORDS, _FEWEST_WORDS = 150_000, 3_000
_MEASURES = {"edu_count": pl.Int32, "confidence": pl.Float32}


class AnnotationCache:
    """Write-once files in `annotations/TREE/KEYPHRASES/`, named by the annotator's two fingerprints."""

    def __init__(self, private: Path, models: Models, fingerprints: dict[str, str]) -> None:
        self.models, self.fingerprints = models, fingerprints
        self.folder = private / "annotations" / fingerprints["tree"] / fingerprints["keyphrases"]

    def files(self) -> list[Path]:
        return sorted(self.folder.glob("*.parquet"))

    def same_parser_files(self) -> list[Path]:
        return sorted(set(self.folder.parent.glob("*/*.parquet")) - set(self.files()))


def look_up(
    candidates: Frames,
    files: list[Path],
    grouper: Grouper,
    address: str = "annotation_at",
    columns: Mapping[str, type[pl.DataType]] = _MEASURES,
) -> Iterator[pl.DataFrame]:
    """Add each text's `address` in `files` and its `columns` there, or nulls."""
    schema: dict[str, type[pl.DataType]] = {"_text_key": pl.UInt64, **columns}

    def index() -> Iterator[pl.DataFrame]:
        yield pl.DataFrame(schema=schema).with_columns(addresses(0).alias(address))
        for number, file in enumerate(files):
            yield pl.DataFrame(read_parquet(file, list(schema))).with_columns(
                addresses(number).alias(address)
            )

    for frame, known in zip(candidates, grouper.by_key(index(), "_text_key"), strict=True):
        yield frame.join(
            known.unique("_text_key", keep="first"), left_on="text_key", right_on="_text_key", how="left"
        )


class Backlog:
    """The candidates that have no annotation yet."""

    def __init__(
        self, candidates: Stored, parts: list[Path], cache: AnnotationCache, grouper: Grouper
    ) -> None:
        self._parts, self._cache, self._grouper = parts, cache, grouper
        self._missing = grouper.store(
            frame.filter(pl.col("annotation_at").is_null()).select("at", "text_key", "words")
            for frame in look_up(candidates, cache.files(), grouper)
        )
        self.texts = self._missing.count
        self.words = sum(int(frame["words"].cast(pl.Int64).sum()) for frame in self._missing)
        self.reused = candidates.count - self.texts

    def annotate(self, workers: Workers, most_texts: int) -> None:
        if not self.texts:
            return
        done = 0
        with progress_bar("Annotating", self.words, "words", delay=0) as bar:
            for job, _ in workers.map(
                "annotate a batch", annotate_texts, self._jobs(workers.count, most_texts)
            ):
                done += job.texts
                bar.set_postfix_str(f"{done:,} of {self.texts:,} posts", refresh=False)
                bar.update(job.words)

    def estimate_seconds(self, workers: Workers) -> float:
        """From the speed of one worker on the first few texts."""
        if not self.texts:
            return 0
        [(_, speed)] = workers.map("estimate", measure_speed, [next(self._jobs(1, 100))])
        return self.words / speed / workers.count

    @cached_property
    def _tree_files(self) -> list[Path]:
        return self._cache.same_parser_files()

    def _jobs(self, workers: int, most_texts: int) -> Iterator[AnnotateJob]:
        with_trees = look_up(self._missing, self._tree_files, self._grouper)
        in_order = (frame for _, frame in self._grouper.by_file(with_trees))
        left, waiting = self.words, next(in_order)
        while left:
            words = min(_MOST_WORDS, max(_FEWEST_WORDS, left // (3 * workers)))
            while waiting["words"].sum() < min(words, left) and len(waiting) < most_texts:
                waiting = pl.concat([waiting, next(in_order)])
            count = min(most_texts, int(np.searchsorted(waiting["words"].cum_sum().to_numpy(), words)) + 1)
            job = self._job(waiting.head(count))
            left, waiting = left - job.words, waiting.slice(count)
            yield job

    def _job(self, frame: pl.DataFrame) -> AnnotateJob:
        records, trees = rows_at(frame["at"], self._parts), rows_at(frame["annotation_at"], self._tree_files)
        cache, words = self._cache, int(frame["words"].sum())
        return AnnotateJob(cache.models, cache.fingerprints, cache.folder, records, trees, len(frame), words)


def rows_at(places: pl.Series, files: list[Path]) -> Rows:
    numbers, offsets = np.divmod(places.drop_nulls().to_numpy(), FILE_ROWS)
    return [(files[number], offsets[where]) for number, where in positions_by_number(numbers).items()]
