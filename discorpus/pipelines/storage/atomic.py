"""The name by which the connectives' flows import `schemas.atomic.write_text`."""

from discorpus.schemas.atomic import write_text

__all__ = ["write_text"]
