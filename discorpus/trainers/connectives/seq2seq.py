"""Loading a checkpoint, turning text into its tokens, and greedy decoding."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import torch
from tqdm import tqdm
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

from discorpus.annotators.hardware import best_device, half_precision
from discorpus.schemas.connectives.variants import joined
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.harness.pretrained import pretrained_model

BATCH_TOKENS = {"cpu": 2048, "cuda": 16384}


class Checkpoint:
    def __init__(self, name: str | Path, kind: Any = AutoModelForSeq2SeqLM) -> None:
        self.name = str(name)
        self.model, self.tokenizer = pretrained_model(
            self.name,
            lambda name: kind.from_pretrained(name, dtype=torch.float32),
            f"the hub name or folder of a model for {kind.__name__}",
        )
        self.positions: int = getattr(self.model.config, "max_position_embeddings", None) or 1024
        self.device = best_device()
        self._special = re.compile("|".join(map(re.escape, ["<sep>", *self.tokenizer.all_special_tokens])))

    def as_text(self, text: str) -> str:
        """Break up any "</s>" or "<sep>" in a corpus, which the tokeniser would take for the real mark."""
        return self._special.sub(lambda mark: f"{mark[0][0]} {mark[0][1:]}", text)

    def encode_inputs(self, inputs: Sequence[Sequence[str]]) -> list[list[int]]:
        texts = [joined([self.as_text(field) for field in fields]) for fields in inputs]
        return self._checked(texts, self.tokenizer(texts, verbose=False).input_ids)

    def encode_outputs(self, texts: Sequence[str]) -> list[list[int]]:
        tokens = self.tokenizer(text_target=[self.as_text(text) for text in texts], verbose=False).input_ids
        return self._checked(texts, tokens)

    def padded(self, inputs: Sequence[list[int]]) -> dict[str, torch.Tensor]:
        return {
            "input_ids": pad(inputs, self.tokenizer.pad_token_id),
            "attention_mask": pad([[1] * len(tokens) for tokens in inputs], 0),
        }

    def on_device(self, inputs: Sequence[list[int]]) -> dict[str, torch.Tensor]:
        return {name: tensor.to(self.device) for name, tensor in self.padded(inputs).items()}

    def for_inference(self) -> Checkpoint:
        self.model.to(self.device, half_precision(self.device) if self.device == "cuda" else None).eval()
        return self

    def decode_greedily(self) -> None:
        """Drop the checkpoint's beams, minimum length and ban on repeats: the task is mostly copying."""
        inherited = self.model.generation_config
        marks = ("bos_token_id", "eos_token_id", "pad_token_id", "decoder_start_token_id")
        self.model.generation_config = GenerationConfig(**{name: getattr(inherited, name) for name in marks})

    def batches(self, inputs: Sequence[list[int]], keys: Sequence[int] | None = None) -> Iterator[list[int]]:
        """Positions in `inputs`, grouped by length. Inputs whose `keys` differ never share a batch."""
        keys = keys or [0] * len(inputs)
        batch: list[int] = []
        ordered = sorted(range(len(inputs)), key=lambda at: (keys[at], len(inputs[at])))
        for at in tqdm(ordered, "Predicting", disable=None, delay=2):
            is_full = (len(batch) + 1) * len(inputs[at]) > BATCH_TOKENS[self.device]
            if batch and (is_full or keys[at] != keys[batch[0]]):
                yield batch
                batch = []
            batch.append(at)
        if batch:
            yield batch

    def generate(self, inputs: Sequence[list[int]], new_tokens: int, **options: Any) -> list[list[int]]:
        with torch.inference_mode():
            return self.model.generate(
                **self.on_device(inputs), max_new_tokens=new_tokens, **options
            ).tolist()

    def text(self, tokens: list[int]) -> str:
        return self.tokenizer.decode(
            tokens, skip_special_tokens=True, clean_up_tokenization_spaces=False
        ).strip()

    def _checked(self, texts: Sequence[str], encoded: list[list[int]]) -> list[list[int]]:
        for text, tokens in zip(texts, encoded, strict=True):
            if len(tokens) > self.positions:
                raise DiscorpusError(
                    f"{text[:80]!r}… has {len(tokens):,} tokens, and {self.name} takes {self.positions:,}. "
                    "Shorten it, or build the dataset with a lower max_tokens under [connectives]."
                )
        return encoded


def pad(rows: Sequence[list[int]], value: int) -> torch.Tensor:
    width = max(map(len, rows))
    return torch.tensor([row + [value] * (width - len(row)) for row in rows])
