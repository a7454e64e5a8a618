"""What changed between two releases."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from discorpus.pipelines.storage.shards import unshared
from discorpus.schemas.release.reader import Release


@dataclass(frozen=True)
class Difference:
    old: str
    new: str
    added: list[str]
    removed: list[str]
    changed: list[str]
    """The ids of rows that differ in a column or in their split."""
    settings: dict[str, tuple[Any, Any]]
    """Old and new values in the recipe, the models and the versions of our steps, by dotted key."""
    sources: dict[str, list[str]]

    def __str__(self) -> str:
        lines = [f"From release {self.old} to {self.new}"]
        for label, ids in (("added", self.added), ("removed", self.removed), ("changed", self.changed)):
            examples = f"  ({', '.join(ids[:5])}{', ...' if len(ids) > 5 else ''})" if ids else ""
            lines.append(f"  {label:8}{len(ids):>11,}{examples}")
        lines += [f"Sources {label}: {', '.join(names)}" for label, names in self.sources.items() if names]
        lines += [f"{key}: {old} -> {new}" for key, (old, new) in self.settings.items()]
        return "\n".join(lines if self.settings else [*lines, "The recipe and the models are the same."])


def compare(old: Release, new: Release) -> Difference:
    rows = _row_hashes(old, new).join(
        _row_hashes(new, old), on="id", how="full", coalesce=True, suffix="_new"
    )

    def ids(condition: pl.Expr) -> list[str]:
        return rows.filter(condition)["id"].sort().to_list()

    before, after = _settings(old), _settings(new)
    was, now = ({(each.name, each.checksum) for each in release.manifest.sources} for release in (old, new))
    gone, come = ({name for name, _ in sources} for sources in (was - now, now - was))
    return Difference(
        old.name,
        new.name,
        added=ids(pl.col("hash").is_null()),
        removed=ids(pl.col("hash_new").is_null()),
        changed=ids(pl.col("hash") != pl.col("hash_new")),
        settings={
            key: (before.get(key), after.get(key))
            for key in before | after
            if before.get(key) != after.get(key)
        },
        sources={
            "added": sorted(come - gone),
            "removed": sorted(gone - come),
            "changed": sorted(gone & come),
        },
    )


def _row_hashes(release: Release, other: Release) -> pl.DataFrame:
    """Shards that both releases have are not read."""
    hashes = [
        pl.read_parquet(release.path / shard.path, glob=False).select(
            "id", hash=pl.struct(pl.all(), pl.lit(shard.split).alias("_split")).hash()
        )
        for shard in unshared(release, other)
    ]
    return pl.concat([pl.DataFrame(schema={"id": pl.String, "hash": pl.UInt64}), *hashes])


def _settings(release: Release) -> dict[str, Any]:
    manifest, flat = release.manifest, {}
    tables = [("recipe", manifest.recipe), ("models", manifest.models), ("versions", manifest.versions)]
    for prefix, table in tables:  # The list grows as inner tables are met.
        for key, value in table.items():
            if isinstance(value, dict):
                tables.append((f"{prefix}.{key}", value))
            else:
                flat[f"{prefix}.{key}"] = value
    return flat
