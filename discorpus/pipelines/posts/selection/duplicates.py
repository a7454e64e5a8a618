"""Equal and similar texts: among the candidates, and between them and all that was ever published."""

import os
import uuid
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from discorpus.pipelines.posts import keys
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.recipe import Duplicates
from discorpus.pipelines.storage.grouping import Frames, Grouper, Stored
from discorpus.pipelines.storage.parquet import read_parquet

_ENTRY = np.dtype(
    [("at", "i8"), ("priority", "i8"), ("split", "i1"), ("signature", "u1", keys.SIGNATURE_BYTES)]
)
_AT_ONCE = 200_000
# What a text of the past asks of its copies, if not to be in its split.
_NOWHERE, _ANYWHERE = -1, -2
_PAST = -(2**62)  # A priority from here up to half of it marks a text of the past.
_DEMAND = (
    pl.when("is_deleted").then(_NOWHERE).otherwise(pl.col("split").cast(pl.Int8).fill_null(_ANYWHERE))
).cast(pl.Int8)


def without_duplicates(
    usable: Frames,
    past: Frames,
    parts: list[Path],
    past_files: list[Path],
    settings: Duplicates,
    grouper: Grouper,
    funnel: Funnel,
) -> Iterator[pl.DataFrame]:
    """One record for each text, in the frames of `grouper.by_key` for `text_key`.

    A copy of a text that was published never gets into another split, and none follows a deleted post.
    """
    distinct, vacated = grouper.store(), grouper.store()
    for frame, texts in zip(
        grouper.by_key(usable, "text_key"), grouper.by_key(past, "text_key"), strict=True
    ):
        texts = texts.select("text_key", at="past_at", demand=_DEMAND).filter(pl.col("demand") != _ANYWHERE)
        demands = texts.sort(pl.col("demand") == _NOWHERE, "at").unique("text_key", keep="last")
        frame = _obeying(frame.join(demands.drop("at"), on="text_key", how="left"), funnel)
        frame = funnel.drop(
            frame.sort("priority", "at"), "duplicate", ~pl.col("text_key").is_first_distinct()
        )
        distinct.add(frame)
        # A text that is still with its own record needs no stand-in to keep its near copies out.
        vacated.add(demands.join(frame.filter("is_noted"), on="text_key", how="anti"))
    copies = pl.Series(dtype=pl.Int64)
    demands = pl.DataFrame(schema={"at": pl.Int64, "demand": pl.Int8})
    if settings.near:
        path = grouper.scratch / uuid.uuid4().hex
        _write_entries(path, distinct, parts, vacated, past_files, grouper)
        copies, demands = _near_copies(path, settings.threshold, grouper)
        path.unlink()
    for frame in distinct:
        frame = funnel.drop(frame, "duplicate", ~pl.col("is_newest") | pl.col("at").is_in(copies.implode()))
        yield _obeying(frame.join(demands, on="at", how="left"), funnel)


def _obeying(frame: pl.DataFrame, funnel: Funnel) -> pl.DataFrame:
    """Drop the records whose `demand` cannot be met. One that is tied to no thread moves instead."""
    demand = pl.col("demand")
    is_astray = ~pl.col("is_noted") & pl.col("is_newest") & (demand != pl.col("split").cast(pl.Int8))
    frame = funnel.drop(frame, "duplicate", is_astray & ((demand == _NOWHERE) | ~pl.col("is_free")))
    split = pl.when(is_astray).then(demand.cast(pl.UInt8, strict=False)).otherwise("split")
    # Once it has a split from the past, a second demand must not move it again.
    return frame.with_columns(split=split, is_free=pl.col("is_free") & demand.is_null()).drop("demand")


def _near_copies(path: Path, threshold: float, grouper: Grouper) -> tuple[pl.Series, pl.DataFrame]:
    """By MinHash and banding, with the signatures on disk.

    Returns the addresses of the records that resemble one with a better claim (a lower `priority`, or
    address), and the `demand` on each that resembles a text of the past.
    """
    count = path.stat().st_size // _ENTRY.itemsize
    is_copy = np.zeros(count, bool)
    copies, demands = [np.empty(0, "i8")], [pl.DataFrame(schema={"at": pl.Int64, "demand": pl.Int8})]
    entry, is_past = pl.col("entry"), pl.col("priority") < _PAST // 2
    for band in range(keys.BANDS if count else 0):
        for frame in grouper.by_key(_band(path, band, count), "key"):
            # Comparing each with the best of its bucket alone keeps a template's thousands of copies linear.
            pairs = (
                frame.filter(pl.col("key").is_duplicated())
                .sort("key", "priority", "entry")
                .with_columns(past=pl.when(is_past).then(entry).first().over("key"))
                .filter(~is_past)
                .with_columns(best=entry.first().over("key"))
            )
            pairs = pairs.filter(~is_copy[pairs["entry"].to_numpy()])
            for numbers, own, _ in _similar(path, pairs.filter(entry != pl.col("best")), "best", threshold):
                is_copy[numbers] = True
                copies.append(own["at"])
            for _, own, other in _similar(path, pairs.drop_nulls("past"), "past", threshold):
                demands.append(pl.DataFrame({"at": own["at"].copy(), "demand": other["split"].copy()}))
        demands = [pl.concat(demands).unique()]
    demand = pl.col("demand")
    one_demand = pl.when(demand.n_unique() == 1).then(demand.first()).otherwise(_NOWHERE).cast(pl.Int8)
    return pl.Series(np.concatenate(copies)), demands[0].group_by("at").agg(demand=one_demand)


def _similar(
    path: Path, pairs: pl.DataFrame, partner: str, threshold: float
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Of the pairs that are alike: the first's number and entry, and its partner's entry."""
    for chunk in pairs.iter_slices(_AT_ONCE):
        numbers = chunk["entry"].to_numpy()
        own, other = _entries(path, numbers), _entries(path, chunk[partner].to_numpy())
        alike = keys.similarity(own["signature"], other["signature"]) >= threshold
        yield numbers[alike], own[alike], other[alike]


def _write_entries(
    path: Path, distinct: Stored, parts: list[Path], vacated: Stored, past_files: list[Path], grouper: Grouper
) -> None:
    present = (frame.select("at", "priority", split=pl.lit(0, pl.Int8)) for frame in distinct)
    past = (
        frame.select("at", priority=pl.col("demand").cast(pl.Int64) + _PAST, split="demand")
        for frame in vacated
    )
    with path.open("wb") as file:
        for frames, files in (present, parts), (past, past_files):
            for number, frame in grouper.by_file(frames):
                signatures = keys.signature_rows(read_parquet(files[number], ["_signature"])["_signature"])
                entries = np.empty(len(frame), _ENTRY)
                for name in ("at", "priority", "split"):
                    entries[name] = frame[name].to_numpy()
                entries["signature"] = signatures[frame["offset"].to_numpy()]
                file.write(entries.tobytes())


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
