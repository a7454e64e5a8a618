"""Finding articles: an annotation file under `gold/` or `ann/`, and its namesake under `raw/`."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from discorpus.schemas.errors import DiscorpusError

ANNOTATION_FOLDERS = ("gold", "ann")
PDTB2_FIELDS = 48
LAYOUT = "gold/NN/NAME (or ann/NN/NAME) beside raw/NN/NAME"
_DESKTOP_FILES = ("thumbs.db", "desktop.ini")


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
            for file in files[:2000]:
                with file.open("rb") as stream:
                    refuse_pdtb2(file, stream.readline(100_000).decode("latin-1"))
            raise DiscorpusError(f"{path} holds no annotations. PDTB-3, GDTB and TED-MDB have {LAYOUT}.")
        for article in found:
            other = articles.setdefault(article.name, article)
            if not other.annotations.samefile(article.annotations):
                raise DiscorpusError(
                    f"Two articles are named {article.name}: {other.annotations} and {article.annotations}. "
                    "Give a folder that holds only one of them."
                )
    return [articles[name] for name in sorted(articles)]


def refuse_pdtb2(file: Path, line: str) -> None:
    is_pipe = line.count("|") in (PDTB2_FIELDS - 1, PDTB2_FIELDS)
    is_csv = "Relation,Section,FileNumber" in line.replace('"', "")[:40]
    is_original = file.suffix == ".pdtb" and line.startswith("____")
    if is_pipe or is_csv or is_original:
        raise DiscorpusError(
            f"{file} is PDTB-2, which has other columns and senses and is not supported. "
            "Use PDTB-3 (LDC2019T05), GDTB or TED-MDB."
        )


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
