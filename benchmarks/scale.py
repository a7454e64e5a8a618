"""Time and peak memory of everything but the models, on generated records.

    python benchmarks/scale.py RECORDS [--workers 2] [--folder DIR]

This is the real build, except that the workers' annotator is a stand-in that cuts at full stops. The records
are monthly .zst dumps of posts and comments, about 45 words each, of which 5% are deleted, 2% are copies and
2% are near-copies. It then adds 1% more, and builds once more with nothing new. Memory is the sum over all
processes, Prefect's server included. 10 million records need about 20 GB of disk.
"""

import argparse
import json
import random
import re
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from functools import wraps
from importlib import import_module
from pathlib import Path

import msgspec
import psutil
from xopen import xopen

SAMPLE = Path(__file__).parents[1] / "data" / "sample" / "sample_comments.ndjson"
JANUARY, MONTH = 1_672_531_200, 30 * 86_400
STEPS = ("collect", "read", "clean", "select", "annotate", "write", "publish")


def generate(folder: Path, records: int) -> None:
    """Twelve months into `dumps`, and 1% more in a thirteenth into `later`."""
    draw = random.Random(0)
    bodies = (json.loads(line)["body"] for line in SAMPLE.read_text().splitlines())
    words = re.findall(r"\b[a-z]+\b", " ".join(body for body in bodies if " the " in body))
    sentences = [
        " ".join(draw.choices(words, k=draw.randint(6, 20))).capitalize() + "."
        for _ in range(min(records, 500_000))
    ]
    number, recent = 0, [""] * 1000
    for month, count in enumerate([records // 12] * 11 + [records - records // 12 * 11, records // 100]):
        target = folder / ("dumps" if month < 12 else "later")
        target.mkdir(exist_ok=True)
        name = f"{2023 + month // 12}-{month % 12 + 1:02d}.zst"
        with xopen(target / f"RS_{name}", "wb") as posts, xopen(target / f"RC_{name}", "wb") as comments:
            for place in range(count):
                luck, text = draw.random(), " ".join(draw.choices(sentences, k=draw.randint(2, 5)))
                recent[number % 1000], copied = text, draw.choice(recent)
                text = "[deleted]" if luck < 0.05 else copied if luck < 0.07 else text
                text = f"{copied} Really." if luck > 0.98 else text
                record = {
                    "id": f"{number:x}",
                    "author": f"user{draw.randrange(records // 10 + 1)}",
                    "subreddit": f"sub{number % 50}",
                    "created_utc": JANUARY + month * MONTH + place * MONTH // count,
                    "score": number % 97,
                }
                if number % 10:
                    thread = f"t3_{max(0, number // 10 - draw.randrange(1000)) * 10:x}"
                    record |= {"link_id": thread, "parent_id": thread, "body": text}
                else:
                    record |= {"title": draw.choice(sentences), "selftext": text}
                (comments if number % 10 else posts).write(msgspec.json.encode(record) + b"\n")
                number += 1


def use_stand_in() -> None:
    """Run in each worker."""
    from discorpus.annotators.annotator import Annotator
    from discorpus.schemas.annotation import Annotation, Keyphrase
    from discorpus.schemas.tree import Edu, Node

    def annotate(text: str) -> Annotation:
        edus = [Edu(*match.span()) for match in re.finditer(r"[^\s.][^.]*\.?", text)]
        last = len(edus) - 1
        tree = [Node(first, first, last, "R" * first, "Joint", "NN", 0.5) for first in range(last)]
        spans = [(start, min(start + 9, end)) for start, end in edus]
        phrases = [Keyphrase(text[slice(*span)], *span, 0.1, edu) for edu, span in enumerate(spans)]
        return Annotation(text, edus, tree, phrases)

    Annotator.annotate = lambda self, texts, known_trees=None: list(map(annotate, texts))


class Meter(threading.Thread):
    """Samples memory, and times the steps of a build."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.peaks, self.seconds = Counter[str](), Counter[str]()

    def run(self) -> None:
        own = psutil.Process()
        while not time.sleep(0.1):
            with suppress(psutil.NoSuchProcess):
                flow, others = own.memory_info().rss, [child.memory_info().rss for child in own.children()]
                self.peaks |= Counter(all=flow + sum(others), flow=flow, child=max(others, default=0))

    def timed(self, step):
        @wraps(step)
        def run(*arguments):
            start = time.perf_counter()
            result = step(*arguments)
            self.seconds[step.__name__] += time.perf_counter() - start
            return result

        return run


def cpu_seconds() -> float:
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("records", type=int)
    parser.add_argument("--workers", type=int, default=2, choices=range(1, 5))
    parser.add_argument("--folder", help="where the temporary files go")
    options = parser.parse_args()

    from discorpus.pipelines.orchestration.pool import worker_pool
    from discorpus.pipelines.posts import steps as build_steps
    from discorpus.pipelines.posts.api import build

    meter = Meter()
    for step in STEPS:
        setattr(build_steps, step, meter.timed(getattr(build_steps, step)))
    with tempfile.TemporaryDirectory(dir=options.folder) as name, worker_pool(options.workers) as pool:
        folder = Path(name)
        generate(folder, options.records)
        pool.warm_up(import_module("scale").use_stand_in)  # by a name that the workers can import
        meter.start()
        for label, sources in (
            ("first", ["dumps"]),
            ("1% more", ["dumps", "later"]),
            ("same", ["dumps", "later"]),
        ):
            meter.peaks.clear()
            meter.seconds.clear()
            cpu_before = cpu_seconds()
            result = build([folder / source for source in sources], folder / "out", workers=options.workers)
            manifest = result.corpus.manifest
            steps = ", ".join(f"{step} {seconds:.1f}" for step, seconds in meter.seconds.items())
            peaks = ", ".join(f"{kind} {size / 1e9:.2f}" for kind, size in meter.peaks.items())
            cpu = cpu_seconds() - cpu_before
            print(f"{label}: {result.seconds:.1f} s ({steps}); {cpu:.0f} CPU seconds; peak GB: {peaks}")
            if result.is_new:
                written = sum(
                    file.stat().st_size for file in result.corpus.files() if file.stat().st_nlink == 1
                )
                private = sum(file.stat().st_size for file in (folder / "out/private").rglob("*"))
                print(f"  {written / 1e6:,.1f} MB of shards written, {private / 1e6:,.0f} MB private")
                print(f"  {manifest.counts}")


if __name__ == "__main__":
    main()
