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
from discorpus.trainers.generator.data.stream import TrainingStream
from discorpus.trainers.generator.model.economy import Economy
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.model.storage import new_network, save_network
from discorpus.trainers.generator.plans.connectives import ConnectiveTable
from discorpus.trainers.generator.settings import GeneratorSettings
from discorpus.trainers.harness.fitting import Optimisation, fit, switch_off_dropout
from discorpus.trainers.harness.processes import is_main_process, process_count
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.held_out import is_task
from discorpus.trainers.post_runs import shuffled_posts, train_on_posts
from discorpus.trainers.tree_predictor.counts import count_trees

COUNTED_POSTS = 5000
SUBTREES = 0.8
MOST_TOKENS_A_PASS = {"cpu": 1024, "mps": 1024, "cuda": 4096}
"""A larger batch is read in several passes, so that memory does not grow with it."""
BOUNDARY_RATE = 0.3
"""The boundary head sums a thousand inputs, so the rate that suits an embedding is too much for it."""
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
    economy = Economy.of(settings)
    network, vocabulary = new_network(settings.model, settings.parts, settings.limits, economy.dtype)
    network.row_dropout = settings.withhold
    passes = math.ceil(settings.batch_tokens / MOST_TOKENS_A_PASS[best_device()])
    stream = TrainingStream(
        release,
        Cutter(vocabulary, settings.parts, settings.limits, settings.columns),
        Layout(vocabulary, settings.parts, settings.limits),
        settings.batch_tokens // passes,
        settings.withhold,
        settings.seed,
        exclude,
        # A task is judged on whole texts.
        SUBTREES * (not is_task(release)) if settings.subtrees is None else settings.subtrees,
    )
    epoch = math.ceil(stream.batches_an_epoch() / passes / process_count())
    if not epoch:
        raise DiscorpusError(
            f"The train split of {release.path} has no text of 2 or more EDUs within the limits. "
            "Build it from more posts, or raise the limits."
        )
    steps = settings.max_steps or math.ceil(settings.epochs * epoch)
    # A trial of a few steps would otherwise spend nearly all its time here.
    texts = math.ceil(steps * settings.batch_tokens / settings.limits.text_tokens)
    validation = stream.validation(min(settings.validation_texts, texts))
    if steps <= epoch:  # No post comes twice, so dropout would only slow learning.
        switch_off_dropout(network.body)
    optimisation = Optimisation(
        settings.learning_rate,
        steps,
        warmup_steps=steps // 20 if settings.warmup_steps is None else settings.warmup_steps,
        weight_decay=settings.weight_decay,
        schedule=settings.schedule,
        seed=settings.seed,
        accumulation=passes,
        optimiser=settings.optimiser,
        validate_every=max(epoch, steps // 20),
        patience=settings.patience,
        saves_frozen=False,
    )
    with economy.applied(network):
        groups = _parameter_groups(network, settings)
        figures = fit(
            network, run, optimisation, stream, itemgetter(0), groups, validation or None, _loaders(release)
        )
    if is_main_process():
        save_network(network, vocabulary, run.folder)
        count_trees(release, settings.limits.edus, COUNTED_POSTS, exclude).save(run.folder)
        posts = islice(shuffled_posts(release, "train", 0, exclude), COUNTED_POSTS)
        ConnectiveTable.count(list(posts)).save(run.folder)
    chosen = {"lora_rank": economy.lora_rank, "dtype": str(economy.dtype), "subtrees": stream.subtrees}
    return figures | chosen | {"epoch": figures["steps"] / epoch, "steps_an_epoch": epoch}


def _parameter_groups(network: Network, settings: GeneratorSettings) -> list[dict[str, Any]]:
    headings = network.additions.headings
    if settings.freeze_embeddings:
        for module in network.tokens, network.positions, network.own_head, network.additions:
            if module is not None:
                module.requires_grad_(False)
        headings.requires_grad_(True)
    copied = [each for name, each in headings.named_parameters() if not name.endswith("shift")]
    pretrained = [*network.body.parameters(), *network.own_head, *copied]
    boundaries = list(head.parameters()) if (head := network.additions.boundaries) else []
    taken = set(map(id, copied + boundaries))
    new = [each for each in network.additions.parameters() if id(each) not in taken]
    groups = (
        (pretrained, settings.learning_rate),
        (new, settings.new_learning_rate),
        (boundaries, settings.new_learning_rate * BOUNDARY_RATE),
    )
    return [{"params": [each for each in group if each.requires_grad], "lr": rate} for group, rate in groups]


def _loaders(release: Release) -> int:
    """One process cannot cut posts as fast as a GPU reads them."""
    if best_device() != "cuda":
        return 0
    spare = (os.cpu_count() or 1) // process_count() - 1
    return max(min(MOST_LOADERS, spare, release.manifest.rows("train") // POSTS_FOR_A_LOADER), 0)
