import json
import random
from collections import Counter

import pytest
from xopen import xopen, zstd

from discorpus.pipelines.sources import Malformed, Record, Skipped
from discorpus.schemas.errors import DiscorpusError

COMMENT = {
    "id": "c1",
    "link_id": "t3_p1",
    "parent_id": "t1_c0",
    "subreddit": "Tea",
    "author": "ann",
    "body": "Déjà\r\nvu",
    "created_utc": 1706745600,
    "score": 4,
}
RECORD = Record(
    id="t1_c1",
    thread_id="t3_p1",
    parent_id="t1_c0",
    subreddit="Tea",
    author="ann",
    text="Déjà\r\nvu",
    created_utc=1706745600,
    score=4,
)
COMPRESSIONS = [".zst", ".bz2", ".xz", ".gz"]


def compress(path, rows):
    with xopen(path, "wt", threads=0) as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


@pytest.mark.parametrize("suffix", ["", *COMPRESSIONS])
def test_every_compression(read, tmp_path, suffix):
    assert read(compress(tmp_path / f"RC_2024-02{suffix}", [COMMENT] * 2)) == [RECORD] * 2


def test_zstd_with_a_2_gib_window_and_several_frames(read, tmp_path):
    path = tmp_path / "Tea_comments.zst"
    for _ in range(2):
        with zstd.open(path, "ab", options={zstd.CompressionParameter.window_log: 31}) as file:
            file.write(json.dumps(COMMENT).encode() + b"\n")
    with pytest.raises(zstd.ZstdError, match="too much memory"):
        zstd.decompress(path.read_bytes())
    assert read(path) == [RECORD] * 2


@pytest.mark.parametrize("suffix", COMPRESSIONS)
@pytest.mark.parametrize(
    "damage", [lambda data: data[:-9], lambda data: b"", lambda data: data[:4] + data[400:]]
)
def test_a_damaged_archive_names_the_file(read, tmp_path, suffix, damage):
    noise = random.Random(0)
    path = compress(
        tmp_path / f"RC_2024-02{suffix}", [{"body": noise.randbytes(40).hex()} for _ in range(200)]
    )
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(DiscorpusError, match=r"RC_2024-02.*truncated or corrupt"):
        read(path)


@pytest.mark.parametrize(
    ("change", "field", "expected"),
    [
        ({"created_utc": "1706745600"}, "created_utc", 1706745600),
        ({"created_utc": 1706745600.0}, "created_utc", 1706745600),
        ({"created_utc": 1706745600000}, "created_utc", 1706745600),
        ({"created_utc": "2024-02-01T01:00:00+01:00"}, "created_utc", 1706745600),
        ({"score": None}, "score", None),
        ({"score": float("nan")}, "score", None),
        ({"parent_id": 45568804275}, "parent_id", "t1_kxmhmer"),
        ({"parent_id": int("p1", 36)}, "parent_id", "t3_p1"),
        ({"parent_id": None}, "id", "t1_c1"),
        ({"author": "[deleted]"}, "author", None),
        ({"subreddit": None, "permalink": "/r/Tea/comments/p1/x/c1/"}, "subreddit", "Tea"),
        ({"retrieved_utc": 1706745700}, "retrieved_utc", 1706745700),
        ({"retrieved_on": 1, "_meta": {"retrieved_2nd_on": 1706875209}}, "retrieved_utc", 1706875209),
        ({"_meta": {"was_deleted_later": True}}, "removed", True),
        ({"removed_by_category": "moderator"}, "removed", True),
        ({"removed_by_category": None, "_meta": {}}, "removed", False),
        ({"distinguished": "moderator"}, "bot", True),
        ({"body": "half \ud83d"}, "text", "half \ufffd"),
    ],
)
def test_type_drift(read, write_lines, change, field, expected):
    (record,) = read(write_lines(COMMENT | change))
    assert getattr(record, field) == expected


def test_ids_are_full_names_whatever_the_source(read, write_lines):
    rows = [
        {"id": "a", "title": "Link", "url": "x"},
        {"id": "b", "body": "Alone"},
        {"id": "c", "title": "Post", "body": "As PRAW scripts save it"},
        {"id": 4, "thread_id": 1, "parent_id": 3, "text": "Numbered"},
    ]
    assert [(record.id, record.thread_id, record.parent_id) for record in read(write_lines(*rows))] == [
        ("t3_a", "t3_a", None),
        ("t1_b", "t1_b", None),
        ("t3_c", "t3_c", None),
        ("t1_4", "t3_1", "t1_3"),
    ]


def test_a_record_without_an_id_is_named_by_its_content(read, write_lines):
    one, two, again = read(write_lines({"text": "one"}, {"text": "two"}, {"Text": "one"}))
    assert one.id == one.thread_id == again.id != two.id


