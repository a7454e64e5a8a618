import gzip
import io
import json
import logging
import os
import pickle
import random
import traceback
import zipfile
from datetime import UTC, datetime
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread
from urllib.parse import quote

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from discorpus import DiscorpusError
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.remote.path import RemotePath
from discorpus.pipelines.remote.urls import Url
from discorpus.pipelines.sources import ReadOptions, Record, Skipped, find_sources
from discorpus.pipelines.sources.formats.row_groups import _may_start_with
from tests.pipelines.posts.made_up import comment, dropped, post, rows, threads
from tests.pipelines.remote.conftest import KEY, SECRET


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records).encode()


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def parquet(records, **options):
    pq.write_table(pa.Table.from_pylist(records), file := io.BytesIO(), **options)
    return file.getvalue()


def read(spec, **options):
    """As a worker does, which is sent its source."""
    sources = pickle.loads(pickle.dumps(find_sources([spec], Path("unused"))))
    return [item for source in sources for item in source.read(ReadOptions(**options))]


def names(spec):
    return [source.path.name for source in find_sources([spec], Path("unused"))]


def noisy(count, **fields):
    """Comments that do not compress much."""
    draw = random.Random(0)
    return [comment(0, 0) | {"id": f"c{n}", "body": draw.randbytes(200).hex()} | fields for n in range(count)]


def every_format():
    records = [comment(number, 1) for number in range(30)]
    with xlsxwriter.Workbook(workbook := io.BytesIO()) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([records[0].keys(), *(each.values() for each in records)]):
            sheet.write_row(number, 0, list(row))
    utterances = lines({"id": each["id"], "conversation_id": "p1", "text": each["body"]} for each in records)
    with zipfile.ZipFile(archive := io.BytesIO(), "w") as corpus:
        corpus.writestr("padding", random.Random(0).randbytes(200_000))
        corpus.writestr("utterances.jsonl", utterances)
    return {
        "all/RC_2023-01.zst": zstd(lines(records)),
        "all/two words é.jsonl.gz": gzip.compress(lines(records)),
        "all/table.csv": b"id,text\n1,One text\n",
        "all/table.xlsx": workbook.getvalue(),
        "all/deep/er/rows.parquet": parquet(records),
        "all/corpus.zip": archive.getvalue(),
        "all/corpus/utterances.jsonl": utterances,
        "all/corpus/conversations.json": b'{"p1": {"title": "A title"}}',
        "all/stories/train.wp_source": b"A prompt\n",
        "all/stories/train.wp_target": b"A story\n",
        "all/account/comments.csv": b"id,body\nc77,Mine\n",
        "all/account/ip_logs.csv": b"ip\n",
        "all/account/messages.csv": b"id,body\nm1,A private message\n",
        "all/settings.json": b'{"theme": "dark"}',
        "all/.hidden.jsonl": lines(records),
    }


@pytest.fixture
def place(request):
    """A URL, and a function that puts files under it."""
    server = request.getfixturevalue(request.param.partition(" ")[0])
    if request.param == "hub":
        return "hf://datasets/lab/reddit", lambda files: server.add("lab/reddit", files)
    if request.param.startswith("web"):
        server.has_ranges = request.param == "web"
        return server.url, server.files.update
    return server.url, lambda files: server.files.pipe({f"{server.name}/{k}": v for k, v in files.items()})


everywhere = pytest.mark.parametrize("place", ["web", "web without ranges", "s3", "gs", "hub"], indirect=True)


@everywhere
def test_folders_globs_and_every_format_read_as_on_disk(place, tmp_path):
    url, put = place
    put(files := every_format())
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(data)
    assert read(f"{url}/all") == read(f"{tmp_path}/all")
    assert len(names(f"{url}/all/")) == 9
    for pattern in ("all/t*", "**/*.parquet", "all/*/*.wp_*", "all/RC_2023-0[12].zst", "a*/deep/**"):
        assert names(f"{url}/{pattern}") == names(f"{tmp_path}/{pattern}")
    for missing in ("all/RC_2030-01.zst", "all/*.bz2", "none/*"):
        with pytest.raises(DiscorpusError, match="no such file"):
            names(f"{url}/{missing}")


