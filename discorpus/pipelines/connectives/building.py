"""The steps that turn a corpus into a release of connective examples."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from discorpus.annotators.connectives.articles import Article
from discorpus.annotators.connectives.lengths import LengthLimit
from discorpus.annotators.connectives.reconstruction import VERSION, Dropped, reconstruct
from discorpus.annotators.connectives.splitting import split_as_paper, split_by_hash
from discorpus.annotators.spacy_tagger import SpacyTagger
from discorpus.pipelines.orchestration.progress import progress_bar
from discorpus.pipelines.recipe import Connectives, Recipe
from discorpus.pipelines.storage.publishing import is_current, publish
from discorpus.pipelines.storage.shards import write_split
from discorpus.pipelines.storage.sources import identify, refuse_to_shrink
from discorpus.pipelines.storage.summary import describe_counts
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.connectives.dataset import KIND, ConnectiveDataset, as_table, describe_empty
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.release.manifest import SPLITS, Counts, Manifest

DROPPED_FILE = "dropped.tsv"
_DATA_SETTINGS = {"shares", "split", "seed", "encoding", "skip_misaligned", "max_tokens", "tokenizer"}


@dataclass(frozen=True)
class ConnectivesResult:
    dataset: ConnectiveDataset
    is_new: bool
    """False if no input had changed, so that no release was made."""

    def __str__(self) -> str:
        name, path, empty = self.dataset.name, self.dataset.path, self.dataset.empty_splits
        lines = [describe_counts(self.dataset.manifest)] if self.is_new else []
        if empty:
            lines.append(
                f"Too few articles for three splits: {describe_empty(empty)}, so training is not possible."
            )
        news = "Published release" if self.is_new else "Nothing has changed. The latest release is still"
        return "\n".join([*lines, f"{news} {name}: {path}"])


class Build:
    """The workspace must be locked."""

    def __init__(self, recipe: Recipe, workspace: Workspace, articles: list[Article]) -> None:
        self.settings = recipe.connectives or Connectives()
        self.workspace, self.articles, self.tagger = workspace, articles, SpacyTagger()
        self.previous = workspace.latest(KIND)
        # A missing raw file is reported on reading, with the line that needs it.
        files = [(each.name, [each.annotations, *filter(Path.is_file, [each.raw])]) for each in articles]
        self.sources = identify(workspace, files)
        self.recipe = self.settings.model_dump(mode="json", include=_DATA_SETTINGS)
        self.recipe["shard_rows"] = self.shard_rows = recipe.shard_rows
        if Path(self.settings.tokenizer).is_file():
            self.recipe["tokenizer"] = checksum(Path(self.settings.tokenizer))
        self.inputs = fingerprint(self.sources, self.recipe, self.tagger.fingerprint, VERSION)

    @property
    def is_needed(self) -> bool:
        return not is_current(self.workspace, self.inputs)

    def check_sources(self) -> None:
        refuse_to_shrink(self.previous, self.sources)

    def reconstruct(self) -> tuple[list[Example], list[Dropped]]:
        settings, examples, dropped = self.settings, [], []
        limit = LengthLimit(settings.max_tokens, settings.tokenizer)
        with progress_bar("Reconstructing", len(self.articles), "articles") as progress:
            for article in self.articles:
                for result in reconstruct(article, self.tagger, settings.encoding, settings.skip_misaligned):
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
                f"No examples are left from {self.articles[0].annotations.parent} "
                f"({reasons or 'no relations'}), so nothing was published. "
                "Give a corpus that has Explicit or Implicit relations."
            )
        return examples, dropped

    def split_and_publish(self, examples: list[Example], dropped: list[Dropped]) -> None:
        train, validation, test = (share / sum(self.settings.shares) for share in self.settings.shares)
        if self.settings.split == "paper":
            splits = split_as_paper(examples, (train, validation, test))
        else:
            splits = split_by_hash(examples, (train, validation, test), self.settings.seed)
        kept = {example.id for split in splits for example in split}
        dropped = dropped + [Dropped(each.id, "split_boundary") for each in examples if each.id not in kept]
        staging = self.workspace.scratch()
        manifest = Manifest(
            kind=KIND,
            inputs=self.inputs,
            counts=Counts(read=len(kept) + len(dropped), kept=len(kept), dropped=_reasons(dropped)),
            recipe=self.recipe,
            models={"sentences": {"name": self.tagger.name, "fingerprint": self.tagger.fingerprint}},
            versions={"reconstruction": VERSION},
            sources=self.sources,
            shards=[
                shard
                for name, split in zip(SPLITS, splits, strict=True)
                for shard in write_split(staging, name, as_table(split), self.shard_rows)
            ],
        )
        lines = ["id\treason\n", *(f"{each.id}\t{each.reason}\n" for each in dropped)]
        write_text(self.workspace.private / DROPPED_FILE, "".join(lines))
        publish(self.workspace, staging, manifest)


def _reasons(dropped: list[Dropped]) -> dict[str, int]:
    return dict(Counter(each.reason for each in dropped).most_common())
