"""Making a network from a pretrained model, and keeping it in a folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM
from transformers.utils import logging

from discorpus.annotators.hub import loading
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.model.attention import additive
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.settings import (
    CONFIG_FILE,
    FORMAT_VERSION,
    Limits,
    Parts,
    is_generator,
    stored_shape,
)
from discorpus.trainers.harness.pretrained import pretrained_model
from discorpus.trainers.harness.runs import read_json, write_json

LANGUAGE_MODEL = "language-model"
ADDITIONS_FILE = "additions.safetensors"
TOKENIZER_FILE = "tokenizer.json"
WANTED = "a causal language model's hub name or folder, or a generator's run"


def new_network(
    model: str, parts: Parts, limits: Limits, dtype: torch.dtype = torch.float32
) -> tuple[Network, Vocabulary]:
    """From a language model, or from a generator, whose weights carry over wherever both have the part."""
    if is_generator(model):
        earlier, vocabulary = load_network(Path(model), dtype)
        if (
            limits.path_steps != earlier.limits.path_steps
            or limits.title_tokens != earlier.limits.title_tokens
        ):
            raise DiscorpusError(f"To go on from {model}, keep its path_steps and title_tokens limits.")
        earlier.language_model.get_output_embeddings().to(dtype)  # As a language model would have it.
        network = Network(earlier.language_model, parts, limits)
        network.additions.load_state_dict(earlier.additions.state_dict(), strict=False)
    else:
        language_model, tokenizer = pretrained_model(model, partial(_language_model, dtype=dtype), WANTED)
        end = tokenizer.eos_token_id
        if end is None:
            raise DiscorpusError(f"'{model}' has no end-of-text token. Give a causal model, such as GPT-2.")
        start = end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        vocabulary = Vocabulary(tokenizer.backend_tokenizer, start, end)
        network = Network(language_model, parts, limits)
    _check_usable(network, model)
    return _with_exact_head(network), vocabulary


def save_network(network: Network, vocabulary: Vocabulary, folder: Path) -> None:
    with _without_progress_bars():
        network.language_model.save_pretrained(folder / LANGUAGE_MODEL)
    save_file(network.additions.state_dict(), folder / ADDITIONS_FILE)
    vocabulary.tokenizer.save(str(folder / TOKENIZER_FILE))
    shape = {"parts": asdict(network.parts), "limits": asdict(network.limits)}
    tokens = {"start": vocabulary.start, "end": vocabulary.end, "half": network.dtype.itemsize == 2}
    write_json(folder / CONFIG_FILE, {"format_version": FORMAT_VERSION, **shape, **tokens})


def is_half(folder: Path) -> bool:
    """Whether the generator was trained, and is stored, in 16 bits."""
    return read_json(folder / CONFIG_FILE).get("half", False)


def weight_count(model: str) -> int:
    """Of a language model, or a generator's, without loading it."""
    name = Path(model, LANGUAGE_MODEL) if is_generator(model) else model
    with loading(f"the model '{model}'", f"Give {WANTED}."), torch.device("meta"):
        return AutoModelForCausalLM.from_config(AutoConfig.from_pretrained(name)).num_parameters()


def load_network(folder: Path, dtype: torch.dtype = torch.float32) -> tuple[Network, Vocabulary]:
    shape, config = stored_shape(folder), read_json(folder / CONFIG_FILE)
    try:
        with _without_progress_bars():
            network = Network(_language_model(folder / LANGUAGE_MODEL, dtype), *shape)
        network.additions.load_state_dict(load_file(folder / ADDITIONS_FILE))
        tokenizer = Tokenizer.from_file(str(folder / TOKENIZER_FILE))
    except Exception as error:  # The libraries underneath raise bare `Exception`s for damaged files.
        raise DiscorpusError(
            f"Cannot load the generator in {folder}: {error}. Restore it, or delete it and train again."
        ) from error
    return _with_exact_head(network).eval(), Vocabulary(tokenizer, config["start"], config["end"])


@contextmanager
def _without_progress_bars() -> Iterator[None]:
    shown = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if shown:
            logging.enable_progress_bar()


def _with_exact_head(network: Network) -> Network:
    """The output layer stays in 32 bits, in place, and so does a token table that is tied to it."""
    network.language_model.get_output_embeddings().float()
    return network


def _language_model(name: str | Path, dtype: torch.dtype) -> Any:
    config = AutoConfig.from_pretrained(name)
    if getattr(config, "activation_function", None) == "gelu_new":
        config.activation_function = "gelu_pytorch_tanh"  # The same function, in one kernel.
    return AutoModelForCausalLM.from_pretrained(name, config=config, dtype=dtype)


@torch.no_grad()
def _check_usable(network: Network, name: str) -> None:
    """Refuse a model that would ignore the mask, or that does more to its logits than one linear layer."""
    positions = getattr(network.language_model.config, "max_position_embeddings", None)
    if positions is not None and positions < network.limits.text_tokens + 2:
        raise DiscorpusError(
            f"'{name}' reads {positions} tokens. Set the text limit to {positions - 2} or less."
        )
    unusable = DiscorpusError(
        f"'{name}' cannot be a generator: it must take its attention mask as given, and end in a linear "
        "head. Models of the GPT-2 and Llama families do."
    )
    head = network.language_model.eval().get_output_embeddings()
    tolerance = (1e-4, 1e-3) if network.dtype == torch.float32 else (0.03, 0.25)
    ids, position = torch.tensor([[5, 6, 7], [5, 8, 7]]), torch.arange(3).expand(2, 3)
    causal = torch.ones(2, 3, 3, dtype=torch.bool).tril()
    try:
        plain, blinkered, far_sighted = (
            head(network.transform(network.tokens(ids), position, additive(seen, network.dtype)))
            for seen in (causal, causal & (position != 1)[:, None], torch.ones_like(causal))
        )
    except (TypeError, ValueError, RuntimeError) as error:
        raise unusable from error
    same_logits = torch.allclose(plain, network.language_model(ids).logits, *tolerance)
    hides = torch.allclose(blinkered[0, 2], blinkered[1, 2], *tolerance)
    looks_ahead = not torch.equal(far_sighted[0, 0], plain[0, 0])  # A node's ancestors can follow it.
    if not (same_logits and hides and looks_ahead):
        raise unusable
