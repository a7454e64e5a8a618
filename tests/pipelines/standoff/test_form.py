"""What a standoff folder holds, and what is done with one that is not sound."""

import gzip
import json
import re
from dataclasses import replace

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from discorpus.pipelines.standoff import form
from discorpus.pipelines.standoff.writing import write_standoff
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum
from discorpus.schemas.release.columns import POST_COLUMNS
from discorpus.schemas.release.reader import Release
from tests.pipelines.posts.made_up import (
    ADJECTIVES,
    DAY,
    JANUARY,
    NOUNS,
    comment,
    post,
    rows,
    text,
    threads,
    write,
)


def contents(folder):
    return {str(file.relative_to(folder)): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def every_byte(folder):
    """As stored, and decompressed, with Parquet's statistics and metadata."""
    for name, data in contents(folder).items():
        yield name.encode() + data
        if name.endswith(".gz"):
            yield gzip.decompress(data)
        if name.endswith(".parquet"):
            file = pq.ParquetFile(folder / name)
            yield repr([file.read().to_pylist(), file.metadata.to_dict(), file.metadata.metadata]).encode()


def test_no_byte_holds_a_word_of_a_post_a_title_or_a_name(publish, tmp_path):
    (tmp_path / "steps.py").write_text(
        "import discorpus\n"
        "class First(discorpus.AnnotatorStep):\n"
        "    columns = {'first': 'strings'}\n"
        "    def __init__(self, seek): pass\n"
        "    def annotate(self, posts): return [{'first': post.text.split()[:3]} for post in posts]\n"
    )
    secret = {"title": "Qzxtitle here", "author": "qzxname", "link_flair_text": "Qzxflair", "note": "qzxnote"}
    own = {"id": "qzxown-id", "thread_id": "qzx own thread", "text": text(7), "subreddit": "qzx free text"}
    records = [
        post(1, **secret, subreddit="u_qzxname"),
        post(2, subreddit="tea"),
        comment(1, 2, subreddit="tea"),
    ]
    write(tmp_path / "dumps/qzxname_comments.jsonl", [*records, own])
    write(tmp_path / "dumps/tea_comments.jsonl", [comment(2, 2, subreddit="tea")])
    corpus = publish(
        columns={"keep": ["note"], "constants": {"tea_comments.jsonl": {"label": "qzxlabel"}}},
        filters={
            "exclude_subreddits": ["u/qzxother", "politics"],
            "exclude_keywords": ["qzxkeyword"],
            "exclude_authors": ["qzxauthor"],
        },
        parent_text=True,
        extensions=[{"use": "steps:First", "folder": tmp_path, "settings": {"seek": {"qzxkey": "qzxword"}}}],
    )
    assert len(corpus) == 5 and all(row["keyphrases"] and row["first"] for row in corpus.rows())
    everything = b"\n".join(every_byte(tmp_path / "standoff")).lower()
    assert b"qzx" not in everything and b"reader_" not in everything
    # The page's own style sheet and charts have words too, so look for the posts' pairs of words.
    assert not re.search(f"({'|'.join(ADJECTIVES)}) ({'|'.join(NOUNS)})".encode(), everything)
    assert all(kept in everything for kept in (b"tea_comments.jsonl", b"politics", b"t3_p2"))


def test_only_known_labels_are_text_inside_the_lists():
    """A new field of text must be left out, or be added here."""
    lists = [each for each in form.standoff_schema(POST_COLUMNS, ()) if pa.types.is_list(each.type)]
    texts = {field.name for each in lists for field in each.type.value_type if field.type == pa.string()}
    assert texts == {"path", "relation", "nuclearity", "label", "sense", "kind"}


def test_a_profile_that_format_1_did_not_hash_is_left_out():
    names = ["u/jane", "U_jane", "u_jane", "u_0123456789abcdef", "AskReddit", "reddit.com", None]
    assert form.public_subreddits(pa.array(names)).to_pylist() == [None] * 3 + names[3:]


def test_files_are_the_same_unless_their_rows_have_changed(publish, tmp_path):
    write_standoff(publish(threads(8)), tmp_path / "again")
    first = contents(tmp_path / "standoff")
    assert first == contents(tmp_path / "again")
    publish([post(50, created_utc=JANUARY + 40 * DAY)], name="february.jsonl", to="later")
    changed = {name for name, data in contents(tmp_path / "later").items() if first.get(name) != data}
    assert [name.split("/")[1] for name in changed if "/" in name] == ["2024-02-00000.parquet"]


def test_the_flat_table_joins_by_id(publish, tmp_path):
    corpus = publish(threads(4))
    flat = pl.read_csv(tmp_path / "standoff/posts.csv.gz")
    expected = {
        name: (row["split"], len(row["edus"]), len(row["tree"]), 0) for name, row in rows(corpus).items()
    }
    assert {
        row[0]: row[1:] for row in flat.select("id", "split", "edus", "joint", "cause").rows()
    } == expected


def test_connective_examples_and_damaged_releases_are_refused(publish, tmp_path):
    corpus = publish(threads(1))
    with pytest.raises(DiscorpusError, match="only a corpus of posts"):
        write_standoff(Release(corpus.path, replace(corpus.manifest, kind="connectives")), tmp_path / "no")
    corpus.files()[0].write_bytes(b"")
    with pytest.raises(DiscorpusError, match="does not match its checksum"):
        write_standoff(corpus, tmp_path / "no")


def edit_manifest(folder, edit):
    manifest = json.loads((folder / "manifest.json").read_text())
    edit(manifest)
    (folder / "manifest.json").write_text(json.dumps(manifest))


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda posts: posts[0]["edus"][-1].update(end=10_000), "does not lie in the text"),
        (lambda posts: posts[0]["edus"][1].update(start=0), "overlap"),
        (lambda posts: posts[0]["keyphrases"][0].update(start=-1), "negative start"),
        (lambda posts: posts[0]["keyphrases"][0].update(edu=99), "an EDU that the text lacks"),
        (lambda posts: posts[0]["tree"][1].update(first=0), "does not fit"),
        (lambda posts: posts[0]["tree"][1].update(path="L"), "does not fit"),
        (lambda posts: posts[0]["tree"].pop(), "does not fit"),
        (lambda posts: posts[0]["tree"][0].update(relation="<b>"), "unknown relation"),
        (lambda posts: posts[0].update(edus=None), "has a null"),
        (lambda posts: posts[0].update(id="../notes"), "neither Reddit's nor a hash"),
        (lambda posts: posts[0].update(id=posts[1]["id"]), "an id twice"),
        (lambda posts: posts.pop(), "another number of rows"),
    ],
)
def test_unsound_rows_are_refused(publish, rehydrate, tmp_path, edit, message):
    publish(threads(1))
    [file] = (tmp_path / "standoff").glob("*/*.parquet")
    table = pq.read_table(file)
    edit(posts := table.to_pylist())
    pq.write_table(pa.Table.from_pylist(posts, table.schema), file)
    with pytest.raises(DiscorpusError, match="does not match its checksum"):
        rehydrate()
    edit_manifest(
        tmp_path / "standoff", lambda manifest: manifest["shards"][0].update(checksum=checksum(file))
    )
    with pytest.raises(DiscorpusError, match=message):
        rehydrate()
    assert not (tmp_path / "back/releases").exists()


