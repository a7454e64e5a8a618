"""What a rehydration reports."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from discorpus.annotators.cleaning import CLEANING_VERSION
from discorpus.pipelines.storage.publishing import describe_outcome
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.corpus import Corpus
from discorpus.schemas.release.manifest import Manifest

LEFT_OUT_FILE = "rejects/left_out.csv"

_CAUSES = {
    "missing": "in none of your sources",
    "removed": "deleted or removed since",
    "changed": "edited since, or cleaned differently",
    "forgotten": "named to `discorpus forget`",
}


@dataclass(frozen=True)
class Rehydrated:
    corpus: Corpus
    """The latest release. Its manifest counts the posts that were left out, as `counts.dropped`."""
    is_new: bool
    """False if no input had changed, so that no release was made."""
    blanks: dict[str, int] = field(default_factory=dict)
    """By column, the posts that came back without a value, such as the title of a thread deleted since."""
    left_out: Path | None = None
    """A CSV file of the ids that did not come back, and why."""

    def __str__(self) -> str:
        manifest = self.corpus.manifest
        if not self.is_new:
            return describe_outcome(self.corpus, is_new=False)
        counts = manifest.counts
        lines = [
            f"Rehydrated {counts.kept:,} of {counts.read:,} posts. Left out: {counts.read - counts.kept:,}"
        ]
        lines += [f"  {count:,} {reason}: {_CAUSES[reason]}" for reason, count in counts.dropped.items()]
        if counts.kept < counts.read:
            lines.append(f"Their ids are in {self.left_out}")
        lines += filter(None, [_other_cleaning(manifest.versions["publishers_cleaning"], counts.dropped)])
        if self.blanks:
            columns = ", ".join(f"{name!r} in {count:,}" for name, count in self.blanks.items())
            lines.append(f"Left null, as deleted, changed or not in your sources: {columns} of the posts.")
        return "\n".join([*lines, describe_outcome(self.corpus, is_new=True)])


def nothing_came_back(standoff: Manifest, dropped: Mapping[str, int]) -> DiscorpusError:
    causes = "; ".join(f"{count:,} {_CAUSES[reason]}" for reason, count in dropped.items())
    remedy = _other_cleaning(standoff.versions.get("cleaning"), dropped)
    return DiscorpusError(
        f"None of the {standoff.rows():,} posts came back ({causes}). Nothing was published. "
        + (remedy or "The standoff folder's report.html lists the subreddits and months that you need.")
    )


def _other_cleaning(version: object, dropped: Mapping[str, int]) -> str:
    if version == CLEANING_VERSION or not dropped.get("changed"):
        return ""
    return (
        f"The publisher's texts had version {version!r} of the cleaning, and this discorpus has "
        f"{CLEANING_VERSION!r}, so a changed post need not have been edited. To get those posts too, the "
        "publisher must build and export with the version of discorpus that you have."
    )
