"""The parts of GRUEN (Zhu and Bhat 2020) that need an encoder: grammar and coherence."""

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import islice, pairwise
from statistics import fmean
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn.functional import cross_entropy

from discorpus.annotators.hardware import check_device
from discorpus.annotators.hub import loading
from discorpus.trainers.evaluation.outputs import NotComputed
from discorpus.trainers.harness.runs import Run

IN_ORDER, SWAPPED = 0, 1
ACCEPTABLE = 1
ORDER_HEAD = "order-head"
BATCH_SIZE = 16


class Encoder:
    def __init__(self, kind: Any, name: str, device: str, option: str) -> None:
        check_device(device)
        with loading(f"the model '{name}'", f"Name a folder with {option}", NotComputed):
            self.model, report = kind.from_pretrained(name, output_loading_info=True)
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        if report["missing_keys"]:  # transformers fills them with random numbers.
            raise NotComputed(f"{name} has no trained head for this; name another model with {option}")
        self.model.to(device).eval()

    @torch.inference_mode()
    def map(self, rows: Sequence[Any], score: Callable[[Any, Tensor], Tensor], **options: Any) -> list[float]:
        """`score(inputs, logits)` for each sentence or pair of them, in batches of similar length."""
        scores = [0.0] * len(rows)
        order = sorted(range(len(rows)), key=lambda number: len(str(rows[number])))
        limit = min(self.tokenizer.model_max_length, self.model.config.max_position_embeddings)
        options |= {"padding": True, "truncation": True, "max_length": limit, "return_tensors": "pt"}
        for start in range(0, len(rows), BATCH_SIZE):
            batch = order[start : start + BATCH_SIZE]
            inputs = self.tokenizer([rows[number] for number in batch], **options).to(self.model.device)
            for number, value in zip(batch, score(inputs, self.model(**inputs).logits).tolist(), strict=True):
                scores[number] = value
        return scores


class Grammar:
    def __init__(self, language_model: str, acceptability: str, device: str) -> None:
        classifier, masked = (
            transformers.AutoModelForSequenceClassification,
            transformers.AutoModelForMaskedLM,
        )
        self._cola = Encoder(classifier, acceptability, device, "--acceptability-model")
        self._bert = Encoder(masked, language_model, device, "--likelihood-model")
        self.settings = {"likelihood_model": language_model, "acceptability_model": acceptability}

    def __call__(self, texts: Sequence[Sequence[str]]) -> list[float | None]:
        """A text without a sentence has no grammar to credit, and scores 0."""
        sentences = [sentence for text in texts for sentence in text]
        perplexities = iter(self.perplexities(sentences))
        logits = iter(self._cola.map(sentences, lambda _, logits: logits[:, ACCEPTABLE]))
        return [
            grammar_score(_mean(perplexities, len(text)), _mean(logits, len(text))) if text else 0.0
            for text in texts
        ]

    def perplexities(self, sentences: Sequence[str]) -> list[float]:
        """With nothing masked."""
        return list(map(math.exp, self._bert.map(sentences, _token_loss, add_special_tokens=False)))


class Coherence:
    def __init__(self, order_head: str, device: str) -> None:
        run = Run.load(order_head, ORDER_HEAD)
        classifier = transformers.AutoModelForSequenceClassification
        self._encoder = Encoder(classifier, str(run.folder), device, "--order-head")
        self.settings = {
            "order_head": run.folder.name,
            "encoder": run.settings["model"],
            "validation_accuracy": run.metrics["validation_accuracy"],
            "chance": -math.log(2),
        }

    def __call__(self, texts: Sequence[Sequence[str]]) -> list[float | None]:
        """A text of one sentence has no order, and no score."""
        pairs = [pair for text in texts for pair in pairwise(text)]
        forward = self._encoder.map(pairs, lambda _, logits: logits.log_softmax(-1)[:, IN_ORDER])
        swapped = [pair[::-1] for pair in pairs]
        backward = self._encoder.map(swapped, lambda _, logits: logits.log_softmax(-1)[:, SWAPPED])
        both = map(fmean, zip(forward, backward, strict=True))
        return [_mean(both, len(text) - 1) if len(text) > 1 else None for text in texts]


def grammar_score(perplexity: float, acceptable: float) -> float:
    return max(0.0, 0.5 + (math.exp(-perplexity / 2) + acceptable) / 8)


def _token_loss(inputs: Any, logits: Tensor) -> Tensor:
    losses = cross_entropy(logits.flatten(0, 1), inputs["input_ids"].flatten(), reduction="none")
    mask = inputs["attention_mask"]
    return (losses.view_as(mask) * mask).sum(1) / mask.sum(1).clamp(min=1)


def _mean(values: Iterator[float], count: int) -> float:
    return fmean(islice(values, count))
