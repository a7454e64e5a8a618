"""A release's counts, for a terminal."""

from discorpus.schemas.release.manifest import SPLITS, Manifest


def describe_counts(manifest: Manifest) -> str:
    counts = manifest.counts
    dropped = sorted(counts.dropped.items(), key=lambda item: -item[1])
    rows = [
        ("Read", counts.read),
        ("Dropped", counts.read - counts.kept),
        *((f"  {reason}", count) for reason, count in dropped if count),
        ("Kept", counts.kept),
        *((f"  {split}", manifest.rows(split)) for split in SPLITS),
    ]
    width = max(len(name) for name, _ in rows)
    return "\n".join(
        f"{name:{width}} {count:>11,} {count / max(counts.read, 1):7.1%}" for name, count in rows
    )
