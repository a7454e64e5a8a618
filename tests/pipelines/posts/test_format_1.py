"""A dataset that 8f27e80 built and forgot things in: see format_1/make.py."""

import json
import tarfile
from pathlib import Path

import pytest

import discorpus
from discorpus.pipelines.exports.export import export
from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.storage.upkeep import find_damage, prune
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import dropped, post, rows


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1") / "dataset.tar.xz") as archive:
        archive.extractall(tmp_path, filter="tar")
    return discorpus.open_corpus(tmp_path / "out")


def by_opening(corpus):
    """Ids and cleaning have changed, but not the first words of these texts."""
    return {row["text"][:25]: row for row in rows(corpus).values()}


def test_it_refreshes_with_the_same_splits_and_authors_and_without_the_forgotten(old, build, tmp_path):
    # With `[url]` in them, the texts that are little but an address have become each other's near copies.
    before = {opening: row for opening, row in by_opening(old).items() if "The rules" not in opening}
    forgotten = {text[:25] for text in json.loads((tmp_path / "forgotten.json").read_bytes()).values()}
    # By the forgotten account, which 8f27e80 did not know with `u/` before its name.
    forgotten.add(before.pop("Three things to check:\n\nT")["text"][:25])
    for more in ([post(1)], [post(1), post(2)]):
        new = build(more).corpus
        after = by_opening(new)
        assert len(forgotten) >= 4 and forgotten.isdisjoint(after)
        for opening, row in before.items():
            assert [after[opening][name] for name in ("split", "author")] == [row["split"], row["author"]]
        assert dropped(new)["forgotten"] >= len(forgotten)
        prune(Workspace(tmp_path / "out"), keep=1)
    for column in ("id", "thread_id", "text"):
        assert sum(after[opening][column] != row[column] for opening, row in before.items()) >= 5
    assert {"t3_1", "t3_1~2"} <= set(rows(new))


def test_an_account_that_kept_its_old_hash_can_be_forgotten(old, quick_build, tmp_path):
    assert "Only if they can't push t" in by_opening(old).keys() & by_opening(quick_build().corpus)
    forget(tmp_path / "out", authors=["sample_user_21"])
    workspace = Workspace(tmp_path / "out")
    releases = [workspace.release(name) for name in workspace.names()]
    assert not any("Only if they can't push t" in by_opening(release) for release in releases)
    assert not list(find_damage(releases))


def test_a_source_that_was_cut_before_the_first_refresh_is_noticed(old, quick_build, tmp_path):
    table = tmp_path / "dumps/scripted.csv"
    table.write_bytes(table.read_bytes().partition(b"u/sample_user_27")[0])
    with pytest.raises(DiscorpusError, match="no longer hold"):
        quick_build()


def test_it_opens_and_exports(old, tmp_path):
    posts = list(old)
    assert len(posts) == len(old) > 40
    assert all(not each.connectives and not each.omitted and not each.extra for each in posts)
    for format in ("jsonl", "rs3", "convokit"):
        assert export(old.path, format, tmp_path / format) == len(old)
