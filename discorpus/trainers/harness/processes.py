"""The processes of one job: one, or one for each GPU under `accelerate launch` or `torchrun`."""

import atexit
import os
from functools import cache


def process_count() -> int:
    return int(os.environ.get("WORLD_SIZE", "1"))


def is_main_process() -> bool:
    """Only the main process writes to a run's folder and prints results."""
    return process_count() == 1 or int(os.environ.get("RANK", "0")) == 0


def agreed[Value](value: Value) -> Value:
    """The main process's value, which the others wait for. Every process must call this."""
    if process_count() == 1:
        return value
    from accelerate.utils import broadcast_object_list

    _join_group()
    return broadcast_object_list([value])[0]


def wait_for_all() -> None:
    """Return once every process has called this."""
    if process_count() > 1:
        import torch

        _join_group()
        torch.distributed.barrier()


@cache
def _join_group() -> None:
    # Imported later, its default arguments would keep the group and its threads alive.
    import torch.distributed.nn
    from accelerate import PartialState

    from discorpus.annotators.hardware import best_device

    PartialState(cpu=best_device() == "cpu")
    # A thread of the group that frees a tensor while Python shuts down aborts the process.
    atexit.register(torch.distributed.destroy_process_group)
