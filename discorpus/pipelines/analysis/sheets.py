"""Flat tables as files for a spreadsheet, R or pandas."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
import polars.selectors as cs
import pyarrow.parquet as pq

from discorpus.schemas.errors import DiscorpusError

TABLE_FORMATS = ("csv", "xlsx", "parquet")
EXCEL_ROWS = 1_048_575
"""Below the header."""

_EXCEL_CELL = 32_767
"""In UTF-16 units, of which an emoji takes two."""
_EXCEL_DIGITS = 15
_EXCEL_FIRST_DATE = datetime(1900, 3, 1)
_WIDE = {"text", "title", "parent_text", "left", "right", "arg1", "arg2"}
_WRAPPED_ROWS = 5000
# Apostrophes that were there get one more, so that a reader can take ours off again.
_FORMULA = r"^('*(?:\s*[=+\-@]|[\t\r]))"


def table_format(to: str | Path) -> str:
    if (format := Path(to).suffix.lower().removeprefix(".")) not in TABLE_FORMATS:
        raise DiscorpusError(f"Cannot tell the format of {to}. End its name in .csv, .xlsx or .parquet.")
    return format


def write_table(
    format: str, frames: Iterable[pl.DataFrame], schema: pl.Schema, rows: int, path: Path
) -> None:
    """`frames` hold `rows` rows in all. They are streamed, and may be gone through twice."""
    from discorpus.pipelines.orchestration.progress import progress_bar

    def shown() -> Iterator[pl.DataFrame]:
        with progress_bar("Writing", rows, "rows") as bar:
            for frame in frames:
                yield frame
                bar.update(len(frame))

    if format != "xlsx":
        {"csv": _write_csv, "parquet": _write_parquet}[format](shown(), schema, path)
    elif rows <= EXCEL_ROWS:
        _write_xlsx(shown(), schema, path, _further_cells(frames), is_short=rows <= _WRAPPED_ROWS)
    else:
        raise DiscorpusError(
            f"That is {rows:,} rows, and a sheet of Excel holds {EXCEL_ROWS:,}. "
            "Choose fewer with --sample, --split or --subreddit, or write csv or parquet."
        )


def _write_parquet(frames: Iterable[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    with pq.ParquetWriter(path, pl.DataFrame(schema=schema).to_arrow().schema, compression="zstd") as file:
        for frame in frames:
            file.write_table(frame.to_arrow())


def _write_csv(frames: Iterable[pl.DataFrame], schema: pl.Schema, path: Path) -> None:
    """The byte order mark tells Excel that it is UTF-8."""

    def write(frame: pl.DataFrame, **options: Any) -> None:
        # R stops reading a line at a null character, and knows TRUE but not true.
        texts = cs.string().str.replace_all("\0", "\ufffd", literal=True).str.replace(_FORMULA, "'$1")
        _flat(frame).with_columns(texts, cs.boolean().cast(pl.String).str.to_uppercase()).write_csv(
            file,
            include_header=False,
            quote_style="non_numeric",
            datetime_format="%Y-%m-%d %H:%M:%S",
            **options,
        )

    with path.open("wb") as file:
        write(pl.DataFrame({name: [name] for name in schema}), include_bom=True)
        for frame in frames:
            write(frame)


def _write_xlsx(
    frames: Iterable[pl.DataFrame], schema: pl.Schema, path: Path, further: dict[str, int], is_short: bool
) -> None:
    """A text that is too long for a cell goes on in further columns."""
    from xlsxwriter import Workbook

    def cells(frame: pl.DataFrame) -> pl.DataFrame:
        columns = []
        for column in _flat(frame):
            if column.dtype == pl.Float32:  # Or a confidence of 0.7 would show as 0.699999988.
                column = column.cast(pl.String).cast(pl.Float64)
            if column.name not in further:
                columns.append(column)
                continue
            pieces = [_pieces(text) for text in column]
            for at in range(further[column.name] + 1):
                name = f"{column.name} ({at + 1})" if at else column.name
                columns.append(
                    pl.Series(name, [each[at] if at < len(each) else None for each in pieces], pl.String)
                )
        return pl.DataFrame(columns)

    options = {"constant_memory": True, "tmpdir": path.parent, "use_zip64": True, "nan_inf_to_errors": True}
    with Workbook(path, options) as book:
        sheet, header = book.add_worksheet(), cells(pl.DataFrame(schema=schema)).schema
        writers = [_cell_writer(sheet, kind) for kind in header.values()]
        bold = book.add_format({"bold": True})
        for column, (name, kind) in enumerate(header.items()):
            style = {"valign": "top", "text_wrap": is_short and name in _WIDE}
            style["num_format"] = "yyyy-mm-dd hh:mm" if kind == pl.Datetime else "General"
            width = 50 if name in _WIDE else max(len(name) + 3, 8 if kind.is_numeric() else 16)
            sheet.set_column(column, column, width, book.add_format(style))
            sheet.write_string(0, column, name, bold)
        number = 0
        for number, row in enumerate((row for frame in frames for row in cells(frame).iter_rows()), 1):
            for column, value in enumerate(row):
                if value is not None:
                    writers[column](number, column, value)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, number, len(header) - 1)


def _cell_writer(sheet: Any, kind: pl.DataType) -> Callable[[int, int, Any], None]:
    """By the column's type, and never by the look of a value. What Excel would change is written as text."""

    def write_integer(row: int, column: int, value: int) -> None:
        if abs(value) < 10**_EXCEL_DIGITS:
            sheet.write_number(row, column, value)
        else:
            sheet.write_string(row, column, str(value))

    def write_time(row: int, column: int, value: datetime) -> None:
        if value >= _EXCEL_FIRST_DATE:
            sheet.write_datetime(row, column, value)
        else:
            sheet.write_string(row, column, str(value))

    writers = {
        pl.String: sheet.write_string,
        pl.Boolean: sheet.write_boolean,
        pl.Int64: write_integer,
        pl.Datetime: write_time,
    }
    return writers.get(type(kind), sheet.write_number)


def _further_cells(frames: Iterable[pl.DataFrame]) -> dict[str, int]:
    """How many more columns each column needs for its longest text."""
    further: dict[str, int] = {}
    for frame in frames:
        for texts in _flat(frame).select(cs.string()):
            for text in texts.filter(texts.str.len_bytes() > _EXCEL_CELL):
                if more := len(_pieces(text)) - 1:
                    further[texts.name] = max(further.get(texts.name, 0), more)
    return further


def _pieces(text: str | None) -> list[str]:
    units, pieces = (text or "").encode("utf-16-le"), []
    while units:
        pieces.append(units[: 2 * _EXCEL_CELL].decode("utf-16-le", "ignore"))  # Half an emoji waits.
        units = units[len(pieces[-1].encode("utf-16-le")) :]
    return pieces


def _flat(frame: pl.DataFrame) -> pl.DataFrame:
    """Cells hold neither lists nor time zones. Times are UTC."""
    return frame.with_columns(cs.list().list.join("; "), cs.datetime().dt.replace_time_zone(None))
