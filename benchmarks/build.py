"""`discorpus build` (trees, connectives and keyphrases) beside spaCy + pytextrank (keyphrases alone).

    python benchmarks/build.py POSTS [--parser fast] [--tagger spacy] [--rounds 2]

Needs Linux, two idle cores and the dev extra. A build with N workers, Prefect's server included, is pinned
to N cores. Start-up is the time of a build of the sample, and is subtracted. The peer gets the texts that
the build kept, already cleaned and in memory, with its model loaded. Each time is the best of the rounds.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytextrank  # noqa: F401  (registers its spaCy component)

from discorpus import open_corpus
from discorpus.annotators.spacy_tagger import SpacyTagger

SAMPLE = Path(__file__).parents[1] / "data" / "sample"
CORES = sorted(os.sched_getaffinity(0))


def timed_build(source, workers, options):
    """The seconds that a build takes, and the texts that it keeps."""
    os.sched_setaffinity(0, CORES[:workers])
    with tempfile.TemporaryDirectory() as out:
        command = [
            sys.executable,
            "-m",
            "discorpus",
            "build",
            source,
            "--out",
            out,
            "--workers",
            str(workers),
        ]
        start = time.perf_counter()
        subprocess.run([*command, *options], check=True, capture_output=True)
        return time.perf_counter() - start, open_corpus(out).frame()["text"].to_list()


def timed_peer(nlp, texts):
    os.sched_setaffinity(0, CORES[:1])
    start = time.perf_counter()
    for doc in nlp.pipe(texts, batch_size=64):
        _ = doc._.phrases[:10]
    return time.perf_counter() - start


def words(texts):
    return sum(len(text.split()) for text in texts)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source")
    parser.add_argument("--parser", default="default")
    parser.add_argument("--tagger", default="default")
    parser.add_argument("--rounds", type=int, default=1)
    arguments = parser.parse_args()
    options = ["--parser", arguments.parser, "--tagger", arguments.tagger]
    nlp = SpacyTagger().nlp
    nlp.add_pipe("textrank")
    speeds = {}
    for workers in (1, 2):
        start_up, few = min(timed_build(SAMPLE, workers, options) for _ in range(2))
        seconds, texts = min(timed_build(arguments.source, workers, options) for _ in range(arguments.rounds))
        speeds[workers] = (words(texts) - words(few)) / (seconds - start_up)
        print(
            f"build --workers {workers}: {speeds[workers]:,.0f} words/s, after {start_up:.1f} s of start-up"
        )
    peer = words(texts) / min(timed_peer(nlp, texts) for _ in range(arguments.rounds))
    print(f"spaCy + pytextrank: {peer:,.0f} words/s on the same {len(texts):,} posts, {words(texts):,} words")
    print(f"One worker: {speeds[1] / peer:.2f} times the peer. Two: {speeds[2] / speeds[1]:.2f} times one.")


if __name__ == "__main__":
    main()
