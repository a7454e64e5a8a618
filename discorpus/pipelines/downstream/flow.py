"""The Prefect flows that follow a build. Each may be repeated: it finds its finished work and goes on."""

from dataclasses import dataclass
from pathlib import Path

import discorpus.pipelines.orchestration  # noqa: F401  (switches Prefect's analytics off before it loads)

# isort: split
from prefect import flow

from discorpus.pipelines.downstream.study import Study
from discorpus.pipelines.evaluation.api import SCORES_FILE, GeneratorEvaluation
from discorpus.pipelines.orchestration.tasks import step
from discorpus.pipelines.posts.flow import build_corpus
from discorpus.pipelines.recipe import Recipe, load_recipe
from discorpus.schemas.release.reader import open_release
from discorpus.trainers.generator.settings import Parts
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.held_out import seen_posts


@dataclass(frozen=True)
class RunResult:
    release: Path
    runs: dict[str, Path]
    evaluation: GeneratorEvaluation

    def __str__(self) -> str:
        runs = [f"Model ({name}): {folder}" for name, folder in self.runs.items()]
        scores, report = self.evaluation.folder / SCORES_FILE, self.evaluation.report
        return "\n".join([f"Release: {self.release}", *runs, f"Scores: {scores}", f"Report: {report}"])


@flow(name="train-generator", persist_result=False)
def train_on_release(release: str, recipe: str | None = None) -> str:
    """Train the recipe's generator on a release (or a dataset's latest), and return the run's folder."""
    study = Study(load_recipe(recipe), open_release(release, "posts"))
    return str(step("train", study.train).folder)


@flow(name="evaluate-generator", persist_result=False)
def evaluate_run(
    run: str, recipe: str | None = None, release: str | None = None, previous: str | None = None
) -> str:
    """Score a run on a release (by default its own), and return the folder of scores.json and report.html.

    `previous` is another run, to be scored beside it on the same plans.
    """
    runs = {"this model": Run.load(run, "generator")}
    if previous:
        runs["previous model"] = Run.load(previous, "generator")
    data = open_release(release, "posts") if release else runs["this model"].release()
    return str(_evaluate(Study(load_recipe(recipe), data), runs, "Evaluation").folder)


@flow(name="run-recipe", persist_result=False)
def run_recipe(recipe: Recipe, allow_shrink: bool = False) -> RunResult:
    """Build if the recipe has sources, then train and evaluate."""
    study = _built(recipe, allow_shrink)
    return _train_and_evaluate(study, {"generator": study.settings.parts}, "Evaluation")


@flow(name="run-ablations", persist_result=False)
def run_ablations(recipe: Recipe, allow_shrink: bool = False) -> RunResult:
    """The same for each model of the ablation series, with one report."""
    study = _built(recipe, allow_shrink)
    return _train_and_evaluate(study, study.ablations(), "Ablations")


def _built(recipe: Recipe, allow_shrink: bool) -> Study:
    if recipe.base:
        open_release(recipe.base.dataset, "posts")  # A slip here should not wait for the build.
    if recipe.has_sources:
        return Study(recipe, build_corpus(recipe, allow_shrink).corpus)
    return Study(recipe, open_release(recipe.folder(), "posts"))


def _train_and_evaluate(study: Study, models: dict[str, Parts], title: str) -> RunResult:
    runs = {name: step("train", study.train, parts) for name, parts in models.items()}
    folders = {name: run.folder for name, run in runs.items()}
    return RunResult(study.release.path, folders, _evaluate(study, runs, title))


def _evaluate(study: Study, runs: dict[str, Run], title: str) -> GeneratorEvaluation:
    evaluation = study.recipe.evaluation
    seen = seen_posts(runs.values(), study.release, evaluation.split)
    texts = [
        step("write", study.write, name, run, trees, seen)
        for name, run in runs.items()
        for trees in evaluation.trees
    ]
    return step("score", study.score, texts, title)
