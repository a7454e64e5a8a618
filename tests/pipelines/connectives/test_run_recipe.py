import pytest

from discorpus.pipelines.downstream.api import run
from discorpus.schemas.errors import DiscorpusError


def test_run_takes_a_connective_recipe_to_its_experiment(corpus, tiny, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('[connectives]\nvariants = ["full-order-connective"]\nbaselines = ["majority"]\n')
    result = run(recipe, sources=[corpus], out=tmp_path / "out", model=tiny["bart"], max_steps=1)
    (model,) = result.results["models"]
    assert model["items"] == 27
    with pytest.raises(DiscorpusError, match="List variants"):
        run(recipe, out=tmp_path / "out", ablations=True)
