"""Gathers the edited English from which the shipped parser's formal lessons are made.

Usage: python scripts/formal_texts.py NLTK_DATA/corpora GUM OUT

Writes OUT/passages.parquet (post-sized) and OUT/snippets.parquet (a sentence or a short paragraph each).
"""

import html
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.trainers.parser.data.treebanks import read_treebanks

SHARED_WORDS = 10
BLANK_LINE = r"\n\s*\n"
SENTENCE_END = r"(?<=[a-z][.?!]) (?=[A-Z])"
TOKENISED = {"`` ": '"', " ''": '"', "; ;": ";", "? ?": "?", "! !": "!"}

random = Random(0)


def read(file: Path) -> str:
    return file.read_text("utf-8", errors="ignore")


def detokenised(text: str) -> str:
    text = re.sub(r'" (.*?) "', r'"\1"', text)
    for tokens, written in TOKENISED.items():
        text = text.replace(tokens, written)
    text = re.sub(r" ([,.;:?!%)\]]|n't\b|'(?:s|m|d|re|ve|ll)\b)", r"\1", text)
    text = re.sub(r"(?<=\w) - (?=\w)", "-", re.sub(r"([(\[$]) ", r"\1", text))
    return text.replace("--", random.choice("–—-"))


def untagged(file: Path, paragraph_end: str, separator: str) -> list[str]:
    paragraphs = filter(None, map(str.split, re.split(paragraph_end, read(file))))
    return [detokenised(" ".join(word.rsplit(separator, 1)[0] for word in words)) for words in paragraphs]


def speeches(folder: Path) -> Iterator[list[str]]:
    for file in sorted(folder.glob("*.txt")):
        lines = filter(str.strip, read(file).splitlines())
        yield [" ".join(line.replace("(Applause.)", "").split()) for line in lines]


def fiction(folder: Path, authors: str) -> Iterator[list[str]]:
    for file in sorted(folder.glob("*.txt")):
        if re.match(authors, file.name):
            paragraphs = filter(str.strip, re.split(BLANK_LINE, read(file)))
            yield [" ".join(each.replace("_", "").replace("--", "—").split()) for each in paragraphs]


def documents(corpora: Path) -> Iterator[list[str]]:
    for file in sorted(corpora.glob("brown/c[a-r][0-9]*")):
        yield untagged(file, BLANK_LINE + r"\t", "/")
    for line in read(corpora / "masc_tagged/categories.txt").splitlines():
        file = corpora / "masc_tagged" / line.split()[0]
        if file.exists() and not re.search("spam|twitter|email|script", line):
            yield untagged(file, BLANK_LINE, "_")
    yield from speeches(corpora / "state_union")
    yield from fiction(corpora / "gutenberg", "chesterton|carroll|bryant")
    for file in sorted(corpora.glob("abc/*.txt")):
        for article in re.split(BLANK_LINE, read(file)):
            yield [line.strip() for line in article.splitlines() if line.strip()]


def passages(documents: Iterable[list[str]]) -> Iterator[str]:
    for paragraphs in documents:
        passage, words = "", random.randint(60, 330)
        for paragraph in paragraphs:
            parts = re.split(SENTENCE_END, paragraph) if len(paragraph) > 1500 else [paragraph]
            for number, part in enumerate(parts):
                if len(passage.split()) > words:
                    yield passage
                    passage, words = "", random.randint(60, 330)
                passage += ("" if not passage else " " if number else "\n\n") + part


def snippets(corpora: Path) -> Iterator[str]:
    for file in sorted(corpora.glob("framenet_v17/lu/*.xml")):
        for sentence in map(html.unescape, re.findall("<text>([^<]*)", read(file))):
            yield detokenised(sentence.strip().replace("`` ", "` ").replace("` ", "`` ").replace(' "', " ''"))
    for file in sorted(corpora.glob("europarl_raw/english/*.en")):
        yield from (detokenised(line.strip().replace("' s ", "'s ")) for line in read(file).splitlines())
    novels = fiction(corpora / "gutenberg", "austen|burgess|edgeworth|melville")
    for paragraphs in (*speeches(corpora / "inaugural"), *novels):
        for paragraph in paragraphs:
            yield from re.split(SENTENCE_END, paragraph) if len(paragraph) > 300 else [paragraph]


def word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall("[a-z]+", text.lower())
    return {tuple(words[start : start + SHARED_WORDS]) for start in range(len(words) - SHARED_WORDS + 1)}


def main(corpora: Path, gum: Path, out: Path) -> None:
    scored = {run for document in read_treebanks([gum], "dev") for run in word_runs(document.discourse.text)}

    def write(name: str, texts: Iterable[str], lengths: range) -> None:
        kept = [text for text in texts if len(text.split()) in lengths and not word_runs(text) & scored]
        random.shuffle(kept)
        pq.write_table(pa.table({"text": kept}), out / f"{name}.parquet", compression="zstd")
        print(f"{name}: {len(kept):,} texts, {sum(len(text.split()) for text in kept):,} words")

    out.mkdir(parents=True, exist_ok=True)
    write("passages", passages(list(documents(corpora))), range(700))
    write("snippets", dict.fromkeys(snippets(corpora)), range(8, 80))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
