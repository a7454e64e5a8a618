"""Standoff and back, beside a dry run of a build, which also reads and cleans the sources.

    python benchmarks/standoff.py --corpus DIR SOURCE...
    python benchmarks/standoff.py --records 200000

With --records, the corpus is built from `scale.py`'s generated dumps, with its stand-in for the parser.
Each command runs in a new process, with two workers. Memory is the peak of the largest process.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from commands import measure


def generate(folder, records):
    """Run in its own process, as a child's peak memory starts at its parent's."""
    import scale

    from discorpus.pipelines.orchestration.pool import worker_pool
    from discorpus.pipelines.posts.api import build

    scale.generate(folder, records)
    with worker_pool(1) as pool:
        pool.warm_up(scale.use_stand_in)
        build(folder / "dumps", folder / "corpus", workers=1)


def compare(corpus, folder):
    import discorpus

    before, after = map(discorpus.open_corpus, (corpus, folder / "back"))
    same = before.frame().join(after.frame().select("id"), on="id", how="semi", maintain_order="left")
    sizes = [
        sum(file.stat().st_size for file in each.rglob("*.*")) for each in (before.path, folder / "standoff")
    ]
    print(f"\n{after.manifest.counts}\nThe rows that came back are the same: {same.equals(after.frame())}")
    print(f"The release has {sizes[0] / 1e6:,.1f} MB, and its standoff form {sizes[1] / 1e6:,.1f} MB.")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument("--corpus", nargs="+", type=lambda name: Path(name).resolve(strict=True))
    inputs.add_argument("--records", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        corpus, *sources = options.corpus or (folder / "corpus", folder / "dumps")
        if options.records:
            code = f"import pathlib, standoff; standoff.generate(pathlib.Path({name!r}), {options.records})"
            subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)
        print("| Command | Seconds | CPU seconds | MB |\n|---|--:|--:|--:|")
        measure("export", ["export", corpus, "--format", "standoff", "--to", "standoff"], folder)
        measure("rehydrate", ["rehydrate", "standoff", *sources, "--out", "back", "--workers", "2"], folder)
        measure("build --dry-run", ["build", *sources, "--out", "dry", "--dry-run", "--workers", "2"], folder)
        compare(corpus, folder)


if __name__ == "__main__":
    main()
