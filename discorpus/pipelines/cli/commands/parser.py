"""`train parser`, `evaluate parser`, `quantise` and `teach`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app, evaluate, train
from discorpus.pipelines.cli.options import DEVICE, PARSER, print_folder, with_settings
from discorpus.schemas.errors import require_extra
from discorpus.trainers.parser.settings import ParserSettings

Treebanks = Annotated[
    list[Path],
    Argument(metavar="TREEBANK...", help="rs3, rs4 or dis files, folders of them, or GUM's folder."),
]
Device = Annotated[str, DEVICE]


@train.command("parser")
@with_settings
def train_parser(
    treebanks: Treebanks,
    out: Annotated[Path, Option(help="The folder for the trained parser.")],
    dev: Annotated[
        list[Path] | None, Option(help="Trees to score and calibrate on [default: GUM dev].")
    ] = None,
    lessons: Annotated[Path | None, Option(help="A file from `discorpus teach`, to distil from.")] = None,
    export: Annotated[bool, Option(help="Quantise to int8 ONNX (for an adapter, see `quantise`).")] = True,
    *,
    settings: ParserSettings,
) -> None:
    """Train an RST parser on treebanks. Of GUM, only the train split is used."""
    require_extra("train", "torch", "transformers", "accelerate", "peft", "onnx")
    from discorpus.trainers.parser import training

    print_folder(training.train_parser(treebanks, out, settings, lessons, dev or (), export))


@evaluate.command("parser")
def evaluate_parser(
    treebanks: Treebanks,
    parser: Annotated[str, PARSER] = "default",
    split: Annotated[str, Option(help="Which of GUM's splits to take from a folder.")] = "dev",
    whole: Annotated[bool, Option("--whole", help="Score whole documents, not post-sized pieces.")] = False,
    gold_edus: Annotated[bool, Option("--gold-edus", help="Give the parser the gold EDUs.")] = False,
    device: Device = "cpu",
) -> None:
    """Score a parser from raw text, on gold trees and on GDTB's relations if they lie nearby."""
    from discorpus.trainers.parser import evaluation

    print(
        json.dumps(evaluation.evaluate_parser(treebanks, parser, split, whole, device, gold_edus), indent=2)
    )


@app.command()
def quantise(
    parser: Annotated[str, Argument(help="accurate, or a parser that was trained without export.")],
    out: Annotated[Path, Option(help="The folder for the copy.")],
) -> None:
    """Make an int8 copy of a parser, which is faster on a CPU and needs no torch."""
    require_extra("train", "torch", "transformers", "peft", "onnx")
    from discorpus.trainers.parser.export import quantise_parser

    quantise_parser(parser, out)
    print(out)


@app.command()
def teach(
    texts: Annotated[
        list[Path], Argument(help="Parquet files with a text column, or folders such as a split.")
    ],
    out: Annotated[Path, Option(help="The Parquet file of lessons to write.")],
    teacher: Annotated[
        list[str], Option(help="A parser for trees (several are averaged), or spacy for tags.")
    ],
    hardest: Annotated[
        int | None,
        Option(min=1, metavar="WORDS", help="Keep this many words: the texts that the student doubts most."),
    ] = None,
    student: Annotated[str, Option(help="The parser whose doubt --hardest follows.")] = "default",
    device: Device = "cpu",
) -> None:
    """Have teachers label texts, as lessons for `train parser --lessons`."""
    from discorpus.trainers.parser import teaching

    teaching.teach(texts, out, teacher, device, hardest, student)
    print(out)