def test_mapped_and_passed_columns(read, write_lines):
    path = write_lines({"story": "Once", "text": "no", "prompt": "Go", "tags": [1]})
    (record,) = read(path, columns={"text": "story", "title": "prompt"}, passthrough=("tags", "split"))
    assert (record.text, record.title, record.extra) == ("Once", "Go", {"tags": [1], "split": None})


def test_malformed_lines_are_yielded_with_their_place(read, write_lines):
    bad = [b'{"body": "cut', b"[1]", b'{"body": "\xff"}', {"id": "x"}, {"body": []}, b'{"a":' * 5000]
    path = write_lines(COMMENT, b"", *bad, COMMENT)
    first, *malformed, last = read(path)
    assert first == last == RECORD
    assert [(item.file, item.line) for item in malformed] == [(str(path), line) for line in range(3, 9)]
    assert malformed[0].raw == '{"body": "cut'
    assert "UTF-8" in malformed[2].cause
    assert "body, selftext or text" in malformed[3].cause


def test_selecting_a_subreddit_accounts_for_every_line(read, write_lines):
    crosspost = {"crosspost": {"subreddit": "Tea"}} | COMMENT | {"subreddit": "other"}
    path = write_lines(
        COMMENT, crosspost, {"body": "nowhere"}, b'{"subreddit": "other", "body": "cut', COMMENT
    )
    items = read(path, subreddits=frozenset({"r/tea"}))
    assert [type(item) for item in items] == [Record, Malformed, Record, Skipped]
    assert items[-1].count == 2


@pytest.mark.parametrize("indent", [None, 2])
def test_a_json_array(read, tmp_path, indent):
    path = tmp_path / "rows.json"
    path.write_text(json.dumps([COMMENT] * 2, indent=indent), encoding="utf-8-sig")
    assert read(path) == [RECORD] * 2


@pytest.mark.parametrize(
    ("folder", "count"), [("pushshift", 64_811), ("top2013", 20_895), ("convokit", 2_324)]
)
def test_real_data_reads_whole(read, real_data, folder, count):
    assert Counter(map(type, read(real_data / "reddit" / folder))) == {Record: count}


def test_an_array_larger_than_one_read(read, tmp_path):
    path = tmp_path / "rows.json"
    rows = [{"text": "é]" * length} for length in [*range(700), 400_000, 1]]
    path.write_text(json.dumps(rows, ensure_ascii=False), encoding="utf-8")
    assert [record.text for record in read(path)] == [row["text"] for row in rows]
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(DiscorpusError, match="ends before the closing"):
        read(path)


@pytest.mark.parametrize("suffix", [".zst", ".bz2", ".xz", ".gz"])
def test_damage_in_a_later_stream_is_not_taken_for_the_end(read, tmp_path, suffix):
    path = tmp_path / f"RC_2024-02{suffix}"
    with xopen(path, "wt", threads=0) as file:
        file.write((json.dumps(COMMENT) + "\n") * 2000)
    stream = path.read_bytes()
    path.write_bytes(stream * 3)
    assert len(read(path)) == 6000
    path.write_bytes(stream + bytes(range(1, 9)) + stream[8:] + stream)
    with pytest.raises(DiscorpusError, match="truncated or corrupt"):
        read(path)


def test_the_shortcut_gives_what_the_general_way_gives(read, write_lines, monkeypatch):
    link = "/r/tea/comments/p1/green/"
    choices = {
        "id": ["p1", "c1", "t1_c1", "22569", "doc-7", "NA", "", 4],
        "link_id": ["t3_p1", "p1", "3", "", None],
        "parent_id": ["t1_c0", "t3_p1", "p1", "none", None, 45568804275],
        "name": ["t1_c1", "t3_p1", "t3_22569", "bob"],
        "title": ["Green", "", "None", None],
        "body": ["A comment", "", "NA", None, 42],
        "selftext": ["A post's text", ""],
        "permalink": [link, link + "c1/", ""],
        "url": ["https://reddit.com" + link, "https://example.com/a"],
        "subreddit": ["tea", "r/tea", "", None],
        "author": ["ann", "u/ann", "[deleted]", "None", ""],
        "created_utc": [1706745600, "1706745600.0", None, -1],
        "created": [1706749200],
        "score": [0, "1,200", float("nan")],
        "ups": [3],
        "over_18": [True, "False", None],
        "_meta": [{"was_deleted_later": True, "retrieved_2nd_on": 1706875209}, None],
    }
    pick = random.Random(0)
    chances = dict.fromkeys(choices, 0.3) | dict.fromkeys(("id", "body", "subreddit"), 0.7)
    rows = [
        {key: pick.choice(values) for key, values in choices.items() if pick.random() < chances[key]}
        for _ in range(3000)
    ]
    path = write_lines(*rows)
    quickly = read(path)
    monkeypatch.setattr("discorpus.pipelines.sources.normalise.shortcut", lambda *_: lambda row: None)
    assert [(row, a, b) for row, a, b in zip(rows, quickly, read(path), strict=True) if a != b] == []
