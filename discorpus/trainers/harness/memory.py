"""Reusing memory from one training step to the next."""

import ctypes
import platform
from collections.abc import Iterator
from contextlib import contextmanager

M_TRIM_THRESHOLD, M_MMAP_MAX = -1, -4
NEVER = -1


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
