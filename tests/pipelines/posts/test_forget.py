import json

import pytest

from discorpus.pipelines.posts.forgetting.request import forget
from discorpus.pipelines.storage.history.upkeep import find_damage
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.harness.runs import Run
from tests.pipelines.posts.made_up import comment, dropped, post, rows, text, threads

SECRET = f"My zanzibar marmalade went missing, because the zanzibar marmalade was good. {text('secret', 5)}"
TARGET = post(7, selftext=SECRET, title="Zanzibar news", author="Private_Person", subreddit="hidden")


def everything_in(folder):
    files = [file for file in folder.rglob("*") if file.is_file()]
    contents = (read_parquet(f).to_pylist() if f.suffix == ".parquet" else f.read_text() for f in files)
    return str(list(contents)).lower()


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
    build(threads(1))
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
