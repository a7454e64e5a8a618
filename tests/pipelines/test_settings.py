import pytest

from discorpus.pipelines.recipe import load_recipe
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.generator.settings import GeneratorSettings, Limits, Parts
from discorpus.trainers.tree_predictor.settings import PredictorSettings


def test_python_the_recipe_and_the_flag_refuse_a_value_alike(cli):
    with pytest.raises(DiscorpusError, match="learning_rate: must be above 0"):
        GeneratorSettings(learning_rate=0)
    with pytest.raises(DiscorpusError, match=r"training\.learning_rate: must be above 0"):
        load_recipe(training={"learning_rate": 0})
    refused = cli("train", "generator", "corpus", "--learning-rate", 0, ok=False)
    assert "'--learning-rate': must be above 0" in refused.stderr


def test_a_table_has_every_setting_of_its_trainer():
    table = load_recipe(tree_predictor={"new_learning_rate": 0.5, "max_posts": 7}).tree_predictor
    assert PredictorSettings().given(dict(table)) == PredictorSettings(new_learning_rate=0.5, max_posts=7)


def test_going_on_from_a_run_keeps_its_shape_unless_told(tmp_path):
    shape = '{"format_version": 1, "parts": {"title": false, "claim": true}, "limits": {"edus": 9}}'
    (tmp_path / "generator.json").write_text(shape)
    settings = GeneratorSettings().given({"model": str(tmp_path), "claim": False, "max_tokens": 50})
    format_1 = Parts(title=False, fine_labels=False, heading_tables=True, late_signposts=False)
    assert (settings.parts, settings.limits) == (format_1, Limits(edus=9, text_tokens=50))
