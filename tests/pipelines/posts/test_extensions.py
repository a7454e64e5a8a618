"""The example in docs/extending.md, run as it is printed there."""

import re
from pathlib import Path

import pytest

from discorpus import DiscorpusError
from discorpus.pipelines.extensions.declared import Extensions
from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.posts import api
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.storage.parquet import read_parquet
from tests.pipelines.posts.made_up import dropped, post, rows, text

PAGE = (Path(__file__).parents[3] / "docs" / "extending.md").read_text("utf-8")
CODE, RECIPE = (re.search(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)[1] for language in ("python", "toml"))
# Appended to the example: notes each call in a file.
SPY = """
def spying(kind, method):
    real = getattr(kind, method)
    def spy(self, given):
        with open(__file__ + ".calls", "a") as file:
            file.write(f"{method}\\n" * (len(given) if method == "annotate" else 1))
        return real(self, given)
    setattr(kind, method, spy)
spying(Letters, "read"), spying(NoShouting, "keep"), spying(Questions, "annotate")
"""


@pytest.fixture
def recipe(tmp_path):
    (tmp_path / "letters").mkdir()
    letters = {"a": f"{text('a')} Will you come? Do you still paint?", "b": text("b"), "c": text("c").upper()}
    for name, letter in letters.items():
        (tmp_path / "letters" / f"{name}.txt").write_text(f"Dear {name},\n{letter}")
    (tmp_path / "my_steps.py").write_text(CODE)
    (tmp_path / "recipe.toml").write_text(RECIPE)
    return tmp_path / "recipe.toml"


def edit(file, old, new):
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


def test_the_example_gets_columns_and_counts(recipe, cli, tmp_path):
    printed = cli("build", "--config", recipe, "--workers", 1).stdout
    assert re.search(r"my_steps:NoShouting +1 ", printed)
    assert "my_steps:Questions annotated 2 texts and reused 0." in printed
    published = [
        row for file in tmp_path.glob("corpus/latest/*/*.parquet") for row in read_parquet(file).to_pylist()
    ]
    assert sorted((row["id"], row["greeting"], row["questions"]) for row in published) == [
        ("t3_a", "Dear a,", 2),
        ("t3_b", "Dear b,", 0),
    ]
    assert str(tmp_path) not in (tmp_path / "corpus/latest/manifest.json").read_text()


def test_each_step_runs_only_on_what_it_has_not_seen(build, recipe, tmp_path):
    (tmp_path / "my_steps.py").write_text(CODE + SPY)
    log = tmp_path / "my_steps.py.calls"

    def calls():
        made = log.read_text().split() if log.exists() else []
        log.unlink(missing_ok=True)
        return [made.count(method) for method in ("read", "keep", "annotate")]

    assert "annotate 3 texts" in str(build([post(1)], config=recipe, function=api.plan))
    assert (calls(), (tmp_path / "out").exists()) == ([3, 4, 0], False)
    first = build(config=recipe).corpus
    assert (calls(), dropped(first), rows(first)["t3_p1"]["greeting"]) == (
        [3, 4, 3],
        {"my_steps:NoShouting": 1},
        None,
    )
    assert (build(config=recipe).is_new, calls()) == (False, [0, 0, 0])

    (tmp_path / "letters/d.txt").write_text(f"Hello,\n{text('d')} Why not?")
    assert (rows(build(config=recipe).corpus)["t3_d"]["questions"], calls()) == (1, [1, 1, 1])

    edit(recipe, "share = 0.3", "share = 1")
    assert (dropped(build(config=recipe).corpus), calls()) == ({}, [0, 5, 1])

    edit(tmp_path / "my_steps.py", '== "?"', '== "."')
    changed = build(config=recipe).corpus
    assert (rows(changed)["t3_b"]["questions"], changed.manifest.counts.annotated) == (3, 0)

    forget(tmp_path / "out", ids=["t3_a"])
    caches = [read_parquet(file) for file in (tmp_path / "out/private/annotations").rglob("*.parquet")]
    owners = {
        name for table in caches if "questions" in table.column_names for name in table["id"].to_pylist()
    }
    assert owners == {"t3_b", "t3_c", "t3_d", "t3_p1"}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("path.stem", "path.stem + 1", r"Letters failed on .*\.txt: TypeError.*my_steps\.py, line 9"),
        ("return sum", "sum", r"NoShouting failed on record t3_.*returned None"),
        (
            'yield {"questions"',
            'yield {"question"',
            r"Questions failed on record t3_.*not a dictionary of questions",
        ),
        ("post.edus)}", "post.edus) + 0.5}", r"Questions failed on record t3_.*not an int"),
    ],
    ids=["source", "filter", "key", "type"],
)
def test_a_failing_step_is_named(build, recipe, tmp_path, old, new, message):
    edit(tmp_path / "my_steps.py", old, new)
    with pytest.raises(DiscorpusError, match=message):
        build([post(1)], config=recipe)
    assert not (tmp_path / "out/latest").exists()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("recipe.toml", "my_steps:Letters", "my_steps.py", "should be module:Class"),
        ("recipe.toml", "my_steps:Letters", "absent:Letters", "No module named 'absent'"),
        ("recipe.toml", ":Letters", ":Leters", "no attribute 'Leters'"),
        ("recipe.toml", "my_steps:Letters", "pathlib:Path", "is not a step"),
        ("recipe.toml", "share =", "shares =", "unexpected keyword argument 'shares'"),
        ("recipe.toml", "settings =", "setting =", "Did you mean 'settings'"),
        ("recipe.toml", "*.txt", "*.doc", "has no files"),
        ("recipe.toml", "files =", "#", "give `files`"),
        ("my_steps.py", '"questions": "int"', '"score": "int"', "a name that discorpus uses"),
        ("my_steps.py", '"questions": "int"', '"greeting": "string"', "already a column"),
        ("my_steps.py", '"int"', '"integer"', "Questions.columns cannot be used"),
        ("my_steps.py", "def keep", "def keeps", "abstract method"),
    ],
)
def test_a_mistake_is_found_before_any_work(recipe, tmp_path, file, old, new, message):
    edit(tmp_path / file, old, new)
    with pytest.raises(DiscorpusError, match=message):
        Extensions(load_recipe(recipe))


def test_a_dipo_checkpoint_starts_from_the_recipe_and_has_no_confidence(tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "recipe.toml").write_text('parser = "dipo:run"')
    recipe = load_recipe(tmp_path / "recipe.toml")
    assert (recipe.parser, recipe.model_names()["parser"]) == (f"dipo:{tmp_path / 'run'}", "dipo:run")
    with pytest.raises(DiscorpusError, match="dipo's parsers give none"):
        load_recipe(recipe, filters={"min_confidence": 0.5})
