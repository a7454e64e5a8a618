"""Fine-tuning a sequence-to-sequence model on one variant."""

import math
from dataclasses import asdict
from typing import Any

from discorpus.schemas.connectives.dataset import KIND, ConnectiveDataset
from discorpus.schemas.connectives.variants import SEPARATOR, Variant
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.manifest import SPLITS
from discorpus.trainers.connectives.conventions import Conventions
from discorpus.trainers.connectives.settings import ConnectiveSettings
from discorpus.trainers.harness.processes import is_main_process
from discorpus.trainers.harness.runs import Run, model_identity, runs_named, write_json

VERSION = 2
ARTICLES_FILE = "articles.json"


def train_connectives(dataset: ConnectiveDataset, variant: Variant, settings: ConnectiveSettings) -> Run:
    """Train, or resume, or return the finished run. Its folder is a `transformers` checkpoint."""
    dataset.require("train on", "train", "validation", "test")
    identity = {
        **asdict(settings),
        "model": model_identity(settings.model),
        "variant": variant.name,
        "version": VERSION,
    }
    run = Run.on_release(dataset, KIND, identity, runs_named(settings.model, KIND))
    with run.claimed() as unfinished:
        if unfinished:
            run.finish(_train(run, dataset, variant, settings))
    return run


def _train(
    run: Run, dataset: ConnectiveDataset, variant: Variant, settings: ConnectiveSettings
) -> dict[str, Any]:
    # Imported here, so that finding a finished run does not wait for torch.
    from transformers import AddedToken, set_seed

    from discorpus.trainers.connectives.seq2seq import Checkpoint, pad
    from discorpus.trainers.harness.fitting import Optimisation, fit
    from discorpus.trainers.harness.sampling import NO_TARGET

    set_seed(settings.seed)
    checkpoint = Checkpoint(settings.model)
    model, tokenizer = checkpoint.model, checkpoint.tokenizer
    tokenizer.add_tokens([AddedToken(SEPARATOR, lstrip=True, special=True)], special_tokens=True)
    if len(tokenizer) > model.get_input_embeddings().num_embeddings:
        model.resize_token_embeddings(len(tokenizer))
    checkpoint.decode_greedily()

    def pairs(split: str) -> list[tuple[list[int], list[int]]]:
        examples = dataset.examples(split)
        inputs = checkpoint.encode_inputs([variant.input_fields(each) for each in examples])
        return list(
            zip(inputs, checkpoint.encode_outputs([variant.output(each) for each in examples]), strict=True)
        )

    def collate(batch: list[tuple[list[int], list[int]]]) -> dict[str, Any]:
        inputs, outputs = zip(*batch, strict=True)
        return {**checkpoint.padded(inputs), "labels": pad(outputs, NO_TARGET)}

    optimisation = Optimisation(
        settings.learning_rate,
        steps=settings.max_steps,
        epochs=settings.epochs,
        batch_size=settings.batch_size,
        warmup_steps=settings.warmup_steps,
        schedule="constant_with_warmup" if settings.schedule == "constant" else settings.schedule,
        patience=settings.patience,
        seed=settings.seed,
    )
    validation = sorted(pairs("validation"), key=lambda pair: len(pair[0]))
    train = pairs("train")
    lengths = [len(tokens) for tokens, _ in train] if settings.group_by_length else None
    figures = fit(
        model, run, optimisation, train, collate, validation=validation, loader_workers=0, lengths=lengths
    )
    if not math.isfinite(figures["best"]["loss"]):
        raise DiscorpusError(f"Training diverged in {run.folder}. Train again with a lower --learning-rate.")
    if is_main_process():
        model.config.use_cache = True  # Trainer switches it off.
        model.save_pretrained(run.folder)
        tokenizer.save_pretrained(run.folder)
        Conventions.of(dataset).write(run.folder)
        articles = {split: sorted({each.article for each in dataset.stream(split)}) for split in SPLITS}
        write_json(run.folder / ARTICLES_FILE, articles)
    return figures
