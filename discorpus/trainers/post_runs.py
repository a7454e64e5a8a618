"""A training run on a release of posts: what names it, and what it must not see."""

from collections.abc import Callable, Collection
from dataclasses import asdict
from pathlib import Path
from typing import Any

from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.reader import Release
from discorpus.trainers.evaluation.held_out import EXCLUDED_FILE, task_exclusions
from discorpus.trainers.harness.processes import is_main_process
from discorpus.trainers.harness.runs import SETTINGS_FILE, Run, model_identity, write_json

# Raise this with any change to the code that alters what is learnt, so that finished runs are made again.
VERSION = 3

Trainer = Callable[[Run, Release, Any, Collection[str]], dict[str, Any]]
"""Takes the settings and the excluded ids, saves its model in the run, and returns the figures."""


def train_on_posts(
    release: Release, kind: str, settings: Any, exclude: Collection[str] | None, train: Trainer
) -> Run:
    """Train, resume, or find finished.

    `exclude` holds the ids of posts or threads that must not be seen. Without it, a task's release leaves
    out the posts that hold its test texts or prompts.
    """
    exclude = task_exclusions(release.path, settings.model) if exclude is None else frozenset(exclude)
    earlier = _earlier_run(settings.model)
    # A run is known by its name, which stands for its data and settings.
    start = earlier.name if earlier else model_identity(settings.model)
    identity = asdict(settings) | {"model": start, "version": VERSION}
    if exclude:
        identity["excluded"] = fingerprint(sorted(exclude))
    run = Run.on_release(release, kind, identity, earlier_run=earlier)
    with run.claimed() as unfinished:
        if unfinished:
            if exclude and is_main_process():
                write_json(run.folder / EXCLUDED_FILE, sorted(exclude))
            run.finish(train(run, release, settings, exclude))
    return run


def _earlier_run(model: str) -> Path | None:
    return Run.load(model, "generator").folder.resolve() if (Path(model) / SETTINGS_FILE).exists() else None
