"""Files as other tools write them. The texts and names are made up."""

import csv
import json
from datetime import datetime
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from discorpus.annotators.cleaning import is_bot
from discorpus.pipelines.sources import Malformed, ReadOptions, Record, Skipped, Understood, describe
from discorpus.schemas.errors import DiscorpusError

EXPORTS = Path(__file__).parent / "exports"
URL = "https://www.reddit.com/r/renting/comments/12ab0/deposit_question/"
POST, START = "t3_12ab0", 1681380900
COMMENTS = ["t1_jx1", "t1_jx2", "t1_jx3"]
PARENTS = [POST, "t1_jx1", POST]
NAMES = ["name_1", "name_2", "name_3"]
TIMES = [START + 3600, START + 7200, START + 10800]


def column(records, field):
    return [getattr(record, field) for record in records]


def shape(records):
    return [(record.id, record.thread_id, record.parent_id) for record in records]


@pytest.fixture
def table(tmp_path):
    def write(header, *rows, name="table.csv"):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file).writerows([header.split(","), *rows] if header else rows)
        return tmp_path / name

    return write


def test_the_dump_scripts_csv(read):
    records = read(EXPORTS / "dump_script_comments.csv")
    assert column(records, "id") == [*COMMENTS, "t1_jx4", "t1_jx5"]
    assert {(each.thread_id, each.subreddit, each.own_id) for each in records} == {(POST, "renting", False)}
    assert column(records, "author") == [*NAMES, None, "AutoModerator"]
    assert is_bot(records[4].author, records[4].text)
    assert column(records, "former_author")[2:4] == ["u/name_3", "u/[deleted]"]


def test_praw(read):
    comments = read(EXPORTS / "praw_comments.csv")
    assert shape(comments) == [(each, POST, None) for each in COMMENTS]
    (post,) = read(EXPORTS / "praw_posts.csv")
    assert (post.id, post.thread_id, post.created_utc, post.score) == (POST, POST, START, 1200)
    assert post.former_id.startswith("t1_")


def test_redditextractor(read):
    records = read(EXPORTS / "redditextractor_comments.csv")
    assert shape(records) == [
        ("t1_12ab0_1", POST, POST),
        ("t1_12ab0_1_1", POST, "t1_12ab0_1"),
        ("t1_12ab0_2", POST, POST),
    ]
    assert {(each.own_id, each.own_thread, each.former_id) for each in records} == {(True, False, None)}
    assert (column(records, "author"), column(records, "created_utc")) == (NAMES, TIMES)


def test_an_account_export(read, tmp_path):
    records = read(EXPORTS / "account_export_comments.csv")
    assert shape(records) == list(zip(COMMENTS, [POST] * 3, PARENTS, strict=True))
    assert column(records, "created_utc") == TIMES
    text = (EXPORTS / "account_export_comments.csv").read_text()
    (tmp_path / "comments.csv").write_text(text + "jx4,192.0.2.1,cut short\n")
    (tmp_path / "messages.csv").write_text(
        "id,permalink,thread_id,date,ip,from,to,subject,body\nm,,,,,a,b,c,Secret"
    )
    (tmp_path / "checkfile.csv").write_text("filename,sha256\n")
    items = read(tmp_path)
    assert [type(each) for each in items] == [Record, Record, Record, Malformed]
    assert "192.0.2.1" not in repr(items)


def test_a_british_spreadsheet(read):
    records = read(EXPORTS / "spreadsheet.csv")
    assert (column(records, "created_utc"), column(records, "score")) == (TIMES, [5000, 2000, 7000])


@pytest.mark.parametrize("name", ["archived_thread.json", "api_thread.json"])
@pytest.mark.parametrize("form", ["as it is", "indented", "lines"])
def test_a_thread_with_nested_replies(read, tmp_path, name, form):
    value = json.loads((EXPORTS / name).read_text())
    text = json.dumps(value, indent=2 if form == "indented" else None)
    (tmp_path / name).write_text(f"{text}\n{text}\n" if form == "lines" else text)
    records = read(tmp_path)
    copies = 2 if form == "lines" else 1
    assert shape(records) == [(POST, POST, None), *zip(COMMENTS, [POST] * 3, PARENTS, strict=True)] * copies
    assert read(tmp_path, subreddits=frozenset({"tea"})) == [Skipped(4 * copies)]


def test_a_search_reply(read):
    assert column(read(EXPORTS / "search_reply.json"), "id") == COMMENTS


def test_a_restored_post_is_not_removed(read, write_lines):
    first = read(EXPORTS / "RS_recent.ndjson")[0]
    assert (first.id, first.thread_id, first.removed) == ("t3_p1", "t3_p1", False)
    marks = [{"was_deleted_later": True, "was_initially_deleted": True}, {"removal_type": "deleted"}]
    assert (
        column(read(write_lines(*({"body": "Hi", "_meta": each} for each in marks))), "removed") == [True] * 2
    )


