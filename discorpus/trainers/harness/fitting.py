"""`transformers.Trainer`, with our choices of precision, checkpoints and output."""

import shutil
import sys
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from transformers import Trainer, TrainerCallback, TrainingArguments

from discorpus.annotators.hardware import best_device, half_precision
from discorpus.trainers.harness.runs import Run

CHECKPOINT_SECONDS = 600
# Trainer does not write checkpoints atomically, so we mark each one after it has.
WHOLE_MARK = "whole"


@dataclass(frozen=True)
class Optimisation:
    learning_rate: float
    steps: int
    batch_size: int = 1
    warmup_steps: int = 0
    weight_decay: float = 0.0
    schedule: str = "linear"
    seed: int = 0


class TimedCheckpoints(TrainerCallback):
    def __init__(self) -> None:
        self._saved_at = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save |= time.monotonic() - self._saved_at > CHECKPOINT_SECONDS

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        (Path(args.output_dir) / f"checkpoint-{state.global_step}" / WHOLE_MARK).touch()
        self._saved_at = time.monotonic()


def fit(
    model: torch.nn.Module,
    run: Run,
    optimisation: Optimisation,
    examples: Any,
    collate: Callable[[list[Any]], dict[str, Any]],
    parameter_groups: list[dict[str, Any]] | None = None,
) -> dict[str, Any]:
    """Train `model` in place, from the run's last whole checkpoint if it has one, and return the figures."""
    device = best_device()
    half = half_precision(device)
    checkpoints = run.folder / "checkpoints"
    arguments = TrainingArguments(
        output_dir=str(checkpoints),
        learning_rate=optimisation.learning_rate,
        max_steps=optimisation.steps,
        per_device_train_batch_size=optimisation.batch_size,
        warmup_steps=optimisation.warmup_steps,
        weight_decay=optimisation.weight_decay,
        lr_scheduler_type=optimisation.schedule,
        seed=optimisation.seed,
        use_cpu=device == "cpu",
        bf16=half == torch.bfloat16,
        fp16=half == torch.float16,
        dataloader_num_workers=0 if device == "cpu" else 3,
        dataloader_pin_memory=device != "cpu",
        remove_unused_columns=False,
        save_strategy="no",
        save_total_limit=2,
        logging_steps=max(optimisation.steps // 20, 1),
        disable_tqdm=not sys.stderr.isatty(),
        report_to="none",
    )
    optimiser = None
    if parameter_groups:
        model.to(arguments.device)
        optimiser = torch.optim.AdamW(
            parameter_groups, optimisation.learning_rate, weight_decay=optimisation.weight_decay, fused=True
        )
    trainer = Trainer(
        model, arguments, collate, examples, optimizers=(optimiser, None), callbacks=[TimedCheckpoints()]
    )
    marks = checkpoints.glob(f"checkpoint-*/{WHOLE_MARK}")
    last = max((mark.parent for mark in marks), key=lambda path: int(path.name.split("-")[1]), default=None)
    with redirect_stdout(sys.stderr):  # Standard output is for results.
        result = trainer.train(resume_from_checkpoint=last and str(last))
    return {"steps": result.global_step, "device": device, **result.metrics}


def discard_checkpoints(run: Run) -> None:
    shutil.rmtree(run.folder / "checkpoints", ignore_errors=True)
