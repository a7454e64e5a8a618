import json
import shutil

import pytest

from discorpus.pipelines.sources import find_sources
from discorpus.schemas.errors import DiscorpusError


@pytest.fixture
def convokit(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    return pytest.importorskip("convokit")


def assert_same(records, corpus):
    assert [
        (
            record.id[3:],
            record.thread_id[3:],
            record.parent_id and record.parent_id[3:],
            record.text,
            record.title,
        )
        for record in records
    ] == [
        (own.id, own.conversation_id, own.reply_to, own.text, own.get_conversation().meta["title"])
        for own in corpus.iter_utterances()
    ]
    assert [(record.author or "[deleted]", record.created_utc, record.score) for record in records] == [
        (own.speaker.id, own.timestamp, own.meta["score"]) for own in corpus.iter_utterances()
    ]


def test_the_old_layout(read, old_corpus):
    records = read(old_corpus, passthrough=("domain",))
    assert [(record.id, record.parent_id) for record in records] == [
        ("t3_p", None),
        ("t1_c", "t3_p"),
        ("t1_d", "t1_c"),
    ]
    assert {(record.title, record.subreddit, record.author, record.retrieved_utc) for record in records} == {
        ("Green?", "tea", "ann", None)
    }
    assert records[2].extra == {"domain": "self.tea"}


def test_zips_arrays_and_inner_files_give_the_same(read, old_corpus, tmp_path):
    expected = read(old_corpus)
    assert read(shutil.make_archive(tmp_path / "flat", "zip", old_corpus)) == expected
    assert read(shutil.make_archive(tmp_path / "wrapped", "zip", tmp_path, "corpus")) == expected
    lines = old_corpus / "utterances.jsonl"
    assert read(lines) == read(old_corpus / "*") == expected
    (old_corpus / "utterances.json").write_text("[" + ",".join(lines.read_text().splitlines()) + "]")
    lines.unlink()
    assert read(old_corpus) == expected
    (source,) = find_sources([old_corpus], tmp_path / "downloads")
    assert [file.name for file in source.files] == ["utterances.json", "conversations.json"]


def test_what_convokit_writes(read, convokit, tmp_path):
    speaker = convokit.Speaker(id="ann")
    corpus = convokit.Corpus(
        utterances=[
            convokit.Utterance(
                id=own,
                speaker=speaker,
                conversation_id="p",
                reply_to=parent,
                timestamp=7,
                text="Thé",
                meta=meta,
            )
            for own, parent, meta in [
                ("p", None, {"score": 1, "odd": {1}}),
                ("c", "p", {"score": -1, "odd": {2}}),
            ]
        ]
    )
    corpus.get_conversation("p").add_meta("title", 'Is "NaN": NaN, or not?')
    corpus.get_conversation("p").add_meta("ratio", float("nan"))
    corpus.dump("new", base_path=str(tmp_path))
    loaded = convokit.Corpus(filename=str(tmp_path / "new"))
    (tmp_path / "new" / "odd-bin.p").write_bytes(b"not a pickle")
    records = read(tmp_path / "new", passthrough=("odd",))
    assert_same(records, loaded)
    assert records[0].extra == {"odd": None}


def test_a_real_corpus_in_both_layouts(read, convokit, real_data):
    folder = real_data / "reddit" / "convokit"
    records = read(folder / "subreddit-Cornell")
    assert_same(records, convokit.Corpus(filename=str(folder / "subreddit-Cornell")))
    assert read(folder / "old-keys" / "Cornell.corpus.zip") == records


@pytest.mark.parametrize("title", ["cut \ud83d", "\ude00 cut", "\ud83d and \U0001f600"])
def test_half_an_emoji_in_a_title(read, old_corpus, title):
    (old_corpus / "conversations.json").write_text(json.dumps({"p": {"title": title}}))
    assert read(old_corpus)[0].title == title.replace("\ud83d", "\ufffd").replace("\ude00", "\ufffd")


def test_damage_names_the_file(read, old_corpus, tmp_path):
    archive = tmp_path / "cut.zip"
    shutil.make_archive(tmp_path / "cut", "zip", old_corpus)
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(DiscorpusError, match=r"cut\.zip: is truncated"):
        read(archive)
    (old_corpus / "conversations.json").write_text('{"p": {"title": "Gre')
    with pytest.raises(DiscorpusError, match=r"conversations\.json: is truncated"):
        read(old_corpus)
