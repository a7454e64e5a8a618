"""How the build of connective examples grows, through the command line, and what randomisation costs.

    python benchmarks/connectives.py GDTB [--copies 1 4 8]

Four copies of GDTB have as many relations as the PDTB. Start-up is the time of a build of one article.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from discorpus.annotators.connectives.articles import Article, find_articles
from discorpus.schemas.connectives.dataset import ConnectiveDataset, open_connectives
from discorpus.trainers.connectives.evaluation import ConnectiveScorer


def build(folder: Path, articles: list[Article], copies: int) -> tuple[ConnectiveDataset, float, float]:
    for copy in range(copies):
        for article in articles:
            for kind, file in (("gold", article.annotations), ("raw", article.raw)):
                (folder / "corpus" / kind).mkdir(parents=True, exist_ok=True)
                shutil.copyfile(file, folder / "corpus" / kind / f"{article.name}_{copy}")
    command = [sys.executable, "-m", "discorpus", "connectives", folder / "corpus", "--out", folder / "out"]
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    subprocess.run(command, check=True, capture_output=True)
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return open_connectives(folder / "out"), time.perf_counter() - start, used


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--copies", type=int, nargs="+", default=[1, 4, 8])
    options = parser.parse_args()
    articles = find_articles([options.corpus])
    with tempfile.TemporaryDirectory() as name:
        _, idle_wall, idle_cpu = build(Path(name, "one"), articles[:1], 1)
        print(f"Start-up: {idle_wall:.1f} s, {idle_cpu:.1f} s of CPU")
        for copies in options.copies:
            dataset, wall, cpu = build(Path(name, str(copies)), articles, copies)
            evaluation = ConnectiveScorer(dataset)
            systems = [evaluation.of_baseline(each) for each in ("majority-sense", "authors-majority-sense")]
            start = time.process_time()
            evaluation.compare(*systems)
            print(
                f"{dataset.manifest.counts.read:,} relations: {wall - idle_wall:.1f} s, "
                f"{cpu - idle_cpu:.1f} s of CPU beyond start-up. "
                f"Both tests on {len(evaluation.examples):,} items: "
                f"{time.process_time() - start:.2f} s of CPU"
            )


if __name__ == "__main__":
    main()
