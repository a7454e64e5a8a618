"""Filters that act while reading, and what the chosen records keep of those that were ruled out."""

import csv
import json
import re
import shutil
from pathlib import Path

import polars as pl
import pytest
from tqdm import tqdm

import discorpus
from discorpus.pipelines.posts import flow
from discorpus.pipelines.posts.records import collection, reading
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.storage import grouping
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import DAY, JANUARY, comment, dropped, post, rows, text, threads, write

LANDLORD = {"keywords": ["landlord"]}


def about(seed):
    return f"{text(seed)} The landlord came, and left."


def reply(number, parent, thread=1, **fields):
    return comment(number, thread, parent_id=f"t1_c{parent}", **fields)


def stored(folder):
    """Every string in the dataset's files."""
    files = [file for file in folder.rglob("*") if file.is_file()]
    assert not [file for file in files if file.suffix == ".raw"]
    return "".join(
        str(pl.read_parquet(file).select(pl.col(pl.String)).rows())
        if file.suffix == ".parquet"
        else file.read_bytes().decode(errors="replace")
        for file in files
    )


@pytest.fixture
def reads(monkeypatch):
    """The names of the files that are read, with a + for a second pass."""
    names = []

    def noting(job):
        result = reading.read_source(job)
        names.append(job.source.path.stem + "+" * bool(job.wanted))
        return result

    monkeypatch.setattr(collection, "read_source", noting)
    return names


TALK = [
    post(1, link_flair_text="Q&amp;A"),
    post(2, link_flair_text="Rant", subreddit="tea"),
    comment(1, 1),
    reply(2, 1, author="Alice"),
    reply(3, 2, created_utc=JANUARY + 40 * DAY, author="[deleted]"),
    comment(4, 2, subreddit="tea", created_utc=str(JANUARY + 40 * DAY)),
]


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ({"kinds": ["post", "reply"]}, "p1 p2 c2 c3"),
        ({"kinds": "top_level", "exclude_subreddits": "r/Tea"}, "c1"),
        ({"flairs": ["q&a"], "kinds": "reply"}, "c2 c3"),
        ({"authors": ["u/ALICE", "writer_2"]}, "p2 c2"),
        ({"exclude_authors": ["alice", "[deleted]"], "subreddits": "garden"}, "p1 c1"),
        ({"ids": ["c3", "t3_p2", "https://www.reddit.com/r/garden/comments/p1/a/c1/"]}, "p2 c1 c3"),
        ({"since": "2024-02-01", "min_score": 4}, "c4"),
        ({"keywords": "NUMBER 2", "keywords_in": "thread"}, "p2 c4"),
    ],
)
@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_a_filter_leaves_its_rows_as_they_are(filters, expected, suffix, quick_build, tmp_path):
    if suffix == "csv":
        (tmp_path / "dumps").mkdir()
        for name, records in ("posts", TALK[:2]), ("comments", TALK[2:]):
            with (tmp_path / "dumps" / f"{name}.csv").open("w") as file:
                csv.writer(file).writerows([records[0], *(each.values() for each in records)])
    if suffix == "parquet":
        (tmp_path / "dumps").mkdir()
        table = pl.DataFrame([each | {"created_utc": int(each["created_utc"])} for each in TALK])
        table.with_columns(pl.from_epoch("created_utc")).write_parquet(tmp_path / "dumps" / "talk.parquet")
    corpus = quick_build(TALK if suffix == "jsonl" else None, filters=filters).corpus
    found = {name[3:]: (row["title"][-1], row["flair"], row["depth"]) for name, row in rows(corpus).items()}
    whole = {"p1": 0, "c1": 1, "c2": 2, "c3": 3}
    whole = {name: ("1", "Q&A", depth) for name, depth in whole.items()}
    whole |= {"p2": ("2", "Rant", 0), "c4": ("2", "Rant", 1)}
    assert found == {name: whole[name] for name in expected.split()}
    assert dropped(corpus) == {"filtered": len(TALK) - len(found)}
    assert corpus.frame()["parent_text"].count() == 0


