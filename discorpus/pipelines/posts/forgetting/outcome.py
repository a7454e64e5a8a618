"""What a request removes, and how the command tells it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.matching import Matches
from discorpus.pipelines.posts.forgetting.search import Search, is_touched, read_table
from discorpus.pipelines.posts.forgetting.targets import Target

COPY = "as a copy of a removed post's text"
LINKED = "as known from other records to be what was named"

_COLUMNS = {"post": "id", "author": "author", "subreddit": "subreddit"}
_SHOWN = 20


@dataclass
class Forgotten:
    is_dry_run: bool
    removed: dict[str, str] = field(default_factory=dict)
    """Why each post goes, by its id. Some were read but never published."""
    untitled: set[str] = field(default_factory=set)
    """The posts that stay without their title."""
    orphaned: set[str] = field(default_factory=set)
    """The replies that stay without their `parent_text`."""
    originals: set[str] = field(default_factory=set)
    """The posts that stay although a removed post repeats their text."""
    rows: dict[str, int] = field(default_factory=dict)
    """How many each changed release loses; 0 if it loses only titles or parents' texts."""
    unit: str = "posts"
    """What those rows are."""
    examples: dict[Path, dict[str, int]] = field(default_factory=dict)
    """The same for each dataset of connective examples that was made from this corpus."""
    unmatched: list[str] = field(default_factory=list)
    """The ids and names that nothing in the dataset has."""
    repeated: list[str] = field(default_factory=list)
    """Those that had been forgotten before."""
    runs: list[Path] = field(default_factory=list)
    """The training runs made from the changed releases."""
    cleared: list[str] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        def did(past: str, present: str) -> str:
            return f"Would {present}" if self.is_dry_run else past

        lines = []
        if self.removed:
            lines.append(f"{did('Removed', 'remove')} {_posts(self.removed)}:")
            for reason in sorted(set(self.removed.values()), key=lambda each: (each in (COPY, LINKED), each)):
                ids = [name for name, why in self.removed.items() if why == reason]
                lines.append(f"  {len(ids):,} {reason}: {_listed(ids)}")
        if self.untitled:
            lines.append(
                f"{did('Took', 'take')} a removed post's title off {_posts(self.untitled)} of others: "
                f"{_listed(self.untitled)}"
            )
        if self.orphaned:
            lines.append(
                f"{did('Took', 'take')} a removed post's text out of the parent_text of "
                f"{_posts(self.orphaned)}: {_listed(self.orphaned)}"
            )
        if self.originals:
            lines.append(
                f"{did('Kept', 'keep')} {_posts(self.originals)} where another account wrote the text "
                f"first. To remove those too, give them with --id: {_listed(self.originals)}"
            )
        lines += [
            f"Release {name}: {did('Removed', 'remove').lower()} {count:,} of its {self.unit}."
            for name, count in self.rows.items()
        ]
        lines += [
            f"Release {name} of {folder}: {did('Removed', 'remove').lower()} {count:,} of its examples."
            for folder, rows in self.examples.items()
            for name, count in rows.items()
        ]
        lines += [f"Already forgotten: {name}." for name in self.repeated]
        lines += [
            f"No release held {name}, nor did the caches. Check the spelling if you expected one to."
            for name in self.unmatched
        ]
        if self.is_dry_run:
            lines.append("Nothing was changed. Without --dry-run, this would also clear:")
        else:
            lines.append("Later builds will leave out whatever you named. Also cleared:")
        lines += [f"  {place}" for place in self.cleared]
        lines.append("Out of reach, so they may still hold the posts:")
        lines += [f"  {place}" for place in self.unreached]
        lines += [f"  the model in {run}" for run in self.runs]
        return "\n".join(lines)


def foresee(
    search: Search, targets: Sequence[Target], before: ForgetList, after: ForgetList, is_dry_run: bool
) -> Forgotten:
    """What applying the completed list `after` will do."""
    outcome, matched, lost = Forgotten(is_dry_run), set[Target](), dict[int, int]()
    wanted = {(target.kind, key): target for target in targets for key in target.keys}
    for file in (*search.parts, *search.examples, *search.articles, *search.shards, *search.caches):
        found = after.matches(table := read_table(file))
        if is_touched(found):
            lost[file.stat().st_ino] = int(found.gone.sum())
        if "article" in table.column_names:
            continue
        if "text" in table.column_names:
            outcome.untitled.update(table["id"].filter(found.untitled).to_pylist())
            outcome.orphaned.update(table["id"].filter(found.orphaned).to_pylist())
            outcome.originals.update(table["id"].filter(found.originals).to_pylist())
        # A cache also loses its notes on texts that stay, which a build makes again.
        rows = np.flatnonzero(found.gone if "text" in table.column_names else found.named)
        for row, name in zip(rows, table["id"].take(rows).to_pylist(), strict=True):
            matched.update(causes := _causes(found, int(row), wanted))
            if causes:
                outcome.removed[name] = f"for --{causes[0]}"
            else:
                outcome.removed.setdefault(name, COPY if found.copies[row] else LINKED)
    for release in search.releases:
        if counts := [lost[inode] for file in release.files() if (inode := file.stat().st_ino) in lost]:
            outcome.rows[release.name] = sum(counts)
    outcome.untitled -= outcome.removed.keys()
    outcome.originals -= outcome.removed.keys()
    for target in (target for target in targets if target not in matched):
        if not target.keys.isdisjoint(before.hashes[target.kind] | before.hashes["id"]):
            outcome.repeated.append(str(target))
        elif target.is_plain:
            outcome.unmatched.append(str(target))
        else:
            raise target.refusal()
    return outcome


def _causes(found: Matches, row: int, wanted: dict[tuple[str, int], Target]) -> list[Target]:
    keys = [(kind, int(found.keys(column)[row])) for kind, column in _COLUMNS.items()]
    return [wanted[each] for each in keys if each in wanted]


def _posts(ids: Collection[str]) -> str:
    return "1 post" if len(ids) == 1 else f"{len(ids):,} posts"


def _listed(ids: Collection[str]) -> str:
    more = f" and {len(ids) - _SHOWN:,} more" if len(ids) > _SHOWN else ""
    return ", ".join(sorted(ids)[:_SHOWN]) + more
