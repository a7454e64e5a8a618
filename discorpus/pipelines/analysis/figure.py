"""Shares and their intervals as a figure for a paper: as wide as its page, and legible in grey."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from discorpus.pipelines.analysis.results import FEW_THREADS, Stats, group_name
from discorpus.schemas.atomic import replacing
from discorpus.schemas.errors import DiscorpusError

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_INCHES, _SERIES, _LINES = 6.3, 6, 24
# Okabe and Ito's colours, which stay apart under colour blindness.
_MARKS = tuple(zip(("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#555555"), "osD^vP", strict=True))
_STYLE = {
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.titlesize": 9,
    "grid.color": "#e3e3e3",
    "legend.frameon": False,
    "text.parse_math": False,  # A group's name can hold dollar signs.
    "pdf.fonttype": 42,  # Publishers refuse the default, Type 3.
    "svg.fonttype": "none",
    "svg.hashsalt": "discorpus",
}
_UNDATED = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_NOUNS = {"connective": "explicit connectives", "sense": "PDTB relations", "implicit": "PDTB relations"}


def figure_format(path: Path) -> str:
    if (format := path.suffix.lower().removeprefix(".")) not in _UNDATED:
        raise DiscorpusError(f"Cannot tell the format of {path}. End its name in .pdf, .svg or .png.")
    return format


def draw(stats: Stats, path: Path) -> None:
    """It shows the commonest values and the largest groups, and says so if it leaves any out."""
    from matplotlib import style
    from matplotlib.figure import Figure

    format = figure_format(path)
    with style.context(["default", _STYLE]), replacing(path) as partial:
        figure = Figure(layout="constrained")
        rows = stats.rows.with_columns(pl.col("share", "low", "high") * 100)
        periods = _periods(rows[stats.by]) if stats.by in ("month", "year") else None
        if periods is not None and periods.drop_nulls().n_unique() > 2:
            values, groups = _over_time(figure, stats, rows.with_columns(_time=periods).drop_nulls("_time"))
        else:
            values, groups = _side_by_side(figure, stats, rows)
        sizes = ("values", values, len(stats.values)), ("groups", groups, rows[stats.by].n_unique())
        if cuts := [f"{shown} of {whole:,} {noun}" for noun, shown, whole in sizes if shown < whole]:
            figure.suptitle(f"The largest {' and '.join(cuts)}", size=8, color="#555555", x=1, ha="right")
        figure.savefig(partial, format=format, dpi=300, metadata=_UNDATED[format])


def _side_by_side(figure: Figure, stats: Stats, rows: pl.DataFrame) -> tuple[int, int]:
    """A line for each value and a mark for each group; the other way round if the groups are many."""
    groups = rows.unique(stats.by, maintain_order=True)
    is_turned = stats.differences is None and len(stats.values) <= min(_SERIES, len(groups) - 1)
    values = stats.values[:_LINES]
    most = _LINES if is_turned else _SERIES
    groups = groups.filter(pl.col("total").rank("ordinal", descending=True) <= most)
    rows = rows.filter(pl.col(stats.of).is_in(values))
    rows = rows.join(groups, stats.by, "semi", nulls_equal=True, maintain_order="left")
    series = rows.partition_by(stats.of if is_turned else stats.by)
    lines = series[0][stats.by if is_turned else stats.of]

    panels = 1 if stats.differences is None else 2
    axes = figure.subplots(1, panels, sharey=True, squeeze=False, width_ratios=[2, 1][:panels])[0]
    figure.set_size_inches(_INCHES, 0.8 + 0.4 * panels + len(lines) * max(0.2, 0.11 * len(series)))
    places = np.arange(len(lines))
    for number, (each, mark) in enumerate(zip(series, _MARKS, strict=False)):
        shift = (number - (len(series) - 1) / 2) * 0.7 / len(series)
        _points(
            axes[0],
            each,
            "share",
            places + shift,
            mark,
            group_name(each[stats.of if is_turned else stats.by][0]),
        )
    axes[0].set_yticks(places, map(group_name, lines))
    axes[0].set(xlabel=f"{_measure(stats)}, with 95% interval", xlim=(0, None), ylim=(len(lines) - 0.5, -0.5))
    if len(series) > 1 or is_turned:
        # The labels are passed, since a legend would skip one that starts with an underscore.
        marks = axes[0].containers
        figure.legend(marks, [each.get_label() for each in marks], loc="outside lower center", ncols=3)
    if stats.differences is not None:
        gaps = stats.differences.head(len(lines)).with_columns(pl.col("difference", "low", "high") * 100)
        axes[1].axvline(0, color="#555555", linewidth=0.8)
        _points(axes[1], gaps, "difference", places, ("black", "o"), "")
        names = [group_name(gaps[side][0]) for side in ("first", "second")]
        axes[1].set_xlabel(f"Difference (points):\n{names[0]}\n− {names[1]}")
        axes[1].tick_params(left=False)
    for each in axes:
        each.grid(axis="x")
        each.set_yticks(places[1:] - 0.5, minor=True)
        each.tick_params(which="minor", left=False)
        each.grid(axis="y", which="minor", linewidth=0.4)
    return len(values), len(groups)


def _over_time(figure: Figure, stats: Stats, rows: pl.DataFrame) -> tuple[int, int]:
    """A panel for each value. A period without posts is a gap in the line."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    series = rows.partition_by(stats.of)[:_SERIES]
    columns = 1 if len(series) < 4 else 2
    axes = figure.subplots(-(-len(series) // columns), columns, sharex=True, squeeze=False).ravel()
    figure.set_size_inches(_INCHES, 0.9 + 1.4 * len(axes) / columns)
    colour = _MARKS[0][0]
    for panel, each in zip(axes, series, strict=False):
        panel.set_title(group_name(each[stats.of][0]), loc="left")
        each = each.sort("_time").upsample("_time", every="1mo" if stats.by == "month" else "1y")
        panel.vlines(each["_time"], each["low"], each["high"], color=colour, alpha=0.35, linewidth=1.5)
        panel.plot(each["_time"], each["share"], "o-", color=colour, linewidth=1, markersize=2.5)
        # The interval of a period with one thread would squash all the others. An arrow shows a cut.
        sure = each.filter(pl.col("threads") >= FEW_THREADS)
        top = 1.1 * max(*each["share"], *(sure if len(sure) else each)["high"])
        cut = each.filter(pl.col("high") > top)["_time"]
        panel.plot(
            cut, [top] * len(cut), "^", color=colour, alpha=0.35, markersize=4, clip_on=False, in_layout=False
        )
        panel.set_ylim(0, top)
        panel.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=8))
        panel.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        panel.grid(axis="y")
    for spare in axes[len(series) :]:
        spare.set_visible(False)
        axes[len(series) - columns].tick_params(labelbottom=True)
    figure.supylabel(f"{_measure(stats)},\nwith 95% interval", size=9, multialignment="center")
    return len(series), stats.rows[stats.by].n_unique()


def _periods(groups: pl.Series) -> pl.Series:
    """The first day of each month or year."""
    return (groups.cast(pl.String) + "-01-01").str.head(10).str.to_date("%Y-%m-%d", strict=False)


def _points(
    axes: Any, rows: pl.DataFrame, column: str, places: np.ndarray, mark: tuple[str, str], label: str
) -> None:
    errors = [rows[column] - rows["low"], rows["high"] - rows[column]]
    axes.errorbar(
        rows[column], places, xerr=errors, color=mark[0], fmt=mark[1], label=label, ms=3.5, elinewidth=1
    )


def _measure(stats: Stats) -> str:
    return f"Share of {_NOUNS.get(stats.of, 'relations')} (%)"
