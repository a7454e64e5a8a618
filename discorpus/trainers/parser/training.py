"""Training a parser, from treebanks to a folder that `--parser` accepts."""

import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path
from random import Random
from typing import Any

import pyarrow as pa
from transformers import set_seed

from discorpus.annotators.hardware import best_device
from discorpus.annotators.parser.backends.weights import whole_encoder_graph
from discorpus.annotators.parser.config import CONFIG_FILE, GRAPH_FILES, HEADS, MODEL_FILES, SCORES_FILE
from discorpus.annotators.parser.encoding import TextEncoder
from discorpus.annotators.parser.loading import SHIPPED, Model, find_model, load_parser
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.trainers.harness.fitting import Optimisation, fit, switch_off_dropout, two_rates
from discorpus.trainers.harness.processes import is_main_process, wait_for_all
from discorpus.trainers.harness.runs import Run, model_identity, write_json
from discorpus.trainers.parser.checkpoint import Checkpoint
from discorpus.trainers.parser.data.lessons import has_tags, has_trees, lemma_table, read_lessons
from discorpus.trainers.parser.data.steps import Steps
from discorpus.trainers.parser.data.treebanks import Document, Paths, as_paths, read_treebanks
from discorpus.trainers.parser.evaluation import fit_calibration, fit_connective_calibration, score_parser
from discorpus.trainers.parser.export import export_parser, export_splits
from discorpus.trainers.parser.head_training import teaches_heads, train_heads
from discorpus.trainers.parser.narrowing import narrow
from discorpus.trainers.parser.objective import Objective
from discorpus.trainers.parser.scoring import MIN_PIECE_EDUS, pieces
from discorpus.trainers.parser.settings import ParserSettings

# Raise this with any change to the code that alters what is learnt, so that finished runs are made again.
VERSION = 5


def train_parser(
    treebanks: Paths,
    out: str | Path,
    settings: ParserSettings | None = None,
    lessons: str | Path | None = None,
    dev: Paths = (),
    export: bool = True,
    **options: Any,
) -> Run:
    """Train, and put the parser in `out`. The run folder inside it keeps the unquantised parser.

    `options` are fields of `ParserSettings`, such as `epochs=3`.
    """
    out, lessons = Path(out).expanduser(), Path(lessons).expanduser() if lessons else None
    settings = replace(settings or ParserSettings(), **options)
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
    if (settings.narrows or settings.heads_only) and not start:
        raise DiscorpusError("Only a trained parser can be narrowed or given new heads. Give one as --model.")
    if settings.heads_only and (settings.narrows or lessons or not any(map(teaches_heads, documents))):
        raise DiscorpusError("--heads-only needs trees with GUM's labels, and takes no lessons or narrowing.")
    identity = {
        **asdict(settings),
        "start": start.fingerprint if start else model_identity(settings.model),
        "treebanks": fingerprint(
            [(asdict(each.discourse), each.labels, each.relations) for each in documents]
        ),
        "lessons": lessons and checksum(lessons),
        "version": VERSION,
    }
    run = Run.open(out, "parser", identity)
    with run.claimed() as unfinished:
        if unfinished:
            if start and settings.heads_only:
                figures = _copy_without_heads(start, run.folder)
            else:
                table = _usable_lessons(lessons, settings) if lessons else None
                figures = _train(run, start, documents, table, settings)
            _add_heads(run, documents, settings.seed)
            if is_main_process():
                run.finish(figures | {"dev": _calibrate_and_score(run.folder, held_out, best_device())})
        if is_main_process():
            publish_parser(run.folder, out, documents, held_out, export)
    return run


def publish_parser(
    source: Path, out: Path, documents: Sequence[Document], held_out: Sequence[Document], export: bool = True
) -> None:
    """Copy a trained parser to `out`, quantising it unless it is an adapter or quantised already."""
    model = find_model(str(source))
    staging = out / ".staging"
    shutil.rmtree(staging, ignore_errors=True)
    if export and not (model.config.lora_rank or model.is_quantised):
        export_parser(Checkpoint.load(model), staging, [each.discourse.text for each in documents])
        _calibrate_and_score(staging, held_out, "cpu")
    else:
        shutil.copytree(source, staging)
    # Without its configuration a folder is refused, so a kill here cannot leave a mixture of two parsers.
    names = *MODEL_FILES, SCORES_FILE
    for name in names:
        (out / name).unlink(missing_ok=True)
    for name in sorted(names, key=CONFIG_FILE.__eq__):
        if (staging / name).exists():
            (staging / name).replace(out / name)
    shutil.rmtree(staging)


