"""Training the head that coherence needs: are two sentences in the order in which they were written?

The published ALBERT checkpoint lacks the head that it was pretrained with, and a fresh one is random.
"""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from transformers import AutoModelForSequenceClassification

from discorpus.annotators.hardware import best_device
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.evaluation.metrics.judges import IN_ORDER, ORDER_HEAD, SWAPPED, Encoder
from discorpus.trainers.evaluation.outputs import Reader, judged_sentences
from discorpus.trainers.evaluation.settings import OrderHeadSettings
from discorpus.trainers.harness.fitting import Optimisation, fit, two_rates
from discorpus.trainers.harness.pretrained import pretrained_encoder
from discorpus.trainers.harness.processes import is_main_process
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.post_runs import VERSION, shuffled_posts, train_on_posts

MAX_TOKENS = 128
MOST_PAIRS = 500_000
PAIR_INPUTS = ["input_ids", "token_type_ids", "attention_mask"]
CLASSIFIER_RATE = 1e-3
"""It starts at random, and at the encoder's rate a short run would leave it there."""
Pair = tuple[str, str]


def train_order_head(
    dataset: str | Path, settings: OrderHeadSettings | None = None, exclude: Collection[str] | None = None
) -> Run:
    """Train, resume, or find finished. For `exclude`, see `train_on_posts`."""
    release = open_release(dataset, "posts")
    return train_on_posts(release, ORDER_HEAD, settings or OrderHeadSettings(), exclude, _train, VERSION + 1)


def _train(
    run: Run, release: Release, settings: OrderHeadSettings, exclude: Collection[str]
) -> dict[str, Any]:
    torch.manual_seed(settings.seed)
    model, tokenizer = pretrained_encoder(
        settings.model, AutoModelForSequenceClassification, "ALBERT", num_labels=2
    )
    # ALBERT's tokeniser leaves out which sentence each token is in, although its encoder learnt from that.
    if getattr(model.config, "type_vocab_size", 0) > 1:
        tokenizer.model_input_names = tokenizer.init_kwargs["model_input_names"] = PAIR_INPUTS
    learnt = min(settings.max_steps * settings.batch_size, MOST_PAIRS)
    wanted = {"train": learnt, "validation": min(settings.validation_pairs, learnt)}
    reader = Reader()
    pairs = {split: list(islice(_pairs(release, split, exclude, reader), wanted[split])) for split in wanted}
    for split in (split for split in pairs if not pairs[split]):
        raise DiscorpusError(
            f"The {split} split of {release.path} has no text of two sentences. Build it from more posts."
        )
    optimisation = Optimisation(
        settings.learning_rate,
        settings.max_steps,
        settings.batch_size,
        warmup_steps=settings.max_steps // 10,
        weight_decay=0.01,
        seed=settings.seed,
        validate_every=max(settings.max_steps // 4, 100),
    )
    collate = partial(_collate, tokenizer)
    groups = two_rates(model, model.base_model, CLASSIFIER_RATE)
    validation, lengths = sorted(pairs["validation"], key=_length), list(map(_length, pairs["train"]))
    figures = fit(model, run, optimisation, pairs["train"], collate, groups, validation, lengths=lengths)
    if not is_main_process():
        return figures
    model.save_pretrained(run.folder)
    tokenizer.save_pretrained(run.folder)
    saved = Encoder(AutoModelForSequenceClassification, str(run.folder), best_device(), "--model")
    rows, labels = _both_orders(pairs["validation"])
    guesses = saved.map(rows, lambda _, logits: logits.argmax(-1))
    accuracy = fmean(guess == label for guess, label in zip(guesses, labels, strict=True))
    return figures | {"pairs": len(pairs["train"]), "validation_accuracy": accuracy}


def _pairs(release: Release, split: str, exclude: Collection[str], reader: Reader) -> Iterator[Pair]:
    for post in shuffled_posts(release, split, 0, exclude):
        yield from pairwise(judged_sentences(reader.sentences([post.text])[0]))


def _length(pair: Pair) -> int:
    return sum(map(len, pair))


def _both_orders(pairs: list[Pair]) -> tuple[list[Pair], list[int]]:
    swapped = [(second, first) for first, second in pairs]
    return pairs + swapped, [IN_ORDER] * len(pairs) + [SWAPPED] * len(pairs)


def _collate(tokenizer: Any, pairs: list[Pair]) -> dict[str, torch.Tensor]:
    rows, labels = _both_orders(pairs)
    inputs = tokenizer(rows, padding=True, truncation=True, max_length=MAX_TOKENS, return_tensors="pt")
    return {**inputs, "labels": torch.tensor(labels)}
