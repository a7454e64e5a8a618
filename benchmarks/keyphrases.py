"""How far the one-pass tagger's top ten keyphrases agree with those from spaCy's tags.

python benchmarks/keyphrases.py POSTS [--tagger NAME] [--posts N]
"""

import argparse

from bench_texts import cleaned_texts

from discorpus import Annotator


def top_ten(annotations):
    return {
        (number, phrase.text.lower())
        for number, annotation in enumerate(annotations)
        for phrase in annotation.keyphrases[:10]
    }


def main():
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("source")
    options.add_argument("--tagger", default="default")
    options.add_argument("--posts", type=int)
    arguments = options.parse_args()
    texts = cleaned_texts(arguments.source, arguments.posts)
    ours = Annotator(tagger=arguments.tagger).annotate(texts)
    found, wanted = top_ten(ours), top_ten(Annotator(tagger="spacy").annotate(texts, ours))
    print(f"{len(texts)} posts: F1 {2 * len(found & wanted) / (len(found) + len(wanted)):.3f}")


if __name__ == "__main__":
    main()
