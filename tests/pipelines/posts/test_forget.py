import json
import re
import sqlite3
import zipfile
from contextlib import closing

import pytest

from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.posts import api
from discorpus.pipelines.posts.forgetting.targets import author_target, post_target, subreddit_target
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.pipelines.storage.upkeep import find_damage
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.harness.runs import Run
from tests.pipelines.posts.made_up import DAY, JANUARY, comment, dropped, post, rows, text, threads

SECRET = f"My zanzibar marmalade went missing, because the zanzibar marmalade was good. {text('secret', 5)}"
TARGET = post(7, selftext=SECRET, title="Zanzibar news", author="Private_Person", subreddit="hidden")


def everything_in(folder):
    return str([(file.name, contents(file)) for file in sorted(folder.rglob("*")) if file.is_file()]).lower()


def contents(file):
    if file.suffix == ".zip":
        with zipfile.ZipFile(file) as archive:
            return list(map(archive.read, archive.namelist()))
    return read_parquet(file).to_pylist() if file.suffix == ".parquet" else file.read_bytes()


def latest(tmp_path):
    return Workspace(tmp_path / "out").latest()


@pytest.mark.parametrize(
    "request_", [{"ids": ["p7"]}, {"authors": ["u/private_person"]}, {"subreddits": ["r/Hidden"]}], ids=str
)
def test_nothing_of_a_post_is_left_or_comes_back(build, tmp_path, request_):
    copies = [post(20, selftext=SECRET), post(21, selftext=SECRET + " Please help.")]
    cut_off = json.dumps(TARGET)[:-5]
    build([*threads(3), TARGET, comment(7, 7), comment(8, 7, link_title="Zanzibar news"), *copies, cut_off])
    build([post(3000)], name="more.jsonl")
    workspace = Workspace(tmp_path / "out")
    assert "zanzibar" in everything_in(workspace.root)

    assert forget(workspace.root, **request_).rows == {"0001": 1, "0002": 1}
    releases = [workspace.release(name) for name in workspace.names()]
    assert not list(find_damage(releases))
    assert [(len(rows(each)), dropped(each)["forgotten"]) for each in releases] == [(8, 1), (9, 1)]
    assert rows(releases[0])["t1_c7"]["title"] is None
    assert {file.stat().st_ino for file in releases[0].files()} <= {
        f.stat().st_ino for f in releases[1].files()
    }
    assert "zanzibar" not in everything_in(workspace.root)
    assert "private_person" not in everything_in(workspace.root)

    returning = [TARGET | {"author": "[deleted]", "score": 9}, post(40, selftext=SECRET + " Again!"), cut_off]
    corpus = build(returning, name="newer.jsonl").corpus
    assert (rows(corpus), corpus.manifest.counts.annotated) == (rows(releases[1]), 0)
    assert "zanzibar" not in everything_in(workspace.root)


def test_an_author_stays_out_and_the_runs_that_saw_them_are_listed(build, cli, tmp_path):
    root = tmp_path / "out"
    before = build(threads(2)).corpus.manifest
    after = build([TARGET], name="more.jsonl").corpus.manifest
    Run.open(root, "generator", {"data": before.fingerprint})
    saw = Run.open(root, "generator", {"data": after.fingerprint}).folder
    tuned = Run.open(root, "generator", {"start": saw.name}).folder
    (saw / "evaluations").mkdir()
    (saw / "evaluations/report.html").write_text(SECRET)
    listed = cli("forget", root, "--author", "Private_Person").stdout.split()
    assert {word for word in listed if "/runs/" in word} == {str(saw), str(tuned)}
    assert "zanzibar" not in everything_in(root)
    assert len(build([post(50, author="Private_Person")], name="newer.jsonl").corpus) == 4


def test_a_post_is_forgotten_after_its_source_has_gone(build, tmp_path):
    build([TARGET])
    build(threads(1), allow_shrink=True)
    assert forget(tmp_path / "out", subreddits="hidden").rows == {"0001": 1}
    emptied = Workspace(tmp_path / "out").release("1")
    assert (emptied.frame().height, list(find_damage([emptied]))) == (0, [])
    assert "zanzibar" not in everything_in(tmp_path / "out")


def test_unclear_requests_are_refused(tmp_path):
    with pytest.raises(DiscorpusError, match="Say what to forget"):
        forget(tmp_path)
    with pytest.raises(DiscorpusError, match="not a dataset's folder"):
        forget(tmp_path, ids=["t3_a"])


