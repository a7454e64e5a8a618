"""Files that would fill the memory, or that a download has left unfinished."""

import json
import shutil
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from xopen import xopen

from discorpus.schemas.errors import DiscorpusError

MB = 2**20
CAPPED = """
import resource, sys, pathlib, psutil
from discorpus.pipelines.sources import ReadOptions, find_sources
from discorpus.schemas.errors import DiscorpusError
cap = psutil.Process().memory_info().data + 300 * 2**20
resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
for source in find_sources([sys.argv[1]], pathlib.Path()):
    try:
        print(source.path.name, "was read:", len(list(source.read(ReadOptions()))))
    except DiscorpusError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_endless_records_are_refused_under_a_memory_cap(tmp_path):
    endless = {
        "line.csv.zst": (b"id,text\n1,", b"a", 400),
        "header.csv.zst": (b"", b"a,", 400),
        "cell.csv.zst": (b'id,text\n1,"', b"aaaaaaaaaaaaaaa\n", 400),
        "cells.csv.zst": (b'id,text\n1,"', b'aaaaaaaaaaaa\n","', 400),
        "line.jsonl.zst": (b'{"text": "', b"a", 60),
        "values.jsonl.zst": (b'{"text": "a", "more": [', b"{},", 20),
        "array.json.zst": (b'[{"text": "', b"a", 400),
        "values.json.zst": (b'[{"text": "a", "more": [', b"[],", 400),
        "story.wp_target.zst": (b"", b"a ", 400),
    }
    for name, (start, piece, megabytes) in endless.items():
        with xopen(tmp_path / name, "wb", threads=0) as file:
            file.writelines([start, *[piece * (MB // len(piece))] * megabytes])
    (tmp_path / "story.wp_source").write_text("A prompt\n")
    (tmp_path / "corpus").mkdir()
    (tmp_path / "corpus/utterances.jsonl").write_text('{"text": "Hi"}\n')
    (tmp_path / "corpus/conversations.json").write_text('{"p": {"title": "' + "a" * 40 * MB)
    pq.write_table(pa.table({"text": ["a" * 40 * MB]}), tmp_path / "row.parquet", compression="zstd")
    with xlsxwriter.Workbook(tmp_path / "far.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "text")
        sheet.write("XFD1048576", "stray")
    done = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert ["larger than the limit" in line for line in done.stdout.splitlines()] == [True] * (
        len(endless) + 3
    )


@pytest.mark.parametrize("suffix", ["", ".zst", ".gz", ".bz2", ".xz"])
@pytest.mark.parametrize("name", ["a.jsonl", "a.json", "a.csv"])
@pytest.mark.parametrize("place", ["end", "middle", "after the last whole part"])
def test_a_zero_padded_download_names_the_cause(read, tmp_path, name, suffix, place):
    rows = [{"text": f"Thé {number**7}"} for number in range(2000)]
    texts = {
        "a.jsonl": "".join(json.dumps(row) + "\n" for row in rows),
        "a.json": json.dumps(rows),
        "a.csv": "text\n" + "".join(row["text"] + "\n" for row in rows),
    }
    path = tmp_path / (name + suffix)
    with xopen(path, "wt", threads=0, encoding="utf-8") as file:
        file.write(texts[name])
    data, zeros = path.read_bytes(), bytes(2048)
    damaged = {"end": data[:5000] + zeros, "middle": data[:3000] + zeros + data[5048:]}
    path.write_bytes(damaged.get(place, data + zeros))
    with pytest.raises(DiscorpusError, match=f"{name}.*padded with zero bytes"):
        read(path)


def test_a_zero_padded_zip_or_parquet_file(read, old_corpus, tmp_path):
    shutil.make_archive(tmp_path / "a", "zip", old_corpus)
    pq.write_table(pa.table({"text": ["Hi"]}), tmp_path / "a.parquet")
    for path in tmp_path.glob("a.*"):
        path.write_bytes(path.read_bytes()[:200] + bytes(200))
        with pytest.raises(DiscorpusError, match="padded with zero bytes"):
            read(path)


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.csv", b"u/zanzibar,I went to zanzibar and back again\n"),
        ("a.csv", b"text\nzanzibar \xe9 zanzibar\n"),
        ("a.json", b'[{"text": "Hi"} zanzibar]'),
        ("a.jsonl", b"zanzibar\n"),
    ],
)
def test_errors_quote_no_words(read, tmp_path, name, data):
    (tmp_path / name).write_bytes(data)
    with pytest.raises(DiscorpusError) as raised:
        read(tmp_path / name)
    assert "zanzibar" not in str(raised.value)
