"""What a refresh costs beside the first build, through the command line and with the real models.

    python benchmarks/refresh.py POSTS.jsonl.gz [--workers 1]

The newest 1% of the posts are held back for the refresh. Start-up is the time of a build of one post.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from xopen import xopen

from discorpus import open_corpus


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("posts")
    parser.add_argument("--workers", default="1")
    options = parser.parse_args()
    with xopen(options.posts, "rb") as file:
        lines = sorted(file, key=lambda line: float(json.loads(line)["created_utc"]))
    cut = len(lines) * 100 // 101

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def build(dataset: str, file: str, records: list[bytes]) -> float:
            dumps = folder / f"{dataset}-dumps"
            dumps.mkdir(exist_ok=True)
            (dumps / file).write_bytes(b"".join(records))
            command = ["build", dumps, "--out", folder / dataset, "--workers", options.workers]
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "discorpus", *command], check=True, capture_output=True)
            return time.perf_counter() - start

        start_up = min(build(f"tiny{attempt}", "one.jsonl", lines[:1]) for attempt in range(3))
        first = build("corpus", "old.jsonl", lines[:cut])
        refresh = build("corpus", "new.jsonl", lines[cut:])
        corpus = open_corpus(folder / "corpus")
        unchanged = build("corpus", "new.jsonl", lines[cut:])
        sizes = [(file.stat().st_size, file.stat().st_nlink) for file in corpus.files()]
        written = sum(size for size, links in sizes if links == 1) / sum(size for size, _ in sizes)
        print(f"start-up {start_up:.1f} s, first build {first:.1f} s, with nothing new {unchanged:.1f} s")
        print(
            f"refresh {refresh:.1f} s, {(refresh - start_up) / (first - start_up):.1%} of the first beyond "
            f"start-up; annotated {corpus.manifest.counts.annotated} of {len(lines) - cut} new posts; "
            f"wrote {written:.1%} of the bytes"
        )


if __name__ == "__main__":
    main()
