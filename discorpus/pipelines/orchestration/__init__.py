"""Running flows: Prefect's server, its tasks, and the processes that do their work."""

import os
import sys

from discorpus.schemas.errors import DiscorpusError

# Prefect reads these once, on import, so every flow's module imports this package first.
os.environ["DO_NOT_TRACK"] = "1"
os.environ["PREFECT_SERVER_ANALYTICS_ENABLED"] = "false"
os.environ["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
os.environ["PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS"] = "false"


def refuse_windows() -> None:
    """Datasets rest on symbolic links, POSIX renames and signals."""
    if sys.platform == "win32":
        raise DiscorpusError(
            "Building and changing datasets does not work on Windows. "
            "Run discorpus in WSL: https://learn.microsoft.com/windows/wsl/install"
        )
