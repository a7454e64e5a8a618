import itertools
import os
from dataclasses import replace

import pyarrow as pa
import pytest

from discorpus.pipelines.storage.publishing import is_current, publish, revise
from discorpus.pipelines.storage.shards import write_split
from discorpus.pipelines.storage.upkeep import find_damage, prune
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.release.manifest import Counts, Manifest
from discorpus.trainers.harness.runs import Run


class Killed(BaseException):
    pass


def stage(workspace, ids):
    staging = workspace.scratch()
    shards = write_split(staging, "train", pa.table({"id": list(ids)}), shard_rows=2)
    counts = Counts(len(ids), len(ids), {})
    return staging, Manifest(
        kind="letters", inputs=ids, counts=counts, recipe={}, models={}, sources=[], shards=shards
    )


def release(workspace, ids):
    with workspace.locked():
        if not is_current(workspace, ids):
            publish(workspace, *stage(workspace, ids), lambda *_: None)


def shorten(workspace, ids):
    with workspace.locked():
        staging, manifest = stage(workspace, ids)
        revise(workspace, staging, replace(manifest, name="0001"), lambda *_: None)


def letters(workspace):
    latest = workspace.latest()
    assert not list(find_damage([latest]))
    return "".join(row["id"] for row in latest.rows())


@pytest.mark.parametrize(("change", "names"), [(release, ["0001", "0002"]), (shorten, ["0001"])])
def test_latest_is_whole_before_every_rename(tmp_path, monkeypatch, change, names):
    for renames in itertools.count():
        workspace = Workspace(tmp_path / str(renames))
        release(workspace, "abcd")
        calls = itertools.count()

        def dying(real, calls=calls, renames=renames):
            def move(*arguments):
                if next(calls) == renames:
                    raise Killed
                return real(*arguments)

            return move

        with monkeypatch.context() as patch:
            patch.setattr(os, "rename", dying(os.rename))
            patch.setattr(os, "replace", dying(os.replace))
            try:
                change(workspace, "abc")
                break
            except Killed:
                pass
        assert letters(workspace) in ("abcd", "abc")
        change(workspace, "abc")
        assert letters(workspace) == "abc"
        assert sorted(path.name for path in workspace.releases.iterdir()) == names
    assert renames > 6


def test_equal_shards_are_linked_and_a_release_with_a_run_survives_pruning(tmp_path):
    workspace = Workspace(tmp_path)
    for ids in ("abc", "abd", "abe"):
        release(workspace, ids)
    assert [file.stat().st_nlink for file in workspace.latest().files()] == [3, 1]
    Run.open(tmp_path, "generator", {"data": workspace.release("1").manifest.fingerprint})
    assert prune(workspace, keep=1) == (["0002"], ["0001"])
    assert prune(workspace, keep=1, even_trained_on=True) == (["0001"], [])
    assert letters(workspace) == "abe"
