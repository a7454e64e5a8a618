import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from discorpus.pipelines.sources import Record, Skipped
from discorpus.schemas.errors import DiscorpusError

CSV = 'id,created_utc,permalink,selftext\na,1706745600.0,/r/tea/comments/a/,"Thé\n""time"""\n'
RECORD = Record(id="t3_a", thread_id="t3_a", subreddit="tea", text='Thé\n"time"', created_utc=1706745600)


@pytest.fixture
def table(tmp_path):
    def write(text, encoding="utf-8"):
        path = tmp_path / "posts.csv"
        path.write_bytes(text.encode(encoding))
        return path

    return write


@pytest.mark.parametrize(
    "text",
    [
        CSV,
        "\ufeff" + CSV,
        CSV.replace("\n", "\r\n"),
        CSV.replace(",", ";"),
        CSV.replace(",", "\t"),
        CSV.replace("id,created_utc,permalink,selftext", "ID, Created UTC, Permalink, SelfText"),
        CSV.replace("1706745600.0", "2024-02-01"),
        CSV + "\n,,,\n",
        "Text\nExported in March,,,\n\n" + CSV,
    ],
)
def test_tables_as_people_save_them(read, table, text):
    assert read(table(text)) == [RECORD]


@pytest.mark.parametrize(
    ("text", "encoding", "cause"),
    [
        (CSV, "cp1252", "not UTF-8"),
        (CSV, "utf-16", "not UTF-8"),
        (CSV[:-6], "utf-8", "line 2: a quoted cell is not closed"),
        ("id,story\n1,Once\n", "utf-8", "no column is named body, selftext or text .found id, story"),
        ("text,Text\na,b\n", "utf-8", "two columns are named text"),
    ],
)
def test_a_table_that_cannot_be_read_names_the_cause(read, table, text, encoding, cause):
    with pytest.raises(DiscorpusError, match=f"posts.csv.*{cause}"):
        read(table(text, encoding))


@pytest.mark.parametrize(
    ("row", "cause"),
    [("b,01/02/2024,,Hi", "ISO date"), ("b,soon,,Hi", "whole date"), ("b,,,Hi, there", "5 cells under 4")],
)
def test_an_ambiguous_row_is_not_guessed_at(read, table, row, cause):
    _, malformed = read(table(CSV + row))
    assert (malformed.line, malformed.raw) == (4, row)
    assert cause in malformed.cause


def test_a_long_cell_and_a_selection(read, table):
    kept, skipped = read(
        table(f"subreddit,text\nTea,{'a' * 500_000}\ncoffee,b\n"), subreddits=frozenset({"tea"})
    )
    assert (len(kept.text), skipped) == (500_000, Skipped(1))


def test_parquet(read, tmp_path):
    path = tmp_path / "posts.parquet"
    columns = {
        "id": ["z", "a"],
        "subreddit": pa.array(["coffee", "tea"]).dictionary_encode(),
        "Text": [None, RECORD.text],
        "created_utc": pa.array([None, 1706745600 * 10**9 + 1], pa.timestamp("ns")),
    }
    pq.write_table(pa.table(columns), path)
    assert read(path, subreddits=frozenset({"tea"})) == [RECORD, Skipped(1)]
    assert read(path)[0].text == ""
    path.write_bytes(path.read_bytes()[:-20])
    with pytest.raises(DiscorpusError, match=r"posts\.parquet: is truncated"):
        read(path)


def test_a_lone_text_column_needs_no_quotes_around_commas(read, table):
    records = read(table('Text\r\nYes, but; no\r\n"Two,\r\n""lines"""\r\n'))
    assert [record.text for record in records] == ["Yes, but; no", 'Two,\n"lines"']
