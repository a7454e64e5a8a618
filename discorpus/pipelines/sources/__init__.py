"""Reddit data in every format, streamed as one kind of record."""

from discorpus.pipelines.sources.discovery import find_sources
from discorpus.pipelines.sources.record import (
    Item,
    Malformed,
    ReadOptions,
    Record,
    Skipped,
    Source,
    Understood,
)
from discorpus.pipelines.sources.understood import describe
from discorpus.schemas.reddit import FIELDS

__all__ = [
    "FIELDS",
    "Item",
    "Malformed",
    "ReadOptions",
    "Record",
    "Skipped",
    "Source",
    "Understood",
    "describe",
    "find_sources",
]
