"""Opening a release of any kind."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS, Manifest, read_manifest

if TYPE_CHECKING:
    import polars as pl

DATASET_MARK = "private/discorpus-dataset"


@dataclass(frozen=True)
class Release:
    """One published version of a dataset. Wherever `split` is None, all splits are meant."""

    path: Path
    """The release's own folder, so that a refresh cannot change the data under a reader."""
    manifest: Manifest

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def schema(self) -> pa.Schema:
        return pq.read_schema(self.files()[0])

    def files(self, split: str | None = None) -> list[Path]:
        if split is not None and split not in SPLITS:
            raise DiscorpusError(f"There is no split '{split}': choose from {', '.join(SPLITS)}.")
        return [self.path / shard.path for shard in self.manifest.shards if split in (None, shard.split)]

    def batches(
        self, split: str | None = None, columns: Sequence[str] | None = None, size: int = 1024
    ) -> Iterator[pa.RecordBatch]:
        """Stream the rows in order, at most `size` at a time."""
        for path in self.files(split):
            with pq.ParquetFile(path) as shard:
                yield from shard.iter_batches(size, columns=columns)

    def rows(
        self, split: str | None = None, columns: Sequence[str] | None = None
    ) -> Iterator[dict[str, Any]]:
        for batch in self.batches(split, columns):
            yield from batch.to_pylist()

    def scan(self, split: str | None = None) -> pl.LazyFrame:
        """The rows as a lazy Polars frame, each with its `split`, unless the recipe kept such a column."""
        import polars as pl

        def scan(name: str, files: Iterable[Path]) -> pl.LazyFrame:
            scanned = pl.scan_parquet(list(files), glob=False, hive_partitioning=False)
            return scanned if has_split else scanned.with_columns(split=pl.lit(name))

        files, has_split = self.files(split), "split" in self.schema.names
        if not files:
            return scan("", self.files()[:1]).clear()
        return pl.concat(scan(*group) for group in groupby(files, lambda file: file.parent.name))

    def frame(self, split: str | None = None) -> pl.DataFrame:
        return self.scan(split).collect()


def is_dataset(folder: Path) -> bool:
    """Whether a build has written into `folder`. Format 1 left no mark, so it is known by its other files."""
    private = {f"private/{path.name}" for path in folder.glob("private/*")}  # Empty if it is closed to us.
    if DATASET_MARK in private or private >= {"private/.gitignore", "private/salt"}:
        return True
    return any(path.parent.name.isdecimal() for path in folder.glob(f"releases/*/{MANIFEST_FILE}"))


def open_release(path: str | Path, kind: str | None = None) -> Release:
    """Open a release's folder, or the latest release of a dataset's folder."""
    given = Path(path).expanduser()
    for folder in (given.resolve(), (given / "latest").resolve()):
        if (folder / MANIFEST_FILE).is_file():
            manifest = read_manifest(folder / MANIFEST_FILE)
            if kind not in (None, manifest.kind):
                raise DiscorpusError(f"{path} holds {manifest.kind}, and this needs a dataset of {kind}.")
            return Release(folder, manifest)
    command = "connectives" if kind == "connectives" else "build"
    raise DiscorpusError(f"{path} holds no release. Give the --out folder of `discorpus {command}`.")
