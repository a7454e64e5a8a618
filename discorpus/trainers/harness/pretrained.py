"""The pretrained models that training starts from."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import AutoTokenizer

from discorpus.annotators.hub import loading
from discorpus.schemas.errors import DiscorpusError


def pretrained_model(name: str, load: Callable[[str], Any], wanted: str) -> tuple[Any, Any]:
    """The model and its tokeniser."""
    with loading(f"the model '{name}'", f"Give {wanted}."):
        return load(name), AutoTokenizer.from_pretrained(name)


def pretrained_encoder(name: str, kind: Any, example: str, **options: Any) -> tuple[Any, Any]:
    """A model of the `Auto` class `kind`, and a tokeniser that can pad. `example` is one that would do."""
    model, tokenizer = pretrained_model(
        name,
        lambda name: kind.from_pretrained(name, dtype=torch.float32, **options),
        "an encoder's hub name or folder",
    )
    if tokenizer.pad_token is None:
        raise DiscorpusError(f"'{name}' has no padding token. Give an encoder, such as {example}.")
    return model, tokenizer
