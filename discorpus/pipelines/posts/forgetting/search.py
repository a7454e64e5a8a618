"""Going through a dataset for what a forget list reaches. Nothing here changes a file."""

from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

from discorpus.pipelines.posts import keys
from discorpus.pipelines.posts.forgetting.forget_list import ForgetList, lesson_in
from discorpus.pipelines.posts.forgetting.matching import COLUMNS, Matches
from discorpus.pipelines.storage.parquet import open_parquet
from discorpus.pipelines.storage.shards import distinct_files
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.connectives.dataset import EXAMPLE_COLUMNS

ARTICLES_FOLDER = "articles"
"""In a dataset of connective examples, the private copy of the posts that gave them."""
PARENTS_FOLDER = "history/parents"
"""Whose the records were that no source gives any longer, and that a release may hold as `parent_text`."""

# An entry of another kind reaches rows, but those teach nothing further.
_LEADING_FURTHER = {"post", "id", "text", "signature"}


class Search:
    """Every file that holds posts, or words from them."""

    def __init__(self, workspace: Workspace) -> None:
        private = workspace.private
        self.releases = [workspace.release(name) for name in workspace.names()]
        self.parts = sorted(private.glob("records/[!.]*.parquet"))
        self.examples = sorted(private.glob("rejects/[!.]*.parquet"))
        self.articles = sorted(private.glob(f"{ARTICLES_FOLDER}/[!.]*.parquet"))
        self.caches = sorted(private.glob("annotations/**/[!.]*.parquet"))
        self.caches += sorted(private.glob(f"{PARENTS_FOLDER}/[!.]*.parquet"))
        self.shards = distinct_files(self.releases)

    def completed(self, forgotten: ForgetList) -> ForgetList:
        """The list with the named posts' ids, texts and titles, and with their copies."""
        forgotten = forgotten.plus(entry for part in self.parts for entry in lesson_in(part))
        while True:
            learnt = [
                entry
                for table in self._signed_tables(wanted=bool(forgotten.signatures))
                for entry in filter(forgotten.lacks, forgotten.matches(table).lesson())
            ]
            forgotten = forgotten.plus(learnt)
            if _LEADING_FURTHER.isdisjoint(entry.kind for entry in learnt):
                return forgotten

    def _signed_tables(self, wanted: bool) -> Iterator[pa.Table]:
        """Caches come last, so that a text is listed with its date if any file has that."""
        # Signing is slow, and the newest release's texts have their signatures in the parts.
        newest = self.releases[-1].files() if self.releases and self.parts else []
        in_parts = {file.stat().st_ino for file in newest}
        yield from map(read_table, (*self.parts, *self.articles))
        for file in (*self.examples, *self.shards):
            table = read_table(file)
            if wanted and "text" in table.column_names and file.stat().st_ino not in in_parts:
                signatures = keys.signatures(table["text"].to_pylist())
                table = table.append_column("_signature", keys.signature_column(signatures))
            yield table
        yield from map(read_table, self.caches)


def read_table(file: Path) -> pa.Table:
    with open_parquet(file) as opened:
        if (names := opened.schema_arrow.names) == EXAMPLE_COLUMNS.names:
            return opened.read(["article"])
        wanted = COLUMNS if "text" in names else ("id", "author", "subreddit", "_text_key", "edus")
        return opened.read([name for name in names if name in wanted])


def is_touched(found: Matches) -> bool:
    return bool(found.gone.any() or found.untitled.any() or found.orphaned.any())
