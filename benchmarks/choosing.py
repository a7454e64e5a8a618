"""The time that `discorpus build` takes to choose a few records from a month, beside two peers.

    python benchmarks/choosing.py RC_2024-02.zst [CASE...]

The dump comes from benchmarks/monthly_dump.py. A case's time is that of the whole command, less that of a
build from a file with only the chosen rows, which has the same start-up and the same texts to parse.
"""

import argparse
import json
import random
import resource
import string
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from xopen import xopen

import discorpus

_draw = random.Random(0)
_NONSENSE = ["".join(_draw.choices(string.ascii_lowercase, k=9)) for _ in range(5000)]
CASES = {
    "subreddit": '[filters]\nsubreddits = ["sub7"]',
    "keyword": '[filters]\nkeywords = ["landlord*"]',
    "5,000 keywords": f"[filters]\nkeywords = {json.dumps(['landlord*', 'rent strike', *_NONSENSE])}",
    "author": f"[filters]\nauthors = {json.dumps([f'user_{7919 * number:x}' for number in range(50)])}",
    "date": "[filters]\nsince = 2024-02-15T12:00:00\nbefore = 2024-02-15T12:05:00",
    "share": "[sample]\nshare = 0.0001",
    "threads": '[filters]\nkeywords = ["landlord"]\nkeywords_in = "thread"',
}


def decompress(dump: Path) -> None:
    with xopen(dump, "rb", threads=0) as stream:
        while stream.read(2**20):
            pass


def loop(dump: Path) -> None:
    with xopen(dump, "rb", threads=0) as lines:
        sum(json.loads(line)["subreddit"] == "sub7" for line in lines)


PEERS = {"decompress": decompress, "loop": loop}


def build(source: Path, out: Path, recipe: Path) -> dict[str, float]:
    """Seconds, CPU seconds of the command and its children, and the most memory of any of them."""
    command = [sys.executable, "-m", "discorpus", "build", source, "--out", out, "--config", recipe]
    start, used, peak = time.perf_counter(), dict[int, float](), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while True:
        with suppress(psutil.NoSuchProcess):
            for each in (process, *process.children(recursive=True)):
                used[each.pid], peak = sum(each.cpu_times()[:2]), max(peak, each.memory_info().rss)
        with suppress(psutil.TimeoutExpired):
            if process.wait(0.25):
                raise SystemExit(f"Failed: {' '.join(map(str, command))}")
            return {"seconds": time.perf_counter() - start, "cpu": sum(used.values()), "peak_mb": peak >> 20}


def measure(dump: Path, case: str, folder: Path) -> dict[str, float]:
    if case in PEERS:
        start, cpu = time.perf_counter(), time.process_time()
        PEERS[case](dump)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
        return {"seconds": time.perf_counter() - start, "cpu": time.process_time() - cpu, "peak_mb": peak}
    (folder / "case.toml").write_text(CASES[case])
    (folder / "plain.toml").write_text("")
    whole = build(dump, folder / "whole", folder / "case.toml")
    rows = discorpus.open_corpus(folder / "whole").frame().select("id", "thread_id", "created_utc", "text")
    rows.write_ndjson(folder / "chosen.jsonl")
    rest = build(folder / "chosen.jsonl", folder / "rest", folder / "plain.toml")
    beyond = {name: whole[name] - rest[name] for name in ("seconds", "cpu")}
    return beyond | {"peak_mb": whole["peak_mb"], "rows": len(rows), "whole_seconds": whole["seconds"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dump", type=Path, metavar="DUMP")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of: {', '.join([*PEERS, *CASES])}")
    arguments, unit = parser.parse_args(), 0.0
    for case in dict.fromkeys(["decompress", *(arguments.cases or [*PEERS, *CASES])]):
        with tempfile.TemporaryDirectory() as scratch:
            figures = measure(arguments.dump, case, Path(scratch))
        unit = unit or figures["seconds"]
        figures["times_decompression"] = figures["seconds"] / unit
        print(json.dumps({"case": case} | {name: round(n, 2) for name, n in figures.items()}), flush=True)
