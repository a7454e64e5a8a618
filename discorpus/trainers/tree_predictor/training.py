"""Training a tree predictor on a release."""

import math
from collections.abc import Collection, Iterator
from functools import partial
from itertools import starmap
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release, open_release
from discorpus.schemas.tree import Node
from discorpus.trainers.harness.fitting import Optimisation, fit, two_rates
from discorpus.trainers.harness.pretrained import pretrained_encoder
from discorpus.trainers.harness.processes import is_main_process, process_count
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.harness.sampling import NO_TARGET
from discorpus.trainers.post_runs import VERSION, train_on_posts
from discorpus.trainers.tree_predictor.counts import CountTable, titled_trees
from discorpus.trainers.tree_predictor.growth import choices, loss_given_size
from discorpus.trainers.tree_predictor.network import PredictorNetwork, opening_inputs, prompt_inputs
from discorpus.trainers.tree_predictor.predictor import BATCH_SIZE, NeuralPredictor
from discorpus.trainers.tree_predictor.settings import COUNTS, PredictorSettings

VALIDATION_POSTS = 500

TitledTree = tuple[str, list[Node]]


def train_tree_predictor(
    dataset: str | Path, settings: PredictorSettings | None = None, exclude: Collection[str] | None = None
) -> Run:
    """Train, resume, or find finished. For `exclude`, see `train_on_posts`."""
    settings, release = settings or PredictorSettings(), open_release(dataset, "posts")
    version = VERSION if settings.model == COUNTS else VERSION + 1
    return train_on_posts(release, "tree-predictor", settings, exclude, _learn, version)


def _learn(
    run: Run, release: Release, settings: PredictorSettings, exclude: Collection[str]
) -> dict[str, Any]:
    trees, held_out = (
        list(titled_trees(release, split, settings.max_edus, posts, exclude))
        for split, posts in (("train", settings.max_posts), ("validation", VALIDATION_POSTS))
    )
    if not trees:
        raise DiscorpusError(f"The train split of {release.path} has no trees. Build it from more posts.")
    learn = _count if settings.model == COUNTS else _train
    return {"trees": len(trees), **learn(run, settings, trees, held_out)}


def _count(
    run: Run, settings: PredictorSettings, trees: list[TitledTree], held_out: list[TitledTree]
) -> dict[str, Any]:
    table = CountTable((tree for _, tree in trees), settings.max_edus)
    if is_main_process():
        table.save(run.folder)
    steps = [
        (opening, made, table.chances(opening)) for _, tree in held_out for opening, made in choices(tree)
    ]
    if not steps:
        return {}
    loss = fmean(-math.log(chances[made]) for _, made, chances in steps)
    return {"best": {"loss": loss}, "loss_given_size": fmean(starmap(loss_given_size, steps))}


def _train(
    run: Run, settings: PredictorSettings, trees: list[TitledTree], held_out: list[TitledTree]
) -> dict[str, Any]:
    torch.manual_seed(settings.seed)
    pretrained, tokenizer = pretrained_encoder(settings.model, AutoModel, "BART's")
    network = PredictorNetwork(pretrained, settings.max_edus)
    epoch = math.ceil(len(trees) / settings.batch_size / process_count())
    steps = settings.max_steps or math.ceil(settings.epochs * epoch)
    optimisation = Optimisation(
        settings.learning_rate,
        steps,
        settings.batch_size,
        warmup_steps=steps // 20,
        weight_decay=0.01,
        seed=settings.seed,
        validate_every=max(epoch, steps // 20),
        patience=2,
    )
    groups = two_rates(network, network.encoder, settings.new_learning_rate)
    collate = partial(_collate, tokenizer, settings.max_edus)
    figures = fit(network, run, optimisation, trees, collate, groups, held_out or None)
    if is_main_process():
        NeuralPredictor(network, tokenizer).save(run.folder)
        if held_out:
            figures["loss_given_size"] = fmean(_losses_given_size(network, collate, held_out))
    return figures


@torch.no_grad()
def _losses_given_size(network: PredictorNetwork, collate: Any, trees: list[TitledTree]) -> Iterator[float]:
    device = network.eval().relation.weight.device
    for start in range(0, len(trees), BATCH_SIZE):
        batch = trees[start : start + BATCH_SIZE]
        ids, mask, *openings, _ = (tensor[: len(batch)].to(device) for tensor in collate(batch).values())
        chances = network.log_chances(network.read(ids, mask), mask, *openings).cpu().double().exp()
        for (_, tree), rows in zip(batch, chances.numpy(), strict=True):
            for (opening, made), row in zip(choices(tree), rows, strict=False):
                yield loss_given_size(opening, made, row)


def _collate(tokenizer: Any, most_edus: int, trees: list[TitledTree]) -> dict[str, Tensor]:
    """Each tree with its size told, and then each without."""
    have_size, trees = [True] * len(trees) + [False] * len(trees), trees * 2
    openings, made = zip(*(zip(*choices(tree), strict=True) for _, tree in trees), strict=True)
    chosen = pad_sequence([torch.tensor(row) for row in made], batch_first=True, padding_value=NO_TARGET)
    prompts = prompt_inputs(tokenizer, [title for title, _ in trees])
    return prompts | opening_inputs(openings, have_size, most_edus) | {"chosen": chosen}
