"""The card and the report of a release of any kind: its counts, what changed, and how it was made."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import jinja2

from discorpus.pipelines.reports import browser
from discorpus.pipelines.reports.page import bar_chart, details, figures, render_page, section, table
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.pipelines.storage.diff import compare
from discorpus.pipelines.storage.shards import is_intact, unshared
from discorpus.schemas.atomic import write_text
from discorpus.schemas.release.manifest import SPLITS, Manifest
from discorpus.schemas.release.reader import Release

REPORT_FILE = "report.html"


@dataclass(frozen=True)
class ReleaseDocuments:
    """What one kind of dataset adds to the documents that all releases have."""

    card: Path
    """A template that extends `release.md.jinja`."""
    sections: Callable[[Release, Release | None], list[Section]]
    """Of the report, given a release that has rows and the one before it."""

    def __call__(self, release: Release, previous: Release | None) -> None:
        write_text(release.path / "README.md", self._card(release))
        write_text(release.path / REPORT_FILE, self._report(release, previous))

    def _card(self, release: Release) -> str:
        """Its header tells Hugging Face `datasets` about the splits."""
        environment = jinja2.Environment(
            loader=jinja2.FileSystemLoader([self.card.parent, Path(__file__).parent]),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters["number"] = "{:,}".format
        environment.filters["code"] = _code
        environment.filters["json"] = lambda value: json.dumps(value, indent=2, default=str)
        manifest = release.manifest
        return environment.get_template(self.card.name).render(
            manifest=manifest,
            splits={split: manifest.rows(split) for split in SPLITS if release.files(split)},
            columns=release.schema.names,
        )

    def _report(self, release: Release, previous: Release | None) -> str:
        manifest = release.manifest
        # Building again is how a damaged release is mended, so one must not stop the report.
        if previous and not all(is_intact(previous.path, shard) for shard in unshared(previous, release)):
            previous = None
        return render_page(
            f"{manifest.kind.capitalize()}, release {manifest.name}",
            _funnel(manifest),
            *(self.sections(release, previous) if manifest.rows() else ()),
            _change(release, previous),
            _origin(manifest),
            subtitle=f"Built with discorpus on {manifest.created[:10]}.",
            style=browser.STYLE,
            script=browser.SCRIPT,
        )


def _code(name: str) -> str:
    """A user's file or column name as a code span that cannot break out of a table's cell."""
    return "`" + " ".join(name.replace("`", "'").replace("|", "\\|").split()) + "`"


def _funnel(manifest: Manifest) -> Section:
    counts = manifest.counts
    dropped = sorted(((count, reason) for reason, count in counts.dropped.items() if count), reverse=True)
    steps = [("read", counts.read), *((f"− {reason}", count) for count, reason in dropped)]
    steps.append(("kept", counts.kept))
    left = [counts.read]
    for count, _ in dropped:
        left.append(left[-1] - count)
    return section(
        "From read to kept",
        figures(
            {"Read": counts.read, "Kept": counts.kept}
            | {split.capitalize(): manifest.rows(split) for split in SPLITS}
        ),
        bar_chart(
            "Funnel",
            [name for name, _ in steps],
            {"left": [*left, counts.kept], "dropped": [None, *(count for count, _ in dropped), None]},
            horizontal=True,
            stacked=True,
        ),
        table(
            "Records",
            ["", "Number", "% of read"],
            [(name, count, round(100 * count / max(counts.read, 1), 1)) for name, count in steps],
        ),
    )


def _change(release: Release, previous: Release | None) -> Section:
    title, name = "Since the last release", release.manifest.previous
    if previous is None:
        why = f"Release {name} was pruned or is damaged." if name else "This is the first release."
        return section(title, why)
    difference = compare(previous, release)
    sizes = [(split, previous.manifest.rows(split), release.manifest.rows(split)) for split in SPLITS]
    changes = [(f"source {how}", "", each) for how, names in difference.sources.items() for each in names]
    changes += [(key, str(old), str(new)) for key, (old, new) in difference.settings.items()]
    return section(
        title,
        figures(
            {
                "Rows added": len(difference.added),
                "Rows removed": len(difference.removed),
                "Rows changed": len(difference.changed),
            }
        ),
        table("Rows", ["Split", name, release.name, "Change"], [(*row, row[2] - row[1]) for row in sizes]),
        table("Sources and settings", ["", name, release.name], changes) if changes else "",
    )


def _origin(manifest: Manifest) -> Section:
    sources = [(source.name, source.bytes, source.checksum[:12]) for source in manifest.sources]
    return section(
        "How it was made",
        details(f"Sources ({len(sources):,})", table("", ["Source", "Bytes", "SHA-256 begins"], sources)),
        details("Recipe and models", {"recipe": manifest.recipe, "models": manifest.models}),
    )
