"""Nothing is lost, brought back or moved to another split, whatever happens to the sources."""

import csv
import gzip
import random
import shutil
import stat

import pytest

from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.storage import grouping
from discorpus.pipelines.storage.upkeep import prune, roll_back
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import comment, dropped, post, rows, text, threads, write


@pytest.fixture(params=[500_000, 7], ids=["in memory", "spilled"])
def build(request, quick_build, monkeypatch):
    monkeypatch.setattr(grouping, "GROUP_ROWS", request.param)
    return quick_build


def table(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(records[0]))
        writer.writeheader()
        writer.writerows(records)
    return path


def numbered(name, count):
    return [{"id": number, "text": text(f"{name}{number}")} for number in range(1, count + 1)]


def splits(corpus, by="text"):
    return {row[by]: row["split"] for row in rows(corpus).values()}


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: b"",
        lambda whole: whole[: len(whole) // 2],
        lambda whole: whole[: whole.index(b"\n") + 1],
        lambda whole: whole[: len(whole) // 2].ljust(len(whole), b"\0"),
    ],
    ids=["emptied", "mid-line", "at a line", "zero-padded"],
)
def test_a_shortened_source_stops_the_build_and_can_be_restored(quick_build, tmp_path, damage):
    dump = write(tmp_path / "dumps/first.jsonl", threads(6))
    first = quick_build([post(50, selftext=text("c5")), post(51)], name="reposts.jsonl").corpus
    whole = dump.read_bytes()
    dump.write_bytes(damage(whole))
    with pytest.raises(DiscorpusError, match=r"first\.jsonl"):
        quick_build()
    dump.write_bytes(whole)
    result = quick_build()
    assert (result.is_new, rows(result.corpus)) == (False, rows(first))


def test_an_archive_cut_between_frames_stops_the_build_unless_allowed(build, tmp_path):
    pieces = [gzip.compress(write(tmp_path / "piece", threads(4, start)).read_bytes()) for start in (0, 4)]
    archive = write(tmp_path / "dumps/dump.jsonl.gz", [])
    archive.write_bytes(b"".join(pieces))
    build()
    archive.write_bytes(pieces[0])
    with pytest.raises(DiscorpusError, match=r"8 rows of release 0001.*Shortened.*dump\.jsonl\.gz.*shrink"):
        build()
    assert len(build(allow_shrink=True).corpus) == 8


@pytest.mark.parametrize(
    "lost", [post(1, selftext=text("edited"), retrieved_on=9), post(2, selftext="")], ids=["edit", "title"]
)
def test_a_source_that_held_only_an_edit_or_a_title_is_missed_too(build, lost):
    build([post(1, retrieved_on=1), comment(1, 2)])
    build([post(3), lost], name="newer.jsonl")
    with pytest.raises(DiscorpusError, match=r"the text or the title that 1 of .*newer\.jsonl"):
        build([post(3)], name="newer.jsonl")


def test_rows_may_leave_for_a_filter_and_forgotten_ones_may_leave_the_source(build, tmp_path):
    build([post(1), post(2), post(3, subreddit="tea")])
    forget(tmp_path / "out", ids=["t3_p1"])
    assert set(rows(build([post(2), post(3, subreddit="tea")]).corpus)) == {"t3_p2", "t3_p3"}
    corpus = build(filters={"subreddits": ["Tea"]}).corpus
    assert (set(rows(corpus)), dropped(corpus)) == ({"t3_p3"}, {"filtered": 1})


def test_two_tables_numbered_alike_are_both_kept_and_each_replaces_its_own_rows(build, tmp_path):
    tea, coffee = numbered("tea", 5), numbered("coffee", 5)
    table(tmp_path / "dumps/b/data.csv", tea)
    first = rows(build().corpus)
    table(tmp_path / "dumps/a/data.csv", coffee)
    second = rows(build().corpus)
    assert first.items() < second.items()
    assert {row["text"] for row in second.values()} == {row["text"] for row in tea + coffee}

    coffee[1]["text"] = text("edited")
    table(tmp_path / "dumps/a/data.csv", coffee)
    third = rows(build().corpus)
    assert [name for name in third if third[name]["text"] != second[name]["text"]] == ["t3_2~2"]
    (tmp_path / "dumps/a/data.csv").rename(tmp_path / "dumps/renamed.csv")
    assert rows(build([post(1)]).corpus).items() > third.items()


