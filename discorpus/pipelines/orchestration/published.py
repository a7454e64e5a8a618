"""Telling Prefect what has been made: events for triggers, and summaries for people."""

import re
import textwrap
from pathlib import Path

from prefect import get_run_logger
from prefect.artifacts import create_markdown_artifact
from prefect.events import emit_event

from discorpus.pipelines.storage.publishing import describe_counts
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release
from discorpus.trainers.harness.runs import dataset_folder

PUBLISHED = "discorpus.release.published"
TRAINED = "discorpus.release.trained"
EVALUATED = "discorpus.release.evaluated"


def announce(release: Release, is_new: bool) -> None:
    """Called with the latest release once its folder is unlocked, also by a build that made none."""
    news = "Published" if is_new else "Nothing has changed since"
    get_run_logger().info("%s release %s, of %d rows", news, release.name, release.manifest.rows())
    if is_new:
        emit(PUBLISHED, release)
        summarise("release", release, f"{describe_counts(release.manifest)}\n\n{release.path}")


def emit(event: str, release: Release, **details: str) -> None:
    """Prefect may deliver an event twice or not at all."""
    dataset = dataset_folder(release)
    emit_event(
        event,
        {"prefect.resource.id": resource_id(dataset), "prefect.resource.name": dataset_name(dataset)},
        payload={
            "release": release.name,
            "path": str(release.path),
            "kind": release.manifest.kind,
            "rows": {split: release.manifest.rows(split) for split in SPLITS},
            **details,
        },
    )


def summarise(subject: str, release: Release, text: str) -> None:
    """Show `text` as it is. It must not quote posts, since `forget` cannot reach Prefect's database."""
    create_markdown_artifact(
        textwrap.indent(text, "    "),
        key=f"{dataset_name(dataset_folder(release))}-{subject}",
        description=f"Release {release.name}",
    )


def resource_id(dataset: Path) -> str:
    return f"discorpus.dataset.{fingerprint(str(dataset.resolve()))}"


def dataset_name(dataset: Path) -> str:
    """The folder's name, in the characters that an artifact's key may have."""
    return "-".join(re.findall("[a-z0-9]+", dataset.resolve().name.lower())) or "dataset"
