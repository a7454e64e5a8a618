"""A page, its sections, and the blocks of text and numbers in them."""

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping, Sequence
from numbers import Integral, Real
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
from markupsafe import Markup

from discorpus.schemas.formats.characters import printable


class Section(NamedTuple):
    title: str
    blocks: Sequence[str]


def show(value: object) -> object:
    """Numbers as people read them. Anything else is left for the template to escape."""
    if value is None:
        return "–"
    if isinstance(value, bool) or not isinstance(value, Real):
        return value
    if isinstance(value, Integral):
        return f"{int(value):,}"
    number = float(value)
    return f"{number:,.1f}" if abs(number) >= 10 else f"{number:.3g}"


_environment = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    finalize=lambda value: printable(value) if type(value) is str else value,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_environment.filters["show"] = show


def block(name: str, *arguments: object, **options: object) -> Markup:
    """Call one of the macros in `blocks.html.jinja`."""
    return getattr(_environment.get_template("blocks.html.jinja").module, name)(*arguments, **options)


def render_page(title: str, *sections: Section, subtitle: str = "", style: str = "", script: str = "") -> str:
    """The whole document. `style` and `script` are our own code, and must never hold users' text.

    The page's content security policy lets no other script run and nothing load.
    """
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _environment.get_template("page.html.jinja").render(
        title=title, subtitle=subtitle, sections=sections, style=style, script=script, digest=digest
    )


def section(title: str, *blocks: str) -> Section:
    """Charts and narrow tables sit side by side. A plain string is a paragraph; an empty one is left out."""
    return Section(title, [each for each in blocks if each])


def figures(values: Mapping[str, object]) -> Markup:
    """A row of headline numbers, by name."""
    return block("figures", values)


def table(
    title: str, header: Sequence[object], rows: Iterable[Sequence[object]], note: str = "", wide: bool = False
) -> Markup:
    """Numbers are formatted and aligned, and None is a dash. Over five columns, it is always `wide`."""
    return block("table", title, header, list(rows), note, wide=wide)


def heat_table(
    title: str,
    header: Sequence[object],
    rows: Iterable[Sequence[Any]],
    note: str = "",
    by_row: bool = False,
    decimals: int | None = None,
    blank: float = 0,
) -> Markup:
    """A table whose first column names the rows, and whose other cells are shaded by their numbers.

    Shading starts at the share `blank` of the highest.
    """
    rows = list(rows)
    peaks = [max((cell or 0 for cell in row[1:]), default=0) for row in rows]
    if not by_row:
        peaks = [max(peaks, default=0)] * len(rows)
    return block("table", title, header, rows, note, peaks=peaks, decimals=decimals, blank=blank)


def details(summary: str, content: object) -> Markup:
    """Something folded away: a block, preformatted text, or settings to be shown as JSON."""
    if not isinstance(content, str):
        content = json.dumps(content, indent=2, default=str, ensure_ascii=False)
    return block("details", summary, content)
