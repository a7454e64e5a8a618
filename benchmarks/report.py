"""CPU time and peak memory of `report.html` for a large release.

    python benchmarks/report.py DIR [--rows 1000000]

The rows are drawn from the release in DIR, with new ids. Keyphrases of several words are made distinct in
each shard, so that their number grows with the corpus. A million rows need about 1.5 GB of disk.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

import polars as pl

from discorpus.pipelines.posts.report import DOCUMENTS
from discorpus.pipelines.storage.shards import link_shard, shard_path, write_shard
from discorpus.schemas.release.manifest import SPLITS, Shard
from discorpus.schemas.release.reader import Release, open_release

SHARDS = 100


def make_releases(model: Release, root: Path, rows: int) -> list[Release]:
    """A first release, one with 1% more, and one in which every row has changed."""
    posts, text = model.frame(), pl.field("text")

    def shard(folder: Path, number: int, score: int) -> Shard:
        phrase = pl.when(text.str.contains(" ")).then(text + f" {number}").otherwise(text).alias("text")
        drawn = posts.sample(rows // SHARDS, with_replacement=True, seed=number).with_columns(
            pl.col("keyphrases").list.eval(pl.element().struct.with_fields(phrase)),
            id=pl.format(f"t1_{number}_{{}}", pl.int_range(pl.len())),
            score=score,
        )
        return write_shard(
            folder, shard_path(SPLITS[number % 3], number), drawn.to_arrow().cast(model.schema)
        )

    first = [shard(root / "1", number, 0) for number in range(SHARDS)]
    more = [*first, shard(root / "2", SHARDS, 0)]
    for each in first:
        link_shard(root / "1", root / "2", each)
    changed = [shard(root / "3", number, 1) for number in range(SHARDS)]
    return [
        Release(root / name, replace(model.manifest, name=name, shards=shards))
        for name, shards in zip("123", (first, more, changed), strict=True)
    ]


def measure(release: Release, previous: Release | None) -> str:
    start = time.process_time()
    DOCUMENTS(release, previous)
    seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return f"{seconds:5.1f} s of CPU, {peak:.2f} GB"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dir")
    parser.add_argument("--rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh,
    ):
        first, more, changed = fresh.submit(
            make_releases, open_release(arguments.dir), Path(folder), arguments.rows
        ).result()
        cases = {
            "first release": (first, None),
            "1% more rows": (more, first),
            "all rows changed": (changed, first),
        }
        for name, releases in cases.items():
            print(f"{name:17}", fresh.submit(measure, *releases).result(), flush=True)
