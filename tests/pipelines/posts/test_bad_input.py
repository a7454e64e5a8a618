import gzip

import pytest

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.errors import DiscorpusError
from tests.pipelines.posts.made_up import dropped, post, threads, write


def test_a_truncated_archive_stops_the_run_and_leaves_latest(build, tmp_path):
    build(threads(2))
    whole = gzip.compress(write(tmp_path / "more.jsonl", threads(200, 10)).read_bytes())
    (tmp_path / "dumps/more.jsonl.gz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(DiscorpusError, match=r"more\.jsonl\.gz"):
        build()
    assert Workspace(tmp_path / "out").names() == ["0001"]


def test_malformed_lines_stop_the_run_only_past_ten_and_one_percent(build, tmp_path):
    removed = [post(n, selftext="[removed]") for n in range(1, 1200)]
    assert dropped(build([post(0), *["{oops"] * 10]).corpus) == {"malformed": 10}
    assert dropped(build([post(0), *removed, *["{oops"] * 12]).corpus)["malformed"] == 12
    with pytest.raises(DiscorpusError, match=r"dump\.jsonl: 13 of 1,213 .* line 1201"):
        build([post(0), *removed, *["{oops"] * 13])


@pytest.mark.parametrize(
    ("records", "settings", "message"),
    [
        (
            [post(1, selftext="[deleted]"), post(2, selftext="Yes")],
            {},
            r"dump\.jsonl.*1 removed, 1 single_edu",
        ),
        ([post(1)], {"filters": {"subreddits": ["nowhere"]}}, r"dump\.jsonl.*1 filtered"),
        ([post(1, fold="spare")], {"splits": {"column": "fold"}}, r"dump\.jsonl, record t3_p1.*'fold'"),
        ([post(1, claim="x")], {"columns": {"keep": ["claims"]}}, "No source has a value in 'claims'"),
    ],
)
def test_nothing_is_published(build, tmp_path, records, settings, message):
    with pytest.raises(DiscorpusError, match=message):
        build(records, **settings)
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["private"]


def test_the_command_says_one_line_about_a_missing_file(cli, tmp_path):
    result = cli("build", tmp_path / "gone.zst", "--out", tmp_path / "out", "--workers", 1, ok=False)
    [line] = result.stderr.splitlines()
    assert "gone.zst: no such file" in line


@pytest.mark.parametrize("name", ["private/records/diary.txt", "releases/2024/notes.txt"])
def test_a_users_folders_are_not_taken_over(tmp_path, name):
    write(tmp_path / name, ["mine"])
    with pytest.raises(DiscorpusError, match="did not write"), Workspace(tmp_path).locked():
        pass
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [tmp_path / name]
