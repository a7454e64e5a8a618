import pytest

from discorpus.annotators import spacy_tagger
from discorpus.annotators.spacy_tagger import SpacyTagger
from discorpus.annotators.tags import TaggedText
from discorpus.schemas.errors import DiscorpusError


@pytest.fixture(scope="module")
def tagger():
    return SpacyTagger()


def test_white_space_is_no_word(tagger):
    text = "\n The old dogs  visited New York.\n\nThey slept."
    [tagged] = tagger.tag([text])
    words = [text[start:end] for start, end in zip(tagged.starts, tagged.ends, strict=True)]
    assert words == ["The", "old", "dogs", "visited", "New", "York", ".", "They", "slept", "."]
    assert tagged.tags[:5] == ["", "ADJ", "NOUN", "VERB", "PROPN"]
    assert tagged.lemmas[:5] == ["the", "old", "dog", "visit", "new"]
    assert (tagged.sentences, tagged.chunks[0], tagged.entities) == ([0, 7], (0, 3), [(4, 6)])


def test_a_text_does_not_depend_on_its_batch(tagger):
    texts = ["Half an emoji \ud83d stays.", "", "Time flies like an arrow. " * 9, " \n"]
    together = tagger.tag(texts)
    assert together == [tagger.tag([text])[0] for text in texts]
    assert together[1] == together[3] == TaggedText([], [], [], [], [], [], [])


def test_a_long_run_of_punctuation_is_one_word(tagger):
    assert tagger.tag(["So " + "!" * 5000])[0].ends == [2, 5003]


def test_the_fingerprint_loads_nothing():
    tagger = SpacyTagger()
    assert len(tagger.fingerprint) == 16
    assert "nlp" not in vars(tagger)


def test_a_failed_download_names_the_remedy_and_leaves_no_model(tmp_path, monkeypatch):
    channel = tmp_path / "channel"
    (channel / "noarch").mkdir(parents=True)
    (channel / "noarch/repodata.json").write_text('{"packages": {}}')
    monkeypatch.setattr(spacy_tagger, "CHANNEL", channel.as_uri())
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)
    with pytest.raises(DiscorpusError, match=r"it has no spacy-model.*python -m spacy download"):
        spacy_tagger.downloaded_model()
    assert [path for path in tmp_path.iterdir() if path.is_dir()] == [channel]
