"""Finding articles: an annotation file under `gold/` or `ann/`, and its namesake under `raw/`."""

import logging
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from discorpus.schemas.errors import DiscorpusError

ANNOTATION_FOLDERS = ("gold", "ann")
PDTB2_FIELDS = 48
LAYOUT = "gold/NN/NAME (or ann/NN/NAME) beside raw/NN/NAME"
_DESKTOP_FILES = ("thumbs.db", "desktop.ini")
_SENTENCE_ENDS = re.compile(rb"[.!?\n]")
_NOT_LETTERS = bytes(set(range(256)) - set(b"abcdefghijklmnopqrstuvwxyz0123456789.!?\n"))
_SHARED_SENTENCES = 0.8

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Article:
    name: str
    annotations: Path
    raw: Path


def find_articles(paths: Sequence[Path]) -> list[Article]:
    """The articles at or under `paths`, sorted by name."""
    articles: dict[str, Article] = {}
    for path in paths:
        if not path.exists():
            raise DiscorpusError(f"{path} does not exist. Give the folder of a corpus laid out as {LAYOUT}.")
        top = Path(os.path.abspath(path))  # noqa: PTH100  (links keep their names)
        files = list(_files(top))
        found = [article for file in files if (article := _article(file))]
        # A folder above a whole corpus may be called "ann" by chance.
        found = [article for article in found if article.raw.is_relative_to(top)] or found
        if not found:
            _refuse_any_pdtb2(files)
            raise DiscorpusError(
                f"{path} holds no annotations. PDTB-3, GDTB and TED-MDB have {LAYOUT}. If it holds Reddit "
                "dumps, run `discorpus build` on them first, and give the folder of that corpus."
            )
        for article in _without_strays(found):
            other = articles.setdefault(article.name, article)
            if other.annotations.parent != (section := article.annotations.parent) and _top(other) == _top(
                article
            ):
                article = replace(article, name=f"{section.name}/{article.name}")  # a second annotation
                other = articles.setdefault(article.name, article)
            if not other.annotations.samefile(article.annotations):
                raise DiscorpusError(
                    f"Two articles are named {article.name}: {other.annotations} and {article.annotations}. "
                    "Give a folder that holds only one of them."
                )
    return [articles[name] for name in sorted(articles)]


def is_treebank(path: Path) -> bool:
    """Whether it has annotations beside a folder of raw texts."""
    files = list(_files(path.absolute()))
    if any((_top(article).parent / "raw").is_dir() for article in filter(None, map(_article, files))):
        return True
    _refuse_any_pdtb2(files)
    return False


def same_text(articles: Sequence[Article]) -> dict[str, str]:
    """Each article's name -> the first name among those that have its text, or nearly so."""
    first: dict[str, str] = {}
    holders: defaultdict[int, list[str]] = defaultdict(list)
    sizes: dict[str, int] = {}
    for article in articles:
        text = article.raw.read_bytes() if article.raw.is_file() else b""
        sentences = set(
            map(hash, filter(None, _SENTENCE_ENDS.split(text.lower().translate(None, _NOT_LETTERS))))
        )
        shared = Counter(name for sentence in sentences for name in holders[sentence])
        twins = (
            name
            for name, count in shared.items()
            if count >= _SHARED_SENTENCES * max(sizes[name], len(sentences))
        )
        first[article.name] = min(twins, default=article.name)
        if first[article.name] == article.name:
            sizes[article.name] = len(sentences)
            for sentence in sentences:
                holders[sentence].append(article.name)
    return first


def refuse_pdtb2(file: Path, line: str) -> None:
    is_pipe = line.count("|") in (PDTB2_FIELDS - 1, PDTB2_FIELDS) and not line.startswith(("{", "["))
    is_csv = "Relation,Section,FileNumber" in line.replace('"', "")[:40]
    is_original = file.suffix == ".pdtb" and line.startswith("____")
    if is_pipe or is_csv or is_original:
        raise DiscorpusError(
            f"{file} is PDTB-2, which has other columns and senses and is not supported. "
            "Use PDTB-3 (LDC2019T05), GDTB or TED-MDB."
        )


def _refuse_any_pdtb2(files: Sequence[Path]) -> None:
    for file in files[:2000]:
        with file.open("rb") as stream:
            refuse_pdtb2(file, stream.readline(100_000).decode("latin-1"))


def _top(article: Article) -> Path:
    return next(folder for folder in article.annotations.parents if folder.name in ANNOTATION_FOLDERS)


def _without_strays(found: list[Article]) -> Iterator[Article]:
    """Corpora are published with other exports and earlier rounds of annotation beside the real ones.

    A file that lacks its raw text among others that have theirs is no stray, and is refused on reading.
    """
    paired = [article for article in found if article.raw.is_file()]
    tops, names = set(map(_top, paired)), {article.name for article in paired}
    sections = {article.annotations.parent for article in paired}

    def is_stray(article: Article) -> bool:
        if article.annotations.suffix.lower() == ".xml":
            return True
        if article.raw.is_file() or _top(article) not in tops:
            return False
        section = article.annotations.parent
        if section not in sections and (
            article.name in names or section == _top(article) or not article.raw.parent.is_dir()
        ):
            return True
        with article.annotations.open("rb") as stream:
            return b"|" not in stream.read(100_000)

    for article in found:
        if is_stray(article):
            logger.warning("Ignoring %s: it is not a file of relations with a raw text", article.annotations)
        else:
            yield article


def _files(path: Path) -> Iterator[Path]:
    if path.is_file():
        yield path
    for folder, folders, names in os.walk(path, followlinks=True):
        above = {each.resolve() for each in (Path(folder), *Path(folder).parents)}
        folders[:] = sorted(
            name
            for name in folders
            if not name.startswith((".", "__MACOSX")) and Path(folder, name).resolve() not in above
        )
        for name in sorted(names):
            if not (name.startswith(".") or name.endswith("~") or name.lower() in _DESKTOP_FILES):
                yield Path(folder, name)


def _article(file: Path) -> Article | None:
    for folder in file.parents[:2]:
        if folder.name in ANNOTATION_FOLDERS and not file.name.lower().startswith(("readme", "license")):
            return Article(
                file.name.removesuffix(".txt"), file, folder.parent / "raw" / file.relative_to(folder)
            )
    return None
