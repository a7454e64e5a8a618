import platform
import resource
import subprocess
import sys

import pytest

from discorpus.trainers.harness.fitting import recycled_memory

SIZE = 2**26


def pages_fetched():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    _ = b"x" * SIZE
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="Only glibc's allocator is tuned.")
def test_freed_memory_is_reused_and_handed_back_at_the_end():
    # In a process of its own, whose heap has no large gaps yet.
    first, again, afterwards = map(int, subprocess.check_output([sys.executable, __file__]).split())
    assert again < min(first, afterwards) / 10


if __name__ == "__main__":
    with recycled_memory():
        print(pages_fetched(), pages_fetched())
    print(pages_fetched())
