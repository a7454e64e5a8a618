"""What a recipe asks of one release: its models and their scores. A finished run is never repeated."""

import sys
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from discorpus.annotators.hardware import best_device
from discorpus.pipelines.evaluation.api import (
    SCORES_FILE,
    GeneratorEvaluation,
    Texts,
    file_texts,
    report,
    run_texts,
)
from discorpus.pipelines.orchestration.tasks import step
from discorpus.pipelines.recipe import Recipe
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.evaluation.order_head import train_order_head
from discorpus.trainers.evaluation.scoring import Scorer
from discorpus.trainers.evaluation.settings import OrderHeadSettings, Scoring, Trial
from discorpus.trainers.generator.data.examples import check_columns
from discorpus.trainers.generator.settings import Columns, GeneratorSettings, Parts, Sampling
from discorpus.trainers.generator.training import train_generator
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.held_out import HeldOut, seen_posts
from discorpus.trainers.tree_predictor.settings import PredictorSettings
from discorpus.trainers.tree_predictor.training import train_tree_predictor


@dataclass(frozen=True)
class RunResult:
    release: Path
    runs: dict[str, Path]
    evaluation: GeneratorEvaluation

    def __str__(self) -> str:
        runs = [f"Model ({name}): {folder}" for name, folder in self.runs.items()]
        scores, report = self.evaluation.folder / SCORES_FILE, self.evaluation.report
        return "\n".join([f"Release: {self.release}", *runs, f"Scores: {scores}", f"Report: {report}"])


def plan_study(recipe: Recipe, ablations: bool) -> Callable[[Release], RunResult]:
    if recipe.base:
        open_release(recipe.base.dataset, "posts")  # A slip here should not wait for the build.
    return lambda release: GeneratorStudy(recipe, release).run(ablations)


class GeneratorStudy:
    """Creating one checks all that can be checked before hours of training."""

    def __init__(self, recipe: Recipe, release: Release) -> None:
        self.recipe, self.release = recipe, release
        self.base = open_release(recipe.base.dataset, "posts") if recipe.base else None
        self._others = [file_texts(name, path) for name, path in recipe.evaluation.outputs.items()]
        self._scoring = Scoring().given(dict(recipe.evaluation))
        Scorer(self._scoring)
        # The release says whether it is a task's, so a recipe without [task] cannot let test texts in.
        self._task = release.manifest.recipe.get("task")

    @cached_property
    def settings(self) -> GeneratorSettings:
        training = self.recipe.training
        return GeneratorSettings().given(training.model_dump(exclude_unset=True) | training.parts)

    def run(self, ablations: bool) -> RunResult:
        models = self.ablations() if ablations else {"generator": self.settings.parts}
        runs = {name: step("train", self.train, parts) for name, parts in models.items()}
        evaluation = self.evaluate(runs, "Ablations" if ablations else "Evaluation")
        return RunResult(self.release.path, {name: run.folder for name, run in runs.items()}, evaluation)

    def evaluate(self, runs: dict[str, Run], title: str) -> GeneratorEvaluation:
        evaluation = self.recipe.evaluation
        seen = seen_posts(runs.values(), self.release, evaluation.split)
        texts = [
            step("write", self.write, name, run, trees, seen)
            for name, run in runs.items()
            for trees in evaluation.trees
        ]
        return step("score", self.score, texts, title)

    def ablations(self) -> dict[str, Parts]:
        """The whole model, then with one more part off each time."""
        series = {"full model": (parts := self.settings.parts)}
        for name in self.recipe.evaluation.ablations:
            if getattr(parts, name):
                series[f"- {name}"] = parts = replace(parts, **{name: False})
        return series

    def train(self, parts: Parts | None = None) -> Run:
        settings = replace(self.settings, parts=parts or self.settings.parts)
        check_columns(self.release, settings.parts, settings.columns)
        if self._held_out:
            self._held_out.check_unseen(settings.model)
        if self.base and self.recipe.base:
            first = replace(
                settings,
                # The base corpus has no claims, and TextRank's keyphrases.
                parts=replace(settings.parts, claim=False),
                columns=Columns(),
                epochs=self.recipe.base.epochs,
                max_steps=self.recipe.base.max_steps,
                freeze_embeddings=False,
            )
            earlier = train_generator(self.base.path, first, self._excluded[self.base.path])
            settings = replace(settings, model=str(earlier.folder))
        return train_generator(self.release.path, settings, self._excluded[self.release.path])

    def write(self, name: str, run: Run, trees: str, seen: Collection[str]) -> Texts:
        evaluation, origin = self.recipe.evaluation, trees
        if trees == "predicted" and (section := self.recipe.tree_predictor):
            settings = PredictorSettings().given(dict(section, max_edus=run.settings["limits"]["edus"]))
            origin = str(
                train_tree_predictor(self.release.path, settings, self._excluded[self.release.path]).folder
            )
        # The sweeps set their own trees, so once is enough.
        sweeps = evaluation.sweeps and trees == evaluation.trees[0]
        trial = Trial().given(dict(evaluation, trees=origin, sweeps=sweeps))
        sampling = Sampling().given(dict(evaluation))
        name = name if evaluation.trees == ["reference"] else f"{name}, {trees} trees"
        return run_texts(name, run, self.release, trial, sampling, best_device(), seen)

    def score(self, texts: list[Texts], kind: str) -> GeneratorEvaluation:
        scoring = self._scoring
        if self.recipe.order_head and not scoring.order_head and "coherence" not in scoring.skip:
            corpus = self.base or self.release
            settings = OrderHeadSettings().given(dict(self.recipe.order_head))
            head = train_order_head(corpus.path, settings, self._excluded[corpus.path])
            scoring = replace(scoring, order_head=str(head.folder))
        title = f"{kind}: {self._task['name']}" if self._task else kind
        return report([*texts, *self._others], Scorer(scoring, best_device()), title=title)

    @cached_property
    def _held_out(self) -> HeldOut | None:
        """A corpus without a task or a base has only its own splits, which the build keeps apart."""
        return HeldOut(self.release) if self._task or self.base else None

    @cached_property
    def _excluded(self) -> Mapping[Path, frozenset[str]]:
        excluded = {}
        for release in filter(None, (self.release, self.base)):
            excluded[release.path] = found = (
                self._held_out.found_in(release) if self._held_out else frozenset()
            )
            if found:
                message = (
                    f"Leaving out {len(found):,} posts of {release.path} that hold test texts or prompts."
                )
                print(message, file=sys.stderr)
        return excluded