def test_what_is_ruled_out_is_counted_and_not_stored(quick_build, tmp_path, reads):
    near_miss = comment(3, 3, body=f"{text('miss')}\n\n> The landlord is only quoted.")
    damaged = [json.dumps(comment(4, 4))[:-9], json.dumps(comment(5, 5)) + json.dumps(comment(6, 6)), ""]
    write(tmp_path / "dumps" / "posts.jsonl", [post(1), post(2, title="Unwanted heading")])
    records = [
        comment(1, 1),
        reply(2, 1, body=about(2)),
        near_miss,
        *damaged,
        comment(7, 7, body="[deleted]"),
    ]
    corpus = quick_build(records, filters=LANDLORD | {"min_thread_size": 3}).corpus
    [row] = rows(corpus).values()
    assert (row["id"], row["title"], row["depth"]) == ("t1_c2", "Question number 1", 2)
    assert dropped(corpus) == {"filtered": 5, "malformed": 2}
    assert reads == ["dump", "posts", "posts+"]
    kept = stored(tmp_path / "out")
    assert not any(each in kept for each in (text("p1"), text("c1"), text("miss"), "Unwanted heading"))
    lines = [json.loads(line)["line"] for file in tmp_path.rglob("rejects/*.jsonl") for line in file.open()]
    assert lines == [4, 5]

    quick_build([comment(8, 9, body=about(8))], "later.jsonl", filters=LANDLORD)
    assert reads[3:] == ["later"]


@pytest.mark.parametrize("name", ["a.jsonl", "dump.jsonl", "z.jsonl"])
def test_a_deletion_or_an_edit_that_the_filter_rules_out_is_still_seen(name, quick_build):
    filters = LANDLORD | {"exclude_authors": "[deleted]"}
    records = [comment(n, n, body=about(n), retrieved_on=1) for n in range(3)]
    assert len(quick_build(records, filters=filters).corpus) == 3
    changes = [comment(1, 1, body="[deleted]", author="[deleted]"), comment(2, 2, retrieved_on=2)]
    repost = comment(3, 3, body=about(1))
    corpus = quick_build([records[0], *changes, repost], name, filters=filters).corpus
    assert list(rows(corpus)) == ["t1_c0"]
    assert (dropped(corpus)["removed"], dropped(corpus)["filtered"]) == (1, 1)


def test_of_undated_copies_the_last_counts_whichever_pass_read_it(quick_build):
    records = [comment(1, 1), comment(1, 1, body=about(1)), comment(2, 2, body=about(2)), comment(2, 2)]
    assert list(rows(quick_build(records, filters=LANDLORD).corpus)) == ["t1_c1"]


def test_a_new_filter_excuses_rows_but_not_a_shortened_source(quick_build):
    records = [comment(1, 1, body=about(1)), comment(2, 2), comment(3, 3)]
    quick_build(records)
    with pytest.raises(DiscorpusError, match=r"no longer hold 1 row .* t1_c3"):
        quick_build(records[:2], filters=LANDLORD)
    assert list(rows(quick_build(records, filters=LANDLORD).corpus)) == ["t1_c1"]


def test_a_source_that_held_only_a_threads_keyword_or_a_parent_is_missed_too(quick_build):
    settings = {"filters": LANDLORD | {"keywords_in": "thread"}, "parent_text": True}
    quick_build([comment(1, 1), reply(3, 4, 2, body=about(3))], **settings)
    others = [post(1, title="My landlord", selftext=""), comment(4, 2, body="One unit only")]
    assert len(quick_build(others, "other.jsonl", **settings).corpus) == 2
    for left, lost in (others[1:], "what chose 1 of"), (others[:1], "or the parent that 1 of"):
        with pytest.raises(DiscorpusError, match=lost):
            quick_build(left, "other.jsonl", **settings)


@pytest.mark.parametrize("group_rows", [500_000, 3])
def test_threads_are_chosen_across_files_and_through_parents(group_rows, quick_build, tmp_path, monkeypatch):
    monkeypatch.setattr(grouping, "GROUP_ROWS", group_rows)
    filters = LANDLORD | {"keywords_in": "thread", "exclude_authors": "reader_5"}
    write(tmp_path / "dumps" / "posts.jsonl", [post(1), post(2), post(3, title="Landlord?", selftext="")])
    loose = [reply(5, 1, link_id=None), reply(6, 5, link_id=None), reply(7, 2, link_id=None)]
    corpus = quick_build([*loose, *(comment(n, n) for n in (1, 2, 3, 4))], filters=filters).corpus
    assert list(rows(corpus)) == ["t1_c3"]
    corpus = quick_build([reply(8, 6, link_id=None, body=about(8))], "later.jsonl", filters=filters).corpus
    found = {name[3:]: (row["thread_id"][3:], row["depth"]) for name, row in rows(corpus).items()}
    assert found == {"p1": ("p1", 0), "c1": ("p1", 1), "c6": ("p1", 3), "c8": ("p1", 4), "c3": ("p3", 1)}
    assert text("c4") not in stored(tmp_path / "out")


