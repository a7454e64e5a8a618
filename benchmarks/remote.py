"""Reading and publishing over the network, each beside its peer in the same run.

    python benchmarks/remote.py read FILE URL... [--subreddit NAME]
    python benchmarks/remote.py publish DIR s3://BUCKET/PATH

`read` takes a dump or a Parquet file, and URLs of the same file. `publish` is timed beside s3fs or gcsfs
copying the release's folder, and writes under PATH. Each time is the best of three.
"""

import argparse
import time
from collections import deque
from itertools import count
from pathlib import Path

import fsspec

import discorpus
from discorpus.pipelines.remote.urls import without_credentials
from discorpus.pipelines.sources import ReadOptions, find_sources


def compare(jobs):
    """The first is the peer."""
    times = {name: [] for name in jobs}
    for _ in range(3):
        for name, job in jobs.items():
            start, cpu = time.perf_counter(), time.process_time()
            job()
            times[name].append((time.perf_counter() - start, time.process_time() - cpu))
    best = {name: min(each) for name, each in times.items()}
    peer = next(iter(best.values()))[0]
    print("| | Seconds | CPU seconds | Times the first |\n|---|--:|--:|--:|")
    for name, (seconds, cpu) in best.items():
        print(f"| {name} | {seconds:.2f} | {cpu:.2f} | {seconds / peer:.2f} |")


def reading(spec, subreddits):
    options = ReadOptions(subreddits=frozenset(subreddits))
    return lambda: [deque(source.read(options), 0) for source in find_sources([spec], Path())]


def publishing(folder, url):
    (files, _), release, runs = fsspec.url_to_fs(url), discorpus.open_corpus(folder), count()
    place = f"{url}/{time.time_ns()}"
    discorpus.publish(folder, f"{place}/same")
    return {
        "copying the folder": lambda: files.put(str(release.path), f"{place}/{next(runs)}", recursive=True),
        "publish": lambda: discorpus.publish(folder, f"{place}/{next(runs)}"),
        "publish, nothing new": lambda: discorpus.publish(folder, f"{place}/same"),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("job", choices=["read", "publish"])
    parser.add_argument("path")
    parser.add_argument("urls", nargs="+")
    parser.add_argument("--subreddit", action="append", default=[])
    options = parser.parse_args()
    if options.job == "publish":
        compare(publishing(options.path, options.urls[0]))
    else:
        specs = (options.path, *options.urls)
        compare({without_credentials(spec): reading(spec, options.subreddit) for spec in specs})


if __name__ == "__main__":
    main()
