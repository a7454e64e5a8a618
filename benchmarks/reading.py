"""Speed of reading and cleaning on one core, beside a plain `json.loads` of every line.

    python benchmarks/reading.py DUMP... [--records 300000]

Each DUMP's lines are repeated into a temporary .zst of `--records` records.
Times are CPU seconds, the best of three.
"""

import argparse
import json
import tempfile
import time
from collections import deque
from collections.abc import Callable
from itertools import cycle, islice
from pathlib import Path

from xopen import xopen, zstd

from discorpus.annotators.cleaning import judge
from discorpus.pipelines.sources import ReadOptions, Record, find_sources
from discorpus.schemas.cleaning import Cleaning


def seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        job()
        times.append(time.process_time() - start)
    return min(times)


def enlarge(dump: Path, target: Path, records: int) -> float:
    """Write the large dump, and return its mean line length."""
    with xopen(dump, "rb", threads=0) as lines:
        rows = [json.loads(line) for line in islice(lines, records)]
    size = 0
    with zstd.open(target, "wb") as file:
        for row in islice(cycle(rows), records):
            size += file.write(json.dumps(row).encode() + b"\n")
    return size / records


def plain_loop(dump: Path) -> None:
    with zstd.open(dump, "rt", encoding="utf-8") as lines:
        deque(map(json.loads, lines), maxlen=0)


def clean_all(dump: Path) -> int:
    """Read, judge and clean every record, and return the words that an annotator would get."""
    (source,) = find_sources([dump], dump.parent)
    words, settings = 0, Cleaning()
    for item in source.read(ReadOptions()):
        if isinstance(item, Record):
            verdict = judge(item.text, settings, author=item.author)
            words += len(verdict.text.split()) if verdict.text and not verdict.reason else 0
    return words


def measure(dump: Path, records: int, folder: Path) -> dict[str, object]:
    large = folder / "RC_2024-01.zst"
    line_bytes = enlarge(dump, large, records)
    (source,) = find_sources([large], folder)
    reading = seconds(lambda: deque(source.read(ReadOptions(describe=True)), maxlen=0))
    return {
        "dump": dump.name,
        "bytes_a_line": round(line_bytes),
        "reading_records_a_second": round(records / reading),
        "reading_times_plain_loop": round(reading / seconds(lambda: plain_loop(large)), 1),
        "cleaning_words_a_second": round(clean_all(dump) / seconds(lambda: clean_all(dump))),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dumps", nargs="+", type=Path, metavar="DUMP")
    parser.add_argument("--records", type=int, default=300_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for path in arguments.dumps:
            print(json.dumps(measure(path, arguments.records, Path(scratch))))
