"""From what the user typed to sources."""

import glob
import logging
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import cast

from discorpus.pipelines.remote.urls import Url, is_url, local_path
from discorpus.pipelines.sources.download import download_corpus
from discorpus.pipelines.sources.fields import TEXT_NAMES
from discorpus.pipelines.sources.formats.convokit import UTTERANCES, ConvoKitSource, is_corpus
from discorpus.pipelines.sources.formats.json_rows import JsonSource
from discorpus.pipelines.sources.formats.parquet import ParquetSource
from discorpus.pipelines.sources.formats.streams import (
    blaming,
    open_bytes,
    uncompressed,
)
from discorpus.pipelines.sources.formats.tables import DelimitedSource, WorkbookSource
from discorpus.pipelines.sources.record import Source
from discorpus.pipelines.sources.tasks.stories import PROMPTS, STORIES, StoriesSource, has_partner, partner
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.reddit import CORPUS_NAME, fold
from discorpus.schemas.release.reader import is_dataset

_READERS: dict[str, type[Source]] = {
    ".jsonl": JsonSource,
    ".ndjson": JsonSource,
    ".json": JsonSource,
    ".csv": DelimitedSource,
    ".tsv": DelimitedSource,
    ".xlsx": WorkbookSource,
    ".parquet": ParquetSource,
    ".zip": ConvoKitSource,
    PROMPTS: StoriesSource,
    STORIES: StoriesSource,
}
_FORMATS = (
    "Reddit dumps, .jsonl, .ndjson, .json, .csv and .tsv (plain, .zst, .bz2, .xz or .gz), .xlsx, .parquet, "
    "WritingPrompts' .wp_source and .wp_target, and ConvoKit folders and zips"
)
_DUMP_NAME = re.compile(r"R[CS]_(?:v2_)?\d{4}-\d\d[\w-]*|.+_(?:comments|submissions|posts)")
_KEY = re.compile(rb'"([\w .-]{1,40})"\s*:')
_RECORD_KEYS = TEXT_NAMES - {"content", "comment"} | {"linkid", "createdutc", "permalink", "comments"}
_ARRAY_OR_LINES = re.compile(rb"\s*(?:\[\s*\{|\{.*\}\s*\n\s*\{)")
_ACCOUNT_TABLES = (
    "checkfile.csv",
    "comment_headers.csv",
    "comment_votes.csv",
    "ip_logs.csv",
    "chat_history.csv",
)
_HIDDEN = (".", "~$", "__MACOSX", "__pycache__")
_DATASET_FOLDERS = ("latest", "releases", "private", "runs")

logger = logging.getLogger(__name__)


def find_sources(specs: Iterable[str | Path], downloads: Path, exclude: Iterable[Path] = ()) -> list[Source]:
    """Each source once, in the order given and by name within a folder or glob.

    ConvoKit names are fetched into `downloads`. Searches stay out of `exclude`, such as the output folder.
    The `path` of a source that is given by URL is a `RemotePath`.
    """
    excluded = {path.resolve() for path in exclude}
    found: dict[Path, Source] = {}
    for spec in specs:
        for source in _expand(str(spec), downloads, excluded):
            found.setdefault(source.path.resolve(), source)
    return list(found.values())


def _expand(spec: str, downloads: Path, excluded: set[Path]) -> list[Source]:
    if is_url(spec := local_path(spec)):
        return _expand_url(Url.parse(spec))
    path = Path(spec).expanduser()
    if path.is_file():
        return [_named_file(path)]
    if spec and path.is_dir():
        root, matches = path, [path]
    elif CORPUS_NAME.fullmatch(spec):
        return [ConvoKitSource(download_corpus(spec, downloads), spec)]
    else:
        # Folders that exist are taken as they are spelt, even with brackets in their names.
        root = next((folder for folder in path.parents if folder.is_dir()), Path())
        names = glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True) if spec else []  # noqa: PTH207
        matches = [
            root / name for name in sorted(names) if excluded.isdisjoint((root / name).resolve().parents)
        ]
    if not matches:
        raise DiscorpusError(
            f"{spec}: no such file or folder. Give a path, glob, URL or ConvoKit name (subreddit-Cornell)."
        )
    return _sources_among(matches, excluded, root, spec)


