import json
from pathlib import Path

import pytest

from discorpus.pipelines.downstream import flow
from discorpus.pipelines.downstream.api import run
from discorpus.pipelines.evaluation.api import evaluate_generator
from discorpus.pipelines.orchestration.server import prefect_server
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.storage.runs import quoting_files
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.corpus import open_corpus
from discorpus.trainers.evaluation.settings import Scoring, Trial
from discorpus.trainers.generator.data.examples import Cutter
from discorpus.trainers.generator.settings import GeneratorSettings, Sampling
from discorpus.trainers.generator.training import train_generator
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.held_out import seen_posts, task_exclusions
from tests.pipelines.posts.made_up import NOUNS, text, write
from tests.trainers.evaluation.encoders import write_encoder
from tests.trainers.generator.toy import toy_post, write_language_model, write_release

RECIPES = Path(__file__).parents[3] / "data" / "recipes"
SKIPPED = ("grammar", "focus", "meteor")
RECIPE = f"""
sources = ["pairs"]
out = "task"
workers = 1
task = {{ name = "gardens" }}
base = {{ dataset = "base", max_steps = 2 }}
columns = {{ keep = {{ phrases = "strings", claims = "strings" }} }}
splits = {{ column = "split" }}
tree_predictor = {{ model = "counts" }}
order_head = {{ model = "encoder", max_steps = 1 }}

[training]
model = "gpt2"
max_steps = 2
parts = {{ claim = true }}
keyphrase_column = "phrases"
claim_column = "claims"

[evaluation]
plans = 3
max_tokens = 8
trees = ["reference", "predicted"]
sweeps = false
ablations = ["attention", "relations"]
skip = {list(SKIPPED)}
outputs = {{ CTRL = "ctrl.txt" }}
"""


def dyploc(number, prompt=None):
    branch = {"concepts": NOUNS, "claims": "Gardens are good."}
    title = f"CMV: Garden {number if prompt is None else prompt}"
    return {"id": 0, "title": title, "reference_sentences": [text(number, 2)], "branch_input": [branch]}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Pair 20 is tested. Its prompt is also in the task's train split, and its text in the base corpus."""
    home = tmp_path_factory.mktemp("study")
    write(home / "pairs" / "cmv.train.jsonl", [*map(dyploc, range(8)), dyploc(8, prompt=20)])
    write(home / "pairs" / "cmv.dev.jsonl", map(dyploc, range(10, 12)))
    write(home / "pairs" / "cmv.test.jsonl", map(dyploc, range(20, 23)))
    posts = list(map(toy_post, range(30)))
    posts[0]["text"] += " " + text(20, 2)
    write_release(home / "base", train=posts[:20], validation=posts[20:24], test=posts[24:])
    write_language_model(home / "gpt2", "gpt2", layers=1)
    write_encoder(home / "encoder")
    (home / "ctrl.txt").write_text("Gardens grow. They need rain.\n")
    (home / "recipe.toml").write_text(RECIPE)
    return home


@pytest.fixture(scope="module")
def seen():
    """The posts that were cut into examples, for training or anything else."""
    ids, examples = set(), Cutter.examples
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            Cutter, "examples", lambda self, post, *rest: ids.add(post.id) or examples(self, post, *rest)
        )
        yield ids


@pytest.fixture(scope="module")
def result(home, seen):
    return run(home / "recipe.toml")


def stamps(home):
    kept = ("metrics.json", "outputs.jsonl", "manifest.json")
    return {file: file.stat().st_mtime_ns for name in kept for file in home.rglob(name)}


def test_a_recipe_goes_from_pairs_to_a_report(result):
    reference, predicted, other = result.evaluation.systems
    assert [each.name for each in (predicted, other)] == ["generator, predicted trees", "CTRL"]
    assert reference.metrics["perplexity"]["texts"] == reference.metrics["bleu"]["texts"] == 3
    assert other.metrics["coherence"]["settings"]["order_head"].startswith("order-head-")
    assert predicted.settings["trees"].startswith("tree-predictor-")
    assert [each.plan.tree for each in reference.outputs] != [each.plan.tree for each in predicted.outputs]
    assert {phrase.edu for each in predicted.outputs for phrase in each.plan.keyphrases} == {None}
    assert {each.plan.claim for each in reference.outputs} == {"Gardens are good."}
    assert "Evaluation: gardens" in result.evaluation.report.read_text()
    assert "The references of CTRL are not those of" in result.evaluation.report.read_text()
    assert str(result).endswith(str(result.evaluation.report))


def test_no_model_sees_a_test_text_or_prompt(home, result, seen):
    trained = {post.title: post.id for post in open_corpus(home / "task").posts("train")}
    assert {"t1_1", trained["CMV: Garden 0"]} <= seen
    assert not {"t1_0", trained["CMV: Garden 20"]} & seen
    assert task_exclusions(home / "task", "gpt2") == {trained["CMV: Garden 20"]}
    assert not task_exclusions(home / "base", "gpt2")
    runs = [Run.load(folder) for folder in home.glob("*/runs/*")]
    assert {each.kind for each in runs} == {"generator", "tree-predictor", "order-head"}
    assert all("excluded" in each.settings for each in runs)


