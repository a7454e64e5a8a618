"""Parsers, with all their outputs, beside spaCy + pytextrank (keyphrases alone), by CPU time on one thread.

    python benchmarks/parsers.py POSTS default fast [--posts 200] [--words 10 20]

Each takes the same texts, already cleaned and in memory, with its model loaded. They take turns, a batch at a
time, so that a busy machine slows them all alike.
"""

import argparse
import time
from collections import Counter

import pytextrank  # noqa: F401  (registers its spaCy component)
from bench_texts import cleaned_texts

from discorpus import Annotator
from discorpus.annotators.spacy_tagger import SpacyTagger

PEER = "spaCy + pytextrank"
BATCH = 64


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("source")
    options.add_argument("parsers", nargs="+")
    options.add_argument("--posts", type=int, default=200)
    options.add_argument("--words", type=int, nargs=2, default=(1, 10**6), metavar=("FEWEST", "MOST"))
    arguments = options.parse_args()
    fewest, most = arguments.words
    texts = [text for text in cleaned_texts(arguments.source) if fewest <= len(text.split()) <= most]
    texts = texts[:: max(len(texts) // arguments.posts, 1)][: arguments.posts]
    words = sum(len(text.split()) for text in texts)

    nlp = SpacyTagger().nlp
    nlp.add_pipe("textrank")
    systems = {PEER: lambda batch: [doc._.phrases[:10] for doc in nlp.pipe(batch, batch_size=BATCH)]}
    systems |= {name: Annotator(name, workers=1).annotate for name in arguments.parsers}
    for system in systems.values():
        system(["The models load, because they are used."])
    seconds = Counter()
    for first in range(0, len(texts), BATCH):
        for name, system in systems.items():
            start = time.process_time()
            system(texts[first : first + BATCH])
            seconds[name] += time.process_time() - start
    print(f"{len(texts):,} texts, {words:,} words")
    for name in systems:
        ratio = seconds[PEER] / seconds[name]
        print(f"{name}: {words / seconds[name]:,.0f} words/s, {ratio:.2f} times the peer")


if __name__ == "__main__":
    main()
