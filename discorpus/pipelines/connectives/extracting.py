"""A worker's job: turning shards of posts into shards of examples, a few posts at a time.

Beside them it keeps the posts that gave examples, in a private file. By these `forget` knows whose an
example is, even after the corpus has been pruned or moved.
"""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from discorpus.annotators.connectives.lengths import LengthLimit
from discorpus.annotators.connectives.parsed import examples_in
from discorpus.annotators.connectives.reconstruction import Dropped
from discorpus.pipelines.posts import keys
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.forgetting.search import ARTICLES_FOLDER
from discorpus.pipelines.storage.parquet import open_parquet, write_parquet
from discorpus.pipelines.storage.shards import shard_path, write_shard
from discorpus.schemas.connectives.dataset import EXAMPLE_COLUMNS, as_table
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.release.manifest import Shard
from discorpus.schemas.tree import Connective

_KEPT_COLUMNS = ["id", "author", "subreddit", "created_utc", "text", "omitted"]
_BATCH_POSTS = 256
_COUNTS = b"counts"


@dataclass(frozen=True)
class Extraction:
    private: Path
    staging: Path
    min_confidence: float
    limit: LengthLimit
    shard_rows: int

    def __call__(self, files: dict[str, Path]) -> list[Shard]:
        """`files` are shards of posts, each under the fingerprint of all that decides its examples."""
        return [shard for inputs, file in files.items() for shard in self._shards(file, inputs)]

    def _shards(self, file: Path, inputs: str) -> Iterator[Shard]:
        counts, articles, waiting, number = Counter[str](), [], EXAMPLE_COLUMNS.empty_table(), 0

        def written(table: pa.Table) -> Shard:
            return write_shard(self.staging, shard_path(file.parent.name, number, file.stem), table, inputs)

        with open_parquet(file) as posts:
            for batch in posts.iter_batches(_BATCH_POSTS, columns=[*_KEPT_COLUMNS, "edus", "connectives"]):
                examples, kept = self._examples(pa.table(batch), counts)
                articles.append(kept)
                waiting = pa.concat_tables([waiting, as_table(examples)])
                while len(waiting) >= self.shard_rows:
                    yield written(waiting[: self.shard_rows])
                    waiting, number = waiting[self.shard_rows :], number + 1
        if len(waiting):
            yield written(waiting)
        table = pa.concat_tables(articles).replace_schema_metadata({_COUNTS: json.dumps(counts)})
        write_parquet(articles_file(self.private, inputs), table)

    def _examples(self, batch: pa.Table, counts: Counter[str]) -> tuple[list[Example], pa.Table]:
        """The examples, and the posts that gave them."""
        texts = batch["text"].to_pylist()
        signatures = keys.signature_column(keys.signatures(texts))
        posts = batch.select(_KEPT_COLUMNS).append_column("_signature", signatures)
        forgotten = ForgetList.load(self.private).matches(posts).gone
        examples, numbers = list[Example](), list[int]()
        rows = batch.select(["id", "edus", "connectives", "omitted"]).to_pylist()
        for row, text, is_forgotten in zip(rows, texts, forgotten, strict=True):
            before, connectives = len(examples), [Connective(**each) for each in row["connectives"] or ()]
            counts["read"] += len(connectives)
            if connectives and not is_forgotten:
                starts, gaps = (
                    [edu["start"] for edu in row["edus"]],
                    [gap["at"] for gap in row["omitted"] or ()],
                )
                for result in examples_in(row["id"], text, starts, connectives, gaps, self.min_confidence):
                    if isinstance(result, Dropped):
                        counts[result.reason] += 1
                    elif self.limit.admits(result):
                        examples.append(result)
                    else:
                        counts["too_long"] += 1
            numbers.append(len(examples) - before)
        posts = posts.append_column("_examples", pa.array(numbers, pa.int32()))
        return examples, posts.filter([number > 0 for number in numbers])


def articles_file(private: Path, inputs: str) -> Path:
    return private / ARTICLES_FOLDER / f"{inputs}.parquet"


def stored_counts(private: Path, inputs: str) -> Counter[str]:
    """The relations `read` from one shard of posts, and those dropped for each reason but forgetting."""
    with open_parquet(articles_file(private, inputs)) as file:
        return Counter(json.loads(file.schema_arrow.metadata[_COUNTS]))
