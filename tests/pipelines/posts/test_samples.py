from collections import Counter

import pytest

from discorpus.annotators.annotator import Annotator
from discorpus.pipelines.posts.selection import quotas
from discorpus.pipelines.storage import grouping
from tests.pipelines.posts.made_up import DAY, JANUARY, comment, dropped, rows, text, threads, write


def mixed(numbers):
    """Three subreddits and two months. Two texts in five are a single EDU."""
    return [
        comment(
            n,
            n,
            subreddit=("tea", "Coffee", "coffee", "rare")[3 if n % 40 == 0 else n % 3],
            created_utc=JANUARY + n % 2 * 40 * DAY,
            body=text(n) if n % 5 < 3 else text(n, 1).replace(",", ""),
        )
        for n in numbers
    ]


def test_a_share_is_of_whole_threads_in_every_split_and_grows_with_the_sources(quick_build):
    sample = {"share": 0.3}
    corpus = quick_build(threads(150), sample=sample).corpus
    first = rows(corpus)
    assert set(Counter(row["thread_id"] for row in first.values()).values()) == {2}
    assert 60 < len(first) < 120 and len({row["split"] for row in first.values()}) == 3
    assert (dropped(corpus), corpus.manifest.counts.annotated) == ({"filtered": 300 - len(first)}, len(first))
    assert first.keys() < rows(quick_build(threads(30, 150), "more.jsonl", sample=sample).corpus).keys()
    assert first.keys() - rows(quick_build(sample=sample | {"seed": 1}).corpus).keys()


def test_a_quota_is_filled_with_published_rows_and_no_more_is_parsed(quick_build, monkeypatch):
    parsed, annotate = [], Annotator.annotate
    monkeypatch.setattr(
        Annotator, "annotate", lambda _, texts, *a: parsed.extend(texts) or annotate(_, texts)
    )
    corpus = quick_build(mixed(range(120)), sample={"per_subreddit": 10}).corpus
    first = rows(corpus)
    assert Counter(row["subreddit"].lower() for row in first.values()) == {"tea": 10, "coffee": 10, "rare": 3}
    assert len(parsed) == corpus.manifest.counts.annotated == 23 + dropped(corpus)["single_edu"]

    gone = next(name for name, row in first.items() if row["subreddit"] == "tea")
    more = [*mixed(range(120, 240)), comment(int(gone[4:]), 0, body="[deleted]")]
    second = rows(quick_build(more, "more.jsonl", sample={"per_subreddit": 10}).corpus)
    assert (first.keys() - second.keys(), len(second)) == ({gone}, 26)


@pytest.mark.parametrize("sample", [{"per_month": 12}, {"per_month": 12, "per_subreddit": 11, "seed": 5}])
def test_a_quota_depends_neither_on_order_nor_on_what_was_parsed(sample, quick_build, tmp_path, monkeypatch):
    records = mixed(range(120))
    first = quick_build(records, sample=sample).corpus
    months = Counter(row["created_utc"].month for row in rows(first).values())
    subreddits = Counter(row["subreddit"].lower() for row in rows(first).values())
    assert max(months.values()) == 12 and max(subreddits.values()) <= sample.get("per_subreddit", 24)

    monkeypatch.setattr(grouping, "GROUP_ROWS", 50)
    monkeypatch.setattr(quotas, "_EXACT_ROUNDS", 0)
    write(tmp_path / "dumps" / "a.jsonl", records[60:][::-1])
    second = quick_build(records[:60][::-1], out="other", sample=sample).corpus
    assert (rows(second).keys(), dropped(second)) == (rows(first).keys(), dropped(first))
