"""Charts, drawn by pygal as inline SVG. Hovering over a bar or a point shows its value."""

import math
from collections.abc import Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import pygal
from markupsafe import Markup
from pygal.style import Style

from discorpus.pipelines.reports.page.blocks import block, show
from discorpus.schemas.formats.characters import printable

Values = Sequence[float | None]

_WIDTH, _HEIGHT, _MAX_X_LABELS = 560, 300, 16
_STYLE = Style(
    background="transparent",
    plot_background="transparent",
    foreground="#4a5260",
    foreground_strong="#1c2430",
    foreground_subtle="#d9dde3",
    guide_stroke_color="#e3e6eb",
    major_guide_stroke_color="#e3e6eb",
    opacity=".9",
    stroke_width=1.5,
    font_family="system-ui, sans-serif",
    label_font_size=12,
    major_label_font_size=12,
    legend_font_size=12,
    title_font_size=12,
    no_data_font_size=16,
    # Okabe and Ito's colours, which stay apart under colour blindness.
    colors=("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#555555", "#c9bb1f"),
)


def bar_chart(
    title: str,
    labels: Sequence[object],
    series: Mapping[str, Values],
    *,
    horizontal: bool = False,
    stacked: bool = False,
    lines: bool = False,
    x_title: str = "",
    y_title: str = "",
    note: str = "",
) -> Markup:
    """One value for each label in each series. `horizontal` suits long labels, and lists them downwards.

    `lines` draws lines in place of bars, with a gap for each None.
    """
    kind = pygal.Line if lines else getattr(pygal, f"{'Horizontal' * horizontal}{'Stacked' * stacked}Bar")
    chart = _chart(kind, len(series), x_title, y_title)
    chart.allow_interruptions = chart.include_x_axis = lines
    names = [printable(str(label)) for label in labels]
    step = -1 if horizontal else 1
    chart.x_labels = names[::step]
    if lines:
        chart.height = _HEIGHT + 130
    if horizontal:
        chart.height = 90 + len(names) * max(20, 0 if stacked else 11 * len(series))
        chart.truncate_label, chart.max_scale = 28, 6
    else:
        chart.x_labels_major = names[:: math.ceil(len(names) / _MAX_X_LABELS) or 1]
        chart.show_minor_x_labels = False
        chart.x_label_rotation = 40 if sum(map(len, chart.x_labels_major)) > 50 else 0
    if all(isinstance(value, int | None) for values in series.values() for value in values):
        chart.order_min = 0  # Counts get no ticks between whole numbers.
    for name, values in series.items():
        points = [
            {"value": _number(value), "label": label} for label, value in zip(names, values, strict=True)
        ]
        chart.add(printable(name), points[::step])
    return _figure(title, chart, note)


def line_chart(
    title: str,
    series: Mapping[str, Sequence[tuple[float, float | None]]],
    *,
    x_title: str = "",
    y_title: str = "",
    joined: bool = True,
    note: str = "",
) -> Markup:
    """Each series is a list of `(x, y)`. Without `joined`, it is a scatter plot."""
    chart = _chart(pygal.XY, len(series), x_title, y_title)
    chart.stroke = joined
    for name, points in series.items():
        known = [(float(x), _number(y)) for x, y in points if _number(y) is not None]
        chart.add(printable(name), known)
    return _figure(title, chart, note)


def _chart(kind: Any, series: int, x_title: str, y_title: str) -> Any:
    return kind(
        style=_STYLE,
        width=_WIDTH,
        height=_HEIGHT,
        margin=10,
        margin_right=24,
        margin_bottom=10 + 14 * (series > 3),  # pygal leaves too little for a second row of the legend.
        max_scale=8,
        x_title=x_title or None,
        y_title=y_title or None,
        show_legend=series > 1,
        legend_at_bottom=True,
        legend_at_bottom_columns=min(series, 3) or None,
        truncate_legend=26,
        truncate_label=-1,
        value_formatter=_tick,
        x_value_formatter=_tick,
        js=[],
        disable_xml_declaration=True,
    )


def _number(value: float | None) -> float | None:
    return None if value is None or not math.isfinite(value) else float(value)


def _tick(value: object) -> str:
    return str(show(int(value) if isinstance(value, float) and value.is_integer() else value))


def _figure(title: str, chart: Any, note: str) -> Markup:
    chart.add_xml_filter(_without_scripts)
    return block("chart", title, Markup(chart.render(is_unicode=True)), note)


def _without_scripts(svg: Element) -> Element:
    """pygal's tooltips need a script from the web. The browser's own, from `<title>`, need none."""
    for parent in list(svg.iter()):
        described = [child for child in parent if child.tag == "desc"]
        for child in list(parent):
            if child.tag in ("script", "title", "desc") or not isinstance(child.tag, str):
                parent.remove(child)
        texts = {child.get("class"): child.text for child in described}
        if texts.get("value"):
            hint = parent.makeelement("title", {})
            hint.text = ": ".join(filter(None, (texts.get("label"), texts["value"])))
            parent.append(hint)
    return svg