@everywhere
def test_a_refresh_fetches_only_what_changed(place, quick_build, monkeypatch):
    url, put = place
    put(files := {"d/a.jsonl.zst": zstd(lines(threads(5))), "d/b.jsonl": lines(threads(5, 5))})
    first = quick_build(sources=f"{url}/d/*")
    opened, real = set(), RemotePath.open
    monkeypatch.setattr(
        RemotePath, "open", lambda self, *a, **k: opened.add(self.name) or real(self, *a, **k)
    )
    assert not quick_build(sources=f"{url}/d/*").is_new
    assert not quick_build(sources=[f"{url}/{name}" for name in files]).is_new
    assert not opened
    put(files | {"d/b.jsonl": lines(threads(6, 5))})
    assert len(rows(quick_build(sources=f"{url}/d/*").corpus)) == len(rows(first.corpus)) + 2 == 22
    assert opened == {"b.jsonl"}
    put(files | {"d/b.jsonl": lines(threads(6, 5)[:3])})
    with pytest.raises(DiscorpusError, match=r"Shortened since then: b\.jsonl"):
        quick_build(sources=f"{url}/d/*")


def test_pythons_own_server_which_has_only_dates(tmp_path, quick_build):
    (dump := tmp_path / "a.jsonl").write_bytes(lines(threads(3)))
    os.utime(dump, (1e9, 1e9))
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as server:
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/*.jsonl"
        assert [quick_build(sources=url).is_new for _ in range(2)] == [True, False]
        for score in (1, 2):  # Of one size, and perhaps within one second.
            dump.write_bytes(lines(threads(3, score=score)))
            assert rows(quick_build(sources=url).corpus)["t3_p0"]["score"] == score
        server.shutdown()


def test_a_server_without_versions_is_checked_by_contents(web, quick_build):
    web.has_etag = False
    for score, is_new in (1, True), (1, False), (2, True):
        web.files["a.jsonl"] = lines(threads(3, score=score))
        assert quick_build(sources=f"{web.url}/a.jsonl").is_new == is_new


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.zst", "a.parquet"])
def test_dropped_connections_are_resumed(web, name):
    records = noisy(1500)
    data = (
        parquet(records) if "parquet" in name else zstd(lines(records)) if "zst" in name else lines(records)
    )
    web.files[name], web.most_bytes = data, 20 * len(lines(records[:1]))
    failures = iter([None, None, 503, 429, 500])
    web.before_sending = lambda: next(failures, None)
    assert [each.text for each in read(f"{web.url}/{name}")] == [each["body"] for each in records]
    assert web.served < len(data) + 2**17


def test_a_drop_is_survived_without_ranges(web):
    web.files["a.jsonl"], web.has_ranges, limits = lines(noisy(500)), False, iter([1000, 90_000])
    web.before_sending = lambda: setattr(web, "most_bytes", next(limits, None))
    assert len(read(f"{web.url}/a.jsonl")) == 500


def test_a_drop_from_a_bucket_is_survived(web, monkeypatch):
    pytest.importorskip("s3fs", reason="needs the buckets extra")
    monkeypatch.setitem(fsspec.config.conf, "s3", {"endpoint_url": web.url})
    web.files["bucket/a.jsonl"], limits = lines(noisy(1000)), iter([None, 1000, 90_000])
    web.before_sending = lambda: setattr(web, "most_bytes", next(limits, None))
    assert len(read("s3://bucket/a.jsonl")) == 1000
    assert next(limits, "all used") == "all used"


def test_a_drop_at_the_end_of_a_line_is_not_the_end(web, quick_build, tmp_path):
    records = threads(20)
    web.files["a.jsonl"], web.has_ranges, web.most_bytes = lines(records), False, len(lines(records[:10]))
    with pytest.raises(DiscorpusError, match="request failed"):
        quick_build(sources=f"{web.url}/a.jsonl")
    web.has_length = False
    with pytest.raises(DiscorpusError, match="does not say where the file ends"):
        quick_build(sources=f"{web.url}/a.jsonl")
    assert not (tmp_path / "out/latest").exists()


@pytest.mark.parametrize("place", ["web", "s3", "hub"], indirect=True)
@pytest.mark.parametrize("later", [{"score": 7}, {"author": "x"}], ids=["same size", "shorter"])
def test_a_file_that_changes_while_it_is_read_is_not_published(
    place, later, quick_build, monkeypatch, tmp_path
):
    from discorpus.pipelines.remote.stream import RemoteStream

    (url, put), real = place, RemoteStream._receive
    put({"a.jsonl": lines(noisy(1000))})

    def receive(self, needed):
        real(self, min(needed, 2**16))
        put({"a.jsonl": lines(noisy(1000, **later))})
        monkeypatch.setattr(RemoteStream, "_receive", real)

    monkeypatch.setattr(RemoteStream, "_receive", receive)
    with pytest.raises(DiscorpusError, match="changed while it was read"):
        quick_build(sources=f"{url}/a.jsonl")
    assert not (tmp_path / "out/latest").exists()


def test_damaged_files_are_refused_as_on_disk(web):
    whole = lines(noisy(50))
    web.files |= {
        "cut.zst": zstd(whole)[:-9],
        "padded.jsonl.gz": gzip.compress(whole) + bytes(999),
        "no.zst": b"",
    }
    for name, cause in ("cut.zst", "truncated"), ("padded.jsonl.gz", "zero"), ("no.zst", "empty"):
        with pytest.raises(DiscorpusError, match=cause):
            read(f"{web.url}/{name}")


def test_a_table_that_is_cut_inside_its_last_cell_stops_the_build(web, quick_build):
    texts = (each["body"].replace(",", "") for each in map(partial(comment, thread=1), range(3)))
    whole = "".join(f"{line}\r\n" for line in ("text", *texts)).encode()
    web.files["a.csv"] = whole
    quick_build(sources=f"{web.url}/a.csv")
    web.files["a.csv"] = whole[:-20]
    with pytest.raises(DiscorpusError, match=r"Shortened since then: a\.csv"):
        quick_build(sources=f"{web.url}/a.csv")


def test_queries_that_choose_the_file_are_told_apart(web):
    web.files["get.jsonl"] = lines(threads(1))
    specs = [f"{web.url}/get.jsonl?{query}" for query in ("month=1&token=a", "month=1&token=b", "month=2")]
    assert len({source.path.checksum() for source in find_sources(specs, Path("unused"))}) == 2


def mirror(order):
    """Twenty row groups of comments, with a large column that we do not use."""
    subreddits = ["AskReddit", "Cooking", "Garden", "books", "tea"]
    records = [
        each
        | {
            "subreddit": subreddits[n // 800],
            "created_utc": 1_700_000_000 + n,
            "body_html": each["body"][::-1],
        }
        for n, each in enumerate(noisy(4000))
    ]
    if order == "shuffled names":
        for number, each in enumerate(records):
            each["subreddit"] = each["subreddit"] if number % 200 else "zoo" if number % 400 else "Art"
    return records, parquet(records, row_group_size=200)


@pytest.mark.parametrize("order", ["sorted", "shuffled names"])
def test_choosing_from_a_parquet_mirror_is_cheap(hub, order):
    records, data = mirror(order)
    hub.add("lab/reddit", {"data/part.parquet": data})
    items = read("hf://datasets/lab/reddit/data/*.parquet", subreddits=frozenset({"garden"}))
    wanted = [each["body"] for each in records if each["subreddit"] == "Garden"]
    assert [each.text for each in items if isinstance(each, Record)] == wanted
    assert sum(each.count for each in items if isinstance(each, Skipped)) == len(records) - len(wanted)
    assert hub.served < 0.15 * len(data)  # A fifth of the rows, half of their bytes, and the footer.
    assert sum("/resolve/" in place for _, place in hub.requests) == 1
    assert sum("/store/" in place for _, place in hub.requests) < (50 if order == "sorted" else 65)


@pytest.mark.parametrize("kind", [int, str, float, lambda time: datetime.fromtimestamp(time, UTC)])
def test_texts_outside_the_period_are_not_fetched(web, kind):
    records = [each | {"created_utc": kind(each["created_utc"])} for each in mirror("sorted")[0]]
    web.files["a.parquet"] = data = parquet(records, row_group_size=200)
    items = read(f"{web.url}/a.parquet", text_period=(1_700_000_399, 1_700_000_600))
    assert [each.id for each in items] == [f"t1_{each['id']}" for each in records]
    assert [each.text for each in items if each.text] == [each["body"] for each in records[200:600]]
    assert web.served < 0.12 * len(data)


def test_a_build_by_date_fetches_few_texts_and_keeps_its_titles(web, quick_build):
    title = post(0, created_utc=1_600_000_000)
    wanted = [comment(n, 0, id=f"w{n}", created_utc=1_800_000_000 + n) for n in range(3)]
    web.files["posts.parquet"] = parquet([title])
    web.files["comments.parquet"] = data = parquet([*noisy(2000), *wanted], row_group_size=500)
    corpus = quick_build(sources=f"{web.url}/*.parquet", filters={"since": "2027-01-01"}).corpus
    assert {name: row["title"] for name, row in rows(corpus).items()} == {
        f"t1_w{n}": title["title"] for n in range(3)
    }
    assert dropped(corpus) == {"filtered": 2001}
    assert web.served < 0.25 * len(data)


@given(st.lists(st.text("aAbBzZ_1", min_size=1, max_size=4), min_size=1, max_size=4))
def test_statistics_never_rule_out_a_name_that_is_there(group):
    assert all(_may_start_with(name.lower(), min(group), max(group)) for name in group)
    assert not _may_start_with("tea", "AskReddit", "Cooking")


def test_cells_that_leave_the_subreddit_open_are_read(web):
    link = {"permalink": "/r/tea/comments/p0/x/c1/"}
    for number, cell in enumerate(["r/Tea", " tea", None, "", "NA"]):
        web.files[f"{number}.parquet"] = parquet([comment(1, 0, subreddit=cell) | link])
    assert [each.subreddit.lower() for each in read(web.url, subreddits=frozenset({"tea"}))] == ["tea"] * 5


@pytest.mark.parametrize(
    ("typed", "shown"),
    [
        ("https://ann:p%40ss@host:8080/a%20b.zst?sig=1#top", "https://host:8080/a b.zst"),
        ("https://ann:p@s#s?@host/a.zst", "https://host/a.zst"),
        ("s3://KEY:SEC/RET@bucket/a?.zst", "s3://bucket/a?.zst"),
        ("s3://bucket/a.zst?X-Amz-Signature=1", "s3://bucket/a.zst"),
        ("http://[::1]:80/a@b.zst", "http://[::1]:80/a@b.zst"),
        ("hf://datasets/lab/reddit@v2/a.zst", "hf://datasets/lab/reddit@v2/a.zst"),
    ],
)
def test_a_url_is_shown_without_credentials(typed, shown):
    assert str(Url.parse(typed)) == shown


def assert_no_secret(secret, folder, *texts):
    stored = [repr(file).encode() + file.read_bytes() for file in folder.rglob("*") if file.is_file()]
    assert not [each for each in (*stored, *(text.encode() for text in texts)) if secret.encode() in each]


def test_credentials_are_used_and_kept_nowhere(web, quick_build, tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    web.files["a.jsonl"] = lines(threads(3)) + b"damaged\n"
    web.login, web.signature, web.has_head = "ann:HUSH/1", "X-Amz-Signature=HUSH%2F2", False
    url = web.url.replace("//", "//ann:HUSH%2F1@") + "/a.jsonl?"
    told = [str(result := quick_build(sources=url + web.signature))]
    assert [source.name for source in result.corpus.manifest.sources] == ["a.jsonl"]
    web.signature = "X-Amz-Signature=HUSH3"
    assert not quick_build(sources=url + web.signature).is_new
    failing = [url + "X-Amz-Signature=HUSH4", url.replace("HUSH", "HUSH5"), "ftp://ann:HUSH@127.0.0.1/a.zst"]
    failing += ["http://ann:HUSH@127.0.0.1:9/a.zst?t=HUSH", "hf://datasets/a/b?token=HUSH"]
    for settings in [
        *({"sources": each} for each in failing),
        {"sources": {"a": url}},
        {"out": "s3://a:HUSH@b"},
    ]:
        with pytest.raises(DiscorpusError) as caught:
            load_recipe(**settings) if "out" in settings else quick_build(**settings)
        told += traceback.format_exception(caught.value)
    assert "403 Forbidden" in "".join(told) and "401 Unauthorized" in "".join(told)
    assert_no_secret("HUSH", tmp_path / "out", *told, caplog.text)


def test_keys_for_a_bucket(s3):
    s3.files.pipe(f"{s3.name}/a.jsonl", lines(threads(1)))
    for secret in (SECRET, quote(SECRET, safe="")):
        assert len(read(f"s3://{KEY}:{secret}@{s3.name}/a.jsonl")) == 2
    with pytest.raises(DiscorpusError, match="AWS_PROFILE") as caught:
        read(f"s3://{KEY}:HUSH@{s3.name}/*.jsonl")
    assert "HUSH" not in str(caught.value)
