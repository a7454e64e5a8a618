import os
import shutil

import pyarrow.parquet as pq
import pytest

from discorpus.annotators.parser.loading import SHIPPED
from discorpus.pipelines.posts import api
from discorpus.pipelines.storage.upkeep import find_damage, prune, roll_back
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import DAY, JANUARY, comment, dropped, post, rows, text, threads, write


def work(result):
    counts = result.corpus.manifest.counts
    return counts.annotated, counts.reused


def inodes(release):
    return {file.stat().st_ino for file in release.files()}


def test_newer_posts_are_all_that_is_annotated_and_written(build):
    first = build(threads(20))
    second = build([post(n, created_utc=JANUARY + 5 * DAY) for n in (50, 51)], name="more.jsonl")
    assert (work(first), work(second)) == ((40, 0), (2, 40))
    assert inodes(first.corpus) < inodes(second.corpus)
    assert rows(first.corpus).items() <= rows(second.corpus).items()
    assert second.corpus.frame().drop("author").equals(build(out="fresh").corpus.frame().drop("author"))


def test_a_title_that_arrives_later_reaches_published_comments(build):
    assert rows(build([comment(1, 1)]).corpus)["t1_c1"]["title"] is None
    assert rows(build([post(1)], name="posts.jsonl").corpus)["t1_c1"]["title"] == "Question number 1"


def test_nothing_new_makes_no_release_even_after_a_move_or_a_rollback(build, tmp_path):
    build(threads(2))
    (tmp_path / "dumps/dump.jsonl").rename(tmp_path / "dumps/moved.jsonl")
    assert not build().is_new
    assert build([post(9)], name="more.jsonl").corpus.name == "0002"
    workspace = Workspace(tmp_path / "out")
    roll_back(workspace)
    assert build().corpus.name == "0001"
    latest = build([post(10)], name="most.jsonl").corpus
    assert (latest.name, latest.manifest.previous, len(latest)) == ("0003", "0001", 6)
    assert prune(workspace, keep=1) == (["0001", "0002"], [])
    assert not list(find_damage([latest]))


def test_an_unchanged_source_is_not_read_again_and_an_edit_in_place_is_noticed(build, tmp_path):
    edited = write(tmp_path / "dumps/edited.jsonl", [post(5, score=1)])
    build(threads(2))
    before = edited.stat()
    write(edited, [post(5, score=2)])
    os.utime(edited, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert build(function=api.plan).new_sources == 1
    result = build()
    assert (rows(result.corpus)["t3_p5"]["score"], work(result)) == (2, (0, 5))


def test_other_splits_and_shard_sizes_annotate_nothing(build):
    build(threads(5))
    assert work(build(splits={"seed": 3})) == work(build(shard_rows=1)) == (0, 10)


def test_another_tagger_keeps_the_cached_trees(build, tmp_path):
    first = build(threads(2))
    # Trees that no parser would give show that they were not made again.
    [file] = (tmp_path / "out/private/annotations").rglob("*.parquet")
    table = pq.read_table(file)
    cached = table.to_pylist()
    for row in cached:
        row["tree"][0]["relation"] = "Marked"
    pq.write_table(table.from_pylist(cached, table.schema), file)
    other = shutil.copytree(SHIPPED["default"], tmp_path / "other")
    with (other / "parser.json").open("a") as config:
        config.write("\n")
    second = build(tagger=str(other))
    assert {each.tree[0].relation for each in second.corpus} == {"Marked"}
    assert second.corpus.manifest.recipe["tagger"] == "other"
    third = build(parser=str(other))
    assert (work(third), rows(third.corpus)) == ((4, 0), rows(first.corpus))


def test_a_missing_source_stops_the_build_unless_shrinking_is_allowed(build, tmp_path):
    write(tmp_path / "dumps/disk/far.jsonl", [post(9)])
    build(threads(2))
    shutil.rmtree(tmp_path / "dumps/disk")
    with pytest.raises(DiscorpusError, match=r"far\.jsonl.*--allow-shrink"):
        build()
    assert len(build(allow_shrink=True).corpus) == 4


def test_the_published_copy_stays_and_no_repost_replaces_it_once_deleted(build):
    words = text("popular", 6)
    build([post(50, selftext=words), post(60)])
    older = [post(1, selftext=words), post(2, selftext=words + " So there.")]
    assert set(rows(build(older, name="archive.jsonl").corpus)) == {"t3_p50", "t3_p60"}
    corpus = build([post(50, selftext="[deleted]")], name="later.jsonl").corpus
    assert (set(rows(corpus)), dropped(corpus)) == ({"t3_p60"}, {"removed": 1, "duplicate": 3})


def test_a_damaged_shard_is_not_carried_into_the_next_release(build):
    first = build(threads(5)).corpus
    first.files()[0].write_bytes(b"x" * first.manifest.shards[0].bytes)
    assert not list(find_damage([build([post(99)], name="more.jsonl").corpus]))


def test_a_dry_run_counts_the_work_and_leaves_nothing(build, tmp_path):
    plan = build(threads(3), function=api.plan)
    assert (plan.texts, plan.reused, plan.seconds > 0) == (6, 0, True)
    assert not (tmp_path / "out").exists()
    build()
    assert not build(function=api.plan).is_needed
    files = {file for file in (tmp_path / "out").rglob("*") if file.name != "checksums.json"}
    plan = build([post(9)], name="more.jsonl", function=api.plan)
    assert "annotate 1 texts" in str(plan)
    assert {file for file in (tmp_path / "out").rglob("*") if file.name != "checksums.json"} == files


def test_hugging_face_datasets_follows_latest(build, tmp_path):
    import datasets

    def load():
        return datasets.load_dataset(str(tmp_path / "out/latest"), cache_dir=str(tmp_path / "cache"))

    only_train = {"train": 1, "validation": 0, "test": 0}
    build([post(1)], splits=only_train)
    assert load()["train"]["score"][:] == [1]
    build([post(1, score=7)], splits=only_train)
    assert load()["train"]["score"][:] == [7]