def test_a_manifest_leads_nowhere(publish, rehydrate, tmp_path):
    corpus, folder = publish(threads(1)), tmp_path / "standoff"
    (folder / "theirs.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    theirs = {
        "extensions": [{"use": "theirs:Step", "folder": str(folder)}],
        "sources": ["nowhere"],
        "out": "x",
    }
    edit_manifest(folder, lambda manifest: manifest["recipe"].update(theirs, parser=str(folder)))
    assert rows(rehydrate().corpus) == rows(corpus)
    assert not (tmp_path / "ran").exists()

    sound = (folder / "manifest.json").read_text()
    for edit in (
        lambda manifest: manifest["shards"][0].update(path="../out/latest/" + manifest["shards"][0]["path"]),
        lambda manifest: manifest["shards"].append(manifest["shards"][0]),
        lambda manifest: manifest["recipe"].update(cleaning={"quotes": "shout"}),
        lambda manifest: manifest["sources"][0].update(checksum=[]),
        lambda manifest: manifest.update(models=[], versions={}),
    ):
        (folder / "manifest.json").write_text(sound)
        edit_manifest(folder, edit)
        with pytest.raises(DiscorpusError, match="cannot be used"):
            rehydrate(out="other")


def test_other_folders_are_named_for_what_they_are(publish, rehydrate):
    publish(threads(1))
    with pytest.raises(DiscorpusError, match="has its text"):
        rehydrate(standoff="out/latest")
    with pytest.raises(DiscorpusError, match="First give a folder that"):
        rehydrate(standoff="dumps")
