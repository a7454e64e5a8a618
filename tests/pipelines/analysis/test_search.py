import json

import polars as pl
import pytest

from discorpus import DiscorpusError, search
from tests.schemas.release.test_reader import FORMAT_1


def has(words, *sides):
    return any(words in side.text for side in sides if side)


def nuclei(node):
    return node.children if node.nuclearity == "NN" else [node.nucleus]


@pytest.mark.parametrize(
    ("conditions", "is_hit"),
    [
        ({"relation": ["contrast", "Cause"]}, lambda post, node: node.relation in ("Contrast", "Cause")),
        ({"label": "concession"}, lambda post, node: node.label == "adversative-concession"),
        ({"min_confidence": 0.7}, lambda post, node: node.confidence > 0.69),
        (
            {"subreddit": "r/Cooking", "nuclearity": "sn"},
            lambda post, node: post.subreddit == "cooking" and node.nuclearity == "SN",
        ),
        ({"connective": "Clause"}, lambda post, node: node.connective and node.connective.text),
        ({"connective": "none"}, lambda post, node: node.connective and not node.connective.text),
        (
            {"sense": "cause", "split": "test"},
            lambda post, node: node.relation == "Cause" and post.score > 99,
        ),
        ({"nucleus": "ZOE\u0308'S  CAFÉ"}, lambda post, node: has("Zoë’s café", *nuclei(node))),
        ({"satellite": "café"}, lambda post, node: has("café ", node.satellite)),
        ({"words": "c++ (a.*b)"}, lambda post, node: has("c++", node)),
        ({"words": ["😀", "cafés"]}, lambda post, node: has("😀", node) or has("cafés", node)),
        (
            {"sense": "Contingency", "satellite": "grow"},
            lambda post, node: node.relation == "Cause" and has("grow", node.satellite),
        ),
    ],
)
def test_hits_are_those_that_a_loop_finds(corpus, conditions, is_hit):
    expected = [
        (post.id, node.left.text, node.right.text)
        for post in corpus
        for node in post.tree
        if is_hit(post, node)
    ]
    hits = search(corpus, sample=10_000, **conditions)
    assert sorted(hits.rows.select("id", "left", "right").rows()) == sorted(expected) != []
    assert hits.total == len(expected)


@pytest.mark.parametrize("words", [".*", "caf.", "tomato", "[", "\\", "' OR 1=1 --", "\ud83d"])
def test_words_are_whole_and_never_a_pattern(corpus, words):
    hits = search(corpus, words=words)
    assert hits.total == (search(corpus, words="c++").total if words == ".*" else 0)


def test_the_sample_is_seeded_and_from_all_hits(corpus):
    first, again, other = (search(corpus, relation="Contrast", seed=seed).rows for seed in (0, 0, 1))
    assert len(first.unique()) == 20
    assert first.equals(again) and not first.equals(other)
    assert set(first["relation"]) == {"Contrast"}
    assert set(pl.concat([first, other])["split"]) == {"train", "test"}


def test_the_command_prints_or_writes(corpus, cli, tmp_path):
    total = corpus.table("relations").filter(relation="Cause").collect().height
    printed = cli("search", corpus.path, "--relation", "Cause", "--sample", "2").stdout
    assert printed.count("\n  S  ") == printed.count("\n  N  ") == 2
    assert printed.endswith(f"2 of {total} relations, drawn at random with seed 0.\n")
    found = cli("search", corpus.path, "--relation", "Cause", "--to", tmp_path / "hits.csv", "--json")
    assert json.loads(found.stdout)["total"] == len(pl.read_csv(tmp_path / "hits.csv")) == total
    assert "clause: Comparison.Contrast" in str(search(corpus, connective="clause", relation="Contrast"))
    with pytest.raises(DiscorpusError, match="already exists"):
        search(corpus, to=tmp_path / "hits.csv")


@pytest.mark.parametrize(
    ("conditions", "message"),
    [
        ({"relation": "Contrst"}, "choose from Attribution"),
        ({"subreddit": "gardens"}, "nearest are: garden"),
        ({"sense": "Causes"}, "no sense 'Causes'"),
        ({"nucleus": " "}, "--nucleus a text"),
        ({"min_confidence": 80}, "from 0 to 1"),
        ({"to": "hits.txt"}, "End its name"),
    ],
)
def test_a_slip_is_not_answered_with_zero(corpus, conditions, message):
    with pytest.raises(DiscorpusError, match=message):
        search(corpus, **conditions)


def test_format_1_has_relations_only():
    assert search(FORMAT_1, relation="Contrast").total == 38
    for conditions in {"label": "concession"}, {"connective": "but"}:
        with pytest.raises(DiscorpusError, match="discorpus build` again"):
            search(FORMAT_1, **conditions)
