"""Reddit data in every format, streamed as one kind of record."""

from discorpus.pipelines.sources.discovery import find_sources
from discorpus.pipelines.sources.fields import FIELDS
from discorpus.pipelines.sources.record import Item, Malformed, ReadOptions, Record, Skipped, Source

__all__ = ["FIELDS", "Item", "Malformed", "ReadOptions", "Record", "Skipped", "Source", "find_sources"]
