"""Training a large model in little memory: a LoRA adapter, 16-bit weights and gradient checkpointing."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

import torch
from transformers.pytorch_utils import Conv1D

from discorpus.annotators.hardware import best_device, half_precision
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.model.storage import weight_count
from discorpus.trainers.generator.settings import GeneratorSettings

LARGE_MODEL = 500_000_000
"""Training every weight takes about 20 bytes for each."""
DEFAULT_RANK = 16


@dataclass(frozen=True)
class Economy:
    lora_rank: int
    dtype: torch.dtype
    checkpointing: bool

    @classmethod
    def of(cls, settings: GeneratorSettings) -> Self:
        """The settings, with what they leave open decided for this model and device."""
        is_large = weight_count(settings.model) > LARGE_MODEL
        rank = DEFAULT_RANK * is_large if settings.lora_rank is None else settings.lora_rank
        if settings.half and not rank:
            raise DiscorpusError(
                "Weights in 16 bits are too coarse to be trained. Give --lora-rank with --half."
            )
        fast = half_precision(best_device())
        half = bool(rank and fast) if settings.half is None else settings.half
        checkpointing = is_large if settings.checkpointing is None else settings.checkpointing
        return cls(rank, (fast or torch.bfloat16) if half else torch.float32, checkpointing)

    @contextmanager
    def applied(self, network: Network) -> Iterator[None]:
        """The adapter is merged into the weights at the end, so that a run needs no other folder."""
        model = network.language_model
        if self.checkpointing:
            # Its name differs between versions of `transformers` 5. All default to the non-reentrant kind.
            getattr(model, "activation_checkpointing_enable", model.gradient_checkpointing_enable)()
        if not self.lora_rank:
            yield
            return
        require_extra("train", "peft")
        from peft import LoraConfig, get_peft_model

        config = LoraConfig(
            r=self.lora_rank,
            lora_alpha=2 * self.lora_rank,
            target_modules="all-linear",
            fan_in_fan_out=any(isinstance(module, Conv1D) for module in model.modules()),
        )
        adapted = get_peft_model(model, config)  # It changes the layers in place.
        yield
        adapted.merge_and_unload()
