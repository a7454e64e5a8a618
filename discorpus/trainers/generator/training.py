"""Training a generator on a release."""

import math
import os
from collections.abc import Collection
from itertools import islice
from operator import itemgetter
from pathlib import Path
from typing import Any

import torch

from discorpus.annotators.hardware import best_device
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release, open_release
from discorpus.trainers.generator.data.examples import Cutter, check_columns
from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.data.stream import TrainingStream, batches
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.model.storage import new_network, save_network
from discorpus.trainers.generator.settings import GeneratorSettings
from discorpus.trainers.harness.fitting import Optimisation, fit, switch_off_dropout
from discorpus.trainers.harness.processes import is_main_process, process_count
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.post_runs import shuffled_posts, train_on_posts
from discorpus.trainers.tree_predictor.counts import count_trees

COUNTED_POSTS = 5000
POSTS_FOR_A_LOADER = 1000
MOST_LOADERS = 4


def train_generator(
    dataset: str | Path, settings: GeneratorSettings | None = None, exclude: Collection[str] | None = None
) -> Run:
    """Train, resume, or find finished. For `exclude`, see `train_on_posts`."""
    settings, release = settings or GeneratorSettings(), open_release(dataset, "posts")
    check_columns(release, settings.parts, settings.columns)
    return train_on_posts(release, "generator", settings, exclude, _train)


def _train(
    run: Run, release: Release, settings: GeneratorSettings, exclude: Collection[str]
) -> dict[str, Any]:
    torch.manual_seed(settings.seed)
    network, vocabulary = new_network(settings.model, settings.parts, settings.limits)
    network.row_dropout = settings.withhold
    cutter = Cutter(vocabulary, settings.parts, settings.limits, settings.columns)
    layout = Layout(vocabulary, settings.parts, settings.limits)
    stream = TrainingStream(
        release, cutter, layout, settings.batch_tokens, settings.withhold, settings.seed, exclude
    )
    epoch = math.ceil(stream.batches_an_epoch() / process_count())
    if not epoch:
        raise DiscorpusError(
            f"The train split of {release.path} has no text of 2 or more EDUs within the limits. "
            "Build it from more posts, or raise the limits."
        )
    held_out = (
        example
        for post in shuffled_posts(release, "validation", 0, exclude)
        for example in cutter.examples(post)
    )
    steps = settings.max_steps or math.ceil(settings.epochs * epoch)
    # A trial of a few steps would otherwise spend nearly all its time here.
    texts = min(
        settings.validation_texts, math.ceil(steps * settings.batch_tokens / settings.limits.text_tokens)
    )
    validation = list(batches(islice(held_out, texts), layout, settings.batch_tokens))
    if steps <= epoch:  # No text comes twice, so dropout would only slow learning.
        switch_off_dropout(network.body)
    optimisation = Optimisation(
        settings.learning_rate,
        steps,
        warmup_steps=steps // 20 if settings.warmup_steps is None else settings.warmup_steps,
        weight_decay=settings.weight_decay,
        schedule=settings.schedule,
        seed=settings.seed,
        optimiser=settings.optimiser,
        validate_every=max(epoch, steps // 20),
        patience=settings.patience,
    )
    groups = _parameter_groups(network, settings)
    figures = fit(
        network, run, optimisation, stream, itemgetter(0), groups, validation or None, _loaders(release)
    )
    if is_main_process():
        save_network(network, vocabulary, run.folder)
        count_trees(release, settings.limits.edus, COUNTED_POSTS, exclude).save(run.folder)
    return figures | {"epoch": figures["steps"] / epoch, "steps_an_epoch": epoch}


def _parameter_groups(network: Network, settings: GeneratorSettings) -> list[dict[str, Any]]:
    headings = network.additions.headings
    if settings.freeze_embeddings:
        for module in network.tokens, network.positions, network.own_head, network.additions:
            if module is not None:
                module.requires_grad_(False)
        headings.requires_grad_(True)
    pretrained = [*network.body.parameters(), *network.own_head, *headings.parameters()]
    new = [each for name, each in network.additions.named_parameters() if not name.startswith("headings")]
    return [
        {"params": [each for each in weights if each.requires_grad], "lr": rate}
        for weights, rate in ((pretrained, settings.learning_rate), (new, settings.new_learning_rate))
    ]


def _loaders(release: Release) -> int:
    """One process cannot cut posts as fast as a GPU reads them."""
    if best_device() == "cpu":
        return 0
    spare = (os.cpu_count() or 1) // process_count() - 1
    return max(min(MOST_LOADERS, spare, release.manifest.rows("train") // POSTS_FOR_A_LOADER), 0)