def test_links_are_ids_and_a_mistyped_name_is_reported(build, tmp_path):
    before = set(rows(build([post(1), post(2), comment(5, 1), post(3, subreddit="Tea")]).corpus))
    links = ["https://www.reddit.com/r/x/comments/p2/a_title/", "/r/x/comments/p1/a_title/c5/?context=3"]
    result = forget(tmp_path / "out", links, authors=["mistyped"], subreddits=["tea"])
    assert before - set(rows(Workspace(tmp_path / "out").latest())) == {"t3_p2", "t1_c5", "t3_p3"}
    assert result.unmatched == ["author mistyped"]
    assert "No release held author mistyped" in str(result)
    for unclear in ({"ids": ["https://www.reddit.com/r/x/s/Ab3dE"]}, {"authors": ["ann, bob"]}):
        with pytest.raises(DiscorpusError, match="not understood, so nothing was changed"):
            forget(tmp_path / "out", **{"ids": ["p1"]} | unclear)
    assert "t3_p1" in rows(latest(tmp_path))
    assert forget(tmp_path / "out", subreddits=["tea"]).repeated == ["subreddit tea"]


@pytest.mark.parametrize(
    "typed",
    [
        "U/Some_One",
        "/user/some_one/",
        "@some_one",
        "u/some\\_one",
        "https://old.reddit.com/user/Some_One/comments/?sort=top",
        "<https://www.reddit.com/u/some_one?utm_source=share>",
        "[me](https://reddit.com/user/some_one)",
        "\u200bsome_one ",
    ],
)
def test_an_account_however_it_is_written(typed):
    assert author_target(typed, b"salt").keys == author_target("some_one", b"salt").keys


def test_posts_and_subreddits_however_they_are_written():
    posts = ["https://redd.it/abc", "redd.it/abc?x=1", "T3_ABC", "https://m.reddit.com/comments/abc."]
    assert {post_target(typed).keys for typed in posts} == {post_target("t3_abc").keys}
    assert post_target("reddit.com/r/x/comments/abc/comment/def/").keys == post_target("t1_def").keys
    places = ["R/Tea", "https://www.reddit.com/r/tea/top/?t=all"]
    assert {subreddit_target(typed, b"").keys for typed in places} == {subreddit_target("tea", b"").keys}
    with pytest.raises(DiscorpusError, match="not understood"):
        subreddit_target("https://www.reddit.com/r/tea/comments/abc/a_title/", b"")


def test_only_later_repeats_of_a_distinctive_text_are_copies(build, tmp_path):
    thanks, quoted = "Thank you so much, because that really helped me.", text("quoted")
    carols = [comment(1, 1, author="carol", body=thanks), comment(2, 1, author="carol", body=quoted)]
    bobs = [comment(n, 1, author="bob", body=body) for n, body in enumerate((thanks, quoted, SECRET), 3)]
    build([post(1), *carols, *bobs, comment(9, 1, body=SECRET)])
    root, before = tmp_path / "out", everything_in(tmp_path / "out")

    planned = forget(root, authors=["bob"], dry_run=True)
    assert everything_in(root) == before
    done = forget(root, authors=["bob"])
    assert (planned.removed, planned.rows) == (done.removed, done.rows)
    assert str(done).splitlines()[:5] == [
        "Removed 4 posts:",
        "  3 for --author bob: t1_c3, t1_c4, t1_c5",
        "  1 as a copy of a removed post's text: t1_c9",
        "Kept 1 post where another account wrote the text first. "
        "To remove those too, give them with --id: t1_c2",
        "Release 0001: removed 1 of its posts.",
    ]
    assert set(rows(latest(tmp_path))) == {"t3_p1", "t1_c1", "t1_c2"}
    assert set(rows(build([post(2)], name="more.jsonl").corpus)) == {"t3_p1", "t3_p2", "t1_c1", "t1_c2"}


def test_names_titles_and_malformed_copies_go_too(build, tmp_path):
    title = "Zanzibar marmalade went missing again"
    borrowed = [
        post(10, title=title, selftext=""),
        comment(10, 10),
        post(11, title="Zanzibar", crosspost_parent="t3_p7"),
        comment(11, 11, link_title="Zanzibar"),
        comment(12, 99, link_title="Zanzibar again", link_author="Private-Person"),
    ]
    build([*threads(2), *borrowed, json.dumps({"body": SECRET})[:60]])
    own = TARGET | {"title": title, "author": "Private-Person"}
    build([own, "{cut off"], name="Private-Person_comments.jsonl")

    assert forget(tmp_path / "out", authors=["private-person"]).untitled == {
        *("t3_p10", "t1_c10", "t3_p11", "t1_c11", "t1_c12")
    }
    for corpus in (latest(tmp_path), None):
        corpus = corpus or build([post(5)], name="privatePerson-posts.jsonl").corpus
        assert {"t1_c10", "t3_p11", "t1_c11", "t1_c12"} <= set(rows(corpus))
        assert not re.search("zanzibar|private.?person", everything_in(tmp_path / "out"))
    assert "forgotten_comments.jsonl" in [source.name for source in corpus.manifest.sources]


