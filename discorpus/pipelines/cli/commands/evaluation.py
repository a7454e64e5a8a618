"""`evaluate generator` and `train order-head`."""

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from discorpus.pipelines.cli.app import evaluate, train
from discorpus.pipelines.cli.options import BestDevice, print_folder
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.trainers.evaluation.settings import METRICS, OrderHeadSettings, Scoring, Trial
from discorpus.trainers.generator.settings import Sampling


@evaluate.command("generator")
def evaluate_generator(
    systems: Annotated[
        list[Path],
        Argument(
            metavar="SYSTEM...", help="Generators' runs, or files of outputs: JSON Lines, or a text a line."
        ),
    ],
    name: Annotated[list[str] | None, Option(help="What to call each system, in order.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For scores.json and report.html.")] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Runs: the dataset [default: their own].")
    ] = None,
    split: Annotated[
        Literal["train", "validation", "test"], Option(help="Runs: where plans come from.")
    ] = "test",
    plans: Annotated[int, Option(min=1, help="Runs: how many texts to write.")] = Trial.plans,
    trees: Annotated[
        str, Option(help="Runs: reference, predicted, or a tree predictor's run.")
    ] = Trial.trees,
    sweeps: Annotated[
        bool, Option(help="Runs: also write texts of set sizes, for the plots.")
    ] = Trial.sweeps,
    candidates: Annotated[
        int, Option(min=1, help="Runs: keep the closest of this many.")
    ] = Sampling.candidates,
    force_length: Annotated[bool, Option(help="Runs: make texts end with their trees.")] = False,
    temperature: float = Sampling.temperature,
    top_k: int = Sampling.top_k,
    top_p: float = Sampling.top_p,
    no_repeat: Annotated[int, Option(min=0, help="No run of this many tokens twice.")] = Sampling.no_repeat,
    max_tokens: Annotated[int | None, Option(min=1, help="[default: the model's limit]")] = None,
    batch_size: Annotated[int | None, Option(min=1, help="Texts written at once.")] = None,
    seed: int = Trial.seed,
    references: Annotated[Path | None, Option(metavar="FILE", help="Files: one for each output.")] = None,
    field: Annotated[str, Option(help="Files: the key of a JSON line's text.")] = "text",
    parser: Annotated[
        str, Option(help="Parses the outputs: default, accurate, a folder, a hub name or dipo:NAME.")
    ] = "default",
    order_head: Annotated[
        Path | None, Option(metavar="RUN", help="Coherence: from train order-head.")
    ] = None,
    likelihood_model: Annotated[
        str, Option(help="Grammar: a masked language model.")
    ] = Scoring.likelihood_model,
    acceptability_model: Annotated[
        str, Option(help="Grammar: one tuned on CoLA.")
    ] = Scoring.acceptability_model,
    vectors: Annotated[str, Option(help="Focus: a spaCy model's name or folder.")] = Scoring.vectors,
    focus: Annotated[
        Literal["distant", "published"], Option(help="Which pairs to penalise.")
    ] = Scoring.focus,
    focus_threshold: Annotated[float | None, Option(min=0, help="A word mover's distance.")] = None,
    skip: Annotated[list[str] | None, Option(help=f"Leave out one of {', '.join(METRICS)}.")] = None,
    device: BestDevice = None,
) -> None:
    """Score generators, or any system's outputs, side by side. Also writes a page with plots."""
    from discorpus.pipelines.evaluation import api

    if name and len(set(name)) != len(systems):
        raise DiscorpusError(
            f"Give --name once for each of the {len(systems)} systems, with different names."
        )
    evaluation = api.evaluate_generator(
        dict(zip(name, systems, strict=False)) if name else systems,
        out,
        data=data,
        trial=Trial(plans=plans, split=split, trees=trees, sweeps=sweeps, seed=seed),
        sampling=Sampling(
            temperature=temperature,
            top_k=top_k,
            top_p=top_p,
            no_repeat=no_repeat,
            force_length=force_length,
            candidates=candidates,
            max_tokens=max_tokens,
            batch_size=batch_size,
        ),
        scoring=Scoring(
            parser=parser,
            order_head=str(order_head) if order_head else None,
            likelihood_model=likelihood_model,
            acceptability_model=acceptability_model,
            vectors=vectors,
            focus=focus,
            focus_threshold=focus_threshold,
            skip=tuple(skip or ()),
        ),
        references=references,
        field=field,
        device=device,
    )
    print(evaluation)
    print(f"The page is {evaluation.report}", file=sys.stderr)


@train.command("order-head")
def train_order_head(
    dataset: Annotated[Path, Argument(metavar="DIR", help="A corpus of posts.")],
    model: Annotated[str, Option(help="An encoder's hub name or folder.")] = OrderHeadSettings.model,
    max_steps: Annotated[int, Option(min=1)] = OrderHeadSettings.max_steps,
    batch_size: Annotated[int, Option(min=1, help="Pairs of sentences.")] = OrderHeadSettings.batch_size,
    learning_rate: Annotated[float, Option(min=0)] = OrderHeadSettings.learning_rate,
    validation_pairs: Annotated[int, Option(min=1)] = OrderHeadSettings.validation_pairs,
    seed: int = OrderHeadSettings.seed,
) -> None:
    """Train the sentence-order classifier that the coherence score needs."""
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.evaluation import order_head
    from discorpus.trainers.harness.processes import is_main_process

    settings = OrderHeadSettings(model, max_steps, batch_size, learning_rate, validation_pairs, seed)
    run = order_head.train_order_head(dataset, settings)
    if is_main_process():
        print(
            f"Validation accuracy: {run.metrics['validation_accuracy']:.1%} (chance is 50%)", file=sys.stderr
        )
    print_folder(run)
