"""`connectives`, `connectives-experiment`, `train connectives` and `evaluate connectives`."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

from discorpus.pipelines.cli.app import app, evaluate, train
from discorpus.pipelines.cli.options import Out, print_folder, with_settings
from discorpus.schemas.connectives.variants import SenseDetail, Target, Variant
from discorpus.schemas.errors import require_extra
from discorpus.trainers.connectives.settings import BASELINES, ConnectiveSettings

Corpora = Annotated[
    list[Path] | None,
    Argument(metavar="PATH...", help="A corpus of posts, or folders of PDTB-3, GDTB or TED-MDB."),
]
Config = Annotated[Path | None, Option(metavar="RECIPE", help="A TOML recipe. Flags override it.")]
AllowShrink = Annotated[
    bool, Option("--allow-shrink", help="Publish even though an article of the last release is gone.")
]


@app.command()
def connectives(
    paths: Corpora = None,
    out: Out = None,
    config: Config = None,
    min_confidence: Annotated[
        float | None,
        Option(metavar="P", help="From posts, take only relations that the parser is so sure of."),
    ] = None,
    workers: Annotated[
        int | None, Option(min=1, metavar="N", help="Processes, for posts. [default: one a core]")
    ] = None,
    allow_shrink: AllowShrink = False,
) -> None:
    """Build a dataset of connective examples from a corpus of posts or a PDTB-style treebank."""
    from discorpus.pipelines.connectives import api

    print(
        api.build_connectives(
            paths, out, config, allow_shrink=allow_shrink, workers=workers, min_confidence=min_confidence
        )
    )


@app.command()
def connectives_experiment(
    paths: Corpora = None,
    out: Out = None,
    config: Config = None,
    variant: Annotated[
        list[str] | None, Option(metavar="NAME", help="Such as full-order-connective, or all. Repeatable.")
    ] = None,
    baseline: Annotated[
        list[str] | None, Option(metavar="NAME", help="Repeatable. [default: the paper's four]")
    ] = None,
    model: Annotated[str | None, Option(metavar="NAME", help="As for train connectives.")] = None,
    epochs: Annotated[float | None, Option(help="As for train connectives.")] = None,
    max_steps: Annotated[int | None, Option(help="As for train connectives.")] = None,
    allow_shrink: AllowShrink = False,
) -> None:
    """Build, then train and score variants and baselines, and write a report."""
    from discorpus.pipelines.connectives import api

    settings = {
        "variants": variant,
        "baselines": baseline,
        "model": model,
        "epochs": epochs,
        "max_steps": max_steps,
    }
    print(api.connectives_experiment(paths, out, config, allow_shrink=allow_shrink, **settings))


@train.command("connectives")
@with_settings
def train_connectives(
    folder: Annotated[Path, Argument(metavar="DIR", help="The --out folder of `discorpus connectives`.")],
    sense: Annotated[SenseDetail, Option(help="How much of the sense the model is told.")] = "full",
    order: Annotated[bool, Option(help="Tell it which argument comes first.")] = True,
    target: Annotated[Target, Option(help="Write the connective alone, or the full text.")] = "connective",
    unstripped: Annotated[bool, Option("--unstripped", help="Keep the paper's punctuation leaks.")] = False,
    *,
    settings: ConnectiveSettings,
) -> None:
    """Fine-tune a generator of connectives. The defaults are the paper's."""
    require_extra("train", "torch", "transformers", "accelerate")
    from discorpus.schemas.connectives.dataset import open_connectives
    from discorpus.trainers.connectives import training

    variant = Variant(sense, order, target, unstripped)
    print_folder(training.train_connectives(open_connectives(folder), variant, settings))


@evaluate.command("connectives")
def evaluate_connectives(
    folder: Annotated[
        Path, Argument(metavar="RUN|DIR", help="A run, or a dataset for the next three options.")
    ],
    predictions: Annotated[
        Path | None, Option(metavar="FILE", help="JSON lines of id and connective.")
    ] = None,
    baseline: Annotated[str | None, Option(metavar="NAME", help=", ".join(BASELINES) + ".")] = None,
    run: Annotated[
        Path | None, Option("--run", metavar="RUN", help="A run, perhaps from another dataset.")
    ] = None,
    against: Annotated[
        str | None, Option(metavar="SYSTEM", help="A run, file or baseline to test the difference from.")
    ] = None,
    model: Annotated[
        str | None, Option(metavar="NAME", help="The checkpoint of a bert or bart baseline.")
    ] = None,
    split: Literal["train", "validation", "test"] = "test",
    save_predictions: Annotated[Path | None, Option(metavar="FILE", help="Write them as JSON lines.")] = None,
    depth: Annotated[int, Option(min=1, max=3, help="Of the senses in the randomisation test.")] = 1,
    rounds: Annotated[int, Option(min=1, help="Of the randomisation test.")] = 30_000,
    seed: Annotated[int, Option(min=0)] = 0,
) -> None:
    """Score a run, a baseline or any system's predictions."""
    from discorpus.pipelines.connectives import scoring

    systems: dict[str, Any] = {
        "predictions": predictions,
        "baseline": baseline,
        "run": run,
        "against": against,
        "model": model,
    }
    test: dict[str, Any] = {"depth": depth, "rounds": rounds, "seed": seed}
    scores = scoring.evaluate_connectives(
        folder, split=split, save_predictions=save_predictions, **systems, **test
    )
    print(json.dumps(scores, indent=2))
