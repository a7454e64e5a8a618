import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

# Set before anything imports Prefect, which reads them once.
PREFECT_HOME = tempfile.TemporaryDirectory(prefix="prefect-home-")
os.environ["PREFECT_HOME"] = PREFECT_HOME.name
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def one_thread():
    """Tiny models only lose time to a second, and their sums must not depend on which tests ran before."""
    import torch

    torch.set_num_threads(1)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real corpora, which the repository may not hold."""
    folder = Path(os.environ.get("DISCORPUS_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("needs the real corpora: set DISCORPUS_TEST_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def cli():
    """Run the command line in its own process; fails the test unless it ends as `ok` expects."""

    def run(*arguments, ok=True, **options):
        command = [sys.executable, "-m", "discorpus", *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=600, **options)
        assert (result.returncode == 0) == ok, result.stderr
        return result

    return run
