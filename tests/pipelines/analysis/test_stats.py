import json
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy.sparse import csr_array

from benchmarks.coverage import simulate
from discorpus import DiscorpusError, export, open_corpus, stats
from discorpus.annotators.parser.loading import measured_scores
from discorpus.pipelines.analysis.intervals import Shares
from discorpus.pipelines.analysis.scores import parser_scores
from tests.pipelines.posts.quick import builder
from tests.pipelines.staged import post, release
from tests.schemas.release.test_reader import FORMAT_1


def month(post):
    return post.created_utc and f"{post.created_utc:%Y-%m}"


@pytest.mark.parametrize(
    ("by", "options", "pairs"),
    [
        ("subreddit", {}, lambda post: [(post.subreddit.lower(), node.relation) for node in post.tree]),
        ("month", {"of": "label"}, lambda post: [(month(post), node.label) for node in post.tree]),
        ("kind", {}, lambda post: [("top_level", node.relation) for node in post.tree]),
        (
            "author",
            {"of": "sense", "level": 1},
            lambda post: [(post.author, each.sense.split(".")[0]) for each in post.connectives],
        ),
        (
            "score",
            {"of": "connective"},
            lambda post: [(post.score, each.text) for each in post.connectives if each.text],
        ),
        (
            "relation",
            {"of": "implicit"},
            lambda post: [
                (node.relation, "explicit" if node.connective.text else "implicit")
                for node in post.tree
                if node.connective
            ],
        ),
        (
            None,
            {"of": "label", "relation": "Cause", "min_confidence": 0.5},
            lambda post: [
                ("all", n.label) for n in post.tree if n.relation == "Cause" and n.confidence > 0.5
            ],
        ),
    ],
)
def test_counts_are_those_of_a_loop(corpus, by, options, pairs):
    expected = Counter(pair for each in corpus for pair in pairs(each))
    rows = stats(corpus, by, **options).rows
    assert {row[:2]: row[2] for row in rows.rows() if row[2]} == expected
    for group, _, count, share, low, high, total, *_ in rows.rows():
        assert total == sum(number for pair, number in expected.items() if pair[0] == group)
        assert 0 <= low <= share == count / total <= high <= 1
    assert rows["threads"][-1] == len({each.thread_id for each in corpus if group in dict(pairs(each))})


def test_choosing_a_relation_leaves_its_share_as_it_was(corpus):
    whole, one = stats(corpus, "subreddit"), stats(corpus, "subreddit", relation="contrast")
    assert one.rows.equals(whole.rows.filter(relation="Contrast"))
    assert one.differences["difference"].to_list() == [one.rows["share"][0] - one.rows["share"][1]]
    turned = stats(corpus, "subreddit", relation="Contrast", compare=["r/GARDEN", "cooking"]).differences
    assert turned["low"][0] == pytest.approx(-one.differences["high"][0])


def test_the_variance_is_that_of_leaving_each_thread_out():
    random = np.random.default_rng(0)
    counts, group = random.poisson(2, (30, 4)), np.arange(30) // 15
    thread = np.r_[0:15, 8:23]
    shares = Shares(csr_array(counts), counts.sum(axis=1) + 1.0, group, thread)

    def moves(number):
        kept = [(group == number) & (thread != left) for left in range(23)]
        return (
            np.array([counts[each].sum(0) / shares.sizes[each].sum() for each in kept])
            - shares.shares[number]
        )

    assert shares._spread == pytest.approx(np.array([(moves(each) ** 2).sum(0) for each in (0, 1)]))
    products = shares._products(np.r_[8:15], np.r_[15:22], 0, 1)
    assert products == pytest.approx((moves(0) * moves(1)).sum(0))


@pytest.mark.parametrize("is_shared", [False, True])
def test_intervals_cover_the_truth_where_naive_ones_do_not(is_shared):
    ours, difference, naive, _ = simulate(60, 0.8, 0.05, 0.12, rounds=100, is_shared=is_shared)
    assert 93 < ours < 97 and 93 < difference < 97
    assert naive < 75


def test_copies_within_a_thread_add_no_certainty(tmp_path):
    def bounds(folder, copies):
        rows = [post(number, id=f"t1_{copy}_{number}") for copy in range(copies) for number in range(30)]
        return stats(release(tmp_path / folder, train=rows).path).rows.select("low", "high").to_numpy()

    assert bounds("some", 6) == pytest.approx(bounds("more", 12))
    alone = stats(release(tmp_path / "alone", train=[post(4)]).path).rows
    assert set(alone.select("low", "high").rows()) == {(0, 1)}


