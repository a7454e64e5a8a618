import shutil

import pyarrow as pa
import pytest

from discorpus.pipelines.scheduling.ledger import Ledger
from discorpus.pipelines.storage.publishing import publish
from discorpus.pipelines.storage.shards import write_split
from discorpus.pipelines.storage.upkeep import prune, roll_back
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import Counts, Manifest
from discorpus.trainers.harness.runs import Run


@pytest.fixture
def ledger(tmp_path):
    return Ledger(Workspace(tmp_path), min_new_rows=3)


def release(ledger, train, test="z"):
    """Each letter is a row."""
    with ledger.workspace.locked() as workspace:
        staging = workspace.scratch()
        shards = [
            shard
            for split, ids in {"train": train, "test": test}.items()
            for shard in write_split(staging, split, pa.table({"id": list(ids)}), shard_rows=2)
        ]
        counts = Counts(len(train + test), len(train + test), {})
        described = {"kind": "letters", "inputs": train, "recipe": {}, "models": {}, "sources": []}
        return publish(
            workspace, staging, Manifest(counts=counts, shards=shards, **described), lambda *_: None
        )


def trained(ledger, data):
    with ledger.claimed(data):
        run = Run.on_release(data, "generator", {})
        run.finish({})
        ledger.record(data.name, run=run.folder)
    return data


def names(releases):
    return [each.name for each in releases]


def test_new_rows_add_up_from_the_last_model(ledger):
    trained(ledger, release(ledger, "abc"))
    assert "has 2 new training rows, and schedule.min_new_rows is 3" in ledger.why_not_train(
        release(ledger, "abcde", test="wxyz")
    )
    assert ledger.awaiting_training() == []
    assert ledger.why_not_train(release(ledger, "abcdef")) is None


def test_removed_rows_do_not_cancel_new_ones(ledger):
    trained(ledger, release(ledger, "abcdef"))
    assert ledger.why_not_train(release(ledger, "aghi")) is None


def test_every_release_whose_event_was_lost_is_found_but_not_those_before_the_first_model(ledger):
    assert ledger.awaiting_training() == []
    release(ledger, "abc")
    second = release(ledger, "abcd")
    assert names(ledger.awaiting_training()) == ["0002"]
    trained(ledger, second)
    release(ledger, "abcdefg")
    release(ledger, "abcdefghij")
    assert names(ledger.awaiting_training()) == ["0003", "0004"]
    assert "has had its training run" in ledger.why_not_train(second)


def test_a_release_in_another_jobs_hands_is_left_alone(ledger):
    data = release(ledger, "abc")
    with ledger.claimed(data) as first, ledger.claimed(data, patience=0) as second:
        assert (first, second, ledger.awaiting_training()) == (True, False, [])
    assert names(ledger.awaiting_training()) == ["0001"]


def test_a_model_awaits_evaluation_until_it_has_one_or_is_deleted(ledger):
    first, second = (trained(ledger, release(ledger, ids)) for ids in ("abc", "abcdef"))
    assert names(ledger.awaiting_evaluation()) == ["0001", "0002"]
    ledger.record(second.name, evaluation=ledger.run(second.name).folder / "scored")
    shutil.rmtree(ledger.run(first.name).folder)
    assert (ledger.awaiting_evaluation(), ledger.awaiting_training(), ledger.previous(second)) == (
        [],
        [],
        None,
    )


def test_a_release_that_was_rolled_back_is_neither_trained_on_nor_the_previous(ledger):
    trained(ledger, release(ledger, "abc"))
    trained(ledger, release(ledger, "abcdef"))
    bad = release(ledger, "abcdefghi")
    roll_back(ledger.workspace, "1")
    assert ledger.why_not_train(bad) == "Release 0003 was rolled back."
    mended = release(ledger, "abcdefg")
    assert (ledger.previous(mended), names(ledger.awaiting_training())) == ("0001", ["0004"])


def test_the_previous_model_outlasts_its_release(ledger):
    trained(ledger, release(ledger, "abc"))
    release(ledger, "abcd")
    latest = release(ledger, "abcde")
    prune(ledger.workspace, keep=1)
    assert (ledger.previous(latest), ledger.rows_seen(latest)) == ("0001", 3)
    prune(ledger.workspace, keep=1, even_trained_on=True)
    assert (ledger.previous(latest), ledger.why_not_train(latest)) == ("0001", None)


def test_a_later_format_is_refused(ledger):
    trained(ledger, release(ledger, "abc"))
    (ledger.folder / "0001.json").write_text('{"format_version": 2}')
    with pytest.raises(DiscorpusError, match="Upgrade discorpus"):
        ledger.awaiting_training()
