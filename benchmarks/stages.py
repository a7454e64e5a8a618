"""Where the annotator's time goes, by CPU time on one thread.

python benchmarks/stages.py POSTS [PARSER]
"""

import sys
import time
from collections import Counter

from bench_texts import cleaned_texts

from discorpus import Annotator
from discorpus.annotators import textrank
from discorpus.annotators.parser import parser

SECONDS = Counter()


def timed(owner, method, stage):
    original = getattr(owner, method)

    def run(*arguments):
        start = time.thread_time()
        result = original(*arguments)
        SECONDS[stage] += time.thread_time() - start
        return result

    setattr(owner, method, run)


def main():
    texts, annotator = (
        cleaned_texts(sys.argv[1]),
        Annotator(sys.argv[2] if sys.argv[2:] else "default", workers=1),
    )
    backend = annotator.loaded_parser.backend
    timed(annotator, "annotate", "all")
    timed(backend._encoder, "encode", "tokenising")
    timed(backend, "_encode_pieces", "encoder")
    timed(backend, "_encode_edus", "EDU layer")
    timed(parser, "decode_trees", "decoding")
    timed(annotator.loaded_parser, "_labels", "fine labels")
    timed(annotator.loaded_parser, "connective_finder", "connectives")
    timed(textrank, "keyphrases", "TextRank")
    annotator.annotate(texts)
    for stage, seconds in SECONDS.most_common():
        print(f"{stage}: {seconds:.1f} s, {seconds / SECONDS['all']:.1%}")


if __name__ == "__main__":
    main()
