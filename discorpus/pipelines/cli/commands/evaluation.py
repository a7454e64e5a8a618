"""`evaluate generator` and `train order-head`."""

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import evaluate, train
from discorpus.pipelines.cli.options import BestDevice, print_folder, with_settings
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.trainers.evaluation.settings import OrderHeadSettings, Scoring, Trial
from discorpus.trainers.generator.settings import UNFORCED, Sampling


@evaluate.command("generator")
@with_settings
def evaluate_generator(
    systems: Annotated[
        list[Path],
        Argument(metavar="SYSTEM...", help="Runs, datasets (for their newest run), or files of outputs."),
    ],
    name: Annotated[list[str] | None, Option(help="What to call each system, in order.")] = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="For scores.json and report.html.")] = None,
    data: Annotated[
        Path | None, Option(metavar="DIR", help="Runs: the dataset [default: their own].")
    ] = None,
    references: Annotated[Path | None, Option(metavar="FILE", help="Files: one for each output.")] = None,
    field: Annotated[str, Option(help="Files: the key of a JSON line's text.")] = "text",
    device: BestDevice = None,
    *,
    trial: Trial,
    sampling: Sampling = UNFORCED,
    scoring: Scoring,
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
        trial=trial,
        sampling=sampling,
        scoring=scoring,
        references=references,
        field=field,
        device=device,
    )
    print(evaluation)
    print(f"The page is {evaluation.report}", file=sys.stderr)


@train.command("order-head")
@with_settings
def train_order_head(
    dataset: Annotated[Path, Argument(metavar="DIR", help="A corpus of posts.")],
    settings: OrderHeadSettings,
) -> None:
    """Train the sentence-order classifier that the coherence score needs."""
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.trainers.evaluation import order_head
    from discorpus.trainers.harness.processes import is_main_process

    run = order_head.train_order_head(dataset, settings)
    if is_main_process():
        print(
            f"Validation accuracy: {run.metrics['validation_accuracy']:.1%} (chance is 50%)", file=sys.stderr
        )
    print_folder(run)
