"""How much memory a build may use, and how much its jobs need."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

GIB = 2**30
COORDINATOR_BYTES = GIB
"""The process that runs the flow, with Prefect's server."""
IDLE_WORKER_BYTES = GIB // 2
"""A worker with the default models loaded."""

_READER_BYTES = GIB // 5
_ZSTD_FRAME = b"\x28\xb5\x2f\xfd"
_LARGEST_WINDOW = 2 * GIB
# A window takes memory only as it fills, and dumps shrink by far less than this.
_MOST_COMPRESSION = 100


def usable_memory(root: Path = Path("/")) -> int:
    """The least of what the machine has free, and what a container or Slurm allows."""
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    free = re.findall(r"MemAvailable:\s*(\d+) kB", _text(root / "proc/meminfo"))
    return min([physical, *(int(kib) * 1024 for kib in free), *_cgroup_limits(root), *_slurm_limits()])


def reading_memory(files: Iterable[Path]) -> int:
    """What a worker needs, beyond its own size, to read these files one after another."""
    return _READER_BYTES + max((_zstd_window(file) for file in files), default=0)


def _cgroup_limits(root: Path) -> Iterator[int]:
    """A limit can be on the process's own group or on any above it, in either version of cgroups."""
    for line in _text(root / "proc/self/cgroup").splitlines():
        _, controllers, group = line.split(":", 2)
        if not controllers:
            mount, names = root / "sys/fs/cgroup", ["memory.max", "memory.high"]
        elif "memory" in controllers.split(","):
            mount, names = root / "sys/fs/cgroup/memory", ["memory.limit_in_bytes"]
        else:
            continue
        own = Path(group.lstrip("/"))
        limits = (_text(mount / folder / name).strip() for folder in (own, *own.parents) for name in names)
        yield from map(int, filter(str.isdecimal, limits))


def _slurm_limits() -> Iterator[int]:
    """Some clusters enforce them by polling, with no cgroup. They are in MiB, and 0 is no limit."""

    def number(name: str) -> int:
        value = os.environ.get(f"SLURM_{name}", "")
        return int(value) if value.isdecimal() else 0

    cpus = number("CPUS_ON_NODE") or number("CPUS_PER_TASK") or 1
    if mebibytes := number("MEM_PER_NODE") or number("MEM_PER_CPU") * cpus:
        yield mebibytes * 2**20


def _zstd_window(file: Path) -> int:
    """From the first frame's header (RFC 8878, section 3.1.1.1)."""
    if file.suffix.lower() != ".zst":
        return 0
    with suppress(OSError), file.open("rb") as stream:  # The reader will say what is wrong.
        header, window = stream.read(6), _LARGEST_WINDOW
        is_single_segment = len(header) < 6 or header[4] & 0x20
        if header.startswith(_ZSTD_FRAME) and not is_single_segment:
            exponent, eighths = divmod(header[5], 8)
            window = (8 + eighths) << (7 + exponent)
        return min(window, _LARGEST_WINDOW, file.stat().st_size * _MOST_COMPRESSION)
    return 0


def _text(file: Path) -> str:
    try:
        return file.read_text(encoding="utf-8")
    except OSError:
        return ""
