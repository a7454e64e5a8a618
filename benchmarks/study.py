"""`stats` and `search` on a large corpus, beside DuckDB queries that give the same answers.

    python benchmarks/study.py DIR LARGE [--rows 1000000] [--only WORD]

LARGE is made if it is missing: copies of the posts in DIR, with new ids and threads. No row group holds a
text twice, so that compression is no better than it really is. Each question is a new process, start-up
included, and the time is the best of `--repeats`. It stops if the two answers differ.
"""

import argparse
import json
import os
import shlex
import subprocess
import sys
import time
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

_DUCKDB = "import duckdb, json, sys; print(json.dumps(duckdb.sql(sys.argv[1]).fetchall()))"
_ITEMS = {
    "relation": "SELECT {by} AS g, thread_id, unnest(tree).relation AS v FROM posts",
    "connective": """SELECT g, thread_id, lower(v) AS v FROM (SELECT {by} AS g, thread_id, unnest(
        [text[c.start + 1 : c."end"] FOR c IN connectives IF c.start < c."end"]) AS v FROM posts)""",
}
# The share, and its standard error with threads as clusters.
_STATS = """
WITH cells AS MATERIALIZED (SELECT g, thread_id, v, count(*) AS y FROM ({items}) GROUP BY ALL),
threads AS MATERIALIZED (SELECT g, thread_id, sum(y)::DOUBLE AS n FROM cells GROUP BY ALL),
groups AS (SELECT g, sum(n) AS total, sum(n * n) AS nn FROM threads GROUP BY g),
sums AS (SELECT g, v, sum(y) AS k, sum(y * y) AS yy, sum(y * n) AS yn FROM cells JOIN threads
    USING (g, thread_id) GROUP BY ALL)
SELECT k, g, v, k / total AS p, sqrt(abs(yy - 2 * p * yn + p * p * nn)) / total
FROM sums JOIN groups USING (g)
"""
_SIDES = """text[edus[n.first + 1].start + 1 : edus[n.split + 1]."end"] AS l,
    text[edus[n.split + 2].start + 1 : edus[n.last + 1]."end"] AS r"""
# Texts are cut only for the sample.
_SEARCH = f"""
CREATE TEMP TABLE hits AS {{hits}};
CREATE TEMP TABLE drawn AS FROM hits USING SAMPLE reservoir(20 ROWS) REPEATABLE (0);
SELECT (SELECT count(*) FROM hits), id, {_SIDES} FROM (
    SELECT id, text, edus, list_filter(tree, lambda n: n.split = drawn.split)[1] AS n
    FROM posts JOIN drawn USING (id))
"""
_CONTRASTS = """SELECT id, n.split FROM (SELECT id, unnest(tree) AS n FROM posts)
    WHERE n.relation = 'Contrast' AND n.confidence >= 0.5"""
_WITH_WORD = f"""SELECT id, n.split FROM (SELECT id, n, {_SIDES} FROM (
    SELECT id, text, edus, unnest(list_filter(tree, lambda n: n.relation = 'Contrast')) AS n FROM posts
    WHERE contains(lower(text), 'money')))
    WHERE (n.nuclearity[1] = 'N' AND regexp_matches(l, '(?i)\\bmoney\\b'))
    OR (n.nuclearity[2] = 'N' AND regexp_matches(r, '(?i)\\bmoney\\b'))"""
_BECAUSE = """
CREATE TEMP TABLE hits AS SELECT id, unnest([c.start FOR c IN connectives
    IF c."end" - c.start = 7 AND lower(text[c.start + 1 : c."end"]) = 'because']) AS start FROM posts;
CREATE TEMP TABLE drawn AS FROM hits USING SAMPLE reservoir(20 ROWS) REPEATABLE (0);
SELECT (SELECT count(*) FROM hits), id,
    text[c.arg1_start + 1 : c.arg1_end], text[c.arg2_start + 1 : c.arg2_end]
FROM (SELECT id, text, list_filter(connectives, lambda c: c.start = drawn.start)[1] AS c
    FROM posts JOIN drawn USING (id))
"""
_SUBREDDIT = "coalesce(subreddit, '')"
_MONTH = "coalesce(epoch_us(date_trunc('month', make_timestamp(epoch_us(created_utc)))), 0)"
QUESTIONS = {
    "stats --by subreddit": _STATS.format(items=_ITEMS["relation"].format(by=_SUBREDDIT)),
    "stats --by month": _STATS.format(items=_ITEMS["relation"].format(by=_MONTH)),
    "stats --by subreddit --of connective": _STATS.format(items=_ITEMS["connective"].format(by=_SUBREDDIT)),
    "search --relation Contrast --min-confidence 0.5": _SEARCH.format(hits=_CONTRASTS),
    "search --relation Contrast --nucleus money": _SEARCH.format(hits=_WITH_WORD),
    "search --connective because": _BECAUSE,
}


def make_corpus(model, folder, rows):
    import polars as pl

    from discorpus import open_corpus
    from discorpus.pipelines.storage.shards import shard_path, write_shard
    from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS

    corpus = open_corpus(model)
    posts, shards = corpus.frame().drop("split"), []
    size = min(20_000, len(posts))
    for number, start in enumerate(range(0, rows, size)):
        drawn = posts.sample(min(size, rows - start), seed=number).sort("created_utc")
        drawn = drawn.with_columns(pl.col("id", "thread_id") + f"x{number}")
        path = shard_path(SPLITS[start * len(SPLITS) // rows], number)
        shards.append(write_shard(folder, path, drawn.to_arrow().cast(corpus.schema)))
    (folder / MANIFEST_FILE).write_text(replace(corpus.manifest, shards=shards).to_json())


def measure(arguments, repeats):
    """The answer, and the best run's seconds, CPU seconds and gigabytes."""
    runs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments], stdout=subprocess.PIPE) as process:
            output = process.stdout.read()
            usage = os.wait4(process.pid, 0)[2]
        runs.append((time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20))
    return json.loads(output), min(runs)


def compare(folder, only, repeats):
    print("| Question | Seconds | CPU | GB | DuckDB's seconds | CPU | GB | Ratio |\n|---|" + "--:|" * 7)
    view = f"SET enable_progress_bar = false; CREATE VIEW posts AS FROM '{folder}/*/*.parquet';"
    for question, query in QUESTIONS.items():
        if only not in question:
            continue
        ours, our_cost = measure(["-m", "discorpus", *shlex.split(question), str(folder), "--json"], repeats)
        theirs, their_cost = measure(["-c", _DUCKDB, view + query], repeats)
        if "total" in ours:
            found = ours["total"], theirs[0][0]
        else:
            found = sum(row["count"] for row in ours["rows"]), sum(row[0] for row in theirs)
        if found[0] != found[1]:
            sys.exit(f"{question}: we count {found[0]:,}, and DuckDB {found[1]:,}")
        costs = " | ".join(f"{each:.2f}" for each in (*our_cost, *their_cost, our_cost[0] / their_cost[0]))
        print(f"| `{question}` | {costs} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("dir")
    parser.add_argument("large", type=Path)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--only", default="", help="the questions that hold this word")
    options = parser.parse_args()
    if not options.large.exists():  # In another process, as a child's peak memory starts at its parent's.
        maker = get_context("spawn").Process(
            target=make_corpus, args=(options.dir, options.large, options.rows)
        )
        maker.start()
        maker.join()
    compare(options.large, options.only, options.repeats)
