import csv
import re
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
from python_calamine import CalamineWorkbook

from discorpus import DiscorpusError, export
from discorpus.pipelines.analysis import sheets
from discorpus.schemas.release.reader import open_release
from discorpus.schemas.release.tables import TABLES
from tests.pipelines.staged import example, post, release
from tests.schemas.release.test_reader import FORMAT_1

FORMULAS = ["=1+1", "+1 to this", "-A1", "@SUM(A1)", "\t=1", " =1", "'=1"]
TEXTS = [
    "Zoë’s 👩‍👩‍👧 漢字",
    'a,"b"\r\nc',
    "{=A1}",
    "007",
    "1e5",
    "'tis",
    "<r>a</r>",
    "_x0041_ \x07",
    "https://a.example",
]


def sheet(path):
    header, *rows = (
        CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    )
    return [dict(zip(header, row, strict=True)) for row in rows]


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    rows = [post(number, title=title) for number, title in enumerate([*FORMULAS, *TEXTS])]
    rows[0] |= {"score": -3}
    rows[1] |= {"score": 2**60 + 1, "created_utc": datetime(1800, 1, 1, tzinfo=UTC)}
    return release(tmp_path_factory.mktemp("awkward"), train=rows).path


@pytest.mark.parametrize("name", TABLES)
def test_each_format_holds_the_table(corpus, tmp_path, name):
    table = corpus.table(name).collect()
    for format in sheets.TABLE_FORMATS:
        assert export(corpus.path, format, tmp_path, table=name) == len(table)
    assert pl.read_parquet(tmp_path / f"{name}.parquet").equals(table)
    plain = table.with_columns(pl.col("created_utc").dt.replace_time_zone(None))
    assert pl.read_csv(tmp_path / f"{name}.csv", schema=plain.schema).equals(plain)
    texts = table.select(pl.col(pl.String).fill_null(""))
    assert [
        {name: row[name] for name in texts.columns} for row in sheet(tmp_path / f"{name}.xlsx")
    ] == texts.to_dicts()


def test_csv_is_utf_8_for_excel_and_holds_no_formula(awkward, tmp_path):
    export(awkward, "csv", tmp_path / "posts.csv")
    assert (tmp_path / "posts.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    with (tmp_path / "posts.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["title"] for row in rows] == [*(f"'{each}" for each in FORMULAS), *TEXTS]
    assert (rows[0]["score"], rows[0]["created_utc"]) == ("-3", "2024-01-01 00:00:00")


def test_xlsx_keeps_every_text_as_it_is(awkward, tmp_path):
    export(awkward, "xlsx", tmp_path / "posts.xlsx")
    rows = sheet(tmp_path / "posts.xlsx")
    assert [row["title"] for row in rows] == [*FORMULAS, *TEXTS]
    assert [row["score"] for row in rows[:2]] == [-3, str(2**60 + 1)]
    assert [str(row["created_utc"])[:10] for row in rows[:2]] == ["2024-01-01", "1800-01-01"]
    assert not re.search(
        b"<f[ >]|<hyperlink", zipfile.ZipFile(tmp_path / "posts.xlsx").read("xl/worksheets/sheet1.xml")
    )


def test_a_text_too_long_for_a_cell_goes_on_in_the_next(tmp_path):
    rows = [post(1, "😀" * 40_000), post(2)]
    export(release(tmp_path, train=rows).path, "xlsx", tmp_path / "posts.xlsx")
    pieces = [
        [row[name] for name in ("text", "text (2)", "text (3)")] for row in sheet(tmp_path / "posts.xlsx")
    ]
    assert ["".join(each) for each in pieces] == [row["text"] for row in rows]
    assert max(len(each.encode("utf-16-le")) // 2 for each in pieces[0]) <= 32_767


def test_too_many_rows_for_a_sheet_are_refused_before_any_is_read(corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, "EXCEL_ROWS", 100)
    assert export(corpus.path, "xlsx", tmp_path / "some.xlsx", table="relations", sample=100) == 100
    monkeypatch.delattr(TABLES["relations"], "_column")
    with pytest.raises(DiscorpusError, match="a sheet of Excel holds 100"):
        export(corpus.path, "xlsx", tmp_path / "all.xlsx", table="relations")
    assert [path.name for path in tmp_path.iterdir()] == ["some.xlsx"]


def test_rows_are_chosen_and_the_name_gives_the_format(corpus, tmp_path, cli):
    chosen = "--id", "t1_4", "--id", "t1_5", "--subreddit", "Cooking"
    cli("export", corpus.path, "--table", "edus", "--to", tmp_path / "edus.CSV", *chosen)
    assert pl.read_csv(tmp_path / "edus.CSV")["text"].to_list() == [edu.text for edu in corpus["t1_4"].edus]


def test_format_1_and_connective_examples(tmp_path):
    export(FORMAT_1, "csv", tmp_path, table="relations")
    assert pl.read_csv(tmp_path / "relations.csv").select("label", "connective").unique().rows() == [
        (None, None)
    ]
    with pytest.raises(DiscorpusError, match="no connectives"):
        export(FORMAT_1, "csv", tmp_path, table="connectives")
    examples = release(tmp_path / "out", "connectives", train=[example(0, "so", "Temporal")]).path
    export(examples, "xlsx", tmp_path)
    assert [(row["sense"], row["split"]) for row in sheet(tmp_path / "connectives.xlsx")] == [
        ("Temporal", "train")
    ]
    with pytest.raises(DiscorpusError, match="--table goes with"):
        export(examples, "csv", tmp_path, table="edus")


def test_the_standoff_form_is_of_a_whole_corpus(corpus, tmp_path):
    assert export(corpus.path, "standoff", tmp_path / "standoff") == len(corpus)
    assert open_release(tmp_path / "standoff").manifest.kind == "standoff"
    with pytest.raises(DiscorpusError, match="whole release"):
        export(corpus.path, "standoff", tmp_path / "part", split="test")
    with pytest.raises(DiscorpusError, match="discorpus rehydrate"):
        export(tmp_path / "standoff", "csv", tmp_path / "posts.csv")