OTHER = "https://www.reddit.com/r/tea/comments/9zz9z/green/"
TABLES = {
    "the dump script's posts, one a link to another thread": (
        "author,title,score,created,link,text,url",
        [["u/a", "Deposit question", 1, "2023-04-13 10:15", URL, "", OTHER]],
        [(POST, POST, None)],
    ),
    "the dump script without a header": (
        "",
        [[5, "2023-04-13", "u/a", URL + "jx1/", "body"], [5, "2023-04-13", "u/a", URL + "jx2", "text"]],
        [("t1_jx1", POST, None), ("t1_jx2", POST, None)],
    ),
    "PRAW's posts, one a link to a comment": (
        "Title,Post Text,ID,Score,Total Comments,Post URL",
        [["Deposit question", "Hi", "12ab0", 1, 3, URL], ["Look", "", "12ab1", 1, 3, OTHER + "jx7/"]],
        [(POST, POST, None), ("t3_12ab1", "t3_12ab1", None)],
    ),
    "PRAW's comments": (
        "comment_id,comment_parent_id,comment_body,comment_link_id",
        [["jx2", "t1_jx1", "Hi", POST]],
        [("t1_jx2", POST, "t1_jx1")],
    ),
    "posts and comments titled Comment": (
        "title,score,id,url,comms_num,created,body,timestamp",
        [["Deposit", 1, "12ab0", URL, 1, START, "Hi", ""], ["Comment", 1, "jx1", "", 0, START, "Ho", ""]],
        [(POST, POST, None), ("t1_jx1", "t1_jx1", None)],
    ),
    "each comment beside its post": (
        "post_id,post_title,post_text,comment_id,comment_body",
        [["12ab0", "Deposit", "Hi", "jx1", "One"], ["12ab0", "Deposit", "Hi", "jx3", "Two"]],
        [(POST, POST, None), ("t1_jx1", POST, None), ("t1_jx3", POST, None)],
    ),
    "a post's columns with no prefix": (
        "id,title,selftext,author,comment_id,comment,comment_author",
        [["12ab0", "Deposit", "Hi", "a", "jx1", "One", "b"], ["12ab1", "Lone", "Ho", "a", "", "", ""]],
        [(POST, POST, None), ("t1_jx1", POST, None), ("t3_12ab1", "t3_12ab1", None)],
    ),
    "posts and comments under one text": (
        "post_id,comment_id,type,text",
        [["12ab0", "", "post", "Hi"], ["12ab0", "jx1", "comment", "One"]],
        [(POST, POST, None), ("t1_jx1", POST, None)],
    ),
    "RedditExtractoR's threads": (
        "url,author,date,timestamp,title,text,subreddit,score,golds,comments",
        [[URL, "a", "2023-04-13", START, "Deposit question", "NA", "renting", 1, 0, 3]],
        [(POST, POST, None)],
    ),
    "RedditExtractoR 2": (
        "id,structure,post_date,comm_date,subreddit,author,user,comment,title,post_text,link,URL",
        [
            [
                n,
                at,
                "13-04-23",
                "13-04-23",
                "renting",
                "a",
                "b",
                at + " Ho",
                "Deposit",
                "Hi",
                OTHER,
                URL + "?ref=x",
            ]
            for n, at in enumerate(["1", "1_1"], 1)
        ],
        [(POST, POST, None), ("t1_12ab0_1", POST, POST), ("t1_12ab0_1_1", POST, "t1_12ab0_1")],
    ),
    "an account's posts": (
        "id,permalink,date,ip,subreddit,gildings,title,url,body",
        [["12ab0", URL, "2023-04-13 10:15:00 UTC", "", "renting", 0, "Deposit", OTHER, "Hi"]],
        [(POST, POST, None)],
    ),
    "numbered rows with a link under any name": (
        "id,where from,text",
        [[1, "old.reddit.com/r/renting/comments/12ab0/comment/jx1/?context=3", "Hi"]],
        [("t1_jx1", POST, None)],
    ),
}


@pytest.mark.parametrize(("header", "rows", "expected"), TABLES.values(), ids=TABLES)
def test_other_tables(read, table, header, rows, expected):
    assert shape(read(table(header, *rows))) == expected


def test_a_comment_beside_its_post_has_its_own_author(read, table):
    post, comment = read(table(*TABLES["RedditExtractoR 2"][:1], TABLES["RedditExtractoR 2"][1][0]))
    assert (post.author, comment.author, comment.thread_author, comment.title) == ("a", "b", "a", "Deposit")


