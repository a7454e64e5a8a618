"""A trained tree predictor: prompts in, trees out."""

import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_model, save_model
from transformers import AutoConfig, AutoModel, AutoTokenizer, DynamicCache, EncoderDecoderCache

from discorpus.annotators.hardware import choose_device
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.tree import Node
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.tree_predictor.counts import COUNTS_FILE, CountTable
from discorpus.trainers.tree_predictor.growth import START, Growth, Opening, Predictor
from discorpus.trainers.tree_predictor.network import PredictorNetwork, opening_inputs, prompt_inputs

WEIGHTS_FILE = "predictor.safetensors"
BATCH_SIZE = 64
IDLE = Opening(START, "", 1, 0)
"""What a finished tree is given while the rest of its batch goes on."""


class NeuralPredictor(Predictor):
    def __init__(self, network: PredictorNetwork, tokenizer: Any) -> None:
        self.network, self.tokenizer = network, tokenizer

    @classmethod
    def load(cls, run: Run, device: str) -> Self:
        pretrained = AutoModel.from_config(AutoConfig.from_pretrained(run.folder), dtype=torch.float32)
        network = PredictorNetwork(pretrained, run.settings["max_edus"])
        # One of version 0.1 lacks two tables, which have no effect while they are zero.
        missing, unexpected = load_model(network, run.folder / WEIGHTS_FILE, strict=False)
        if lacking := set(missing) - {"sizes.weight", "pairs"}:
            raise DiscorpusError(f"The predictor in {run.folder} lacks weights, such as {min(lacking)}.")
        if unexpected:
            raise DiscorpusError(f"The predictor in {run.folder} has unknown weights: {min(unexpected)}.")
        return cls(network.to(device).eval(), AutoTokenizer.from_pretrained(run.folder))

    def save(self, folder: Path) -> None:
        self.network.pretrained_config.save_pretrained(folder)
        self.tokenizer.save_pretrained(folder)
        save_model(self.network, str(folder / WEIGHTS_FILE))

    def _trees(
        self, prompts: Sequence[str], sizes: list[int | None], relations: Sequence[str], chance: random.Random
    ) -> list[tuple[Node, ...]]:
        growths = [Growth(size, self.network.most_edus, relations) for size in sizes]
        for start in range(0, len(prompts), BATCH_SIZE):
            self._grow(prompts[start : start + BATCH_SIZE], growths[start : start + BATCH_SIZE], chance)
        return [growth.tree(chance) for growth in growths]

    @torch.no_grad()
    def _grow(self, prompts: Sequence[str], growths: list[Growth], chance: random.Random) -> None:
        network, device = self.network, self.network.relation.weight.device
        inputs = prompt_inputs(self.tokenizer, [encodable(prompt) for prompt in prompts])
        ids, mask = (tensor.to(device) for tensor in inputs.values())
        read = network.read(ids, mask)
        cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
        while any(growth.opening for growth in growths):
            rows = [[growth.opening or IDLE] for growth in growths]
            openings = opening_inputs(rows, [growth.has_size for growth in growths], network.most_edus)
            parents, steps, sizes = (tensor.to(device) for tensor in openings.values())
            chances = (
                network.log_chances(read, mask, parents, steps, sizes, cache)[:, 0]
                .cpu()
                .double()
                .exp()
                .numpy()
            )
            for growth, row in zip(growths, chances, strict=True):
                if growth.opening:
                    growth.draw(row, chance)


def load_predictor(folder: str | Path, device: str | None = None) -> NeuralPredictor | CountTable:
    """A tree predictor's run, or a generator's, which holds a count table."""
    counted = (Path(folder).expanduser() / COUNTS_FILE).exists()
    run = Run.load(folder, None if counted else "tree-predictor")
    if counted:
        return CountTable.load(run.folder)
    return NeuralPredictor.load(run, choose_device(device))
