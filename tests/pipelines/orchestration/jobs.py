"""Jobs for worker processes, which must be able to import them."""

from discorpus.pipelines.extensions.loading import blaming
from tests.pipelines.orchestration.processes import wait_until

POST = "my zanzibar marmalade"


def hold(file):
    """Make the file, and end once it is gone."""
    file.touch()
    wait_until(lambda: not file.exists(), seconds=60, every=0.01)


def fail_as_a_library(_):
    raise KeyError(POST)


def fail_as_a_step(_):
    with blaming("steps:Mine", "on record t3_a"):
        raise ValueError(f"cannot use {POST}")