def test_f1_is_that_of_the_parser_that_built_the_corpus(corpus):
    scored = replace(corpus, manifest=replace(corpus.manifest, scores=parser_scores("default")))
    measured = measured_scores("default")
    for options, expected in (
        ({"relation": "Cause"}, measured["by_relation"]["Cause"]["f1"]),
        ({"of": "sense", "sense": "Reason"}, measured["by_sense"]["Contingency.Cause"]["f1"]),
        ({"of": "connective"}, measured["connectives"]["explicit"]["span"]),
    ):
        assert stats(scored, **options).rows["f1"].to_list() == [expected]
    assert "No F1" in str(stats(corpus))


def test_the_command_prints_json_and_writes_a_table_and_a_figure(corpus, cli, tmp_path):
    files = "--to", tmp_path / "shares.csv", "--figure", tmp_path / "shares.pdf"
    found = json.loads(cli("stats", corpus.path, "--by", "subreddit", "--json", *files).stdout)
    assert list(found["rows"][0])[:6] == ["subreddit", "relation", "count", "share", "low", "high"]
    assert pl.read_csv(tmp_path / "shares.csv").to_dicts() == found["rows"]
    assert {"first": "cooking", "second": "garden"}.items() <= found["differences"][0].items()
    assert (tmp_path / "shares.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.filterwarnings("error::UserWarning")
def test_figures_and_text_name_the_groups_as_they_are(corpus, tmp_path):
    names = ["_$x^{$ <b>", "plain", None]
    made = release(tmp_path, train=[post(number, subreddit=names[number % 3]) for number in range(30)])
    for options in {}, {"relation": "Cause"}, {"compare": names[:2], "relation": "Cause"}:
        assert names[0] in str(stats(made.path, "subreddit", figure=tmp_path / "a.svg", **options))
        assert "_$x^{$ &lt;b&gt;" in (tmp_path / "a.svg").read_text()
    assert "(unknown)" in str(stats(corpus, "month", figure=tmp_path / "a.svg"))
    assert ">Feb<" in (tmp_path / "a.svg").read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"by": "tree"}, "Cannot group by 'tree'"),
        ({"of": "label"}, "no fine labels"),
        ({"of": "implicit"}, "no connectives"),
        ({"by": "subreddit", "compare": ["books", "nope"]}, "no subreddit 'nope'"),
        ({"compare": ["a", "b"]}, "two of the groups"),
        ({"words": "zanzibar"}, "Nothing in release"),
        ({"figure": "a.gif"}, "End its name in .pdf"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(DiscorpusError, match=message):
        stats(open_corpus(FORMAT_1), **options)


def test_a_build_records_its_parsers_scores(tmp_path, monkeypatch):
    built = builder(tmp_path, monkeypatch)(sources=Path(__file__).parents[3] / "data/sample").corpus
    assert stats(built).rows["f1"][0] == measured_scores("default")["by_relation"]["Joint"]["f1"]


def test_a_recipes_own_columns_group_and_export(tmp_path, monkeypatch):
    text = "I sold my car, because the engine number {} failed on the long road home."
    own = [
        {"split": "a", "label": "x", "count": n % 2, "sure": n < 2 or None, "tags": ["=a", "b"]}
        for n in range(4)
    ]
    records = [{"id": f"c{n}", "body": text.format(n), **columns} for n, columns in enumerate(own)]
    keep = {"split": "string", "label": "string", "count": "int", "sure": "bool", "tags": "strings"}
    settings = {"columns": {"keep": keep}, "duplicates": {"near": False}}
    built = builder(tmp_path, monkeypatch)(records, out="out [1]*", **settings).corpus
    assert stats(built, "label").rows["label"].to_list() == ["x"]
    assert stats(built, "count", compare=["1", 0]).rows["source_count"].to_list() == [1, 0]
    assert stats(built, "sure", figure=tmp_path / "a.png").rows["sure"].to_list() == [True, None]
    assert stats(built, "source_split").rows["source_split"].to_list() == ["a"]
    with pytest.raises(DiscorpusError, match="Cannot group by 'tags'"):
        stats(built, "tags")
    for format in ("csv", "xlsx"):
        export(built.path, format, tmp_path)
    table = pl.read_csv(tmp_path / "posts.csv")
    assert set(table["tags"]) == {"'=a; b"} and set(table["split"]) <= {"train", "validation", "test"}
