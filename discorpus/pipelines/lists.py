"""The lists among a recipe's filters: reading one from a file, and the one spelling of what is in it."""

import csv
import re
from pathlib import Path

from discorpus.schemas.reddit import AUTHOR_COLUMNS, fold, read_link

_FILE_NAME = re.compile(r".+\.(?:txt|csv|tsv)", re.IGNORECASE)
_MOST_BYTES = 2**28
_HEADERS = {
    "keywords": ("keyword", "word", "term", "phrase"),
    "authors": (*AUTHOR_COLUMNS, "account"),
    "ids": ("id", "comment_id", "post_id", "submission_id", "permalink", "url"),
    "subreddits": ("subreddit",),
    "flairs": ("flair", "link_flair_text"),
    "kinds": ("kind",),
}
_NO_ITEM = re.compile(r"\s*(?:#\s|```|#?$)")
_MISPLACED_STAR = re.compile(r"(?<!\w)\*|\*\S")


def list_file(value: object) -> Path | None:
    """The file that stands in the place of a list: `{ file = "NAME" }`, a Path, or a name such as `a.txt`."""
    if isinstance(value, dict) and value.keys() == {"file"} and isinstance(value["file"], str | Path):
        return Path(value["file"]).expanduser()
    if isinstance(value, Path) or (isinstance(value, str) and _FILE_NAME.fullmatch(value)):
        return Path(value).expanduser()
    return None


def as_items(value: object, key: str) -> object:
    """A list of strings, if `value` is anything that can stand for the list `key`. Errors quote no item."""
    if file := list_file(value):
        value = _read(file, key.removeprefix("exclude_"))
    items = [value] if isinstance(value, str) else value
    if not isinstance(items, list | tuple | set | frozenset) or not all(
        isinstance(item, str) or type(item) is int for item in items
    ):
        raise ValueError('should be a list of strings, or a file, as in { file = "list.txt" }')
    if not all(tidy := [" ".join(str(item).split()) for item in items]):
        raise ValueError("has an empty item")
    return tidy


def to_keyword(keyword: str) -> str:
    if _MISPLACED_STAR.search(keyword):
        raise ValueError(f"'{keyword}' has a * that does not end a word; write it as in landlord*")
    return keyword.lower()


def to_id(name: str) -> str:
    """A link stands for the post or comment that it leads to."""
    if (link := read_link(name)) and link.thread:
        return f"t1_{link.comment}" if link.comment else f"t3_{link.thread}"
    return name


def _read(file: Path, key: str) -> list[str]:
    try:
        if file.stat().st_size > _MOST_BYTES:
            raise ValueError(f"{file} is larger than the limit of {_MOST_BYTES >> 20} MB for a list")
        text = file.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read {file} ({error.strerror})") from None
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise ValueError(f"{file} is not UTF-8 text. Save it as UTF-8")
    lines = [f"{line}\n" for line in text.replace("\x1a", "").split("\n") if not _NO_ITEM.match(line)]
    items = _column(lines, file, key) if file.suffix.lower() in (".csv", ".tsv") else lines
    if not (items := [item for item in items if item.strip()]):
        raise ValueError(f"{file} is empty. Write one item a line, or take the filter out")
    return items


def _column(lines: list[str], file: Path, key: str) -> list[str]:
    """A table's only column, or the one whose header names the list."""
    headers = [fold(name + ending) for name in _HEADERS[key] for ending in ("", "s")]
    for delimiter in ",;\t|":
        try:
            rows = list(csv.reader(lines, delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise ValueError(f"{file} is not a table ({error})") from None
        for number, row in enumerate(rows[:30]):
            names = [fold(cell).removeprefix("exclude") for cell in row]
            # Below the top of a single column, a word such as "term" is more likely to be an item.
            known = headers if len(row) > 1 or not number else headers[:2]
            if name := next((name for name in known if name in names), None):
                column = names.index(name)
                return [cells[column] for cells in rows[number + 1 :] if cells[column:] and cells != row]
    rows = list(csv.reader(lines, skipinitialspace=True))
    if any(any(row[1:]) for row in rows) or all(re.search("[;\t|]", line) for line in lines[:30] or [""]):
        raise ValueError(f"{file} has several columns, and none is named {_HEADERS[key][0]}")
    return [row[0] for row in rows]
