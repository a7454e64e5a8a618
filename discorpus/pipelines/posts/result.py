"""What a build reports."""

from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from textwrap import indent

from discorpus.pipelines.storage.publishing import describe_counts, describe_outcome
from discorpus.schemas.post import Omission
from discorpus.schemas.release.corpus import Corpus


@dataclass(frozen=True)
class BuildResult:
    corpus: Corpus
    """The latest release."""
    is_new: bool
    """False if no input had changed, so that no release was made."""
    seconds: float
    rejects: Path
    understood: str = ""
    """Which of the sources' columns gave which field."""

    def __str__(self) -> str:
        manifest = self.corpus.manifest
        if not self.is_new:
            return describe_outcome(self.corpus, is_new=False)
        counts = manifest.counts
        lines = [
            *self.understood.splitlines(),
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
        return "\n".join([*lines, describe_outcome(self.corpus, is_new=True)])


@dataclass(frozen=True)
class ShownRecord:
    id: str
    source: str
    reason: str | None
    """None if it is kept."""
    raw: str
    text: str | None
    omitted: list[Omission]

    def __str__(self) -> str:
        verdict = f"Dropped as {self.reason}" if self.reason else "Kept"
        lines = [
            f"--- {verdict}: {self.id} in {self.source}",
            _labelled("raw", self.raw.strip() or "(no text)"),
        ]
        if text := self.text:
            for at, kind in reversed(self.omitted):
                mark = f"\n\n<{kind} omitted>" if at == len(self.text) else f"<{kind} omitted>\n\n"
                text = text[:at] + mark + text[at:]
            lines.append(_labelled("cleaned", "(the same)" if text == self.raw.strip() else text))
        return "\n".join(lines)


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
    understood: str = ""
    """Which of the sources' columns gave which field."""
    shown: list[ShownRecord] = field(default_factory=list)

    def __str__(self) -> str:
        shown = [f"{record}\n" for record in self.shown]
        if shown:
            shown.append("Nothing is parsed yet: a kept text that is a single EDU will be dropped too.\n")
        return "\n".join([*shown, *self.understood.splitlines(), self._outlook()])

    def _outlook(self) -> str:
        if not self.is_needed:
            return "Dry run: nothing has changed, so a build would make no release."
        return (
            f"Dry run: a build would read {self.new_sources:,} of {self.sources:,} sources, "
            f"choose from {self.records:,} records,\n"
            f"annotate {self.texts:,} texts ({self.words:,} words), reuse {self.reused:,}, "
            "and publish a release.\n"
            f"Estimated time: about {_clock(self.seconds)} with --workers {self.workers}."
        )


def _labelled(label: str, text: str) -> str:
    return f"{label + ':':9}{indent(text, ' ' * 9).lstrip()}"


def _clock(seconds: float) -> str:
    return f"{seconds:.1f} seconds" if seconds < 120 else f"{timedelta(seconds=round(seconds))} (h:mm:ss)"
