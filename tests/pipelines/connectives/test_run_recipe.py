import pytest

import discorpus
from discorpus.pipelines.downstream.api import run
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import post, write


def test_run_takes_a_connective_recipe_to_its_experiment(corpus, tiny, tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text('[connectives]\nvariants = ["full-order-connective"]\nbaselines = ["majority"]\n')
    result = run(recipe, sources=[corpus], out=tmp_path / "out", model=tiny["bart"], max_steps=1)
    (model,) = result.results["models"]
    assert model["items"] == 27
    with pytest.raises(DiscorpusError, match="List variants"):
        run(recipe, out=tmp_path / "out", ablations=True)


def test_one_recipe_goes_from_dumps_to_a_scored_model(tiny, tmp_path):
    write(tmp_path / "dumps" / "dump.jsonl", map(post, range(20)))
    (recipe := tmp_path / "recipe.toml").write_text(
        'sources = "dumps"\nout = "out"\nworkers = 1\nfilters.min_score = 1\n'
        '[connectives]\nvariants = "full-order-connective"\nbaselines = "majority"\nmax_tokens = 64\n'
    )
    result = run(recipe, model=tiny["bart"], max_steps=1)
    assert result.folder.is_relative_to(tmp_path / "out" / "connectives")
    assert "prove nothing" in str(result)
    examples = discorpus.open_connectives(tmp_path / "out" / "connectives").frame()
    assert not discorpus.build_connectives(config=recipe).is_new
    assert "because" in examples["connective"]
    assert "t3_p0" not in examples["article"]
    (trained,) = discorpus.forget(tmp_path / "out", ids=examples["article"][0]).runs
    assert trained.name == result.results["models"][0]["settings"]["run"]
    assert not list(trained.glob("outputs/*"))