def test_depth_is_unknown_below_a_gap_or_in_a_circle(quick_build):
    chain = [comment(0, 1), *(reply(n, n - 1) for n in range(1, 40))]
    corpus = quick_build([*chain[::-1], reply(50, 49), reply(51, 50), reply(60, 61), reply(61, 60)]).corpus
    expected = {f"t1_c{n}": n + 1 for n in range(40)} | {f"t1_c{n}": None for n in (50, 51, 60, 61)}
    assert {post.id: post.depth for post in corpus} == expected


def test_parent_text_outlasts_filters_but_not_deletion_or_forgetting(quick_build, tmp_path):
    parents = [post(1), comment(1, 1, body="**One** unit"), comment(2, 1), comment(3, 1), comment(4, 1)]
    replies = [reply(10 + n, n, body=about(n)) for n in range(1, 6)] + [comment(10, 1, body=about(0))]
    settings = {"filters": LANDLORD, "parent_text": True}

    def parent_texts(release):
        return [row["parent_text"] for _, row in sorted(rows(release).items())]

    first = quick_build(parents + replies, **settings).corpus
    assert parent_texts(first) == [text("p1"), "One unit", text("c2"), text("c3"), text("c4"), None]
    second = quick_build([comment(2, 1, body="[deleted]")], "later.jsonl", **settings).corpus
    assert parent_texts(second)[1:4] == ["One unit", None, text("c3")]
    assert "parent_text of 1 post: t1_c13" in str(discorpus.forget(tmp_path / "out", ids="t1_c3"))
    assert parent_texts(quick_build(**settings).corpus)[3:5] == [None, text("c4")]

    # The parents' own records are gone by now, and only old releases have their texts.
    quick_build(filters=LANDLORD | {"since": "2020-01-01"})
    discorpus.forget(tmp_path / "out", authors="reader_4")
    assert parent_texts(discorpus.open_corpus(first.path))[2:5] == [text("c2"), None, None]
    assert not any(text(name) in stored(tmp_path / "out") for name in ("c3", "c4"))


def test_a_recipes_own_flair_or_depth_replaces_ours(quick_build):
    columns = {"keep": {"flair": "string", "depth": "float"}}
    corpus = quick_build([post(1, flair="&amp;", depth=0.5), comment(1, 1)], columns=columns).corpus
    assert corpus.schema.names[-4:] == ["parent_text", "omitted", "flair", "depth"]
    extras = {post.id: post.extra for post in corpus}
    assert extras == {"t3_p1": {"flair": "&amp;", "depth": 0.5}, "t1_c1": {"flair": None, "depth": None}}


def test_ids_of_two_tables_do_not_depend_on_the_filter(quick_build):
    quick_build([{"id": 1, "text": text(1)}, {"id": 2, "text": about(2)}], "a.jsonl", filters=LANDLORD)
    corpus = quick_build([{"id": 1, "text": about(3)}], "b.jsonl", filters=LANDLORD).corpus
    assert set(rows(corpus)) == {"t3_2", "t3_1~2"}


