"""The baselines that fill a mask in the full output, without fine-tuning."""

from collections.abc import Sequence

import torch
from transformers import AutoModelForMaskedLM

from discorpus.schemas.connectives.example import Example
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.connectives.scoring.extraction import words
from discorpus.trainers.connectives.seq2seq import Checkpoint

FILL_TOKENS = 12
# One word that follows the mask could be part of the filling ("in fact, in Rome"); two rarely are.
RESUMING_WORDS = 2


def bert_fillings(model: str, examples: Sequence[Example]) -> list[str]:
    """The likeliest single token, so never a connective of several words."""
    checkpoint = Checkpoint(model, AutoModelForMaskedLM).for_inference()
    inputs = _masked(checkpoint, examples)
    fillings = [""] * len(examples)
    for batch in checkpoint.batches(inputs):
        tensors = checkpoint.on_device([inputs[at] for at in batch])
        with torch.inference_mode():
            logits = checkpoint.model(**tensors).logits[
                tensors["input_ids"] == checkpoint.tokenizer.mask_token_id
            ]
        for at, token in zip(batch, logits.argmax(-1).tolist(), strict=True):
            fillings[at] = checkpoint.text([token])
    return fillings


def bart_fillings(model: str, examples: Sequence[Example]) -> list[str]:
    """What the decoder writes after the text before the mask, until it resumes the text after it."""
    checkpoint = Checkpoint(model).for_inference()
    checkpoint.decode_greedily()
    inputs = _masked(checkpoint, examples)
    start = checkpoint.model.generation_config.decoder_start_token_id
    prefixes = [[start, *tokens[: tokens.index(checkpoint.tokenizer.mask_token_id)]] for tokens in inputs]
    fillings = [""] * len(examples)
    for batch in checkpoint.batches(inputs, [len(prefix) for prefix in prefixes]):
        given = torch.tensor([prefixes[at] for at in batch], device=checkpoint.device)
        generated = checkpoint.generate([inputs[at] for at in batch], FILL_TOKENS, decoder_input_ids=given)
        for at, tokens in zip(batch, generated, strict=True):
            written = checkpoint.text(tokens[given.shape[1] :])
            fillings[at] = filling(written, examples[at].target[examples[at].slot_end :])
    return fillings


def filling(written: str, after_mask: str) -> str:
    found, resumption = words(written), words(after_mask)[:RESUMING_WORDS]
    ends = (at for at in range(len(found)) if resumption and found[at : at + len(resumption)] == resumption)
    return " ".join(found[: next(ends, len(found))])


def _masked(checkpoint: Checkpoint, examples: Sequence[Example]) -> list[list[int]]:
    """A text too long for the model is cut to a window around its mask."""
    tokenizer, inputs = checkpoint.tokenizer, []
    if tokenizer.mask_token_id is None:
        raise DiscorpusError(f"{tokenizer.name_or_path} has no mask token. Give a model like BERT or BART.")
    room = checkpoint.positions - 2 - FILL_TOKENS
    for example in examples:
        before = checkpoint.as_text(example.target[: example.slot_start].rstrip())
        after = checkpoint.as_text(" " * (not example.explicit) + example.target[example.slot_end :])
        first, *left, last = tokenizer(before, verbose=False).input_ids
        right = tokenizer(after, add_special_tokens=False, verbose=False).input_ids
        left = left[-max(room // 2, room - len(right)) :]
        inputs.append([first, *left, tokenizer.mask_token_id, *right[: room - len(left)], last])
    return inputs
