import pickle
from pathlib import Path

import pytest

from discorpus.pipelines.sources import Record, find_sources
from discorpus.schemas.errors import DiscorpusError

ROW = {"text": "Hello"}


def test_a_folder_with_stray_files(tmp_path, write_lines, old_corpus, caplog):
    for name in ["b.ndjson", "2024/RC_2024-01", "a.json", ".hidden.jsonl", "out/rows.jsonl", "c.jsonl.part"]:
        write_lines(ROW, name=name)
    (tmp_path / "README.md").write_text("# Dumps")
    (tmp_path / "settings.json").write_text('{"theme": "dark"}')
    (tmp_path / "loop").symlink_to(tmp_path)
    sources = find_sources([tmp_path], tmp_path / "downloads", exclude=[tmp_path / "out"])
    assert [source.path.name for source in sources] == ["RC_2024-01", "a.json", "b.ndjson", "corpus"]
    assert "README.md" in caplog.text
    assert pickle.loads(pickle.dumps(sources)) == sources


def test_a_source_has_one_name_however_it_is_given(tmp_path, write_lines, monkeypatch):
    path = write_lines(ROW, name="dumps [old]/a.jsonl")
    monkeypatch.chdir(tmp_path)
    specs = ["dumps [old]", "*/*.jsonl", "./dumps [old]/a.jsonl", path]
    for given in [specs, *([spec] for spec in specs)]:
        assert [source.name for source in find_sources(given, tmp_path / "downloads")] == [str(path)]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("gone.zst", "no such file"),
        ("*.zst", "no such file"),
        ("notes.txt", "unknown format"),
        (".", "holds no file"),
    ],
)
def test_nothing_to_read(read, tmp_path, monkeypatch, spec, cause):
    monkeypatch.chdir(tmp_path)
    Path("notes.txt").write_text("Hello")
    with pytest.raises(DiscorpusError, match=cause):
        read(spec)


def test_the_sample_reads_whole(read):
    records = read(Path(__file__).parents[3] / "data" / "sample")
    assert {type(record) for record in records} == {Record}
    assert {record.thread_id for record in records} == {record.id for record in records if record.title}


def found(spec, tmp_path):
    return [source.path.name for source in find_sources([spec], tmp_path / "downloads")]


def test_a_glob_below_a_folder_with_brackets(tmp_path, write_lines):
    write_lines(ROW, name="dumps [old]/a.jsonl")
    assert found(tmp_path / "dumps [old]" / "*.jsonl", tmp_path) == ["a.jsonl"]


def test_what_a_build_wrote_is_a_source_only_when_named(tmp_path, write_lines):
    written = [
        "private/.gitignore",
        "private/salt",
        "private/r.jsonl",
        "releases/0001/train/t.jsonl",
        "downloads/subreddit-tea.zip",
    ]
    for name in [*written, "downloads/mine.jsonl"]:
        write_lines(ROW, name=f"corpus/{name}")
    for spec in (tmp_path, tmp_path / "corpus", tmp_path / "**" / "*.jsonl"):
        assert found(spec, tmp_path) == ["mine.jsonl"]
    assert found(tmp_path / "corpus/releases/0001", tmp_path) == ["t.jsonl"]


def test_a_link_to_an_unmounted_disk(tmp_path):
    (tmp_path / "RC_2020-01.zst").symlink_to(tmp_path / "disk" / "gone")
    with pytest.raises(DiscorpusError, match=r"RC_2020-01\.zst: is a link to nothing"):
        found(tmp_path, tmp_path)
