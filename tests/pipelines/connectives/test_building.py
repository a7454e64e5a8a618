import json
import shutil
from pathlib import Path

import pytest

from discorpus.pipelines.connectives.api import build_connectives, connectives_experiment
from discorpus.schemas.errors import DiscorpusError

DATA = Path(__file__).parents[3] / "data"


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(DATA / "connectives", tmp_path / "sample")


def test_the_sample_is_built_once(tmp_path):
    recipe = DATA / "recipes" / "connectives-sample.toml"
    dataset = build_connectives(out=tmp_path, config=recipe).dataset
    counts = dataset.manifest.counts
    assert (counts.read, counts.kept, counts.dropped) == (28, 26, {"altlex": 1, "entrel": 1})
    assert "sample_0005:3:1\taltlex" in (tmp_path / "private" / "dropped.tsv").read_text()
    assert dataset.frame()["id"].n_unique() == 26
    assert not dataset.empty_splits
    assert not build_connectives(out=tmp_path, config=recipe, learning_rate=1).is_new
    assert build_connectives(out=tmp_path, config=recipe, split="paper").is_new


def test_a_lost_article_or_raw_file_publishes_nothing(sample, tmp_path):
    build_connectives(sample, tmp_path / "out")
    (sample / "raw/00/sample_0002").unlink()
    with pytest.raises(DiscorpusError, match=r"sample_0002, line 1 .* missing"):
        build_connectives(sample, tmp_path / "out")
    (sample / "gold/00/sample_0002").unlink()
    with pytest.raises(DiscorpusError, match="--allow-shrink"):
        build_connectives(sample, tmp_path / "out")
    assert build_connectives(sample, tmp_path / "out", allow_shrink=True).dataset.name == "0002"


def test_one_article_is_published_but_not_trained_on(sample, tmp_path):
    result = build_connectives(sample / "gold/00/sample_0001", tmp_path / "out")
    assert "the validation and test splits are empty" in str(result)
    with pytest.raises(DiscorpusError, match="validation and test splits are empty"):
        connectives_experiment(out=tmp_path / "out")


def test_settings_for_posts_are_not_ignored(sample, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text("[splits]\nseed = 4\n")
    with pytest.raises(DiscorpusError, match="applies only to posts"):
        build_connectives(sample, tmp_path / "out", recipe)


def test_an_outside_system_is_scored_and_tested(cli, dataset, tmp_path):
    records = [{"id": each.id, "connective": each.connective} for each in dataset.examples("test")]
    (file := tmp_path / "perfect.jsonl").write_text("\n".join(map(json.dumps, records)))
    result = json.loads(
        cli("evaluate", "connectives", dataset.path, "--predictions", file, "--against", "majority").stdout
    )
    assert result["match"] == 100
    assert result["against"]["match"] < 50
    assert result["comparison"]["mcnemar"]["all"]["p"] < 0.01
