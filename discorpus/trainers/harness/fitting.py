"""`transformers.Trainer`, with our choices of precision, checkpoints and output."""

import ctypes
import platform
import sys
from collections.abc import Callable, Iterator, Sequence, Sized
from contextlib import contextmanager, nullcontext, redirect_stdout
from dataclasses import dataclass
from typing import Any, Literal

import torch
from transformers import Adafactor, Trainer, TrainingArguments

from discorpus.annotators.hardware import best_device, half_precision
from discorpus.trainers.harness.checkpoints import BestWeights, TimedCheckpoints, last_whole_checkpoint
from discorpus.trainers.harness.processes import process_count, wait_for_all
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.harness.sampling import Passes, SimilarLengths

CHECKPOINT_SECONDS = 600
M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
NEVER = -1


@dataclass(frozen=True)
class Optimisation:
    learning_rate: float
    steps: int | None = None
    """Takes the place of `epochs`. Examples without a length need it."""
    batch_size: int = 1
    """For each process. Leave it at 1 if each example is already a batch."""
    warmup_steps: int = 0
    weight_decay: float = 0.0
    schedule: str = "linear"
    """A `transformers` schedule, such as `constant_with_warmup` or `cosine`."""
    seed: int = 0
    epochs: float = 1
    accumulation: int = 1
    """Batches in a step."""
    optimiser: Literal["adamw", "adafactor"] = "adamw"
    max_gradient_norm: float = 1.0
    validate_every: int | None = None
    """Steps between validations; otherwise there is one an epoch. The last step always has one."""
    patience: int | None = None
    """Stop after this many validations that do not beat the best."""
    saves_frozen: bool = True
    """Whether checkpoints hold frozen weights too. They need not, if a resumed run loads the same ones."""


class LossTrainer(Trainer):
    """Every private name of `Trainer` that we rely on is here."""

    sampler: SimilarLengths | None = None
    saves_frozen = True

    def _save(self, output_dir: str | None = None, state_dict: Any = None) -> None:
        if not self.saves_frozen:
            frozen = {name for name, each in self.model.named_parameters() if not each.requires_grad}
            state_dict = {name: each for name, each in self.model.state_dict().items() if name not in frozen}
        super()._save(output_dir, state_dict)

    def _issue_warnings_after_load(self, load_result: Any) -> None:
        if self.saves_frozen:
            super()._issue_warnings_after_load(load_result)

    def _get_train_sampler(self, *arguments: Any) -> Any:
        return self.sampler or super()._get_train_sampler(*arguments)

    def prediction_step(self, model: Any, inputs: Any, *_: Any, **__: Any) -> tuple[Any, None, None]:
        """Trainer's own reports a loss only if it can guess which input holds the labels."""
        with torch.no_grad(), self.compute_loss_context_manager():
            return self.compute_loss(model, self._prepare_inputs(inputs)).detach().mean(), None, None


def fit(
    model: torch.nn.Module,
    run: Run,
    optimisation: Optimisation,
    examples: Any,
    collate: Callable[[list[Any]], dict[str, Any]],
    parameter_groups: list[dict[str, Any]] | None = None,
    validation: Any = None,
    loader_workers: int | None = None,
    lengths: Sequence[int] | None = None,
) -> dict[str, Any]:
    """Train `model` in place, from the run's last whole checkpoint if it has one, and return the figures.

    `model(**collate(some_examples))` returns its `loss`. `examples` is a sequence, which is shuffled, or
    an iterable without a length, which is read in its own order, again and again, after a call to its
    `set_epoch(n)` if it has one. Every process must see the same stream, and takes its share of it.
    With `validation`, a sequence, the model ends with the weights that had the lowest loss on it.
    With the `lengths` of a sequence's examples, each batch holds similar ones.
    """
    if not isinstance(examples, Sized):
        examples = Passes(examples)
    if loader_workers is None:
        # A second worker would read a stream a second time.
        most = 1 if isinstance(examples, torch.utils.data.IterableDataset) else 3
        loader_workers = most if best_device() == "cuda" else 0
    arguments = _arguments(run, optimisation, validation is not None, loader_workers)
    model.to(arguments.device)
    best = BestWeights(model, optimisation.patience)
    trainer = LossTrainer(
        model,
        arguments,
        collate,
        examples,
        validation,
        optimizers=(_optimiser(parameter_groups, optimisation) if parameter_groups else None, None),
        callbacks=[best, TimedCheckpoints(CHECKPOINT_SECONDS, best)],
    )
    trainer.saves_frozen = optimisation.saves_frozen
    if lengths:
        trainer.sampler = SimilarLengths(lengths, optimisation.batch_size, optimisation.seed)
    if last := last_whole_checkpoint(run.checkpoints):
        print(f"Resuming from {last}.", file=sys.stderr)
        if validation is not None:
            best.load(last)
    memory = recycled_memory() if best_device() == "cpu" else nullcontext()
    with memory, redirect_stdout(sys.stderr):  # Standard output is for results.
        result = trainer.train(resume_from_checkpoint=last and str(last))
    wait_for_all()  # Each process ends by listing the checkpoints, whose folder `Run.finish` removes.
    trainer.accelerator.unwrap_model(model, keep_fp32_wrapper=False)  # Or it would stay in mixed precision.
    figures = {"steps": result.global_step, "device": best_device(), "processes": process_count()}
    if best.history:
        figures |= {"best": best.best, "validation": best.history}
    return figures | result.metrics


