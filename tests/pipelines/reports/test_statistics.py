import shutil
from collections import Counter

import pytest

from discorpus.pipelines.forgetting import forget
from discorpus.pipelines.posts.report import DOCUMENTS
from discorpus.pipelines.posts.report.keyphrases import key_phrases
from discorpus.pipelines.posts.report.statistics import gather_statistics, stored_statistics
from discorpus.schemas.release.reader import open_release
from tests.pipelines.staged import labelled_post, post, release
from tests.schemas.release.test_reader import FORMAT_1

ROWS = [labelled_post(number, f"topic{number % 4}") for number in range(40)]


def test_counts_agree_with_the_rows(tmp_path):
    counted = stored_statistics(release(tmp_path, train=ROWS[:30], test=ROWS[30:]))
    nodes = [node for row in ROWS for node in row["tree"]]
    assert counted.tallies["relation"]["NN"] == Counter(
        n["relation"] for n in nodes if n["nuclearity"] == "NN"
    )
    assert counted.tallies["month"]["test"] == {"2024-01": 4, "2024-02": 3, "2024-03": 3}
    assert counted.total("words") == Counter(str(len(row["text"].split())) for row in ROWS)
    assert counted.total("depth") == Counter(str(max(len(n["path"]) for n in r["tree"]) + 1) for r in ROWS)


def test_a_refresh_reads_only_changed_shards_and_counts_the_same(tmp_path):
    first = release(tmp_path, train=[*ROWS, post(41, "topic0", subreddit="gone")])
    second = release(tmp_path, train=[*ROWS, post(42, "topic1"), post(43, "rare")])
    afresh = gather_statistics(second, None)
    for file in second.files()[:-1]:
        file.unlink()
    updated = gather_statistics(second, first)
    assert updated.tallies == afresh.tallies
    assert "gone" not in updated.total("subreddit")


def test_a_subreddit_is_set_apart_by_what_the_others_lack(tmp_path):
    topics = {
        "garden": ["people", "rain", "My Slugs", "slugs"],
        "cooking": ["the people", "rain", "dough", "things"],
    }
    rows = [post(n, topics[name][n % 4], subreddit=name) for name in topics for n in range(40)]
    rows += [post(n, "one long quarrel", subreddit="garden", thread_id="t3_long") for n in range(50, 80)]
    both = release(tmp_path / "both", train=rows)
    assert key_phrases(both, list(topics)) == {"garden": ["slugs", "long quarrel"], "cooking": ["dough"]}
    alone = release(tmp_path / "alone", train=rows[:40])
    assert key_phrases(alone, ["garden"]) == {"garden": ["slugs", "rain"]}


def test_a_release_of_format_1_gets_a_report(tmp_path):
    old = open_release(shutil.copytree(FORMAT_1, tmp_path / "old"))
    DOCUMENTS(old, None)
    page = (old.path / "report.html").read_text("utf-8")
    assert "Relations by subreddit" in page and "This release has no connectives." in page


@pytest.mark.parametrize("name", ["statistics.json", "train/part-00004.parquet"])
def test_a_damaged_release_does_not_stop_the_next(tmp_path, name):
    (release(tmp_path, train=[*ROWS, post(41)]).path / name).write_bytes(b"{")
    assert stored_statistics(release(tmp_path, train=ROWS)).total("edus").total() == 40


def test_forget_regenerates_every_report(tmp_path):
    secret = post(77, "zanzibar", subreddit="zanzibar", title="Zanzibar")
    releases = [release(tmp_path, train=[*ROWS[:size], secret]) for size in (30, 40)]
    files = [each.path / name for each in releases for name in ("report.html", "statistics.json")]
    assert all("zanzibar" in file.read_text("utf-8") for file in files)
    forget(tmp_path, ids=["t1_77"])
    assert not any("zanzibar" in file.read_text("utf-8").lower() for file in files)
    assert "− forgotten" in files[0].read_text("utf-8")


def test_posts_without_keyphrases_subreddits_or_dates_get_a_report(tmp_path):
    rows = [post(number, keyphrases=[], subreddit=None, created_utc=None) for number in range(3)]
    assert "No keyphrase stands out" in (release(tmp_path, train=rows).path / "report.html").read_text(
        "utf-8"
    )
