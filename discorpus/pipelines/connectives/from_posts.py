"""The steps that turn a corpus of posts into a release of connective examples.

Each shard of posts gives its own shards of examples, so a refresh redoes only those whose posts have changed.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from discorpus.annotators.connectives import parsed, reconstruction
from discorpus.annotators.connectives.lengths import LengthLimit
from discorpus.pipelines.connectives.documents import DOCUMENTS
from discorpus.pipelines.connectives.extracting import Extraction, articles_file, stored_counts
from discorpus.pipelines.connectives.origin import tie
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.orchestration.workers import Workers
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.search import ARTICLES_FOLDER
from discorpus.pipelines.posts.forgetting.sweep import adopt, finish_forgetting
from discorpus.pipelines.recipe import Connectives, Recipe
from discorpus.pipelines.storage import publishing
from discorpus.pipelines.storage.shards import is_intact, link_shard
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.connectives.dataset import KIND
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.manifest import Counts, Manifest, Shard, SourceEntry
from discorpus.schemas.release.reader import Release, open_release

_VERSIONS = {"reconstruction": reconstruction.VERSION, "parsed": parsed.VERSION}
_JOB_POSTS = 5000  # Small shards share a job.


@dataclass(frozen=True)
class ExamplesBuild:
    """What every step works with."""

    settings: Connectives
    workspace: Workspace
    corpus: Release
    recipe: dict[str, Any]
    """The settings that decide the rows."""
    parts: dict[str, Shard]
    """The corpus's shards, each under the fingerprint of all that decides its examples."""
    inputs: str
    is_needed: bool


def find(recipe: Recipe) -> Release:
    corpus = open_release(recipe.sources[0], "posts")
    if corpus.manifest.format_version == 1:
        raise DiscorpusError(
            f"{corpus.path} is in format 1, whose posts have no connectives. Repeat the `discorpus build` "
            "that made it: that parses the posts again and publishes a release that has them."
        )
    return corpus


def collect(recipe: Recipe, workspace: Workspace, corpus: Release) -> ExamplesBuild:
    """Forget what the corpus has forgotten, and see whether any input has changed. Hold the lock."""
    workspace.latest(KIND)  # Refuses a dataset of another kind.
    source = tie(workspace, corpus)
    workspace.require_private_state()
    finish_forgetting(workspace, DOCUMENTS)
    if source:
        adopt(workspace, ForgetList.load(source.private), DOCUMENTS)
    corpus, settings = (
        open_release(corpus.path),
        recipe.connectives or Connectives(),
    )  # `forget` may have run.
    deciding = settings.deciding(from_posts=True) | {"shard_rows": recipe.shard_rows}
    parts = {
        fingerprint(shard.path, shard.checksum, deciding, _VERSIONS): shard
        for shard in corpus.manifest.shards
        if shard.rows
    }
    inputs = fingerprint(list(parts), ForgetList.load(workspace.private).fingerprint)
    is_needed = not publishing.is_current(workspace, inputs)
    return ExamplesBuild(settings, workspace, corpus, deciding, parts, inputs, is_needed)


def extract(build: ExamplesBuild, workers: Workers) -> tuple[Path, list[Shard]]:
    """Stage the shards. Those of the previous release are linked, if their posts are the same."""
    staging, settings = build.workspace.scratch(), build.settings
    shards = _link_unchanged(build, staging)
    done = {shard.inputs for shard in shards}
    waiting = {inputs: part for inputs, part in build.parts.items() if inputs not in done}
    limit = LengthLimit(settings.max_tokens, settings.tokenizer)
    job = Extraction(
        build.workspace.private, staging, settings.min_confidence, limit, build.recipe["shard_rows"]
    )
    with progress_bar("Reconstructing", sum(part.rows for part in waiting.values()), "posts") as bar:
        for files, written in workers.map("reconstruct", job, _jobs(build.corpus, waiting)):
            shards += written
            bar.update(sum(waiting[inputs].rows for inputs in files))
    return staging, shards


def publish(build: ExamplesBuild, staging: Path, shards: list[Shard]) -> None:
    workspace, corpus = build.workspace, build.corpus.manifest
    dropped = sum((stored_counts(workspace.private, inputs) for inputs in build.parts), Counter[str]())
    read, kept = dropped.pop("read", 0), sum(shard.rows for shard in shards)
    dropped += Counter(forgotten=read - kept - dropped.total())
    if not kept:
        raise _nothing_left(build, dropped)
    size = sum(shard.bytes for shard in corpus.shards)
    manifest = Manifest(
        kind=KIND,
        inputs=build.inputs,
        counts=Counts(read, kept, dict(dropped.most_common())),
        recipe=build.recipe,
        models={"parser": corpus.models["parser"]},
        versions=_VERSIONS,
        sources=[
            SourceEntry(f"release {corpus.name} of the corpus", corpus.fingerprint, size, corpus.rows())
        ],
        shards=shards,
    )
    publishing.publish(workspace, staging, manifest, DOCUMENTS)
    _drop_unused_articles(workspace)


def _link_unchanged(build: ExamplesBuild, staging: Path) -> list[Shard]:
    if not (previous := build.workspace.latest(KIND)):
        return []
    by_inputs, linked = defaultdict(list), []
    for shard in previous.manifest.shards:
        by_inputs[shard.inputs].append(shard)
    for inputs in by_inputs.keys() & build.parts.keys():
        is_whole = all(is_intact(previous.path, shard) for shard in by_inputs[inputs])
        if is_whole and articles_file(build.workspace.private, inputs).exists():
            linked += by_inputs[inputs]
    for shard in linked:
        link_shard(previous.path, staging, shard)
    return linked


def _jobs(corpus: Release, parts: dict[str, Shard]) -> Iterator[dict[str, Path]]:
    files, posts = {}, 0
    for inputs, part in parts.items():
        if not is_intact(corpus.path, part):
            raise DiscorpusError(
                f"{corpus.path / part.path} is missing or does not match its checksum. "
                "Check the corpus with `discorpus releases verify`."
            )
        files[inputs], posts = corpus.path / part.path, posts + part.rows
        if posts >= _JOB_POSTS:
            yield files
            files, posts = {}, 0
    if files:
        yield files


def _drop_unused_articles(workspace: Workspace) -> None:
    with suppress(DiscorpusError):  # A release whose manifest is damaged may need any of them.
        used = {
            shard.inputs for name in workspace.names() for shard in workspace.release(name).manifest.shards
        }
        for file in workspace.private.glob(f"{ARTICLES_FOLDER}/*.parquet"):
            if file.stem not in used:
                file.unlink()


def _nothing_left(build: ExamplesBuild, dropped: Counter[str]) -> DiscorpusError:
    if dropped:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.most_common())
        cause = f"every relation was dropped ({reasons}). Lower --min-confidence, or give a larger corpus"
    else:
        name = build.corpus.manifest.models["parser"]["name"]
        cause = f"its parser, {name}, found no connectives. Build it with one that can, such as default"
    return DiscorpusError(f"No examples come from {build.corpus.path}, so nothing was published: {cause}.")