def two_rates(model: torch.nn.Module, pretrained: torch.nn.Module, new_rate: float) -> list[dict[str, Any]]:
    """Parameter groups in which the weights outside `pretrained` have their own learning rate."""
    known = set(pretrained.parameters())
    learning = [each for each in model.parameters() if each.requires_grad]
    return [
        {"params": [each for each in learning if each in known]},
        {"params": [each for each in learning if each not in known], "lr": new_rate},
    ]


def switch_off_dropout(model: torch.nn.Module) -> None:
    for module in model.modules():
        if isinstance(module, torch.nn.Dropout):
            module.p = 0.0


def _arguments(run: Run, optimisation: Optimisation, validates: bool, workers: int) -> TrainingArguments:
    device = best_device()
    half = half_precision(device)
    arguments = TrainingArguments(
        output_dir=str(run.checkpoints),
        learning_rate=optimisation.learning_rate,
        max_steps=optimisation.steps or -1,
        num_train_epochs=optimisation.epochs,
        per_device_train_batch_size=optimisation.batch_size,
        per_device_eval_batch_size=optimisation.batch_size,
        gradient_accumulation_steps=optimisation.accumulation,
        warmup_steps=optimisation.warmup_steps,
        weight_decay=optimisation.weight_decay,
        max_grad_norm=optimisation.max_gradient_norm,
        lr_scheduler_type=optimisation.schedule,
        optim="adafactor" if optimisation.optimiser == "adafactor" else "adamw_torch_fused",
        seed=optimisation.seed,
        use_cpu=device == "cpu",
        bf16=half == torch.bfloat16,
        fp16=half == torch.float16,
        dataloader_num_workers=workers,
        # Python's default would pickle the examples, and run a user's script again in each worker.
        dataloader_multiprocessing_context="fork" if workers else None,
        dataloader_pin_memory=device == "cuda",
        accelerator_config={"dispatch_batches": False},  # Dispatching needs batches of one shape.
        remove_unused_columns=False,
        eval_strategy="no" if not validates else "steps" if optimisation.validate_every else "epoch",
        eval_steps=optimisation.validate_every,
        prediction_loss_only=True,
        save_strategy="no",
        logging_steps=0.05,
        logging_nan_inf_filter=False,  # It waits for the GPU at every step, and hides divergence.
        disable_tqdm=not sys.stderr.isatty(),
        report_to="none",
    )
    # One process that saw several GPUs would use DataParallel, and silently multiply the batch size.
    arguments._n_gpu = min(arguments.n_gpu, 1)
    return arguments


def _optimiser(groups: list[dict[str, Any]], optimisation: Optimisation) -> torch.optim.Optimizer:
    rate, decay = optimisation.learning_rate, optimisation.weight_decay
    if optimisation.optimiser == "adafactor":
        return Adafactor(groups, rate, weight_decay=decay, scale_parameter=False, relative_step=False)
    return torch.optim.AdamW(groups, rate, weight_decay=decay, fused=True)


@contextmanager
def recycled_memory() -> Iterator[None]:
    """glibc hands each large tensor back to the kernel, so a CPU spends much of a step on page faults."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    glibc = ctypes.CDLL(None)
    glibc.mallopt(M_MMAP_MAX, 0)
    glibc.mallopt(M_TRIM_THRESHOLD, NEVER)
    try:
        yield
    finally:
        glibc.malloc_trim(0)