def _dev_documents(treebanks: Paths, dev: Paths) -> list[Document]:
    if dev:
        return read_treebanks(dev, "dev")
    documents = []
    for treebank in as_paths(treebanks):
        # These were just read for training, so all that can be wrong is that one has no dev split.
        with suppress(DiscorpusError):
            documents += read_treebanks([treebank], "dev")
    return documents


def _usable_lessons(path: Path, settings: ParserSettings) -> pa.Table:
    lessons = read_lessons([path])
    if not (has_trees(lessons) or settings.narrows) or not len(lessons):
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
    teacher = load_parser(start, best_device()) if start and settings.narrows else None
    if teacher:
        _narrow(checkpoint, documents, lessons, settings)
    else:  # Tagging heads stay true only while they are taught; otherwise the encoder drifts from under them.
        checkpoint.lemmas = lemma_table(lessons, checkpoint.lemmas) if lessons and has_tags(lessons) else None
    checkpoint.config, checkpoint.heads = replace(checkpoint.config, calibration=[]), {}
    steps = Steps(documents, lessons, TextEncoder(checkpoint.tokenizer, checkpoint.config), settings, teacher)
    objective = Objective(checkpoint.network, checkpoint.config, len(steps.own_labels))
    transformer = checkpoint.network.pieces.transformer
    if not lessons:  # A treebank has too few words to move their embeddings usefully.
        transformer.get_input_embeddings().requires_grad_(False)
    else:  # There are too many lessons to overfit, so dropout would only slow learning.
        switch_off_dropout(transformer)
    groups = two_rates(objective, transformer, settings.head_learning_rate)
    optimisation = Optimisation(
        settings.learning_rate,
        len(steps),
        warmup_steps=min(150, len(steps) // 10),
        weight_decay=0.01,
        seed=settings.seed,
    )
    # A loaded teacher cannot go to other processes.
    figures = fit(
        objective, run, optimisation, steps, _only_batch, groups, loader_workers=0 if teacher else None
    )
    if is_main_process():
        checkpoint.save(run.folder)
    return figures


def _copy_without_heads(model: Model, folder: Path) -> dict[str, Any]:
    if is_main_process():
        for name in MODEL_FILES:
            if name not in HEADS and (model.folder / name).exists():
                shutil.copyfile(model.folder / name, folder / name)
        if model.is_quantised:  # The graph of format 1 does not give the states of nodes.
            export_splits(Checkpoint.load(model).network.eval(), folder)
        if model.config.word_table_in:  # The copy must outlive this version's shipped files.
            graph = whole_encoder_graph(model.folder, model.config)
            (folder / GRAPH_FILES["pieces"]).write_bytes(graph.SerializeToString())
        replace(model.config, word_table_in=None).write(folder)
    return {}


def _add_heads(run: Run, documents: list[Document], seed: int) -> None:
    if not any(map(teaches_heads, documents)):
        print(
            "No tree has GUM's labels, so the parser will give no fine labels or connectives.",
            file=sys.stderr,
        )
        return
    if is_main_process():
        for name in HEADS:  # A killed run may have left half of them.
            (run.folder / name).unlink(missing_ok=True)
    wait_for_all()
    train_heads(load_parser(find_model(str(run.folder)), best_device()), documents, run, seed)


def _narrow(
    checkpoint: Checkpoint, documents: list[Document], lessons: pa.Table | None, settings: ParserSettings
) -> None:
    """The narrow encoder learns to give the same states, so the word table and tree layers can stay."""
    texts = [piece.text for document in documents for piece in pieces(document.discourse)]
    texts = (texts or [document.discourse.text for document in documents]) + (
        lessons["text"][: 2 * len(texts)].to_pylist() if lessons else []
    )
    Random(settings.seed).shuffle(texts)
    checkpoint.merge_adapter()
    network = checkpoint.network.requires_grad_(True)
    narrow(checkpoint, texts, settings.attention_heads, settings.feed_forward)
    for part in network.pieces.transformer.get_input_embeddings(), network.edus, network.splits:
        part.requires_grad_(False)
    switch_off_dropout(network)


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
    if (finder := parser.connective_finder) and (calibration := fit_connective_calibration(parser, held_out)):
        finder.inventory.calibration = calibration
        finder.inventory.write(folder)
    scores = score_parser(parser.parse, held_out)
    summary = ", ".join(
        f"{name} {scores[name]}" for name in ("seg", "span", "nuclearity", "relation", "full")
    )
    print(f"Dev pieces, {type(parser.backend).__name__}: {summary}", file=sys.stderr)
    write_json(folder / SCORES_FILE, scores)
    return scores
