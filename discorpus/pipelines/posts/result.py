"""What a build reports."""

from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from discorpus.pipelines.storage.summary import describe_counts
from discorpus.schemas.release.corpus import Corpus


@dataclass(frozen=True)
class BuildResult:
    corpus: Corpus
    """The latest release."""
    is_new: bool
    """False if no input had changed, so that no release was made."""
    seconds: float
    rejects: Path

    def __str__(self) -> str:
        manifest = self.corpus.manifest
        if not self.is_new:
            return f"Nothing has changed. The latest release is still {manifest.name}: {self.corpus.path}"
        counts = manifest.counts
        lines = [
            describe_counts(manifest),
            f"Annotated {counts.annotated:,} texts and reused {counts.reused:,}, in {_clock(self.seconds)}.",
        ]
        lines += [
            f"{name} annotated {step['annotated']:,} texts and reused {step['reused']:,}."
            for name, step in manifest.models.items()
            if "annotated" in step
        ]
        if counts.kept < counts.read:
            lines.append(f"Malformed lines and examples of dropped records are in {self.rejects}")
        return "\n".join([*lines, f"Published release {manifest.name}: {self.corpus.path}"])


@dataclass(frozen=True)
class BuildPlan:
    """What `--dry-run` found."""

    is_needed: bool
    sources: int = 0
    new_sources: int = 0
    records: int = 0
    texts: int = 0
    """To annotate."""
    words: int = 0
    reused: int = 0
    seconds: float = 0
    workers: int = 1

    def __str__(self) -> str:
        if not self.is_needed:
            return "Dry run: nothing has changed, so a build would make no release."
        return (
            f"Dry run: a build would read {self.new_sources:,} of {self.sources:,} sources, "
            f"choose from {self.records:,} records,\n"
            f"annotate {self.texts:,} texts ({self.words:,} words), reuse {self.reused:,}, "
            "and publish a release.\n"
            f"Estimated time: about {_clock(self.seconds)} with --workers {self.workers}."
        )


def _clock(seconds: float) -> str:
    return f"{seconds:.1f} seconds" if seconds < 120 else f"{timedelta(seconds=round(seconds))} (h:mm:ss)"
