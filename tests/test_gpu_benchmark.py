import json
import subprocess
import sys
from pathlib import Path

import pytest


def test_every_path_runs_on_the_cpu():
    pytest.importorskip("torch", reason="needs the train extra")
    script = Path(__file__).parents[1] / "benchmarks/gpu.py"
    command = [sys.executable, script, "--device", "cpu", "--posts", "40", "--steps", "2"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=480)
    assert result.returncode == 0, result.stdout + result.stderr[-3000:]
    parts = json.loads(result.stdout)["parts"]
    assert parts.pop("build")["agreement_of_nodes"] == 1
    assert len(parts) == 6 and all(each["steps"] == 2 for each in parts.values())
