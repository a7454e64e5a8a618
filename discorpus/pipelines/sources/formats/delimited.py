"""CSV and TSV, as spreadsheets and data frames save them."""

import csv
import io
from collections.abc import Iterator
from itertools import chain, islice

from discorpus.pipelines.sources.fields import find_layout, fold, no_text_column
from discorpus.pipelines.sources.formats.streams import MAX_RECORD_BYTES, open_bytes
from discorpus.pipelines.sources.normalise import Normaliser, count_skipped
from discorpus.pipelines.sources.record import Item, Malformed, ReadOptions, Record, Source
from discorpus.schemas.errors import DiscorpusError

_DELIMITERS = ",;\t|"
_NO_DELIMITER = "\x1f"
_HEADER_WITHIN_LINES = 30


class DelimitedSource(Source):
    """A table with a header, which may stand below a title."""

    def read(self, options: ReadOptions) -> Iterator[Item]:
        csv.field_size_limit(MAX_RECORD_BYTES)
        with open_bytes(self.path) as stream:
            lines = io.TextIOWrapper(stream, encoding="utf-8")
            top = list(islice(lines, _HEADER_WITHIN_LINES))
            above, delimiter, header = self._find_header(top, options)
            body = chain(top[above + 1 :], lines)
            normaliser = Normaliser(str(self.path), options)
            yield from count_skipped(_read_rows(body, above + 2, delimiter, header, normaliser))

    def _find_header(self, top: list[str], options: ReadOptions) -> tuple[int, str, list[str]]:
        """The line and the delimiter that name the most fields, the text among them."""
        candidates = [
            (index, delimiter, [cell.strip() for cell in cells])
            for index, line in enumerate(top)
            for delimiter in _DELIMITERS
            for cells in csv.reader([line], delimiter=delimiter, skipinitialspace=True)
        ]
        layouts = [(find_layout(candidate[2], options), candidate) for candidate in candidates]
        with_text = [pair for pair in layouts if pair[0].has_text]
        if not with_text:
            columns = max((cells for _, _, cells in candidates[: len(_DELIMITERS)]), key=len, default=[])
            raise DiscorpusError(f"{self.path}: {no_text_column(columns, options)}.")
        layout, (index, delimiter, header) = max(with_text, key=lambda pair: len(pair[0].fields))
        for column in layout.columns:
            if [fold(name) for name in header].count(fold(column)) > 1:
                raise DiscorpusError(
                    f"{self.path}, line {index + 1}: two columns are named {column}. Rename one."
                )
        # A spreadsheet that uses semicolons leaves commas unquoted, and one column shows no delimiter.
        return index, delimiter if len(header) > 1 else _NO_DELIMITER, header


def _read_rows(
    lines: Iterator[str], first_line: int, delimiter: str, header: list[str], normaliser: Normaliser
) -> Iterator[Record | Malformed | None]:
    taken: list[str] = []  # the current row's lines

    def take() -> Iterator[str]:
        for line in lines:
            taken.append(line)
            yield line

    reader = csv.reader(take(), delimiter=delimiter, strict=True)
    subreddit = [header.index(name) for name in normaliser.layout(tuple(header)).columns_of("subreddit")]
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
            yield normaliser.item(dict(zip(header, cells, strict=False)), number, "".join(taken))
