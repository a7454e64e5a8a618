"""GUM's tree files hold tokenised text. The text as written, and the splits, lie in folders nearby."""

import csv
import gzip
import re
import zlib
from pathlib import Path

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.subtrees import edus_over
from discorpus.schemas.tree import Discourse

NAME = re.compile(r"(?:GUM|GENTLE)_(?P<genre>[a-z]+)_")
TEXT_LINE = re.compile(r"\n# (?:(newpar)\b|text = (.*))")
# A few words are spelt differently in the trees and in the CoNLL-U files.
MAX_SHARE_DIFFERENT = 0.01


def roots_near(tree_file: Path) -> list[Path]:
    """The folders that may be GUM's root: trees are in `ROOT/lisp_binary` or `ROOT/rst/lisp_binary`."""
    return list(tree_file.absolute().parents[:3])


def find_conllu(tree_file: Path) -> Path | None:
    candidates = (
        root / folder / f"{tree_file.stem}{suffix}"
        for root in roots_near(tree_file)
        for folder in ("conllu", "dep", "")
        for suffix in (".conllu", ".conllu.gz")
    )
    return next(filter(Path.is_file, candidates), None)


def find_splits(tree_file: Path) -> Path | None:
    candidates = (root / name for root in roots_near(tree_file) for name in ("splits.tsv", "splits.md"))
    return next(filter(Path.is_file, candidates), None)


def read_splits(path: Path) -> dict[str, str]:
    """Each document's split, from a table of `doc` and `split`, or from lists under Markdown headings."""
    lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    splits = {}
    if path.suffix == ".tsv":
        rows = csv.DictReader(lines, delimiter="\t", restval="")
        if {"doc", "split"} <= set(rows.fieldnames or ()):
            splits = {row["doc"].strip(): row["split"].strip().lower() for row in rows}
    else:
        heading = ""
        for line in lines:
            if title := re.match(r"#+\s*(\w+)", line):
                heading = title[1].lower()
            elif item := re.match(r"\s*[-*]\s*(\w+)", line):
                splits[item[1]] = heading
    if not splits:
        raise DiscorpusError(
            f"{path} names no documents. It needs the tab-separated columns 'doc' and 'split' (splits.tsv), "
            "or a list of documents under each heading (splits.md)."
        )
    return splits


def is_masked(discourse: Discourse) -> bool:
    """GUM publishes its Reddit documents with an underscore for every character."""
    return "_" in discourse.text and not any(map(str.isalpha, discourse.text))


def written_text(conllu: Path) -> str:
    """The `# text` lines, with a space between sentences and a blank line between paragraphs."""
    try:
        with (gzip.open if conllu.suffix == ".gz" else open)(conllu, "rt", encoding="utf-8-sig") as file:
            content = "\n" + file.read()
    except (UnicodeDecodeError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise DiscorpusError(f"{conllu} is damaged ({error}). Download it again.") from error
    paragraphs: list[list[str]] = [[]]
    for new_paragraph, sentence in TEXT_LINE.findall(content):
        if new_paragraph:
            paragraphs.append([])
        else:
            paragraphs[-1].append(sentence.strip())
    return "\n\n".join(" ".join(sentences) for sentences in paragraphs if sentences)


def untokenised(discourse: Discourse, conllu: Path) -> Discourse:
    """The same tree over the text as written, which differs from the tokens only in white space."""
    text = written_text(conllu)
    written, tokens = "".join(text.split()), "".join(discourse.text.split())
    if written != tokens and (
        len(written) != len(tokens)
        or sum(map(str.__ne__, written, tokens)) > MAX_SHARE_DIFFERENT * len(tokens)
    ):
        raise DiscorpusError(
            f"{conllu} does not have the text of its tree. Take both from one release of GUM."
        )
    segments = (discourse.text[start:end] for start, end in discourse.edus)
    return Discourse(text, edus_over(text, segments), discourse.tree)
