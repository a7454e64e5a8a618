import pytest

import discorpus
from discorpus.annotators.annotator import Annotator
from discorpus.schemas.annotation import Keyphrase
from tests.pipelines.posts import quick
from tests.pipelines.posts.made_up import write


def with_keyphrases(text):
    annotation = quick.cut_at_punctuation(text)
    for number, (start, end) in enumerate(annotation.edus):
        annotation.keyphrases.append(Keyphrase(text[start:end], start, end, 0.5, number))
    return annotation


@pytest.fixture
def publish(tmp_path, monkeypatch):
    """Build from `tmp_path/dumps` with a stand-in parser, and export to `tmp_path/standoff`."""
    build = quick.builder(tmp_path, monkeypatch)
    monkeypatch.setattr(Annotator, "annotate", lambda self, texts, *_: list(map(with_keyphrases, texts)))

    def run(records=None, to="standoff", **settings):
        corpus = build(records, **settings).corpus
        discorpus.export(corpus.path, "standoff", tmp_path / to)
        return corpus

    run.build = build
    return run


@pytest.fixture
def rehydrate(tmp_path):
    """Into `tmp_path/back`. A source is a name in `tmp_path`, or records for a file of the reader's own."""

    def run(*sources, standoff="standoff", out="back", **options):
        paths = [
            tmp_path / each if isinstance(each, str) else write(tmp_path / f"mine{number}.jsonl", each)
            for number, each in enumerate(sources or ["dumps"])
        ]
        return discorpus.rehydrate(tmp_path / standoff, paths, tmp_path / out, workers=1, **options)

    return run
