"""Checkpoints that survive a kill, and the best weights so far."""

import math
import shutil
import time
from pathlib import Path
from typing import Any

import torch
from transformers import TrainerCallback

from discorpus.trainers.harness.processes import agreed, is_main_process, process_count, wait_for_all

# Trainer does not write checkpoints atomically, so we mark each one after it has.
WHOLE_MARK = "whole"
BEST_FILE = "best.pt"
# Processes must save at the same step, and asking each other at every step would hold them up.
STEPS_BETWEEN_AGREEMENTS = 20


def last_whole_checkpoint(folder: Path) -> Path | None:
    marks = folder.glob(f"checkpoint-*/{WHOLE_MARK}")
    return max((mark.parent for mark in marks), key=lambda path: int(path.name.split("-")[1]), default=None)


class BestWeights(TrainerCallback):
    """Ends training on the weights with the lowest validation loss, and early if they stay unbeaten.

    They are held in memory: Trainer's own way writes the model and its optimiser at every validation.
    """

    def __init__(self, model: torch.nn.Module, patience: int | None) -> None:
        self._model, self._patience = model, patience
        self.history: list[dict[str, float]] = []
        self._weights: dict[str, torch.Tensor] = {}

    @property
    def best(self) -> dict[str, float]:
        return min(self.history, key=lambda entry: math.inf if math.isnan(entry["loss"]) else entry["loss"])

    def on_evaluate(self, args: Any, state: Any, control: Any, metrics: dict[str, float], **_: Any) -> None:
        self.history.append({"step": state.global_step, "epoch": state.epoch, "loss": metrics["eval_loss"]})
        if self.best is self.history[-1]:
            self._weights = {name: value.detach().to("cpu", copy=True) for name, value in self._learnt()}
        unbeaten = sum(entry["step"] > self.best["step"] for entry in self.history)
        if self._patience and unbeaten >= self._patience:
            control.should_training_stop = True

    def on_train_end(self, *_: Any, **__: Any) -> None:
        self._model.load_state_dict(self._weights, strict=False)

    def save(self, checkpoint: Path) -> None:
        torch.save((self.history, self._weights), checkpoint / BEST_FILE)

    def load(self, checkpoint: Path) -> None:
        self.history, self._weights = torch.load(checkpoint / BEST_FILE, weights_only=True)

    def _learnt(self) -> list[tuple[str, torch.Tensor]]:
        weights = [(name, value) for name, value in self._model.named_parameters() if value.requires_grad]
        return [*weights, *self._model.named_buffers()]


class TimedCheckpoints(TrainerCallback):
    def __init__(self, seconds: float, best: BestWeights) -> None:
        self._seconds, self._best = seconds, best
        self._saved_at = time.monotonic()

    def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        if process_count() == 1 or state.global_step % STEPS_BETWEEN_AGREEMENTS == 0:
            control.should_save = agreed(time.monotonic() - self._saved_at > self._seconds)

    def on_save(self, args: Any, state: Any, control: Any, **_: Any) -> None:
        wait_for_all()  # Each process writes its own random state.
        if is_main_process():
            checkpoint = Path(args.output_dir) / f"checkpoint-{state.global_step}"
            self._best.save(checkpoint)
            (checkpoint / WHOLE_MARK).touch()
            for other in set(checkpoint.parent.glob("checkpoint-*")) - {checkpoint}:
                shutil.rmtree(other)
        self._saved_at = time.monotonic()
