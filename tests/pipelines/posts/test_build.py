import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.schemas.post import REASONS
from discorpus.schemas.release.columns import POST_COLUMNS
from discorpus.schemas.release.corpus import open_corpus
from tests.pipelines.posts.made_up import DAY, JANUARY, comment, dropped, post, rows, text, threads, write

RECIPES = Path(__file__).parents[3] / "data" / "recipes"


def test_every_record_is_kept_or_counted_under_a_reason(build, tmp_path):
    german = "Ich habe heute keine Zeit, weil ich noch sehr viel für die Schule arbeiten und lernen muss."
    corpus = build(
        [
            post(1),
            comment(1, 1),
            comment(2, 1, body="[deleted]"),
            comment(3, 1, body="https://example.com/only-a-link"),
            comment(4, 1, author="AutoModerator"),
            comment(5, 1, body=german),
            comment(6, 1, body=text("c1")),
            comment(7, 1, body="Yes"),
            comment(8, 1, body="word " * 30_000),
            '{"id": "c9", "body": "cut off',
            comment(10, 1, score=-5),
        ],
        filters={"min_score": 0},
    ).corpus
    assert set(rows(corpus)) == {"t3_p1", "t1_c1"}
    assert dropped(corpus) == dict.fromkeys(set(REASONS) - {"forgotten"}, 1)
    rejects = tmp_path / "out/private/rejects"
    [reject] = map(json.loads, next(rejects.glob("*.jsonl")).read_text().splitlines())
    assert (Path(reject["file"]).name, reject["line"]) == ("dump.jsonl", 10)
    examples = read_parquet(rejects / "dropped.parquet").to_pylist()
    assert {row["reason"]: row["text"] for row in examples}["language"] == german


def test_rows_have_the_documented_columns_and_nothing_private(build, tmp_path):
    write(tmp_path / "dumps/b_posts.jsonl", [post(1, selftext="", title="Tea &amp; mail me@example.com")])
    corpus = build(
        [comment(1, 1), comment(2, 2, author="[deleted]", subreddit="u_reader_1")], name="a_comments.jsonl"
    ).corpus
    first, second = (rows(corpus)[id] for id in ("t1_c1", "t1_c2"))
    assert corpus.schema == POST_COLUMNS
    assert (first["thread_id"], first["parent_id"], first["subreddit"]) == ("t3_p1", "t3_p1", "garden")
    assert first["created_utc"] == datetime(2024, 1, 2, 0, 1, tzinfo=UTC)
    assert (first["title"], second["title"]) == ("Tea & mail [email]", None)
    assert (len(first["author"]), second["author"]) == (16, None)
    published = str(rows(corpus)) + "".join(path.read_text() for path in corpus.path.glob("*.*"))
    for secret in ("reader_1", str(tmp_path), (tmp_path / "out/private/salt").read_text()):
        assert secret not in published


def test_odd_posts_survive_with_offsets_that_hold(build):
    odd = ["😀𝒜é́ \u202e", "\ud83d lone", "nul\x00byte", "x" * 5000, "*" * 2000 + "a", "(" * 500]
    records = [post(n, selftext=f"{text(n)} {each} {text(-n - 1)}", title=each) for n, each in enumerate(odd)]
    corpus = build([*records, post(9, id="\ud800", author="\udfff", created_utc=0)]).corpus
    assert len(corpus) == len(odd) + 1
    for each in corpus.posts():
        assert "".join("".join(each.text[start:end] for start, end in each.edus).split()) == "".join(
            each.text.split()
        )
        assert len(each.tree) == len(each.edus) - 1
        assert all(each.text[phrase.start : phrase.end] == phrase.text for phrase in each.keyphrases)


def test_the_copy_retrieved_last_wins_or_else_the_later_source(build, tmp_path):
    write(tmp_path / "dumps/a.jsonl", [post(1, retrieved_on=JANUARY + 9, score=100), post(2), post(3)])
    later = [post(1, retrieved_on=JANUARY + 5), post(2, score=200), post(3, selftext="[removed]")]
    corpus = build(later, name="b.jsonl").corpus
    assert {id: row["score"] for id, row in rows(corpus).items()} == {"t3_p1": 100, "t3_p2": 200}
    assert dropped(corpus) == {"duplicate": 3, "removed": 1}


def test_threads_stay_whole_in_splits_that_follow_the_seed(build):
    first = rows(build(threads(100)).corpus)
    assert all(row["split"] == first[row["thread_id"]]["split"] for row in first.values())
    assert 90 < sum(row["split"] == "train" for row in first.values()) < 150
    assert rows(build(splits={"seed": 1}).corpus) != first
    everything = build(splits={"train": 0, "validation": 0, "test": 1}).corpus
    assert (everything.manifest.rows("test"), everything.frame("train").height) == (200, 0)


