"""A list of examples that can be filtered and paged through. Without scripts, all of them show."""

from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from discorpus.pipelines.reports.page.blocks import block

STYLE = Path(__file__).with_suffix(".css").read_text("utf-8")
SCRIPT = Path(__file__).with_suffix(".js").read_text("utf-8")


class Card(NamedTuple):
    heading: str
    facts: str
    body: Markup
    tags: dict[str, list[str]]
    """For each filter, the choices under which the card shows."""


def render_browser(cards: list[Card], noun: str, page_size: int) -> Markup:
    filters: dict[str, Counter[str]] = defaultdict(Counter)
    for card in cards:
        for name, values in card.tags.items():
            filters[name].update(values)
    return block("browser", cards, filters, noun, page_size)
