import json

import pytest

from discorpus.pipelines.sources import ReadOptions, find_sources


@pytest.fixture
def read(tmp_path):
    """Everything that a source, as a user would type it, yields."""

    def read(spec, **options):
        sources = find_sources([spec], tmp_path / "downloads")
        return [item for source in sources for item in source.read(ReadOptions(**options))]

    return read


@pytest.fixture
def write_lines(tmp_path):
    """Write rows as JSON Lines; bytes go in as they are."""

    def write(*rows, name="rows.jsonl"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        lines = (row if isinstance(row, bytes) else json.dumps(row).encode() for row in rows)
        path.write_bytes(b"\n".join(lines) + b"\n")
        return path

    return write


@pytest.fixture
def old_corpus(tmp_path, write_lines):
    """A ConvoKit folder in the old layout: a post and two comments."""
    meta = {"score": 3, "subreddit": "tea", "retrieved_on": -1}
    rows = [
        {
            "id": own,
            "user": "ann",
            "root": "p",
            "reply_to": parent,
            "timestamp": 1500000000,
            "text": own,
            "meta": meta,
        }
        for own, parent in [("p", None), ("c", "p"), ("d", "c")]
    ]
    folder = write_lines(*rows, name="corpus/utterances.jsonl").parent
    (folder / "conversations.json").write_text(json.dumps({"p": {"title": "Green?", "domain": "self.tea"}}))
    (folder / "index.json").write_text('{"version": 1}')
    return folder
