"""Training a parser, from treebanks to a folder that `--parser` accepts."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import pyarrow as pa
from transformers import set_seed

from discorpus.annotators.hardware import best_device
from discorpus.annotators.parser.config import CONFIG_FILE, MODEL_FILES
from discorpus.annotators.parser.encoding import TextEncoder
from discorpus.annotators.parser.loading import SHIPPED, Model, find_model, load_parser
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.trainers.harness.fitting import Optimisation, fit, switch_off_dropout
from discorpus.trainers.harness.processes import is_main_process
from discorpus.trainers.harness.runs import Run, model_identity
from discorpus.trainers.parser.checkpoint import Checkpoint
from discorpus.trainers.parser.data.lessons import has_tags, has_trees, lemma_table, read_lessons
from discorpus.trainers.parser.data.steps import Steps
from discorpus.trainers.parser.data.treebanks import Document, read_treebanks
from discorpus.trainers.parser.evaluation import evaluate_parser, fit_calibration
from discorpus.trainers.parser.objective import Objective
from discorpus.trainers.parser.scoring import MIN_PIECE_EDUS, pieces
from discorpus.trainers.parser.settings import ParserSettings

# Raise this with any change to the code that alters what is learnt, so that finished runs are made again.
VERSION = 2


def train_parser(
    treebanks: Sequence[Path],
    out: Path,
    settings: ParserSettings,
    lessons: Path | None = None,
    dev: Sequence[Path] = (),
    export: bool = True,
) -> Run:
    """Train, and put the parser in `out`. The run folder inside it keeps the unquantised parser."""
    if out.exists() and any(out.iterdir()) and not (out / "runs").is_dir():
        raise DiscorpusError(f"{out} holds files that no training run wrote. Give an empty or new folder.")
    documents = read_treebanks(treebanks, "train")
    if not any(document.discourse.tree for document in documents):
        raise DiscorpusError(
            "Every text in the treebanks is a single EDU, so there are no trees to learn from."
        )
    trained_on = {document.discourse.text for document in documents}
    held_out = [
        each
        for each in _dev_documents(treebanks, dev)
        if each.discourse.text not in trained_on and pieces(each.discourse)
    ]

    is_parser = settings.model in SHIPPED or (Path(settings.model) / CONFIG_FILE).exists()
    start = find_model(settings.model) if is_parser else None
    identity = {
        **asdict(settings),
        "start": start.fingerprint if start else model_identity(settings.model),
        "treebanks": fingerprint([(asdict(each.discourse), each.labels) for each in documents]),
        "lessons": lessons and checksum(lessons),
        "version": VERSION,
    }
    run = Run.open(out, "parser", identity)
    with run.claimed() as unfinished:
        if unfinished:
            figures = _train(run, start, documents, _usable_lessons(lessons) if lessons else None, settings)
            if is_main_process():
                run.finish(figures | {"dev": _calibrate_and_score(run.folder, held_out, best_device())})
        if is_main_process():
            publish_parser(run.folder, out, documents, held_out, export)
    return run


def publish_parser(
    source: Path, out: Path, documents: Sequence[Document], held_out: Sequence[Document], export: bool = True
) -> None:
    """Copy a trained parser to `out`, quantising it unless it is an adapter."""
    model = find_model(str(source))
    staging = out / ".staging"
    shutil.rmtree(staging, ignore_errors=True)
    if export and not model.config.lora_rank:
        from discorpus.trainers.parser.export import export_parser

        export_parser(Checkpoint.load(model), staging, [each.discourse.text for each in documents])
        _calibrate_and_score(staging, held_out, "cpu")
    else:
        shutil.copytree(source, staging)
    # Without its configuration a folder is refused, so a kill here cannot leave a mixture of two parsers.
    for name in MODEL_FILES:
        (out / name).unlink(missing_ok=True)
    for name in sorted(MODEL_FILES, key=CONFIG_FILE.__eq__):
        if (staging / name).exists():
            (staging / name).replace(out / name)
    shutil.rmtree(staging)


def _dev_documents(treebanks: Sequence[Path], dev: Sequence[Path]) -> list[Document]:
    if dev:
        return read_treebanks(dev, "dev")
    documents = []
    for treebank in treebanks:
        # These were just read for training, so all that can be wrong is that one has no dev split.
        with suppress(DiscorpusError):
            documents += read_treebanks([treebank], "dev")
    return documents


def _usable_lessons(path: Path) -> pa.Table:
    lessons = read_lessons([path])
    if not has_trees(lessons) or not len(lessons):
        raise DiscorpusError(f"{path} has no trees. Add them with `discorpus teach --teacher PARSER`.")
    return lessons


def _train(
    run: Run,
    start: Model | None,
    documents: list[Document],
    lessons: pa.Table | None,
    settings: ParserSettings,
) -> dict[str, Any]:
    set_seed(settings.seed)
    checkpoint = Checkpoint.load(start) if start else Checkpoint.from_encoder(settings)
    # Tagging heads stay true only while they are taught; otherwise the encoder drifts from under them.
    checkpoint.lemmas = lemma_table(lessons, checkpoint.lemmas) if lessons and has_tags(lessons) else None
    checkpoint.config = replace(checkpoint.config, calibration=[])
    steps = Steps(documents, lessons, TextEncoder(checkpoint.tokenizer, checkpoint.config), settings)
    objective = Objective(checkpoint.network, checkpoint.config, len(steps.own_labels))
    transformer = checkpoint.network.pieces.transformer
    if not lessons:  # A treebank has too few words to move their embeddings usefully.
        transformer.get_input_embeddings().requires_grad_(False)
    else:  # There are too many lessons to overfit, so dropout would only slow learning.
        switch_off_dropout(transformer)
    in_encoder = set(transformer.parameters())
    learning = [weight for weight in objective.parameters() if weight.requires_grad]
    groups: list[dict[str, Any]] = [
        {"params": [weight for weight in learning if weight in in_encoder]},
        {
            "params": [weight for weight in learning if weight not in in_encoder],
            "lr": settings.head_learning_rate,
        },
    ]
    optimisation = Optimisation(
        settings.learning_rate,
        len(steps),
        warmup_steps=min(150, len(steps) // 10),
        weight_decay=0.01,
        seed=settings.seed,
    )
    figures = fit(objective, run, optimisation, steps, _only_batch, groups)
    if is_main_process():
        checkpoint.save(run.folder)
    return figures


def _only_batch(batches: list[Any]) -> dict[str, Any]:
    return {"batch": batches[0]}


def _calibrate_and_score(folder: Path, held_out: Sequence[Document], device: str) -> dict[str, Any] | None:
    if not held_out:
        print(
            f"No dev tree has {MIN_PIECE_EDUS} EDUs, so the parser is neither scored nor calibrated. "
            "See --dev.",
            file=sys.stderr,
        )
        return None
    model = find_model(str(folder))
    parser = load_parser(model, device)
    if calibration := fit_calibration(parser, held_out):
        parser.calibration = calibration
        replace(model.config, calibration=calibration).write(folder)
    scores = evaluate_parser(parser.parse, held_out)
    summary = ", ".join(
        f"{name} {scores[name]}" for name in ("seg", "span", "nuclearity", "relation", "full")
    )
    print(f"Dev pieces, {type(parser.backend).__name__}: {summary}", file=sys.stderr)
    return scores
