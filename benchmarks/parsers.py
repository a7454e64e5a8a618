"""Words a second of several parsers on one thread, trees alone.

python benchmarks/parsers.py POSTS default accurate accurate-int8 [--posts 200]
"""

import argparse
import time

from bench_texts import cleaned_texts

from discorpus.annotators.parser.loading import find_model, load_parser


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("source")
    options.add_argument("parsers", nargs="+")
    options.add_argument("--posts", type=int, default=200)
    arguments = options.parse_args()
    texts = cleaned_texts(arguments.source, arguments.posts)
    words = sum(len(text.split()) for text in texts)
    for name in arguments.parsers:
        parser = load_parser(find_model(name), threads=1)
        start = time.perf_counter()
        parser.parse(texts)
        print(f"{name}: {words / (time.perf_counter() - start):,.0f} words/s")


if __name__ == "__main__":
    main()
