import os
import re
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest
from hypothesis import settings

# Set before anything imports Prefect, which reads them once.
PREFECT_HOME = tempfile.TemporaryDirectory(prefix="prefect-home-")
os.environ["PREFECT_HOME"] = PREFECT_HOME.name
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
# Tiny models only lose time to a second thread, and their sums must not depend on the machine.
os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = "1"

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

TRAIN_EXTRA = ("accelerate", "nltk", "onnx", "peft", "rapidfuzz", "safetensors", "torch", "transformers")
OTHER_EXTRAS = ("convokit", "dipo", "distributed", "prefect_dask")
MISSING = [name for name in (*TRAIN_EXTRA, *OTHER_EXTRAS) if find_spec(name) is None]


def skip_for_extra(report):
    """On the base install, a test that fails for want of an extra's library is skipped, with its name."""
    for name in MISSING if report.failed else ():
        lacking = rf"^E .*(No module named '{name}'|\({name} is not installed\))"
        if re.search(lacking, report.longreprtext, re.MULTILINE):
            report.outcome, report.longrepr = "skipped", (report.fspath, 0, f"needs {name}, from an extra")
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return skip_for_extra((yield))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return skip_for_extra((yield))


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