def test_each_filter(build):
    records = [
        *(post(1), comment(1, 1), comment(2, 1, body=text("long", 6))),
        *(post(2, over_18=True), comment(3, 2)),
        post(3, subreddit="Cooking", created_utc=JANUARY + 40 * DAY, score=None),
    ]
    everything = build(records).corpus
    confidence = {each.id: sum(n.confidence for n in each.tree) / len(each.tree) for each in everything}
    *_, second, (best, most) = sorted(confidence.items(), key=lambda item: item[1])
    for filters, kept in [
        ({"subreddits": ["r/cooking"]}, "p3"),
        ({"exclude_subreddits": ["GARDEN"]}, "p3"),
        ({"since": "2024-01-02", "before": "2024-02-01"}, "c1 c2 c3"),
        ({"min_score": 2}, "p2 c2 c3"),
        ({"min_words": 50}, "c2"),
        ({"max_words": 50, "min_thread_size": 3}, "p1 c1"),
        ({"exclude_nsfw": True}, "p1 c1 c2 p3"),
        ({"min_confidence": (second[1] + most) / 2}, best[3:]),
    ]:
        corpus = build(filters=filters).corpus
        assert {id[3:] for id in rows(corpus)} == set(kept.split()), filters
        assert dropped(corpus) == {"filtered": 6 - len(kept.split())}
        assert corpus.manifest.counts.annotated == 0


def test_task_data_passes_columns_through_and_keeps_its_splits(build):
    corpus = build(
        [
            {"id": 1, "reply": text(1), "claim": "Tea", "phrases": ["a", "b"], "votes": "3", "fold": "dev"},
            {"id": 2, "reply": text(2), "fold": "train"},
            {"id": 3, "reply": text(2), "phrases": '["c"]', "fold": "Test"},
        ],
        columns={
            "rename": {"text": "reply"},
            "keep": {"claim": "string", "phrases": "strings", "votes": "int"},
        },
        splits={"column": "fold"},
    ).corpus
    assert [each.extra for each in corpus.posts("validation")] == [
        {"claim": "Tea", "phrases": ["a", "b"], "votes": 3}
    ]
    assert [(each.id, each.extra["phrases"]) for each in corpus.posts("test")] == [("t3_3", ["c"])]
    assert dropped(corpus) == {"duplicate": 1}


def test_near_duplicates_go_by_default_and_the_oldest_stays(build):
    original = text("original", 6)
    records = [
        post(3, selftext=original.replace("because", "since", 1).upper()),
        post(1, selftext=original),
        post(2, selftext=original + " Thanks for reading."),
        post(4, selftext=f"{text('original', 2)} {text('other', 4)}"),
    ]
    assert set(rows(build(records).corpus)) == {"t3_p1", "t3_p4"}
    assert len(build(duplicates={"near": False}).corpus) == 4


def test_rows_do_not_depend_on_how_much_is_held_in_memory(build, monkeypatch):
    copies = [post(n, selftext=text(f"c{n - 50}") + " Really.") for n in range(50, 55)]
    whole = build([*threads(20), *copies, post(3, selftext="[deleted]"), post(4)]).corpus
    monkeypatch.setattr("discorpus.pipelines.storage.grouping.GROUP_ROWS", 4)
    monkeypatch.setattr("discorpus.pipelines.storage.grouping._BUFFER_BYTES", 200)
    pieces = build(out="pieces").corpus
    assert pieces.frame().drop("author").equals(whole.frame().drop("author"))
    assert dropped(pieces) == dropped(whole) == {"duplicate": 7, "removed": 1}


def test_rows_do_not_depend_on_the_workers_and_a_script_needs_no_main_guard(build, tmp_path):
    alone = build(threads(30), shard_rows=7).corpus
    script = tmp_path / "script.py"
    script.write_text(
        "from discorpus.pipelines.posts.api import build\n"
        "print(len(build('dumps', 'three', workers=3, shard_rows=7).corpus))\n"
    )
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout == "60\n", result.stderr
    together = open_corpus(tmp_path / "three")
    assert together.frame().drop("author").equals(alone.frame().drop("author"))
    assert max(shard.rows for shard in together.manifest.shards) == 7


def test_the_command_builds_the_sample_recipe(cli, tmp_path):
    result = cli("build", "--config", RECIPES / "sample.toml", "--out", tmp_path, "--workers", 1)
    corpus = open_corpus(tmp_path)
    assert len(corpus) > 40
    assert "removed" in result.stdout
    assert result.stdout.splitlines()[-1].endswith(str(corpus.path))
    assert all(line.startswith("Annotating") for line in result.stderr.splitlines() if line)
    assert "words/s" in result.stderr


@pytest.mark.parametrize("source", ["pushshift/RC_mixed_2005-2024.ndjson", "pushshift/changemyview_*.zst"])
def test_real_dumps_build(build, real_data, tmp_path, source):
    (tmp_path / "dumps").mkdir()
    for file in (real_data / "reddit").glob(source):
        (tmp_path / "dumps" / file.name).symlink_to(file)
    corpus = build().corpus
    assert "malformed" not in dropped(corpus)
    assert len(corpus) > corpus.manifest.counts.read / 3
