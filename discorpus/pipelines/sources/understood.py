"""What a reader made of a source's columns, for the person who runs the build."""

from collections import Counter
from collections.abc import Callable, Iterable

from discorpus.pipelines.sources.fields import Layout
from discorpus.pipelines.sources.record import Record, Understood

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
_NAMES = {"thread_id": "thread", "parent_id": "parent", "created_utc": "date"}
SHOWN = ("text", "title", *_FOLLOWS)
_MOST_KEPT, _MOST_SHOWN = 20, 12


class Tally:
    """Counts one file's records by their layouts. Columns that give no field make no difference."""

    def __init__(self, has_subreddit: bool) -> None:
        self._constant = {"subreddit": "the recipe"} if has_subreddit else {}
        self._met: dict[tuple[tuple[str, str], ...], Understood] = {}

    def counter(self, layout: Layout) -> Callable[[Record, bool, str | None], None]:
        """A function of a record, whether it was given an id, and the column whose link was used."""
        by_link: dict[str | None, Understood] = {}

        def count(record: Record, has_id: bool, link: str | None) -> None:
            met = by_link.get(link) or by_link.setdefault(link, self._entry(layout, link))
            met.records += 1
            lacking = met.lacking
            if record.parent_id is None and (record.title is None or record.id.startswith("t1_")):
                is_post = record.id.startswith("t3_") and (
                    layout.of_posts or link or "thread_id" in layout.columns
                )
                lacking["parent_id"] += not is_post
                lacking["thread_id"] += not is_post and record.thread_id == record.id
            if not has_id:
                lacking["id"] += 1
            if record.subreddit is None:
                lacking["subreddit"] += 1
            if record.created_utc is None:
                lacking["created_utc"] += 1
            if record.score is None:
                lacking["score"] += 1

        return count

    def layouts(self) -> list[Understood]:
        for met in self._met.values():
            if met.columns and "author" not in met.columns:
                met.lacking["author"] = met.records
            if "title" in met.columns and "over_18" not in met.columns:
                met.lacking["over_18"] = met.records
        return [
            Understood(met.columns, met.records, dict(+Counter(met.lacking))) for met in self._met.values()
        ]

    def _entry(self, layout: Layout, link: str | None) -> Understood:
        named = {field: " or ".join(columns) for field, columns in layout.columns.items()}
        if "permalink" in named and not (link or self._constant):
            named.setdefault("subreddit", named["permalink"])
        columns = self._constant | dict.fromkeys(("id", "thread_id", "subreddit") if link else (), link or "")
        for field, name in (("thread_id", "post_id"), ("title", "thread_title"), ("id", "position")):
            if name in named:
                named.setdefault(field, named[name])
        if "id" not in named and "post_id" in named and layout.of_posts:
            named["id"] = named["post_id"]
        columns |= {field: named[field] for field in SHOWN if field in named}
        key = tuple(columns.items())
        if key not in self._met and len(self._met) >= _MOST_KEPT:
            key, columns = (), {}
        return self._met.setdefault(key, Understood(columns, 0, dict.fromkeys(_FOLLOWS, 0)))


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
    had = [name for name in SHOWN if name in layout.columns and layout.lacking.get(name) != layout.records]
    given = [f"{_NAMES.get(name, name)} from {layout.columns[name]}" for name in had]
    lines = [f"{layout.records:,} record{'s' * (layout.records != 1)} with {', '.join(given)}"]
    for name, follows in _FOLLOWS.items():
        if count := layout.lacking.get(name):
            some = f" in {count:,}" if count < layout.records else ""
            lines.append(f"  no {_NAMES.get(name, name)}{some}: {follows}")
    return lines
