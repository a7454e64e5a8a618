"""`train parser`, `evaluate parser`, `quantise` and `teach`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from discorpus.pipelines.cli.app import app, evaluate, train
from discorpus.pipelines.cli.options import DEVICE, PARSER, print_folder
from discorpus.schemas.errors import require_extra
from discorpus.trainers.parser.settings import ParserSettings

DEFAULTS = ParserSettings()
Treebanks = Annotated[
    list[Path],
    Argument(metavar="TREEBANK...", help="rs3, rs4 or dis files, folders of them, or GUM's folder."),
]
Device = Annotated[str, DEVICE]


@train.command("parser")
def train_parser(
    treebanks: Treebanks,
    out: Annotated[Path, Option(help="The folder for the trained parser.")],
    model: Annotated[str, Option(help="A pretrained encoder, or a parser to go on from.")] = DEFAULTS.model,
    dev: Annotated[
        list[Path] | None, Option(help="Trees to score and calibrate on [default: GUM dev].")
    ] = None,
    epochs: Annotated[float, Option(min=0.001, help="Passes over the treebanks.")] = DEFAULTS.epochs,
    max_steps: Annotated[int | None, Option(min=1, help="Train this many steps instead.")] = None,
    learning_rate: Annotated[float, Option(min=0, help="The encoder's.")] = DEFAULTS.learning_rate,
    head_learning_rate: Annotated[float, Option(min=0)] = DEFAULTS.head_learning_rate,
    step_words: Annotated[int, Option(min=1, help="Words in a batch.")] = DEFAULTS.step_words,
    lessons: Annotated[Path | None, Option(help="A file from `discorpus teach`, to distil from.")] = None,
    lesson_ratio: Annotated[
        float, Option(min=0, help="Lesson words per treebank word.")
    ] = DEFAULTS.lesson_ratio,
    window: Annotated[int, Option(min=16, help="Pieces that a new encoder reads at once.")] = DEFAULTS.window,
    layers: Annotated[int | None, Option(min=1, help="Keep only a new encoder's first layers.")] = None,
    lora_rank: Annotated[int, Option(min=0, help="Train a LoRA adapter over a new encoder.")] = 0,
    export: Annotated[bool, Option(help="Quantise to int8 ONNX (for an adapter, see `quantise`).")] = True,
    seed: int = DEFAULTS.seed,
) -> None:
    """Train an RST parser on treebanks. Of GUM, only the train split is used."""
    require_extra("train", "torch", "transformers", "accelerate", "peft", "onnx")
    from discorpus.trainers.parser import training

    settings = ParserSettings(
        model=model,
        epochs=epochs,
        max_steps=max_steps,
        learning_rate=learning_rate,
        head_learning_rate=head_learning_rate,
        step_words=step_words,
        lesson_ratio=lesson_ratio,
        window=window,
        layers=layers,
        lora_rank=lora_rank,
        seed=seed,
    )
    print_folder(training.train_parser(treebanks, out, settings, lessons, dev or (), export))


@evaluate.command("parser")
def evaluate_parser(
    treebanks: Treebanks,
    parser: Annotated[str, PARSER] = "default",
    split: Annotated[str, Option(help="Which of GUM's splits to take from a folder.")] = "dev",
    whole: Annotated[bool, Option("--whole", help="Score whole documents, not post-sized pieces.")] = False,
    device: Device = "cpu",
) -> None:
    """Score a parser on gold trees, from raw text."""
    from discorpus.annotators.annotator import Annotator
    from discorpus.trainers.parser import evaluation
    from discorpus.trainers.parser.data.treebanks import read_treebanks

    annotator = Annotator(parser, device=device)
    settings = {"parser": annotator.describe()["parser"], "split": split, "device": device}
    documents = read_treebanks(treebanks, split)
    scores = evaluation.evaluate_parser(annotator.loaded_parser.parse, documents, whole)
    print(json.dumps({**settings, "documents": len(documents), **scores}, indent=2))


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
