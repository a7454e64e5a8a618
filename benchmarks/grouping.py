"""Selection's way of passing records through memory in groups, beside Polars' streaming engine.

    python benchmarks/grouping.py RECORDS [--folder DIR]

Both do the core of a selection on generated keys: the newest copy of each id, the size of each thread, and
the oldest record of each text. Each runs in a process of its own, for its peak memory.
"""

import argparse
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import polars as pl

from discorpus.pipelines.storage.grouping import Grouper

PART_ROWS = 50_000
CARRIED = ("title_key", "row_key", "title_at", "thread_at", "priority", "words")


def generate(folder: Path, records: int) -> None:
    draw = np.random.default_rng(0)
    kinds = {"id": 20 * records, "thread": records // 10, "text": 20 * records, "created": 2**30}
    kinds |= dict.fromkeys(CARRIED, 2**62)
    for start in range(0, records, PART_ROWS):
        columns = {name: draw.integers(count, size=PART_ROWS) for name, count in kinds.items()}
        columns["at"] = np.arange(start, start + PART_ROWS)
        pl.DataFrame(columns).write_parquet(folder / f"{start:012d}.parquet")


def newest(frame):
    return frame.sort("at").unique("id", keep="last")


def sized(frame):
    return frame.join(frame.group_by("thread").len(), on="thread")


def oldest(frame):
    return frame.sort("created", "at").unique("text", keep="first")


def in_groups(parts: list[Path], scratch: Path, records: int) -> int:
    grouper, frames = Grouper(scratch, records), map(pl.read_parquet, parts)
    for key, stage in ("id", newest), ("thread", sized), ("text", oldest):
        frames = map(stage, grouper.by_key(frames, key))
    return sum(map(len, grouper.store(frames)))


def streaming(parts: list[Path], scratch: Path, records: int) -> int:
    """A file after each stage, so that only one stage is in memory at a time."""
    for stage in (newest, sized, oldest):
        stage(pl.scan_parquet(parts)).sink_parquet(file := scratch / stage.__name__, engine="streaming")
        parts = [file]
    return pl.scan_parquet(parts).select(pl.len()).collect().item()


def measure(way, *arguments) -> str:
    start = time.process_time()
    rows, peak = way(*arguments), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return f"{way.__name__}: {rows:,} rows, {time.process_time() - start:.1f} CPU s, {peak / 1e6:.2f} GB"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=int)
    parser.add_argument("--folder", help="where the temporary files go")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=options.folder) as name:
        generate(Path(name), options.records)
        parts = sorted(Path(name).iterdir())
        for way in (in_groups, streaming):
            with ProcessPoolExecutor(1, get_context("spawn")) as process:
                print(process.submit(measure, way, parts, Path(name), options.records).result())


if __name__ == "__main__":
    main()
