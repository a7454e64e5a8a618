"""CPU time and peak memory of `report.html` for a large release, and for a refresh that adds one shard.

python benchmarks/report.py LARGE

LARGE is a corpus such as benchmarks/study.py makes. It is not changed.
"""

import resource
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from discorpus.pipelines.posts.report import DOCUMENTS
from discorpus.pipelines.storage.shards import link_shard
from discorpus.schemas.release.reader import Release, open_release

if __name__ == "__main__":
    large, previous = open_release(sys.argv[1]), None
    with tempfile.TemporaryDirectory(dir=large.path.parent) as root:
        for name, shards in ("first", large.manifest.shards[:-1]), ("refresh", large.manifest.shards):
            release = Release(Path(root, name), replace(large.manifest, shards=shards))
            release.path.mkdir()
            for shard in shards:
                link_shard(large.path, release.path, shard)
            start = time.process_time()
            DOCUMENTS(release, previous)
            seconds, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            print(f"{name}: {release.manifest.rows():,} posts, {seconds:.1f} s of CPU, {peak / 2**20:.2f} GB")
            previous = release