def test_two_tables_of_reddit_posts_that_count_from_p1_are_both_kept(build, tmp_path):
    for name in "tea", "coffee":
        records = [row | {"id": f"p{row['id']}", "subreddit": name} for row in numbered(name, 2)]
        table(tmp_path / f"dumps/{name}.csv", records)
    assert set(rows(build().corpus)) == {"t3_p1", "t3_p2", "t3_p1~2", "t3_p2~2"}


def test_forgetting_a_row_of_one_table_spares_the_other(build, tmp_path):
    table(tmp_path / "dumps/a.csv", numbered("tea", 2))
    build()
    forget(tmp_path / "out", ids=["t3_1"])
    table(tmp_path / "dumps/b.csv", numbered("coffee", 2))
    assert set(rows(build().corpus)) == {"t3_2", "t3_1~2", "t3_2~2"}


def test_a_row_number_does_not_replace_the_post_that_has_it_as_an_id(build, tmp_path):
    table(tmp_path / "dumps/table.csv", numbered("tea", 2))
    assert set(rows(build([post(1, id="t3_2")]).corpus)) == {"t3_2", "t3_1~2", "t3_2~2"}


def test_renumbered_rows_keep_their_splits(build, tmp_path):
    table(tmp_path / "dumps/table.csv", numbered("tea", 20))
    before = splits(build().corpus)
    table(
        tmp_path / "dumps/table.csv",
        [*({**row, "id": row["id"] + 1} for row in numbered("tea", 20)), *numbered("new", 1)],
    )
    assert splits(build().corpus).items() > before.items()


def test_a_row_without_an_id_can_be_edited_but_not_lost(build, tmp_path):
    texts = [text(number, 5) for number in range(12)]
    table(tmp_path / "dumps/table.csv", [{"text": each} for each in texts])
    before = splits(build().corpus)
    table(tmp_path / "dumps/table.csv", [{"text": f"{each} Indeed."} for each in texts])
    assert splits(build().corpus) == {f"{each} Indeed.": split for each, split in before.items()}
    table(tmp_path / "dumps/table.csv", [{"text": f"{each} Indeed."} for each in [*texts[1:], text("other")]])
    with pytest.raises(DiscorpusError, match="1 row of release 0002"):
        build()


STEPS = """
from discorpus.pipelines.extensions import FilterStep
seen = 0

class Keyword(FilterStep):
    def keep(self, record):
        assert record["score"] >= 10
        return record["subreddit"] == "tea"

class Cap(FilterStep):
    left = 7
    def keep(self, record):
        self.left -= 1
        return self.left >= 0

class GlobalCap(FilterStep):
    def keep(self, record):
        global seen
        seen += 1
        return seen <= 7
"""


@pytest.mark.parametrize("cap", ["Cap", "GlobalCap"])
def test_filters_chain_and_a_cap_counts_across_sources_and_builds(build, tmp_path, cap):
    (tmp_path / "chained.py").write_text(STEPS)
    steps = [{"use": f"chained:{name}", "folder": tmp_path} for name in ("Keyword", cap)]
    for start in (0, 20, 40):
        posts = [post(n, subreddit="tea" if n % 2 else "garden") for n in range(start, start + 20)]
        corpus = build(posts, name=f"{start}.jsonl", extensions=steps, filters={"min_score": 10}).corpus
    assert set(rows(corpus)) == {f"t3_p{n}" for n in range(11, 25, 2)}
    assert dropped(corpus) == {"filtered": 10, "chained:Keyword": 25, f"chained:{cap}": 18}


@pytest.mark.parametrize("lost", ["private", "private/salt", "private/forgotten.parquet"])
def test_releases_without_their_private_state_stop_the_build(quick_build, tmp_path, lost):
    quick_build(threads(2))
    forget(tmp_path / "out", ids=["t3_p0"])
    (tmp_path / "out" / lost).rename(tmp_path / "backup")
    for _ in range(2):
        with pytest.raises(DiscorpusError, match=r"copy the whole of private/ back.*new folder"):
            quick_build([post(9)], name="more.jsonl")
    shutil.rmtree(tmp_path / "out" / lost, ignore_errors=True)
    (tmp_path / "backup").rename(tmp_path / "out" / lost)
    assert set(rows(quick_build().corpus)) == {"t3_p1", "t3_p9", "t1_c0", "t1_c1"}


