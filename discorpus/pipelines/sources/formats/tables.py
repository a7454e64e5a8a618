"""CSV, TSV and workbooks, as spreadsheets and data frames save them."""

import csv
import io
import logging
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, islice
from typing import Any

from discorpus.pipelines.sources.fields import DUMP_NAMES, find_layout, no_text_column
from discorpus.pipelines.sources.formats.streams import blaming, open_bytes, refuse_padding
from discorpus.pipelines.sources.normalise import Normaliser, Outcome
from discorpus.pipelines.sources.record import Item, ReadOptions, Source
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.json_lines import refuse_zeros
from discorpus.schemas.reddit import fold, read_link

MAX_ROW_CHARACTERS = 4_000_000  # The longest comment on record has 432,872.
MAX_WORKBOOK_BYTES, MAX_SHEET_CELLS = 2**30, 50_000_000

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN_LINES, _LONGEST_HEADER = 30, 100_000
# PushshiftDumps' filter_file.py writes these columns, with no header.
_UNNAMED = (
    ["score", "created", "author", "link", "body"],
    ["score", "created", "title", "author", "link", "selftext"],
)
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:([A-Z]{1,3})(\d+)"')

logger = logging.getLogger(__name__)


class DelimitedSource(Source):
    """A table with a header, which may stand below a title."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return Normaliser.read(self.path, options, self._outcomes)

    def _outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        csv.field_size_limit(MAX_ROW_CHARACTERS)
        with open_bytes(self.path) as stream:
            lines = iter(partial(io.TextIOWrapper(stream, encoding="utf-8").readline, MAX_ROW_CHARACTERS), "")
            top: list[str] = []
            for line in islice(lines, _HEADER_WITHIN_LINES):
                top.append(line)
                _check_row(line, self.path, len(top))
            above, delimiter, header = self._find_header(top, normaliser.options)
            body = chain(top[above + 1 :], lines)
            yield from _read_rows(body, above + 2, delimiter, header, normaliser)

    def _find_header(self, top: list[str], options: ReadOptions) -> tuple[int, str, list[str]]:
        candidates = [
            (index, delimiter, [cell.strip() for cell in cells])
            for index, line in enumerate(top)
            for delimiter in _DELIMITERS
            for cells in csv.reader([line[:_LONGEST_HEADER]], delimiter=delimiter, skipinitialspace=True)
        ]
        first = max((cells for _, _, cells in candidates[: len(_DELIMITERS)]), key=len, default=[])
        for index, delimiter, cells in candidates[: len(_DELIMITERS)]:
            for header in _UNNAMED:
                if len(cells) == len(header) and cells[-3].startswith("u/") and read_link(cells[-2]):
                    return index - 1, delimiter, header
        if (best := _best_header([cells for _, _, cells in candidates], options)) is None:
            raise DiscorpusError(f"{self.path}: {no_text_column(first, options)}.")
        index, delimiter, header = candidates[best]
        _refuse_twins(header, options, f"{self.path}, line {index + 1}")
        # A spreadsheet that uses semicolons leaves commas unquoted, and one column shows no delimiter.
        return index, delimiter if len(header) > 1 else _NO_DELIMITER, header


class WorkbookSource(Source):
    """Each sheet that has a text column. A sheet is held in memory while it is read."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        return Normaliser.read(self.path, options, self._outcomes)

    def _outcomes(self, normaliser: Normaliser) -> Iterator[Outcome]:
        from python_calamine import CalamineWorkbook

        options, ignored = normaliser.options, {}
        with blaming(self.path):
            self._refuse_huge()
            with self.path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
                for name in book.sheet_names:
                    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                    rows: Iterator[list[Any]] = sheet.iter_rows() if sheet.height else iter(())
                    top = list(islice(rows, _HEADER_WITHIN_LINES))
                    headers = [[str(cell).strip() for cell in cells] for cells in top]
                    if (best := _best_header(headers, options)) is None:
                        ignored[name] = next(filter(any, headers), [])
                        continue
                    _refuse_twins(headers[best], options, f"{self.path}, sheet {name}")
                    yield from _read_cells(chain(top[best + 1 :], rows), best + 2, headers[best], normaliser)
                if len(ignored) == len(book.sheet_names):
                    widest: list[str] = max(ignored.values(), key=len)
                    raise DiscorpusError(f"{self.path}: {no_text_column(widest, options)}.")
        for name in filter(ignored.get, ignored):
            logger.warning("Ignoring sheet %s of %s: it has no text column", name, self.path)

    def _refuse_huge(self) -> None:
        refuse_padding(self.path)
        with self.path.open("rb") as file, zipfile.ZipFile(file) as archive:
            size, cells = sum(member.file_size for member in archive.infolist()), 0
            for name in archive.namelist():
                with archive.open(name) as member:
                    if last := _LAST_CELL.search(member.read(4096)):
                        width = sum((letter - 64) * 26**at for at, letter in enumerate(reversed(last[1])))
                        cells = max(cells, width * int(last[2]))
        # Real sheets pack to a twentieth at best, and one endless cell to a thousandth.
        is_endless = size > 8 * MAX_ROW_CHARACTERS and size > 100 * self.path.stat().st_size
        if is_endless or size > MAX_WORKBOOK_BYTES or cells > MAX_SHEET_CELLS:
            raise DiscorpusError(
                f"{self.path}: unpacks to {size >> 20:,} MB and spans {cells:,} cells, "
                "which is larger than the limit for a workbook of its size. Save it as CSV."
            )


