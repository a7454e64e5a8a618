"""How dataset.tar.xz was made: `python make.py OLD`, where OLD is a checkout of 8f27e80.

The sample is cut into sources whose ids, threads, authors or cleaning have changed since that commit.
"""

import csv
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import pyarrow.parquet as pq


def write_table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write_sources(sample, dumps):
    dumps.mkdir()
    (dumps / "posts.ndjson").write_bytes((sample / "sample_submissions.ndjson").read_bytes())
    comments = list(map(json.loads, (sample / "sample_comments.ndjson").read_bytes().splitlines()))
    scripted = [
        {
            "author": f"u/{each['author']}",
            "score": each["score"],
            "link": "https://www.reddit.com/r/{subreddit}/comments/{0}/x/{id}/".format(
                each["link_id"][3:], **each
            ),
            "body": each["body"] + " The rules are at https://example.org/rules and they are short.",
        }
        for each in comments[:16]
    ]
    write_table(dumps / "scripted.csv", scripted)
    unlinked = [
        {name: value for name, value in each.items() if name != "link_id"} for each in comments[16:40]
    ]
    for name, records in ("unlinked", unlinked), ("comments", comments[48:]):
        (dumps / f"{name}.ndjson").write_text("".join(json.dumps(each) + "\n" for each in records))
    for name, start in ("table_a", 40), ("table_b", 44):
        rows = [{"id": n, "text": each["body"]} for n, each in enumerate(comments[start : start + 4], 1)]
        write_table(dumps / f"{name}.csv", rows)


def main(old):
    def run(*arguments):
        command = [sys.executable, "-m", "discorpus", *arguments]
        subprocess.run(command, cwd=folder, env=os.environ | {"PYTHONPATH": str(old)}, check=True)

    def published():
        return [
            row
            for file in sorted(folder.glob("out/latest/*/*.parquet"))
            for row in pq.read_table(file).to_pylist()
        ]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_sources(old / "data/sample", folder / "dumps")
        run("build", "dumps", "--out", "out", "--workers", "1")
        before = published()
        made_up = next(row["id"] for row in before if len(row["id"]) == 19)
        run(
            "forget",
            "out",
            "--id",
            made_up,
            "--id",
            "t3_zzs002",
            "--id",
            "t3_2",
            "--author",
            "sample_user_03",
        )
        left = {row["id"] for row in published()}
        gone = {row["id"]: row["text"] for row in before if row["id"] not in left}
        (folder / "forgotten.json").write_text(json.dumps(gone))
        with tarfile.open(Path(__file__).with_name("dataset.tar.xz"), "w:xz") as archive:
            for part in ("dumps", "out", "forgotten.json"):
                archive.add(
                    folder / part, part, filter=lambda each: each.replace(uname="", gname="", deep=False)
                )


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