def test_private_state_from_before_a_forget_stops_the_build(quick_build, tmp_path):
    quick_build(threads(2))
    forget(tmp_path / "out", ids=["t3_p0"])
    shutil.copytree(tmp_path / "out/private", tmp_path / "backup")
    forget(tmp_path / "out", ids=["t3_p1"])
    shutil.rmtree(tmp_path / "out/private")
    (tmp_path / "backup").rename(tmp_path / "out/private")
    with pytest.raises(DiscorpusError, match="lacks some of what was forgotten"):
        quick_build()


def test_a_lost_latest_link_stops_the_build_until_it_is_put_back(quick_build, tmp_path):
    quick_build(threads(2))
    (tmp_path / "out/latest").unlink()
    with pytest.raises(DiscorpusError, match=r"releases rollback .* 0001"):
        quick_build([post(0)])
    roll_back(Workspace(tmp_path / "out"), "0001")
    with pytest.raises(DiscorpusError, match="3 rows"):
        quick_build()


@pytest.mark.parametrize(
    ("deleted_at", "copied_at", "is_kept"),
    [(5, None, False), (None, 9, False), (None, None, False), (5, 5, False), (5, 1, False), (5, 9, True)],
)
@pytest.mark.parametrize("deletion", ["a.jsonl", "z.jsonl", "gone"])
def test_a_deletion_wins_over_a_copy_not_known_to_be_later(build, deleted_at, copied_at, is_kept, deletion):
    name = "a.jsonl" if deletion == "gone" else deletion
    build([post(2), post(1, selftext="[deleted]", retrieved_on=deleted_at)], name=name)
    if deletion == "gone":
        build([post(2)], name=name)
    corpus = build([post(1, retrieved_on=copied_at)], name="m.jsonl").corpus
    assert ("t3_p1" in rows(corpus), "removed" in dropped(corpus)) == (is_kept, not is_kept)


@pytest.mark.parametrize("ending", ["", " So there."], ids=["equal", "near"])
@pytest.mark.parametrize("fate", ["edited", "deleted", "filtered"])
def test_a_published_text_never_appears_in_another_split(build, tmp_path, ending, fate):
    originals = [post(n, selftext=text(n, 6)) for n in range(15)]
    reposts = [post(100 + n, selftext=text(n, 6) + ending, score=50) for n in range(15)]
    before = splits(build([*originals, post(99)]).corpus)
    build(reposts, name="reposts.jsonl")
    changes = {"edited": {}, "deleted": {"selftext": "[deleted]"}, "filtered": {"score": -1}}[fate]
    changed = [(each if fate == "filtered" else post(n)) | changes for n, each in enumerate(originals)]
    build([*changed, post(99)], filters={"min_score": 0})
    prune(Workspace(tmp_path / "out"), keep=1)
    after = splits(build([post(98)], name="more.jsonl", filters={"min_score": 0}).corpus)
    promoted = [words for words in before if words + ending in after and words != post(99)["selftext"]]
    assert all(after[words + ending] == before[words] for words in promoted)
    assert (0 < len(promoted) < 15) if fate != "deleted" else not promoted


def chain(root, first, length):
    parents = [root, *(f"t1_c{number}" for number in range(first, first + length - 1))]
    return [comment(first + n, 0, link_id=None, parent_id=parent) for n, parent in enumerate(parents)]


def test_comments_follow_their_parents_to_the_root_in_any_order(build):
    loop = chain("t1_c402", 400, 3)
    records = [post(1), *chain("t3_p1", 100, 12), *chain("t1_gone", 200, 6), *chain("p1", 300, 3), *loop]
    random.Random(0).shuffle(records)
    build([post(2)], name="other.jsonl")
    found = rows(build(records).corpus)
    threads_of = [
        {(row["thread_id"], row["split"]) for name, row in found.items() if name[3:5] == f"c{n}"}
        for n in (1, 2, 3, 4)
    ]
    assert list(map(len, threads_of)) == [1, 1, 1, 1]
    assert threads_of[0] == threads_of[2] == {("t3_p1", found["t3_p1"]["split"])}
    assert (found["t1_c205"]["thread_id"], found["t1_c111"]["title"]) == ("t1_gone", "Question number 1")


