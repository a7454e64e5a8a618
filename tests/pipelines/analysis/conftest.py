import pytest

from discorpus import open_corpus
from discorpus.schemas.release import chunks
from tests.pipelines.staged import labelled_post, release

TOPICS = ["Zoë’s café", "c++ (a.*b)", "tomatoes😀", "cafés"]


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    rows = [labelled_post(number, TOPICS[number // 5 % 4]) for number in range(120)]
    rows[7] |= {"subreddit": "Garden", "created_utc": None}
    return open_corpus(release(tmp_path_factory.mktemp("corpus"), train=rows[:100], test=rows[100:]).path)


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    """So that threads and samples reach across them."""
    monkeypatch.setattr(chunks, "_ROWS", 40)
