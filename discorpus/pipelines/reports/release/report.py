"""The report of a release of any kind: its counts, what changed, and how it was made."""

from discorpus.pipelines.reports.page import bar_chart, details, figures, render_page, section, table
from discorpus.pipelines.reports.page.blocks import Section
from discorpus.pipelines.reports.release import browser
from discorpus.pipelines.reports.release.connectives import connective_sections
from discorpus.pipelines.reports.release.posts import post_sections
from discorpus.pipelines.storage.history.diff import compare
from discorpus.pipelines.storage.shards import is_intact, unshared
from discorpus.schemas.atomic import write_text
from discorpus.schemas.release.manifest import SPLITS, Manifest
from discorpus.schemas.release.reader import Release

REPORT_FILE = "report.html"

_SECTIONS = {"posts": post_sections, "connectives": connective_sections}


def write_report(release: Release, previous: Release | None) -> None:
    """Write the report into a release that is being staged."""
    manifest = release.manifest
    # Building again is how a damaged release is mended, so one must not stop the report.
    if previous and not all(is_intact(previous.path, shard) for shard in unshared(previous, release)):
        previous = None
    has_rows = manifest.kind in _SECTIONS and manifest.rows()
    page = render_page(
        f"{manifest.kind.capitalize()}, release {manifest.name}",
        _funnel(manifest),
        *(_SECTIONS[manifest.kind](release, previous) if has_rows else ()),
        _change(release, previous),
        _origin(manifest),
        subtitle=f"Built with discorpus on {manifest.created[:10]}.",
        style=browser.STYLE,
        script=browser.SCRIPT,
    )
    write_text(release.path / REPORT_FILE, page)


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