def test_a_list_in_a_file_is_followed_and_its_names_stay_private(quick_build, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text(
        '[filters]\nauthors = { file = "people" }\nexclude_authors = ["Secret_one"]\n'
        'exclude_subreddits = ["u/secret_two"]'
    )
    for number in 1, 2:
        (tmp_path / "people").write_text(f"\ufeff# chosen\r\nwriter_{number}\r\n\r\n")
        result = quick_build(threads(3), config=recipe)
        assert list(rows(result.corpus)) == [f"t3_p{number}"]
    assert result.corpus.manifest.recipe["filters"]["authors"] == {"count": 1}
    parameters = flow.build_corpus.serialize_parameters({"recipe": load_recipe(recipe)})
    assert parameters["recipe"]["filters"]["exclude_authors"] == {"count": 1}
    shown = (stored(tmp_path / "out") + str(parameters) + str(result)).lower()
    assert "writer_" not in shown and "secret_" not in shown


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.txt", "Rent  strike\n#metoo\nwell, yes\n", ["#metoo", "rent strike", "well, yes"]),
        ("a.csv", 'Keyword\nrent\n"well, yes"\n', ["rent", "well, yes"]),
        ("a.csv", "rent\nterm\n", ["rent", "term"]),
        ("a.csv", 'My list\n\nkeywords\n"rent\nstrike"\n', ["rent strike"]),
        ("a.csv", "My list\nn;keywords\n1;rent\n;\n", ["rent"]),
        ("a.csv", "n,what\n1,rent\n", "several columns"),
        ("a.txt", "\n", "is empty"),
        ("a.txt", "r\0e\0", "not UTF-8"),
        ("a.txt", "*lord", "does not end a word"),
    ],
)
def test_lists_as_people_save_them(name, content, expected, tmp_path):
    (tmp_path / name).write_text(content)
    if isinstance(expected, list):
        assert load_recipe(filters={"keywords": str(tmp_path / name)}).filters.keywords == expected
    else:
        with pytest.raises(DiscorpusError, match=expected):
            load_recipe(filters={"keywords": tmp_path / name})


def test_a_source_that_was_read_is_kept_though_the_build_is_stopped(
    quick_build, tmp_path, monkeypatch, reads
):
    for number in range(4):
        write(tmp_path / "dumps" / f"{number}.jsonl", threads(2, 10 * number))
    noting = collection.read_source

    def stopping(job):
        if len(reads) == 3:
            raise KeyboardInterrupt
        return noting(job)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(collection, "read_source", stopping)
        quick_build()
    assert len(quick_build().corpus) == 16
    assert sorted(reads) == ["0", "1", "2", "3"]


def test_a_filter_that_acts_after_cleaning_reads_nothing_again(quick_build, reads):
    quick_build(threads(2))
    assert quick_build(filters={"min_words": 3, "min_thread_size": 2}, sample={"per_month": 3}).is_new
    assert reads == ["dump"]


def test_a_build_that_fails_leaves_no_forgotten_post_behind(quick_build, tmp_path):
    quick_build(threads(2))
    discorpus.forget(tmp_path / "out", authors="writer_1")
    write(tmp_path / "dumps" / "more.jsonl", [post(5, author="writer_1"), post(6)])
    with pytest.raises(DiscorpusError, match="unknown format"):
        quick_build(["no JSON"], "small.jsonl")
    kept = stored(tmp_path / "out")
    assert text("p6") in kept and text("p5") not in kept


def test_progress_moves_within_a_file(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "_REPORT_SECONDS", 0)
    dump = write(tmp_path / "dump.jsonl", [post(1, selftext="word " * 2000)] * 200)
    recipe, workspace, seen = load_recipe(sources=dump), Workspace(tmp_path / "out"), []
    [source] = collection.collect_sources(recipe, workspace, [])
    store = collection.record_store(recipe, workspace, {})

    class Watching:
        def map(self, name, function, jobs, memory, meanwhile):
            write_raw = reading.write_raw
            monkeypatch.setattr(reading, "write_raw", lambda *given: meanwhile() or write_raw(*given))
            return ((job, function(job)) for job in jobs)

    monkeypatch.setattr(tqdm, "update", lambda bar, count: seen.append(count / dump.stat().st_size))
    collection.read_sources([source], store, Watching(), workspace.scratch(), False)
    assert len([share for share in seen if 0.1 < share < 0.9]) >= 2 and max(seen) == 1


def test_the_example_in_the_docs(quick_build, tmp_path):
    root = Path(__file__).parents[3]
    recipe = re.search(r"```toml\n(.*?)```", (root / "docs/selecting.md").read_text(), re.DOTALL)[1]
    assert len(list(filter(None, recipe.splitlines()))) <= 10
    (tmp_path / "landlords.toml").write_text(recipe)
    shutil.copytree(root / "data/sample", tmp_path / "dumps")
    many = [comment(n, 1, subreddit="renting") for n in range(220)]
    write(tmp_path / "dumps" / "renting.jsonl", [post(1, subreddit="renting", title="Landlords"), *many])
    frame = quick_build(config=tmp_path / "landlords.toml").corpus.frame()
    assert frame.filter(subreddit="renting").height == 200
    assert set(frame["title"]) == {"Landlords", "Landlord wants to keep my whole deposit"}
    assert set(frame.filter(subreddit="renting", depth=1)["parent_text"]) == {text("p1")}
