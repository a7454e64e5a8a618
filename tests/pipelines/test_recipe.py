from datetime import UTC, datetime
from pathlib import Path

import pytest

from discorpus.pipelines.recipe import load_recipe
from discorpus.schemas.errors import DiscorpusError

ROOT = Path(__file__).parents[2]


def test_paths_start_from_the_file_and_flags_override_it(tmp_path):
    path = tmp_path / "recipe.toml"
    path.write_text(
        'sources = ["dumps/*.zst", "subreddit-Cornell"]\r\nout = "corpus"\r\nworkers = 2\r\n'
        "[filters]\r\nsince = 2018-01-01\r\nmin_score = 1\r\n",
        encoding="utf-8-sig",
    )
    recipe = load_recipe(path, workers=5, out=None, filters={"min_score": 3})
    assert recipe.sources == [str(tmp_path / "dumps/*.zst"), "subreddit-Cornell"]
    assert (recipe.out, recipe.workers, recipe.filters.min_score) == (tmp_path / "corpus", 5, 3)
    assert recipe.filters.since == datetime(2018, 1, 1, tzinfo=UTC)
    assert load_recipe(recipe) == recipe


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[filters]\nmin_scor = 1", "Unknown key 'filters.min_scor'. Did you mean 'min_score'?"),
        ("colour = 1", "Unknown key 'colour'"),
        ("workers = 0", "workers = 0"),
        ("sources = 3", "sources = 3"),
        ("[splits]\ntrain = 0.9", "add up to 1, not 1.3"),
        ("[filters]\nsince = 2018", "should be a date"),
        ("[filters]\nsince = 2019-01-01\nbefore = 2018-01-01", "earlier"),
        ('[columns]\nkeep = ["author_fullname"]', "authors' names"),
        ('[columns]\nkeep = ["tree"]', "a name that discorpus uses"),
        ('[columns]\nrename = {body = "x"}', "not one of"),
        ("workers = ", "not valid TOML"),
    ],
)
def test_a_bad_recipe_names_the_file_and_the_cause(tmp_path, text, message):
    (tmp_path / "bad.toml").write_text(text)
    with pytest.raises(DiscorpusError, match=r"bad\.toml") as error:
        load_recipe(tmp_path / "bad.toml")
    assert message in str(error.value)


@pytest.mark.parametrize("path", sorted((ROOT / "data/recipes").glob("*.toml")), ids=lambda path: path.name)
def test_the_shipped_recipes_are_valid(path):
    assert load_recipe(path).model_fields_set
