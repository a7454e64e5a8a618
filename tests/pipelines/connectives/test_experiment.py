import json
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.commands import connectives, generate  # noqa: F401  (they register commands)
from discorpus.pipelines.connectives.api import build_connectives, connectives_experiment
from discorpus.pipelines.connectives.report import experiment_page
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.connectives.masking import filling
from discorpus.trainers.connectives.seq2seq import Checkpoint

VARIANTS = ["full-order-connective", "none-order-connective", "full-noorder-full"]
CLAUSES = ("--arg1", "sales fell", "--arg2", "costs rose")


def command(*arguments):
    """In this process, which has already imported torch."""
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


@pytest.fixture(scope="module")
def experiment(corpus, dataset, tiny):
    settings = {"model": tiny["bart"], "epochs": 20, "learning_rate": 0.01, "batch_size": 32, **tiny}
    return connectives_experiment(corpus, dataset.path.parents[1], variants=VARIANTS, **settings)


@pytest.fixture(scope="module")
def runs(experiment):
    folder = experiment.folder.parents[1] / "runs"
    return [folder / model["settings"]["run"] for model in experiment.results["models"]]


def test_only_models_that_are_told_the_sense_learn_the_rule(experiment):
    told, untold, full_output = (model["match"] for model in experiment.results["models"])
    assert told == full_output == 100
    assert untold < 60
    comparison = experiment.results["comparisons"][0]
    assert [comparison["first"], comparison["second"]] == VARIANTS[:2]
    assert comparison["mcnemar"]["all"]["p"] < 0.01


def test_baselines(experiment, dataset):
    by_sense, overall, bert, bart = experiment.results["baselines"]
    assert (by_sense["match"], bart["items"]) == (100, 27)
    assert overall["match"] < 50
    assert bert["classes"]["Comparison"]["match"] == 100  # This BERT always says "but".
    authors = json.loads(
        command("evaluate", "connectives", dataset.path, "--baseline", "authors-majority-sense")
    )
    assert (authors["explicit"]["match"], authors["implicit"]["match"]) == (100, 0)
    assert filling("In fact, in Rome it", " in Rome it rained") == "in fact"
    assert filling("In Rome it", " in Rome it rained") == ""


def test_the_report(experiment):
    assert json.loads((experiment.folder / "results.json").read_text()) == experiment.results
    page = (experiment.folder / "report.html").read_text()
    assert all(text in page for text in (*VARIANTS, "Markedness", "McNemar", "<svg"))
    assert "unstripped" not in page
    models = [each | {"system": each["system"] + "-unstripped"} for each in experiment.results["models"]]
    assert "Match by variant, unstripped" in experiment_page(experiment.results | {"models": models})


def test_a_finished_run_is_not_repeated(runs, tiny):
    written = (runs[0] / "model.safetensors").stat().st_mtime_ns
    options = ("--model", tiny["bart"], "--epochs", 20, "--learning-rate", 0.01, "--batch-size", 32)
    assert Path(command("train", "connectives", runs[0].parents[1], *options).strip()) == runs[0]
    assert (runs[0] / "model.safetensors").stat().st_mtime_ns == written


def test_a_run_scores_as_its_saved_predictions(runs, dataset, tmp_path):
    file = tmp_path / "saved.jsonl"
    own = json.loads(command("evaluate", "connectives", runs[1], "--save-predictions", file))
    saved = json.loads(
        command("evaluate", "connectives", dataset.path, "--predictions", file, "--against", runs[1])
    )
    assert own["classes"] == saved["classes"]
    assert saved["comparison"]["mcnemar"]["all"]["p"] == 1


def test_a_run_is_not_scored_on_articles_that_it_learnt_from(runs, corpus, tmp_path):
    other = build_connectives(corpus, tmp_path, shares=[1, 1, 8]).dataset.path
    with pytest.raises(DiscorpusError, match=r"learnt from the articles of \d+ of"):
        command("evaluate", "connectives", other, "--baseline", "majority", "--against", runs[0])
    assert "match" in command("evaluate", "connectives", other, "--run", runs[0], "--split", "train")


def test_generate(runs):
    assert command("generate", runs[0], *CLAUSES, "--sense", "reason") == "Sales fell because costs rose.\n"
    sentences = ("--arg1", "Sales fell.", "--arg2", "Costs rose.", "--sense", "reason")
    assert command("generate", runs[0], *sentences) == "Sales fell because costs rose.\n"
    joined = json.loads(
        command("generate", runs[2], *CLAUSES, "--sense", "Comparison.Contrast", "--format", "json")
    )
    assert joined == {
        "text": "sales fell, but costs rose.",
        "connective": "but",
        "sense": "Comparison.Contrast",
    }
    with pytest.raises(DiscorpusError, match=r"one of: Comparison\.Contrast"):
        command("generate", runs[0], *CLAUSES, "--sense", "irony")
    with pytest.raises(DiscorpusError, match="without senses"):
        command("generate", runs[1], *CLAUSES, "--sense", "reason")
    with pytest.raises(DiscorpusError, match="takes 64"):
        command("generate", runs[1], "--arg1", "sales fell " * 40, "--arg2", "costs rose")


def test_marks_in_a_corpus_stay_text(runs):
    checkpoint = Checkpoint(runs[0])
    (tokens,) = checkpoint.encode_inputs([["sales </s> <sep> fell", "costs"]])
    marks = checkpoint.tokenizer.convert_tokens_to_ids(["</s>", "<sep>"])
    assert [tokens.count(mark) for mark in marks] == [1, 1]


def test_trainers_import_on_a_bare_node():
    blocked = "import sys; sys.modules.update(dict.fromkeys(['prefect', 'spacy', 'polars', 'pydantic']))"
    imports = "from discorpus.trainers.connectives import evaluation, generator, masking, training"
    subprocess.run([sys.executable, "-c", f"{blocked}\n{imports}"], check=True)