@pytest.mark.parametrize("header", ["post_id,title,text", "url,title,text", "id,title,comment"])
def test_rows_that_share_only_a_thread_never_share_an_id(read, table, header):
    thread = URL if "url" in header else "12ab0"
    records = read(table(header, *([thread, "Deposit", text] for text in ("One", "Two", "Three"))))
    assert len(set(column(records, "id"))) == 3
    assert set(column(records, "thread_id")) == {POST}


ONE = {"id": "jx1", "link_id": POST, "body": "Hi"}
WRAPPED = {
    "more children": {"json": {"errors": [], "data": {"things": [{"kind": "t1", "data": ONE}]}}},
    "a search with its query": {
        "data": [ONE],
        "metadata": {"query": {"body": "x", "size": 1}},
        "error": None,
    },
    "Elasticsearch": {"hits": {"total": 1, "hits": [{"_id": "1", "_source": ONE}]}},
    "by id": {"jx1": ONE},
    "by columns": {key: {"0": value} for key, value in ONE.items()},
    "split": {"columns": list(ONE), "index": [0], "data": [list(ONE.values())]},
    "under a thread's link": {"url": URL, "comments": [{"id": "jx1", "body": "Hi", "replies": ["jx2ab"]}]},
}


@pytest.mark.parametrize("value", WRAPPED.values(), ids=WRAPPED)
def test_wrapped_records(read, write_lines, value):
    assert [(each.id, each.thread_id) for each in read(write_lines(value))] == [("t1_jx1", POST)]


def test_nesting_gives_the_thread_and_the_parent(read, write_lines, table, tmp_path):
    post = {"title": "Deposit question", "selftext": "Hi", "url": URL}
    tree = [{"author": "DELETED", "body": "One", "replies": [{"body": "Two"}]}]
    pq.write_table(pa.Table.from_pylist([post | {"comments": tree}]), tmp_path / "nested.parquet")
    for path in (
        write_lines({"data": {"submission_metadata": post, "comments": tree}}),
        table("title,selftext,url,comments", [*post.values(), repr(tree)]),
        tmp_path / "nested.parquet",
    ):
        _, one, two = read(path)
        assert (one.parent_id, two.parent_id, two.thread_id) == (POST, one.id, POST)
        assert (one.author, two.subreddit, two.own_id) == (None, "renting", False)


def test_what_is_no_record_is_counted(read, write_lines):
    message = {"kind": "t4", "data": {"id": "m", "body": "Private"}}
    bad_parent = ONE | {"created_utc": "my secret words", "replies": [ONE | {"id": "jx2"}]}
    path = write_lines({"data": [ONE, {"id": "jx2"}, message]}, {"data": []}, {"error": 429}, bad_parent)
    items = read(path)
    assert [type(each) for each in items] == [Record, *[Malformed] * 4, Record]
    assert "secret" not in items[4].cause


@pytest.mark.parametrize(
    ("row", "is_own"),
    [
        ({"id": 1, "subreddit": "tea", "created_utc": START}, True),
        ({"id": "row12", "subreddit": "tea"}, True),
        ({"id": "doc-7"}, True),
        ({"id": "a1"}, True),
        ({"id": "p1", "subreddit": "tea"}, True),
        ({"id": "c13", "link_id": "t3_17863"}, False),
        ({"id": "12ab0", "subreddit": "tea"}, False),
        ({"id": "22569", "name": "t3_22569"}, False),
        ({"id": "22569", "permalink": "/r/tea/comments/22569/x/"}, False),
        ({}, False),
    ],
)
def test_whose_id_it_is(read, write_lines, row, is_own):
    (record,) = read(write_lines(row | {"text": "Hi"}))
    assert (record.own_id, record.own_thread, record.former_id) == (is_own, is_own, None)


def test_former_ids_are_those_of_format_1(read):
    """These are the ids that the first release gave."""
    assert read(EXPORTS / "dump_script_comments.csv")[0].former_id == "t1_f934f0b8e1e11cb3"
    assert read(EXPORTS / "praw_posts.csv")[0].former_id == "t1_7ab91ef8a1f92305"


def test_what_forgetting_needs(read, write_lines):
    crosspost = {"title": "T", "selftext": "", "crosspost_parent": POST, "link_flair_text": "Help"}
    post, comment = read(
        write_lines(crosspost | {"crosspost_parent_list": [{"author": "ann"}]}, ONE | {"link_author": "bob"})
    )
    assert (post.crosspost_of, post.crosspost_author, post.flair, post.over_18) == (POST, "ann", "Help", None)
    assert comment.thread_author == "bob"


