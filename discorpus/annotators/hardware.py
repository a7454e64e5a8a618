"""What this machine can do for torch."""

import torch

from discorpus.schemas.errors import DiscorpusError

CPU_MEMORY = 4 * 2**30
"""What a job may count on for its batches, even on a laptop."""

# cuDNN's attention is compiled anew for every input shape, and gave NaN gradients on padded batches.
torch.backends.cuda.enable_cudnn_sdp(False)


def half_precision(device_type: str) -> torch.dtype | None:
    """The 16-bit type that is fast here. Without native instructions, bf16 is far slower than fp32."""
    if device_type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if device_type == "cpu" and torch.cpu._is_avx512_bf16_supported() else None


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def free_memory(device: torch.device) -> int:
    """In bytes, counting what torch holds but does not use."""
    if device.type == "cuda":
        idle = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        return torch.cuda.mem_get_info(device)[0] + idle
    if device.type == "mps":
        return torch.mps.recommended_max_memory() - torch.mps.current_allocated_memory()
    return CPU_MEMORY


def choose_device(device: str | None) -> str:
    """The one asked for, if it is there. By default, the GPU if there is one."""
    check_device(device := device or best_device())
    return device


def check_device(device: str) -> None:
    kind, _, number = device.partition(":")
    if kind not in ("cpu", "cuda", "mps") or (number and not number.isdigit()):
        raise DiscorpusError(f"Unknown device '{device}'. Use cpu, cuda, cuda:N or mps.")
    if kind == "mps" and not torch.backends.mps.is_available():
        raise DiscorpusError("Device 'mps' was asked for, but torch sees no Apple GPU. Use cpu.")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        raise DiscorpusError(
            f"Device '{device}' was asked for, but torch sees {torch.cuda.device_count()} GPUs. "
            "Install a CUDA build of torch on a machine that has one, or use cpu."
        )
