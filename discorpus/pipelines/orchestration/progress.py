"""Progress bars on standard error."""

import sys
import threading

from tqdm import tqdm

# tqdm's own lock is a named semaphore, which a killed process would leave behind.
tqdm.set_lock(threading.RLock())


def progress_bar(step: str, total: int, unit: str, delay: float = 2) -> tqdm:
    """Steps shorter than `delay` seconds show nothing, and a log file gets a line a minute."""
    return tqdm(
        desc=step,
        total=total,
        unit=f" {unit}",
        unit_scale=True,
        delay=delay,
        smoothing=0,
        miniters=1,
        mininterval=0.2 if sys.stderr.isatty() or "ipykernel" in sys.modules else 60,
        maxinterval=120,
        dynamic_ncols=True,
        bar_format="{desc}: {percentage:3.0f}%|{bar}| {rate_noinv_fmt}{postfix}, {remaining} left",
    )
