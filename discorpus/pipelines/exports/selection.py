"""Which rows of a release are exported."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.storage.parquet import open_parquet, read_parquet
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.reddit import subreddit_name
from discorpus.schemas.release.reader import Release

_BATCH_ROWS = 2048


@dataclass
class _Again:
    """A stream that can be gone through more than once."""

    start: Callable[[], Iterator[pl.DataFrame]]

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return self.start()


def select_rows(
    release: Release,
    split: str | None,
    ids: Sequence[str],
    subreddits: Sequence[str],
    sample: int | None,
    seed: int,
) -> tuple[int, Iterable[pl.DataFrame]]:
    """How many rows are chosen, and those rows in the release's order, each with its `split`."""
    if subreddits and "subreddit" not in release.schema.names:
        raise DiscorpusError(
            f"A dataset of {release.manifest.kind} has no subreddits. Leave that option out."
        )
    files = release.files(split)
    names = [subreddit_name(name) for name in _listed(subreddits)]
    ids, missing = _listed(ids), set(_listed(ids))
    masks = []
    for file in files:
        rows = pl.DataFrame(read_parquet(file, ["id", "subreddit"] if names else ["id"]))
        wanted = pl.col("id").is_in(ids) if ids else pl.col("id").is_not_null()
        if names:
            wanted &= pl.col("subreddit").str.to_lowercase().is_in(names).fill_null(False)
        masks.append(rows.select(wanted).to_series().to_numpy())
        if ids:
            missing -= set(rows["id"].filter(masks[-1]))
    if missing:
        raise DiscorpusError(
            f"The chosen rows of release {release.name} have no id {', '.join(sorted(missing)[:5])}. "
            "Give ids as the id column has them, such as t1_abc."
        )
    chosen = np.flatnonzero(np.concatenate([[], *masks]))
    if sample is not None and sample < len(chosen):
        chosen = np.sort(np.random.default_rng(seed).choice(chosen, sample, replace=False))

    def frames() -> Iterator[pl.DataFrame]:
        def between(start: int, length: int) -> np.ndarray:
            return chosen[slice(*np.searchsorted(chosen, [start, start + length]))] - start

        with progress_bar("Exporting", len(chosen), "rows") as bar:
            for file, start, mask in zip(files, np.cumsum([0, *map(len, masks)]), masks, strict=False):
                if not len(between(start, len(mask))):
                    continue
                with open_parquet(file) as shard:
                    for batch in shard.iter_batches(_BATCH_ROWS):
                        if len(taken := between(start, len(batch))):
                            yield pl.DataFrame(batch.take(taken)).with_columns(split=pl.lit(file.parent.name))
                            bar.update(len(taken))
                        start += len(batch)

    return len(chosen), _Again(frames)


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)