def test_a_post_that_arrives_after_the_request_takes_its_reposts_with_it(build, tmp_path):
    later = {"selftext": SECRET, "created_utc": JANUARY + DAY}
    build([*threads(2), post(20, **later)])
    assert forget(tmp_path / "out", authors=["Private_Person"]).unmatched == ["author Private_Person"]
    before = everything_in(tmp_path / "out/releases")
    build([TARGET, post(21, **later)], name="more.jsonl", function=api.plan)
    assert everything_in(tmp_path / "out/releases") == before

    assert dropped(build().corpus) == {"forgotten": 3}
    assert "zanzibar" not in everything_in(tmp_path / "out")
    assert not build().is_new


def test_an_id_names_one_tables_row(build, tmp_path):
    (tmp_path / "dumps").mkdir()
    for name in "ab":
        (tmp_path / f"dumps/{name}.csv").write_text(f'id,text\n1,"{text(name)}"\n2,"{text(name * 2)}"\n')
    before = set(rows(build().corpus))
    gone = [name for name in before if name.endswith(("_1", "_2~2"))]
    forget(tmp_path / "out", ids=gone)
    assert len(gone) == 2
    assert set(rows(build().corpus)) == before - set(gone)


def test_a_downloaded_corpus_is_blanked_and_still_builds(tmp_path, build):
    def utterance(name, thread, speaker, said):
        meta = {"subreddit": "tea", "permalink": f"/r/tea/comments/{thread}/{titles[thread].lower()}/"}
        reply_to = None if name == thread else thread
        return {"id": name, "root": thread, "reply_to": reply_to, "user": speaker, "text": said, "meta": meta}

    titles = {"aaaaa": "Zanzibar", "bbbbb": "Kettles"}
    said = [
        utterance("aaaaa", "aaaaa", "Private_Person", SECRET),
        utterance("bbbbb", "bbbbb", "ann", text(1)),
        utterance("ccccc", "aaaaa", "ann", text(2)),
        utterance("ddddd", "bbbbb", "ann", SECRET),
    ]
    (file := tmp_path / "out/downloads/subreddit-tea.zip").parent.mkdir(parents=True)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("conversations.json", json.dumps({name: {"title": titles[name]} for name in titles}))
        archive.writestr("users.json", json.dumps({"Private_Person": {}, "ann": {}}))
        archive.writestr("utterances.jsonl", "".join(json.dumps(each) + "\n" for each in said))

    def by_name(_, out, **settings):
        return api.build("subreddit-tea", out, **settings)

    build(function=by_name)
    assert str(file) in str(forget(tmp_path / "out", authors=["private_person"]))
    assert not re.search("zanzibar|private_person", everything_in(tmp_path / "out"))
    kept = rows(latest(tmp_path))
    assert {name: row["title"] for name, row in kept.items()} == {"t3_bbbbb": "Kettles", "t1_ccccc": None}
    assert rows(build(function=by_name).corpus) == kept


def test_errors_that_an_earlier_serve_stored_are_cleared(build, tmp_path):
    build([TARGET, post(1)])
    (home := tmp_path / "out/private/prefect").mkdir()
    with closing(sqlite3.connect(home / "prefect.db")) as database:
        for table in ("flow_run_state", "task_run_state", "log", "events", "event_resources"):
            database.executescript(f"CREATE TABLE {table} AS SELECT '{SECRET}' AS message, '' AS data")
    forget(tmp_path / "out", ids=["p7"])
    assert "zanzibar" not in everything_in(tmp_path / "out")


def test_a_private_folder_from_before_the_request_is_refused(build, tmp_path):
    build(threads(1))
    forget(tmp_path / "out", authors=["not_seen_yet"])
    (tmp_path / "out/private/forgotten.parquet").unlink()
    for command in (build, lambda: forget(tmp_path / "out", ids=["p0"])):
        with pytest.raises(DiscorpusError, match="lacks some of what was forgotten"):
            command()
