"""Finding near-duplicates by MinHash and banding, with the signatures on disk."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from discorpus.pipelines.posts.records import keys
from discorpus.pipelines.posts.selection.frames import Frames, Grouper
from discorpus.pipelines.storage.parquet import read_parquet

_ENTRY = np.dtype([("at", "i8"), ("priority", "i8"), ("signature", "u1", keys.SIGNATURE_BYTES)])
_AT_ONCE = 200_000


def near_duplicates(candidates: Frames, parts: list[Path], threshold: float, grouper: Grouper) -> pl.Series:
    """The addresses of the records that resemble one with a better claim: a lower `priority`, or address."""
    path = grouper.scratch / uuid.uuid4().hex
    count = _write_entries(candidates, parts, grouper, path)
    is_copy = np.zeros(count, bool)
    found = [np.empty(0, "i8")]
    for band in range(keys.BANDS if count else 0):
        for frame in grouper.by_key(_band(path, band, count), "key"):
            # Comparing each with the best of its bucket alone keeps a template's thousands of copies linear.
            pairs = (
                frame.filter(pl.col("key").is_duplicated())
                .sort("key", "priority", "entry")
                .select("entry", best=pl.col("entry").first().over("key"))
                .filter(pl.col("entry") != pl.col("best"))
            )
            for chunk in pairs.filter(~is_copy[pairs["entry"].to_numpy()]).iter_slices(_AT_ONCE):
                numbers = chunk["entry"].to_numpy()
                own, best = _entries(path, numbers), _entries(path, chunk["best"].to_numpy())
                similar = keys.similarity(own["signature"], best["signature"]) >= threshold
                is_copy[numbers[similar]] = True
                found.append(own["at"][similar])
    path.unlink()
    return pl.Series(np.concatenate(found))


def _write_entries(candidates: Frames, parts: list[Path], grouper: Grouper, path: Path) -> int:
    with path.open("wb") as file:
        for number, frame in grouper.by_file(each.select("at", "priority") for each in candidates):
            signatures = keys.signature_rows(read_parquet(parts[number], ["_signature"])["_signature"])
            entries = np.empty(len(frame), _ENTRY)
            entries["at"], entries["priority"] = frame["at"].to_numpy(), frame["priority"].to_numpy()
            entries["signature"] = signatures[frame["offset"].to_numpy()]
            file.write(entries.tobytes())
        return file.tell() // _ENTRY.itemsize


def _band(path: Path, band: int, count: int) -> Iterator[pl.DataFrame]:
    for start in range(0, count, _AT_ONCE):
        entries = np.fromfile(path, _ENTRY, _AT_ONCE, offset=start * _ENTRY.itemsize)
        yield pl.DataFrame(
            {
                "key": keys.band_keys(entries["signature"], band),
                "priority": entries["priority"].copy(),
                "entry": np.arange(start, start + len(entries)),
            }
        )


def _entries(path: Path, numbers: np.ndarray) -> np.ndarray:
    size = _ENTRY.itemsize
    with path.open("rb") as file:  # A memory map would end with the whole file resident.
        descriptor = file.fileno()
        return np.frombuffer(
            b"".join(os.pread(descriptor, size, at) for at in (numbers * size).tolist()), _ENTRY
        )
