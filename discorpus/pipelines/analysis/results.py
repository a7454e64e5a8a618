"""What `stats` found, as data and as text."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from discorpus.schemas.formats.characters import one_line

FEW_THREADS = 20
_SHOWN_VALUES, _SHOWN_ROWS = 40, 2000


@dataclass(frozen=True, repr=False)
class Stats:
    """Shares and their differences are fractions, and `f1` is in percent. Print it to read them."""

    of: str
    by: str
    """The names of the columns that hold the values and the groups."""
    rows: pl.DataFrame
    """The group, the value, `count`, `share`, `low`, `high`, the group's `total` and `threads`, and `f1`."""
    differences: pl.DataFrame | None
    """If there are two groups: the value, `first`, `second`, `difference`, `low` and `high`."""
    has_scores: bool

    @property
    def values(self) -> list[str]:
        """The commonest first."""
        return self.rows[self.of].unique(maintain_order=True).to_list()

    def to_dict(self) -> dict[str, Any]:
        differences = [] if self.differences is None else self.differences.to_dicts()
        return {"by": self.by, "of": self.of, "rows": self.rows.to_dicts(), "differences": differences}

    def __repr__(self) -> str:
        groups = self.rows.unique(self.by, maintain_order=True)
        values = self.values[:_SHOWN_VALUES]
        largest = groups.sort("total", descending=True, maintain_order=True).head(_SHOWN_ROWS // len(values))
        rows = self.rows.filter(pl.col(self.of).is_in(values))
        rows = rows.join(largest, self.by, "semi", nulls_equal=True, maintain_order="left")
        notes = [
            "Shares are in percent. The 95% intervals resample threads, and do not cover the parser's errors."
        ]
        if self.differences is None:
            table = self._long(rows)
        else:
            table = self._compared(rows, self.differences.head(len(values)))
            sizes = (
                f"{group_name(row[self.by])}: {row['total']:,} in {row['threads']:,} threads"
                for row in groups.to_dicts()
            )
            notes.insert(0, f"{'; '.join(sizes)}. A * marks a difference whose interval leaves out 0.")
        if few := (groups["threads"] < FEW_THREADS).sum():
            notes.append(
                f"Intervals are rough in groups of under {FEW_THREADS} threads: {few:,} of {len(groups):,}."
            )
        if not self.has_scores:
            notes.append("No F1 is shown, since this release records none for its parser.")
        elif rows["f1"].count():
            notes.append("F1 is the parser's score, out of 100, on a treebank and not on this corpus.")
        if len(rows) < len(self.rows):
            notes.append(f"{len(self.rows) - len(rows):,} rarer rows are only in --json and --to.")
        return "\n".join([*table, "", *notes])

    def _long(self, rows: pl.DataFrame) -> list[str]:
        lines = [[self.by, self.of, "count", "of", "threads", "share", "95% interval", "F1"]]
        for row in rows.iter_rows(named=True):
            numbers = [f"{row[name]:,}" for name in ("count", "total", "threads")]
            lines.append(
                [group_name(row[self.by]), row[self.of], *numbers, *_estimate(row, "share"), _f1(row)]
            )
        return _aligned(lines, names=2)

    def _compared(self, rows: pl.DataFrame, differences: pl.DataFrame) -> list[str]:
        names = [group_name(differences[side][0]) for side in ("first", "second")]
        lines = [
            [self.of, *(cell for name in (*names, "difference") for cell in (name, "95% interval")), "", "F1"]
        ]
        sides = rows.head(len(differences)), rows.tail(len(differences)), differences
        for first, second, gap in zip(*(side.to_dicts() for side in sides), strict=True):
            shares = (
                *_estimate(first, "share"),
                *_estimate(second, "share"),
                *_estimate(gap, "difference", "+"),
            )
            lines.append([gap[self.of], *shares, "" if gap["low"] <= 0 <= gap["high"] else "*", _f1(first)])
        return _aligned(lines, names=1)


def group_name(group: object) -> str:
    return "(unknown)" if group is None else one_line(str(group))[:60]


def _estimate(row: dict[str, Any], name: str, sign: str = "") -> tuple[str, str]:
    value, low, high = (f"{100 * row[each]:{sign}.1f}" for each in (name, "low", "high"))
    return value, f"{low} to {high:>4}"


def _f1(row: dict[str, Any]) -> str:
    return "–" if row["f1"] is None else f"{row['f1']:.0f}"


def _aligned(lines: list[list[str]], names: int) -> list[str]:
    """The first `names` columns to the left, and the numbers to the right."""
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return [
        "  ".join(
            one_line(cell).ljust(width) if column < names else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(line, widths, strict=True))
        )
        for line in lines
    ]