def _expand_url(url: Url) -> list[Source]:
    from discorpus.pipelines.remote.path import RemotePath

    root, matches = cast(tuple[Path, list[Path]], RemotePath(url).expand())
    if not matches:
        raise DiscorpusError(f"{url}: no such file or folder. Check the address.")
    if matches == [root] and root.is_file():
        return [_named_file(root)]
    return _sources_among(matches, set(), root, url)


def _sources_among(matches: list[Path], excluded: set[Path], root: Path, spec: object) -> list[Source]:
    sources = list(_search(matches, excluded, root))
    if not sources:
        raise DiscorpusError(f"{spec}: holds no file in a known format. These are read: {_FORMATS}.")
    return sources


def _in_dataset(path: Path, below: Path) -> bool:
    """Whether a search from `below` has wandered into what a build wrote, this one or another."""
    written = [path.parent] if path.parent.name == "downloads" and CORPUS_NAME.fullmatch(path.stem) else []
    written += [each for each in (path, *path.parents) if each.name in _DATASET_FOLDERS]
    return any(each not in (below, *below.parents) and is_dataset(each.parent) for each in written)


def _named_file(path: Path) -> Source:
    """A file that the user named is read if its contents allow, whatever it is called."""
    if path.name in UTTERANCES:
        return _source(ConvoKitSource, path.parent)
    if reader := _reader_by_name(path):
        return _source(reader, path)
    with open_bytes(path) as stream:
        if stream.peek().lstrip().startswith(b"{"):
            return _source(JsonSource, path)
    raise DiscorpusError(f"{path}: unknown format. These are read, by the end of their names: {_FORMATS}.")


def _search(paths: list[Path], excluded: set[Path], root: Path) -> Iterator[Source]:
    pending, seen = paths[::-1], set(excluded)
    while pending:
        path = pending.pop()
        if _in_dataset(path, below=root):
            continue
        if path.is_dir():
            if path.resolve() in seen:  # links can form a loop
                continue
            seen.add(path.resolve())
            if is_corpus(path):
                yield _source(ConvoKitSource, path)
            else:
                with blaming(path):
                    inside = [child for child in path.iterdir() if not child.name.startswith(_HIDDEN)]
                pending += sorted(inside, reverse=True)
        elif path.name not in ("posts.csv", "comments.csv") and _is_account_export(path.parent):
            # Its other tables hold private messages, drafts and the account's settings.
            logger.info("Ignoring %s: only an account export's posts and comments are read", path)
        elif not path.exists() and _reader_by_name(path):
            raise DiscorpusError(f"{path}: is a link to nothing. Mount or restore its target, or remove it.")
        elif is_corpus(path.parent):
            yield _source(ConvoKitSource, path.parent)
        elif PROMPTS in path.suffixes and not has_partner(path):
            logger.warning("Ignoring %s: its stories are not beside it", path)
        elif (reader := _reader_by_name(path)) and not _is_stray_json(path):
            yield _source(reader, path)
        else:
            logger.warning("Ignoring %s: not in a known format", path)


def _is_account_export(folder: Path) -> bool:
    return (folder / "comments.csv").is_file() and any((folder / name).is_file() for name in _ACCOUNT_TABLES)


def _reader_by_name(path: Path) -> type[Source] | None:
    if path.suffix == ".zst_blocks":
        raise DiscorpusError(f"{path}: .zst_blocks is not supported. Use the .zst edition of this dump.")
    inner = uncompressed(path)
    if _DUMP_NAME.fullmatch(inner.name) or (inner != path and not inner.suffix):
        return JsonSource
    return _READERS.get(inner.suffix.lower())


def _is_stray_json(path: Path) -> bool:
    """Settings and notes are also saved as .json: one object, with none of a record's keys."""
    if path.suffix.lower() != ".json":
        return False
    with open_bytes(path) as stream:
        start = stream.peek()
    keys = {fold(key.decode()) for key in set(_KEY.findall(start))}
    return not _ARRAY_OR_LINES.match(start) and keys.isdisjoint(_RECORD_KEYS)


def _source(reader: type[Source], path: Path) -> Source:
    if reader is StoriesSource and PROMPTS in path.suffixes:
        path = partner(path)
    if isinstance(path, Path):  # A link to a file keeps its own name, which tells the format.
        path = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
    return reader(path, str(path))
