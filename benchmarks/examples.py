"""Connective examples from posts: the time and memory of a build and a refresh, and what confidence buys.

    python benchmarks/examples.py CORPUS [--posts 20000 200000] [--gum GUM]

CORPUS's posts are repeated under new ids, in shards of 10,000. A refresh adds one more shard. The peer is
reading the same posts with `open_corpus`. Times are CPU seconds of the command and its processes.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

import discorpus
from discorpus.annotators.connectives.parsed import examples_in
from discorpus.annotators.connectives.reconstruction import Dropped
from discorpus.pipelines.storage.publishing import publish
from discorpus.pipelines.storage.shards import link_shard, shard_path, write_shard
from discorpus.pipelines.storage.workspace import Workspace

SHARD = 10_000
# A process inherits its parent's peak memory, so a small one starts the command.
MEASURE = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL); "
    "print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
)


def grow(folder: Path, model, shards: int) -> None:
    posts = pa.Table.from_batches(model.batches())
    with Workspace(folder).locked() as workspace:
        workspace.salt()
        staging, previous = workspace.scratch(), workspace.latest()
        written = list(previous.manifest.shards) if previous else []
        for shard in written:
            link_shard(previous.path, staging, shard)
        for number in range(len(written), shards):
            table = posts.take(np.random.default_rng(number).integers(len(posts), size=SHARD))
            table = table.set_column(0, "id", pa.array(f"t1_{number}x{row}" for row in range(SHARD)))
            written.append(write_shard(staging, shard_path("train", number), table))
        publish(workspace, staging, replace(model.manifest, shards=written), lambda *_: None)


def cost(*arguments: object) -> str:
    command = [sys.executable, "-c", MEASURE, sys.executable, "-m", "discorpus", *map(str, arguments)]
    user, system, peak = map(float, subprocess.check_output(command).split())
    return f"{user + system:.1f} s, largest process {peak / 1024:.0f} MB"


def time_builds(corpus, sizes: list[int]) -> None:
    for size in sizes:
        with tempfile.TemporaryDirectory() as name:
            posts, out = Path(name, "corpus"), Path(name, "examples")
            command = "connectives", posts, "--out", out, "--workers", 1
            grow(posts, corpus, size // SHARD)
            start = time.process_time()
            words = sum(len(post.text.split()) for post in discorpus.open_corpus(posts))
            print(f"{size:,} posts, {words:,} words. Reading them: {time.process_time() - start:.1f} s")
            print(f"  build: {cost(*command)}; {discorpus.open_connectives(out).manifest.rows():,} examples")
            print(f"  nothing new: {cost(*command)}")
            grow(posts, corpus, size // SHARD + 1)
            print(f"  refresh: {cost(*command)}")
            print(f"  forget: {cost('forget', out, '--id', 't1_0x0')}", flush=True)


def score_thresholds(gum: Path) -> None:
    from discorpus.trainers.parser.connective_scoring import verdicts
    from discorpus.trainers.parser.data.treebanks import read_treebanks

    documents, judged = read_treebanks(gum, "dev"), []
    texts = discorpus.Annotator().loaded_parser.parse([each.discourse.text for each in documents])
    for document, each in zip(documents, texts, strict=True):
        examples = examples_in("", each.text, [edu.start for edu in each.edus], each.connectives)
        rows = zip(
            each.connectives, verdicts(document.relations, each.text, each.connectives), examples, strict=True
        )
        judged += [
            (found.confidence, not found.is_explicit, verdict.full)
            for found, verdict, example in rows
            if not isinstance(example, Dropped)
        ]
    scores = np.array(judged)
    for least in (0, 0.25, 0.4, 0.6):
        kept = scores[scores[:, 0] >= least]
        _, implicit, right = kept.mean(axis=0)
        print(f"At {least}: {len(kept) / len(scores):.0%} kept, {implicit:.0%} implicit, {right:.0%} right")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=discorpus.open_corpus)
    parser.add_argument("--posts", type=int, nargs="*", default=[20_000, 200_000])
    parser.add_argument("--gum", type=Path, help="also score the examples from GUM's dev documents")
    options = parser.parse_args()
    time_builds(options.corpus, options.posts)
    if options.gum:
        score_thresholds(options.gum)


if __name__ == "__main__":
    main()
