"""Counting the records that are dropped, and keeping some of each kind to look at."""

import random
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import polars as pl
import pyarrow as pa

from discorpus.pipelines.storage.grouping import FILE_ROWS
from discorpus.pipelines.storage.parquet import read_parquet, write_parquet
from discorpus.schemas.post import REASONS
from discorpus.schemas.release.columns import RECORD_COLUMNS

EXAMPLES_FILE = "rejects/dropped.parquet"
_EXAMPLES = 100


class Sample:
    """A random few of the addresses that it is given, in a random order."""

    def __init__(self, size: int) -> None:
        self.addresses: list[int] = []
        self._size, self._seed = size, random.getrandbits(32)

    def add(self, addresses: pl.Series) -> None:
        if self._size:
            seen = pl.DataFrame({"at": pl.Series(self.addresses, dtype=pl.Int64).append(addresses)})
            self.addresses = seen.sort(pl.col("at").hash(self._seed)).head(self._size)["at"].to_list()


class Funnel:
    def __init__(
        self, dropped: dict[str, int], further_reasons: Iterable[str] = (), sampled: int = 0
    ) -> None:
        self._dropped = Counter(dropped)
        self._examples: dict[str, list[int]] = {reason: [] for reason in (*REASONS, *further_reasons)}
        self.samples = {reason: Sample(sampled) for reason in self._examples}

    @property
    def dropped(self) -> dict[str, int]:
        return {reason: self._dropped[reason] for reason in self._examples}

    def drop(self, frame: pl.DataFrame, reason: str, condition: pl.Expr) -> pl.DataFrame:
        """The rows of `frame` that do not meet `condition`."""
        meets = frame.with_columns(meets=condition.fill_null(False))["meets"]
        gone = frame["at"].filter(meets)
        self._dropped[reason] += len(gone)
        self._examples[reason] = sorted([*self._examples[reason], *gone.bottom_k(_EXAMPLES)])[:_EXAMPLES]
        self.samples[reason].add(gone)
        return frame.filter(~meets) if len(gone) else frame

    def write_examples(self, parts: list[Path], private: Path) -> None:
        """The first records dropped for each reason."""
        reasons: dict[int, dict[int, str]] = {}
        for reason, examples in self._examples.items():
            for at in examples if reason != "forgotten" else ():
                reasons.setdefault(at // FILE_ROWS, {})[at % FILE_ROWS] = reason
        tables = [
            read_parquet(parts[number], RECORD_COLUMNS.names)
            .take(list(rows))
            .add_column(0, "reason", pa.array(list(rows.values())))
            for number, rows in reasons.items()
        ]
        if tables:
            write_parquet(private / EXAMPLES_FILE, pa.concat_tables(tables).sort_by("reason"))
        else:
            (private / EXAMPLES_FILE).unlink(missing_ok=True)