def test_empty_cells_and_marks_as_r_writes_them(read, table):
    (record,) = read(table("author,subreddit,score,golds,comment", ["NA", "u/ann", "NA", 0, "Don\x19t"]))
    assert (record.author, record.subreddit, record.score, record.text) == (None, "u_ann", None, "Don’t")


@pytest.mark.parametrize(
    "text",
    [
        *("2023/04/13 10:15", "13 Apr 2023 10:15", "13.04.2023 10:15", "4/13/23 10:15 AM", "1,681,380,900"),
        *(
            "April 13, 2023 6:15 AM EDT",
            "Thu Apr 13 2023 11:15:00 GMT+0100 (British Summer Time)",
            "1.6813809e+09",
            "45029.42708333",
        ),
    ],
)
def test_dates_that_leave_no_doubt(read, table, text):
    assert read(table("created,text", [text, "Hi"]))[0].created_utc == START


@pytest.mark.parametrize("text", ["April 2023", "10:15", "2 hours ago", "13 Apr 2023 10:15 IST", "1.68E+09"])
def test_dates_that_would_need_a_guess(read, table, text):
    assert type(read(table("created,text", [text, "Hi"]))[0]) is Malformed


def test_day_or_month_first(read, table):
    path = table("date,text", ["01/04/2023", "Hi"])
    with pytest.raises(DiscorpusError, match=r"line 2: date '01/04/2023' could .* day_first"):
        read(path)
    april, january = read(path, day_first=True)[0], read(path, day_first=False)[0]
    assert april.created_utc - january.created_utc == 87 * 86400
    settled_later = table(
        "date,text", ["01/04/2023", "Hi"], *[["02/04/2023", "Hi"]] * 50, ["13/04/2023", "Hi"]
    )
    assert read(settled_later)[0] == april
    with pytest.raises(DiscorpusError, match="another order"):
        read(table("date,text", ["13/04/2023", "Hi"], ["04/14/2023", "Hi"]))


def test_a_workbook(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "posts.xlsx", {"default_date_format": "dd/mm/yyyy"}) as book:
        book.add_worksheet("Empty")
        book.add_worksheet("Notes").write_row(0, 0, ["Made in April"])
        sheet = book.add_worksheet()
        sheet.write_row(1, 1, ["Export"])
        sheet.write_row(3, 1, ["ID", "Date", "Score", "Text"])
        sheet.write_row(4, 1, [1, datetime(2023, 4, 13, 10, 15), 1200, "Thé\r\ntime"])
        sheet.write_row(6, 1, [2, None, None, 42])
    assert [(each.id, each.created_utc, each.score, each.text) for each in read(tmp_path / "posts.xlsx")] == [
        ("t3_1", START, 1200, "Thé\r\ntime"),
        ("t3_2", None, None, "42"),
    ]


def test_constants(read, table):
    constants = {"tea_*.csv": {"subreddit": "r/tea", "label": "calm"}, "other.csv": {"label": "no"}}
    path = table("text,subreddit", ["Hi", ""], ["Ho", "coffee"], name="tea_1.csv")
    records = read(path, constants=constants, passthrough=("label",))
    assert [(each.subreddit, each.extra["label"]) for each in records] == [
        ("tea", "calm"),
        ("coffee", "calm"),
    ]
    with pytest.raises(DiscorpusError, match=r"'other\.csv', which matches no source"):
        ReadOptions(constants=constants).check_constants([path])


def test_what_was_understood(read, table):
    items = read(EXPORTS / "dump_script_comments.csv", describe=True)
    items += read(table("Body,Upvotes", ["Hi", 1], ["Ho", ""]), describe=True)
    stored = msgspec.json.encode([each for each in items if isinstance(each, Understood)])
    text = describe(msgspec.json.decode(stored, type=list[Understood]))
    assert "5 records with text from body, id from link, thread from link, subreddit from link" in text
    assert "2 records with text from Body, score from Upvotes\n" in text
    assert text.count("no thread: replies can fall in different splits") == 1
    assert "no score in 1:" in text
    assert b"name_1" not in stored


def test_what_python_prints_for_bytes_and_for_praws_objects(read, table):
    place = ["Subreddit(display_name='tea')", "Submission(id='12ab0')"]
    texts = ["It’s fine.\n\nReally.".encode(), "b'day cake, or so they 'say'", "b'\\xff'"]
    rows = [[f"jx{number}", *place, text, "1.2k"] for number, text in enumerate(texts)]
    records = read(table("id,subreddit,submission,body,score", *rows), subreddits=frozenset({"tea"}))
    assert column(records, "text") == [texts[0].decode(), *texts[1:]]
    assert {(each.subreddit, each.thread_id, each.score) for each in records} == {("tea", POST, 1200)}
