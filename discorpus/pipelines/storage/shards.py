"""Putting Parquet files into a release that is being staged."""

from collections.abc import Iterable
from pathlib import Path

import pyarrow as pa

from discorpus.pipelines.storage.parquet import write_parquet
from discorpus.schemas.fingerprint import checksum
from discorpus.schemas.release.manifest import Shard
from discorpus.schemas.release.reader import Release


def shard_path(split: str, number: int, partition: str = "part") -> str:
    return f"{split}/{partition}-{number:05d}.parquet"


def write_shard(staging: Path, path: str, table: pa.Table, inputs: str = "") -> Shard:
    file = staging / path
    write_parquet(file, table)
    return Shard(path, file.parent.name, table.num_rows, file.stat().st_size, checksum(file), inputs)


def write_split(staging: Path, split: str, table: pa.Table, shard_rows: int) -> list[Shard]:
    """Write a split that fits in memory. An empty one has no shard."""
    return [
        write_shard(staging, shard_path(split, number), table.slice(start, shard_rows))
        for number, start in enumerate(range(0, table.num_rows, shard_rows))
    ]


def is_intact(release: Path, shard: Shard) -> bool:
    file = release / shard.path
    return file.is_file() and checksum(file) == shard.checksum


def link_shard(release: Path, staging: Path, shard: Shard) -> None:
    """Share a shard with an earlier release, in place of any copy that is already staged."""
    file = staging / shard.path
    file.parent.mkdir(exist_ok=True)
    file.unlink(missing_ok=True)
    file.hardlink_to(release / shard.path)


def unshared(release: Release, other: Release) -> list[Shard]:
    shared = {(shard.split, shard.checksum) for shard in other.manifest.shards}
    return [shard for shard in release.manifest.shards if (shard.split, shard.checksum) not in shared]


def distinct_files(releases: Iterable[Release]) -> list[Path]:
    """Their shards, with one name for each that they share by a hard link."""
    return list({file.stat().st_ino: file for release in releases for file in release.files()}.values())