def test_a_root_that_arrives_later_joins_the_split_of_its_published_replies(build):
    chains = [[post(n), *chain(f"t3_p{n}", 100 * n, 4)] for n in range(1, 9)]
    before = splits(build([record for each in chains for record in each[3:]]).corpus, "id")
    after = rows(build([record for each in chains for record in each[:3]], name="roots.jsonl").corpus)
    assert all(after[name]["split"] == split for name, split in before.items())
    assert len({(row["thread_id"], row["split"]) for row in after.values()}) == 8


def test_a_filter_that_no_source_can_answer_is_refused(quick_build):
    with pytest.raises(DiscorpusError, match=r"exclude_nsfw would do nothing.*over_18"):
        quick_build(threads(2), filters={"exclude_nsfw": True})
    with pytest.raises(DiscorpusError, match="exclude_subreddits would do nothing"):
        quick_build(threads(2, subreddit=None), filters={"exclude_subreddits": ["tea"]})


def test_comments_stay_out_after_their_nsfw_post_has_left_the_sources(build):
    build([post(1, over_18=True), post(2, over_18=False), comment(1, 1)], filters={"exclude_nsfw": True})
    corpus = build([post(2, over_18=False), comment(1, 1)], filters={"exclude_nsfw": True}).corpus
    assert set(rows(corpus)) == {"t3_p2"}


def test_private_files_are_closed_to_others_and_left_open_to_the_group(quick_build, tmp_path):
    def modes():
        return [stat.S_IMODE((tmp_path / "out/private" / name).stat().st_mode) for name in ("", "salt")]

    quick_build(threads(1))
    assert not any(mode & stat.S_IRWXO for mode in modes())
    (tmp_path / "out/private").chmod(0o2775)
    (tmp_path / "out/private/salt").chmod(0o664)
    assert not quick_build().is_new
    assert modes() == [0o2770, 0o660]


def test_a_dataset_is_known_without_its_lock(quick_build, tmp_path):
    with pytest.raises(DiscorpusError, match="No posts are left"):
        quick_build([post(1, selftext="[deleted]")], out="dumps/failed")
    quick_build([post(2)], out="dumps/built")
    for lock in tmp_path.rglob("lock"):
        lock.unlink()
    assert quick_build(out="dumps/failed").corpus.manifest.counts.read == 1


def test_going_back_says_that_deleted_posts_return(quick_build, caplog):
    quick_build([post(1), post(2)])
    corpus = quick_build([post(1), post(2, selftext="[deleted]")]).corpus
    roll_back(corpus.path.parents[1])
    assert "holds rows that 0002 no longer has (1)" in caplog.text


def test_tables_that_were_joined_into_one_file_are_all_kept(quick_build, tmp_path):
    first, second = numbered("a", 3), numbered("b", 3)
    edited = {"id": 1, "text": second[0]["text"] + " That is all."}
    table(tmp_path / "dumps/joined.csv", [*first, *second, edited])
    texts = {name: row["text"] for name, row in rows(quick_build().corpus).items()}
    assert sorted(texts.values()) == sorted(each["text"] for each in (*first, *second[1:], edited))
    assert texts["t3_1~t2"] == edited["text"]


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_table_that_is_cut_inside_its_last_cell_stops_the_build(quick_build, tmp_path, has_ids):
    records = [
        (each if has_ids else {}) | {"text": each["text"].replace(",", "")} for each in numbered("a", 3)
    ]
    file = table(tmp_path / "dumps/a.csv", records)
    quick_build()
    whole = file.read_bytes()
    file.write_bytes(whole[:-12])
    with pytest.raises(DiscorpusError, match=r"Shortened since then: a\.csv"):
        quick_build()
    file.write_bytes(whole[:-12] + b"\r\n")
    assert quick_build().corpus.name == "0002"


def test_a_title_that_was_deleted_with_its_post_leaves_the_comments(quick_build):
    quick_build([post(1), comment(1, 1, link_title=post(1)["title"])])
    corpus = quick_build([post(1, selftext="[deleted]", title="[deleted by user]")], name="z.jsonl").corpus
    assert rows(corpus)["t1_c1"]["title"] is None
