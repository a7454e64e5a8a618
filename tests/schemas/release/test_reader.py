"""`format_1` is a release of data/sample in the first format. Never make it again: it must keep opening."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from discorpus import open_corpus
from discorpus.pipelines.storage.upkeep import find_damage
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import open_release
from discorpus.schemas.tree import RELATIONS

FORMAT_1 = Path(__file__).with_name("format_1")


def test_the_first_format_opens():
    corpus = open_corpus(FORMAT_1)
    posts = list(corpus)
    assert corpus.manifest.format_version == 1
    assert not list(find_damage([corpus]))
    assert [post.id for post in posts] == corpus.frame()["id"].to_list()
    assert len(posts) == corpus.manifest.counts.kept > 40
    for post in posts:
        root = post.tree[0]
        assert (root.first, root.last, root.path) == (0, len(post.edus) - 1, "")
        assert root.relation in RELATIONS
        assert post.edus[-1].end == len(post.text)


def test_duckdb_reads_a_split():
    query = "SELECT count(*), min(len(edus) - len(tree)) FROM read_parquet(?)"
    found = duckdb.execute(query, [f"{FORMAT_1}/train/*.parquet"]).fetchone()
    assert found == (open_corpus(FORMAT_1).manifest.rows("train"), 1)


def test_streaming_needs_only_pyarrow():
    script = (
        "import sys\n"
        "from discorpus.schemas.release.corpus import open_corpus\n"
        "assert list(open_corpus(sys.argv[1]).posts('test'))\n"
        "print({'polars', 'prefect', 'pydantic', 'msgspec', 'spacy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, FORMAT_1], text=True) == "set()\n"


def test_what_cannot_be_opened_says_why(tmp_path):
    with pytest.raises(DiscorpusError, match="holds no release"):
        open_corpus(tmp_path)
    with pytest.raises(DiscorpusError, match="holds posts"):
        open_release(FORMAT_1, "connectives")
    with pytest.raises(DiscorpusError, match="no split 'dev'"):
        open_corpus(FORMAT_1).frame("dev")
    manifest = Path(shutil.copy(FORMAT_1 / "manifest.json", tmp_path))
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(DiscorpusError, match="Upgrade discorpus"):
        open_corpus(tmp_path)
    manifest.write_text("{")
    with pytest.raises(DiscorpusError, match="damaged"):
        open_corpus(tmp_path)
