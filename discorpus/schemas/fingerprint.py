"""Short, stable names for settings and file contents."""

import hashlib
import json
from pathlib import Path


def fingerprint(*parts: object) -> str:
    """Hash JSON-like values, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    """The SHA-256 of a file."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
