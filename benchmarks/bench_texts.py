"""The texts that the annotation benchmarks share."""

from pathlib import Path

from discorpus.annotators.cleaning import clean, is_empty
from discorpus.pipelines.sources import ReadOptions, Record, find_sources


def cleaned_texts(source, limit=None):
    (found,) = find_sources([str(source)], Path())
    texts = (clean(record.text) for record in found.read(ReadOptions()) if isinstance(record, Record))
    texts = [text for text in texts if not is_empty(text)]
    return texts[:: max(len(texts) // limit, 1)][:limit] if limit else texts
