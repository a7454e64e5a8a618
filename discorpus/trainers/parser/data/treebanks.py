"""Gold trees from files and folders, with their labels mapped to the 18 classes."""

import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.binarise import NoSingleTreeError
from discorpus.schemas.formats.files import READERS, read_tree
from discorpus.schemas.relations import agrees, relation_class
from discorpus.schemas.tree import Discourse
from discorpus.trainers.parser.data import gdtb, gum

Paths = Sequence[str | Path] | str | Path


class Document(NamedTuple):
    name: str
    genre: str
    """GUM's genre; for another treebank, the name of its folder."""
    discourse: Discourse
    """With the 18 classes as its relations, and with fine labels where the file has GUM's."""
    labels: list[str]
    """For each node, the file's own label in lower case."""
    relations: list[gdtb.GoldRelation] | None = None
    """GDTB's, if they lie near the tree."""


def as_paths(paths: Paths) -> list[Path]:
    return [Path(each).expanduser() for each in ([paths] if isinstance(paths, str | Path) else paths)]


def read_treebanks(paths: Paths, split: str | None = None) -> list[Document]:
    """Read tree files, and folders of them at any depth. A document found twice is taken once.

    `split` selects among the GUM documents in folders. Named files and other treebanks are always taken.
    """
    documents: dict[tuple[str, str], Document] = {}
    for path in as_paths(paths):
        if not path.exists():
            raise DiscorpusError(
                f"{path} does not exist. Give a tree file, a folder of them, or GUM's folder."
            )
        for document in read_folder(path, split) if path.is_dir() else [read_document(path)]:
            documents.setdefault((document.name, document.discourse.text), document)
    return list(documents.values())


def read_folder(folder: Path, split: str | None) -> list[Document]:
    files = tree_files(folder)
    if not files:
        raise DiscorpusError(f"{folder} has no tree files ({', '.join(READERS)}).")
    if split:
        files = in_split(files, split, folder)
    documents = []
    for file in files:
        try:
            documents.append(read_document(file))
        except NoSingleTreeError as error:
            print(f"Skipped: {error}", file=sys.stderr)
    if not documents:
        raise DiscorpusError(f"None of the {len(files)} tree files in {folder} has a usable tree.")
    return documents


def tree_files(folder: Path) -> list[Path]:
    """In order of name, with one file for each GUM document, which comes in several formats."""
    suffixes = list(READERS)
    found = [
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in READERS
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
        and path.is_file()
    ]
    found.sort(
        key=lambda path: (path.parent.name != "lisp_binary", suffixes.index(path.suffix.lower()), path)
    )
    chosen: dict[str | Path, Path] = {}
    for path in found:
        chosen.setdefault(path.stem if gum.NAME.match(path.stem) else path, path)
    return sorted(chosen.values(), key=lambda path: path.stem)


def in_split(files: list[Path], split: str, folder: Path) -> list[Path]:
    read_splits = cache(gum.read_splits)
    tables = {file: gum.find_splits(file) for file in files if gum.NAME.match(file.stem)}
    if None in tables.values():
        print(f"{folder} has GUM documents but no splits.md nearby, so all are taken.", file=sys.stderr)
    splits = {
        file: read_splits(table).get(file.stem) if (table := tables.get(file)) else split for file in files
    }
    if split not in splits.values():
        present = ", ".join(sorted(filter(None, set(splits.values())))) or "none"
        raise DiscorpusError(f"{folder} has no documents in the split {split!r}. Its splits are: {present}.")
    return [file for file in files if splits[file] == split]


def read_document(path: Path) -> Document:
    discourse = read_tree(path)
    if gum.is_masked(discourse):
        raise NoSingleTreeError(f"{path} has underscores in place of its text. Restore it or leave it out.")
    if name := gum.NAME.match(path.stem):
        genre = name["genre"]
        if conllu := gum.find_conllu(path):
            discourse = gum.untokenised(discourse, conllu)
        else:
            print(f"{path} has no CoNLL-U file nearby, so its text stays tokenised.", file=sys.stderr)
    else:
        # Treebanks keep their files in a folder named after the format, such as oll/rs3.
        folders = (folder.name for folder in path.absolute().parents)
        genre = next(folder for folder in folders if f".{folder.partition('_')[0]}" not in READERS)
    try:
        tree = [node._replace(relation=relation_class(node.relation)) for node in discourse.tree]
    except DiscorpusError as error:
        raise DiscorpusError(f"{path}: {error}") from error
    labels = [node.relation.lower() for node in discourse.tree]
    tree = [
        node._replace(label=label) if agrees(label, node.relation, node.nuclearity) else node
        for node, label in zip(tree, labels, strict=True)
    ]
    # Another treebank's "same-unit" does not make its labels GUM's.
    if all(node.label in (None, "same-unit") for node in tree):
        tree = [node._replace(label=None) for node in tree]
    article = gdtb.find_article(path) if name else None
    relations = gdtb.read_gold_relations(article, discourse.text) if article else None
    return Document(path.stem, genre, Discourse(discourse.text, discourse.edus, tree), labels, relations)
