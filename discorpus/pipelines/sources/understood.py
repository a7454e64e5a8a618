"""What a reader made of a source's columns, for the person who runs the build."""

from collections import Counter
from collections.abc import Iterable

import msgspec

_FOLLOWS = {
    "id": "ids are made from the text, so an edited text counts as a new record",
    "thread_id": "replies can fall in different splits",
    "parent_id": "replies are not linked to what they answer",
    "subreddit": "a filter on subreddits drops them; set one under [columns.constants]",
    "author": "forget --author cannot find them, and bots are known only by their text",
    "created_utc": "since and before drop them",
    "score": "min_score drops them",
    "over_18": "exclude_nsfw cannot tell",
}
_NAMES = {"thread_id": "thread", "parent_id": "parent", "created_utc": "date", "permalink": "link"}
SHOWN = ("text", "title", *_FOLLOWS, "permalink")
_MOST_SHOWN = 12


class Understood(msgspec.Struct):
    """One layout that a source has. It holds no record's text or names, so it can be stored and printed."""

    columns: dict[str, str]
    """Field -> where it came from. Empty for the layouts of a source past the first few."""
    records: int = 0
    lacking: dict[str, int] = {}
    """Field -> how many of the records do not have it."""


def describe(layouts: Iterable[Understood]) -> str:
    """A few lines for each layout, the commonest first. Equal layouts of several sources are told once."""
    merged: dict[tuple[tuple[str, str], ...], Understood] = {}
    for each in layouts:
        total = merged.setdefault(tuple(sorted(each.columns.items())), Understood(each.columns))
        total.records += each.records
        total.lacking = dict(Counter(total.lacking) + Counter(each.lacking))
    ranked = sorted(merged.values(), key=lambda each: -each.records)
    shown = [each for each in ranked if each.columns][:_MOST_SHOWN]
    lines = [line for each in shown for line in _lines(each)]
    if others := sum(each.records for each in ranked) - sum(each.records for each in shown):
        lines.append(f"{others:,} more in other layouts.")
    return "\n".join(lines)


def _lines(layout: Understood) -> list[str]:
    given = [
        f"{_NAMES.get(name, name)} from {layout.columns[name]}" for name in SHOWN if name in layout.columns
    ]
    lines = [f"{layout.records:,} record{'s' * (layout.records != 1)} with {', '.join(given)}"]
    for name, follows in _FOLLOWS.items():
        if count := layout.lacking.get(name):
            some = f" in {count:,}" if count < layout.records else ""
            lines.append(f"  no {_NAMES.get(name, name)}{some}: {follows}")
    return lines