def _best_header(candidates: list[list[str]], options: ReadOptions) -> int | None:
    """The first of those that name the most fields, the text among them."""
    layouts = [find_layout(cells, options) for cells in candidates]
    with_text = [index for index, layout in enumerate(layouts) if layout.has_text]
    # In a table with no text column, a cell may happen to say "comment" or "post".
    widest = max(len(layout.used) for layout in layouts) if layouts else 0
    with_text = [index for index in with_text if len(layouts[index].used) > 1 or widest == 1]
    return max(with_text, key=lambda index: len(layouts[index].used), default=None)


def _refuse_twins(header: list[str], options: ReadOptions, place: str) -> None:
    layout, names = find_layout(header, options), list(map(fold, header))
    chosen = {*layout.columns["text"], *layout.passthrough.values(), *options.columns.values()}
    for column in layout.used:
        if names.count(fold(column)) > 1 and (column in chosen or fold(column) in {*DUMP_NAMES, "subreddit"}):
            raise DiscorpusError(f"{place}: two columns are named {column}. Rename one.")


def _check_row(text: str, file: object, line: int) -> None:
    if "\0" in text:
        refuse_zeros(text.encode(), f"{file}, line {line}")
    if len(text) >= MAX_ROW_CHARACTERS:
        raise DiscorpusError(
            f"{file}, line {line}: a row is larger than the limit of {MAX_ROW_CHARACTERS:,} characters. "
            "Write one record a row, and close each quoted cell."
        )


def _read_cells(
    rows: Iterable[Sequence[Any]], first_row: int, header: list[str], normaliser: Normaliser
) -> Iterator[Outcome]:
    for number, cells in enumerate(rows, first_row):
        if any(str(cell).strip() for cell in cells) and cells != header:
            yield from normaliser.outcomes(dict(zip(header, cells, strict=False)), number)


def _read_rows(
    lines: Iterator[str], first_line: int, delimiter: str, header: list[str], normaliser: Normaliser
) -> Iterator[Outcome]:
    taken: list[str] = []  # the current row's lines

    def take() -> Iterator[str]:
        size = 0
        for line in lines:
            size = size + len(line) if taken else len(line)
            taken.append(line)
            if size >= MAX_ROW_CHARACTERS or "\0" in line:
                _check_row("".join(taken) if size >= MAX_ROW_CHARACTERS else line, normaliser.file, number)
            yield line

    reader = csv.reader(take(), delimiter=delimiter, strict=True)
    layout = normaliser.layout(tuple(header))
    is_one_record = normaliser.subreddits and not layout.nested and not layout.post
    subreddit = [header.index(name) for name in layout.columns.get("subreddit", ()) if is_one_record]
    needed = max(index for index, name in enumerate(header) if name) + 1
    while True:
        number = first_line + reader.line_num
        taken.clear()
        try:
            cells = next(reader, None)
        except csv.Error as error:
            # Over several lines, a stray quotation mark may have swallowed any number of rows.
            if len(taken) > 1 or "end of data" in str(error):
                raise DiscorpusError(
                    f"{normaliser.file}, line {number}: a quoted cell is not closed properly ({error}). "
                    "The file is truncated, or a quotation mark inside a cell must be doubled."
                ) from error
            yield normaliser.malformed(number, f"a quotation mark must be doubled ({error})", taken[0])
            continue
        if cells is None:
            return
        if not any(map(str.strip, cells)) or cells == header:  # joined files repeat their header
            continue
        if len(cells) < needed or any(map(str.strip, cells[len(header) :])):
            cause = f"{len(cells)} cells under {len(header)} columns; quote cells that hold {delimiter!r}"
            yield normaliser.malformed(number, cause, "".join(taken))
        elif subreddit and normaliser.is_unwanted(cells[subreddit[0]]):
            yield None
        else:
            yield from normaliser.outcomes(dict(zip(header, cells, strict=False)), number, "".join(taken))
