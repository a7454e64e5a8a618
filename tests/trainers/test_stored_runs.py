"""Runs that version 0.1 made, from a tiny untrained GPT-2, on tests/schemas/release/format_1."""

import shutil
from pathlib import Path

import pytest

import discorpus
from discorpus.pipelines.storage.runs import quoting_files, runs_on
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.fingerprint import fingerprint
from discorpus.trainers.generator.settings import Sampling
from discorpus.trainers.harness.runs import Run, Untraceable, write_json
from discorpus.trainers.tree_predictor.settings import PredictorSettings

FIRST, SECOND = "generator-6abf6a5b411c5d51", "generator-10e47f41137c722d"
PREDICTOR = "tree-predictor-31e29c7ec8874d6e"


@pytest.fixture
def release(tmp_path):
    shutil.copytree(Path(__file__).parents[1] / "schemas/release/format_1", tmp_path / "corpus")
    shutil.copytree(Path(__file__).parent / "format_1/runs", tmp_path / "corpus/runs")
    return discorpus.open_corpus(tmp_path / "corpus")


def test_they_are_traced_after_their_dataset_has_moved(release):
    runs = release.path / "runs"
    assert [run.folder.name for run in Run(runs / SECOND).lineage()] == [SECOND, FIRST]
    later = Run.open(release.path, "other", {"data": "other rows"}, {"parents": [runs / SECOND]})
    # A setting that happens to hold a release's fingerprint is no lineage.
    Run.open(release.path, "other", {"data": "", "note": release.manifest.fingerprint}, {"parents": []})
    found = runs_on(Workspace(release.path), [release.manifest])
    assert {folder.name for folder in found} == {FIRST, SECOND, PREDICTOR, later.folder.name}
    shutil.rmtree(runs / FIRST)
    with pytest.raises(Untraceable, match=FIRST):
        list(later.lineage())


def test_an_evaluation_is_traced_by_the_rows_that_it_scored(release):
    for rows in (release.manifest.fingerprint, "other rows"):
        folder = release.path / "runs/other/evaluations" / fingerprint(rows)
        write_json(folder / "scores.json", {"systems": [{"settings": {"data": rows}}]})
        (folder / "report.html").touch()
    (file,) = quoting_files(Workspace(release.path), [release.manifest])
    assert file.parent.name == fingerprint(release.manifest.fingerprint)


def test_a_finished_one_is_found_again(release):
    from discorpus.trainers.tree_predictor.training import train_tree_predictor

    assert train_tree_predictor(release.path, PredictorSettings("counts")).folder.name == PREDICTOR


def test_a_generator_writes_and_scores_as_it_did(release):
    generator = discorpus.Generator.load(release.path / "runs" / SECOND, "cpu")
    request = discorpus.Request(tree="(Contrast:NN _ _)", keyphrases=["the dog@2"], title="Stories")
    assert generator.generate(generator.plans(request), Sampling(max_tokens=12, seed=0))[0].text
    measured = generator.perplexity(generator.examples(release))
    assert (measured.perplexity, measured.with_boundaries) == pytest.approx((692.565, 4046.67), rel=1e-4)