def test_the_deployed_flows_find_finished_work(home, result):
    before, recipe = stamps(home), str(home / "recipe.toml")
    with prefect_server():
        folder = flow.train_on_release(str(result.release), recipe)
        scored = flow.evaluate_run(folder, recipe, previous=folder)
    assert Path(folder) == result.runs["generator"]
    systems = json.loads((Path(scored) / "scores.json").read_text())["systems"]
    assert systems[2]["name"] == "previous model, reference trees"
    assert systems[0]["metrics"]["bleu"] == result.evaluation.systems[0].metrics["bleu"]
    assert stamps(home) == before


def test_ablations_turn_parts_off_one_after_another(home, result):
    series = run(home / "recipe.toml", ablations=True, sources=[], evaluation={"trees": ["reference"]})
    assert list(series.runs) == ["full model", "- attention", "- relations"]
    assert series.runs["full model"] == result.runs["generator"]
    last = Run.load(series.runs["- relations"])
    for trained in last, Run.load(home / "base" / "runs" / last.settings["model"]):
        off = {name for name, is_on in trained.settings["parts"].items() if not is_on}
        assert off - {"claim", "heading_tables"} == {"attention", "relations"}
    assert "- relations" in series.evaluation.report.read_text()


@pytest.fixture(scope="module")
def leaked(home, tmp_path_factory):
    posts = list(map(toy_post, range(4)))
    posts[0]["text"] += " " + text(21, 2)
    release = write_release(tmp_path_factory.mktemp("leaked"), train=posts)
    return train_generator(release, GeneratorSettings(str(home / "gpt2"), max_steps=1))


def test_a_run_that_saw_the_test_texts_is_no_starting_point(home, result, leaked):
    with pytest.raises(DiscorpusError, match="trained on 1 posts with the task's test texts"):
        run(home / "recipe.toml", model=str(leaked.folder), sources=[])


def test_what_an_earlier_run_learnt_elsewhere_counts_as_seen(leaked, tmp_path):
    posts = list(map(toy_post, range(2, 8)))
    corpus = write_release(tmp_path, train=posts[3:], test=posts[:3])
    later = train_generator(corpus, GeneratorSettings(str(leaked.folder), max_steps=1))
    assert seen_posts([later], open_corpus(corpus), "test") == {each["id"] for each in posts[:2]}


def test_runs_side_by_side_share_plans_that_none_has_seen(home, result, leaked, tmp_path):
    runs, scoring = [result.runs["generator"], leaked.folder], Scoring(skip=(*SKIPPED, "perplexity"))
    options = {"trial": Trial(sweeps=False), "sampling": Sampling(max_tokens=4), "scoring": scoring}
    with pytest.raises(DiscorpusError, match="different releases"):
        evaluate_generator(runs, tmp_path, **options)
    evaluation = evaluate_generator(runs, tmp_path, data=home / "task", **options)
    for system in evaluation.systems:
        assert sorted(each.plan.title for each in system.outputs) == ["CMV: Garden 20", "CMV: Garden 22"]
        assert system.settings["left_out"]["posts"] == 1
        assert system.metrics["perplexity"] == {"not_computed": "it was skipped"}
    forced, guided = evaluation.to_dict()["cautions"]
    assert forced.startswith("Length was forced") and guided.startswith("The parser that chose")


def test_a_run_is_swept_over_sizes_and_its_texts_can_be_forgotten(home, result):
    options = {"trial": Trial(plans=2), "sampling": Sampling(max_tokens=4), "scoring": Scoring(skip=SKIPPED)}
    (system,) = evaluate_generator(result.runs["generator"], home / "page", **options).systems
    assert [row["edus"] for row in system.metrics["length_control"]["sweep"]] == list(range(2, 15))
    assert {each.plan.edus for each in system.outputs if each.experiment == "recall"} == {4}
    assert "Length in words" in (home / "page" / "report.html").read_text()
    quoting = quoting_files(Workspace(home / "task"), [open_corpus(home / "task").manifest])
    assert Path(system.settings["outputs"]) in quoting


@pytest.mark.parametrize("name", ["arguments", "pair", "dyploc", "stories"])
def test_shipped_task_recipes_report_both_kinds_of_tree(name):
    recipe = load_recipe(RECIPES / f"{name}.toml")
    assert recipe.task
    assert recipe.evaluation.trees == ["reference", "predicted"]
    assert not recipe.evaluation.force_length


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ({"training": {"max_step": 1}}, "Did you mean 'max_steps'"),
        ({"training": {"parts": {"trees": False}}}, "'trees' is not one of: tree,"),
        ({"evaluation": {"skip": ["rouge"]}}, "'rouge' is not one of"),
        ({"base": {"epochs": 1}}, r"base\.dataset"),
    ],
)
def test_a_bad_table_is_named(tables, message):
    with pytest.raises(DiscorpusError, match=message):
        load_recipe(**tables)
