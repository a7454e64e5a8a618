"""The steps that turn a treebank into a release of connective examples."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from discorpus.annotators.connectives.articles import Article, find_articles, same_text
from discorpus.annotators.connectives.lengths import LengthLimit
from discorpus.annotators.connectives.reconstruction import VERSION, Dropped, reconstruct
from discorpus.annotators.connectives.splitting import split_as_paper, split_by_hash, split_by_name
from discorpus.annotators.spacy_tagger import SpacyTagger
from discorpus.pipelines.connectives.documents import DOCUMENTS
from discorpus.pipelines.connectives.origin import is_made_from_corpus
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.recipe import Connectives, Recipe
from discorpus.pipelines.remote.urls import Url, is_url
from discorpus.pipelines.storage.publishing import describe_counts, describe_outcome, is_current, publish
from discorpus.pipelines.storage.shards import write_split
from discorpus.pipelines.storage.sources import identify, refuse_to_shrink
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.connectives.dataset import (
    KIND,
    MODEL_LABELLED,
    ConnectiveDataset,
    as_table,
    describe_empty,
)
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.release.manifest import SPLITS, Counts, Manifest, SourceEntry

DROPPED_FILE = "dropped.tsv"


@dataclass(frozen=True)
class ConnectivesResult:
    dataset: ConnectiveDataset
    is_new: bool
    """False if no input had changed, so that no release was made."""

    def __str__(self) -> str:
        empty = self.dataset.empty_splits
        lines = [describe_counts(self.dataset.manifest)] if self.is_new else []
        if empty:
            lines.append(
                f"Too few articles for three splits: {describe_empty(empty)}, so training is not possible."
            )
        if self.is_new and self.dataset.is_model_labelled:
            lines.append(MODEL_LABELLED)
        return "\n".join([*lines, describe_outcome(self.dataset, self.is_new)])


@dataclass(frozen=True)
class TreebankBuild:
    """What every step works with."""

    settings: Connectives
    workspace: Workspace
    articles: list[Article]
    tagger: SpacyTagger
    sources: list[SourceEntry]
    recipe: dict[str, Any]
    """The settings that decide the rows."""
    inputs: str
    is_needed: bool


def find(recipe: Recipe) -> list[Article]:
    for url in filter(is_url, recipe.sources):
        raise DiscorpusError(f"{Url.parse(url)}: only dumps can be read from a URL. Download this first.")
    return find_articles([Path(source).expanduser() for source in recipe.sources])


def collect(
    recipe: Recipe, workspace: Workspace, articles: list[Article], allow_shrink: bool
) -> TreebankBuild:
    """Checksum the articles, and see whether any input has changed. The workspace must be locked."""
    settings, tagger, previous = recipe.connectives or Connectives(), SpacyTagger(), workspace.latest(KIND)
    if is_made_from_corpus(workspace):
        raise DiscorpusError(
            f"{workspace.root} is for examples from posts. Give the treebank another folder."
        )
    # A missing raw file is reported on reading, with the line that needs it.
    files = [(each.name, [each.annotations, *filter(Path.is_file, [each.raw])]) for each in articles]
    sources = identify(workspace, files)
    deciding = settings.deciding(from_posts=False) | {"shard_rows": recipe.shard_rows}
    inputs = fingerprint(sources, deciding, tagger.fingerprint, VERSION)
    is_needed = not is_current(workspace, inputs)
    if is_needed and not allow_shrink:
        refuse_to_shrink(previous, sources)
    return TreebankBuild(settings, workspace, articles, tagger, sources, deciding, inputs, is_needed)


def reconstruct_all(build: TreebankBuild) -> tuple[list[Example], list[Dropped]]:
    settings, examples, dropped = build.settings, [], []
    limit = LengthLimit(settings.max_tokens, settings.tokenizer)
    with progress_bar("Reconstructing", len(build.articles), "articles") as progress:
        for article in build.articles:
            for result in reconstruct(article, build.tagger, settings.encoding, settings.skip_misaligned):
                if isinstance(result, Dropped):
                    dropped.append(result)
                elif limit.admits(result):
                    examples.append(result)
                else:
                    dropped.append(Dropped(result.id, "too_long"))
            progress.update()
    if not examples:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in _reasons(dropped).items())
        raise DiscorpusError(
            f"No examples are left from {build.articles[0].annotations.parent} "
            f"({reasons or 'no relations'}), so nothing was published. "
            "Give a corpus that has Explicit or Implicit relations."
        )
    return examples, dropped


def split(build: TreebankBuild, examples: list[Example]) -> Sequence[list[Example]]:
    train, validation, test = (share / sum(build.settings.shares) for share in build.settings.shares)
    texts = same_text(build.articles)
    named = {1: build.settings.validation_articles, 2: build.settings.test_articles}
    if patterns := {at: names for at, names in named.items() if names}:
        if build.settings.split == "paper":
            raise DiscorpusError('split = "paper" cannot go with validation_articles or test_articles.')
        return split_by_name(examples, patterns, (train, validation, test), build.settings.seed, texts)
    if build.settings.split == "paper":
        return split_as_paper(examples, (train, validation, test), texts)
    return split_by_hash(examples, (train, validation, test), build.settings.seed, texts)


def write_and_publish(
    build: TreebankBuild, examples: list[Example], splits: Sequence[list[Example]], dropped: list[Dropped]
) -> None:
    kept = {example.id for rows in splits for example in rows}
    dropped = dropped + [Dropped(each.id, "split_boundary") for each in examples if each.id not in kept]
    staging = build.workspace.scratch()
    manifest = Manifest(
        kind=KIND,
        inputs=build.inputs,
        counts=Counts(read=len(kept) + len(dropped), kept=len(kept), dropped=_reasons(dropped)),
        recipe=build.recipe,
        models={"sentences": {"name": build.tagger.name, "fingerprint": build.tagger.fingerprint}},
        versions={"reconstruction": VERSION},
        sources=build.sources,
        shards=[
            shard
            for name, rows in zip(SPLITS, splits, strict=True)
            for shard in write_split(staging, name, as_table(rows), build.recipe["shard_rows"])
        ],
    )
    lines = ["id\treason\n", *(f"{each.id}\t{each.reason}\n" for each in dropped)]
    write_text(build.workspace.private / DROPPED_FILE, "".join(lines))
    publish(build.workspace, staging, manifest, DOCUMENTS)


def _reasons(dropped: list[Dropped]) -> dict[str, int]:
    return dict(Counter(each.reason for each in dropped).most_common())
