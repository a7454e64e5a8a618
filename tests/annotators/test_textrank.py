import re
from itertools import accumulate

import networkx as nx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus.annotators.tags import TaggedText
from discorpus.annotators.textrank import keyphrases, word_scores
from discorpus.schemas.tree import Discourse, Edu


def tagged(text, chunks=(), entities=()):
    """Sentences end at `.`; every word but that and "the" is a noun."""
    words = list(re.finditer(r"\S+", text))
    lemmas = [word[0].lower() for word in words]
    return TaggedText(
        starts=[word.start() for word in words],
        ends=[word.end() for word in words],
        tags=["" if lemma in ("the", ".") else "NOUN" for lemma in lemmas],
        lemmas=lemmas,
        sentences=[number for number in range(len(words)) if number == 0 or lemmas[number - 1] == "."],
        chunks=list(chunks),
        entities=list(entities),
    )


def phrases(text, chunks, entities=(), edus=None):
    return keyphrases([Discourse(text, edus or [Edu(0, len(text))], [])], [tagged(text, chunks, entities)])[0]


FOX = "The red fox chase the hen . The fox sleep . Dawn"


def test_worked_values():
    red, fox = 1.042637, 1.420279
    expected = [0, red, fox, red, 0, red, 0, 0, fox, 0.451809, 0, 0.15]
    assert word_scores([tagged(FOX)])[0] == pytest.approx(expected, abs=1e-6)
    assert phrases(FOX, [(0, 3)]) == [("The red fox", 0, 11, 0.615729, 0)]


@given(st.lists(st.lists(st.sampled_from([*"abcdefghijklmnop", "the"]), max_size=12), max_size=12))
def test_scores_are_those_of_networkx(sentences):
    graph = nx.Graph()
    for sentence in sentences:
        kept = [word for word in sentence if word != "the"]
        graph.add_edges_from((a, b) for at, a in enumerate(kept) for b in kept[at + 1 : at + 4] if a != b)
    # PageRank sums to 1 where TextRank averages 1. A word with no neighbours keeps its 0.15.
    ranks = nx.pagerank(graph, alpha=0.85, tol=1e-13, max_iter=1000)
    expected = {word: rank * len(graph) for word, rank in ranks.items()} | {"the": 0, ".": 0}
    tags = tagged(" . ".join(map(" ".join, sentences)))
    assert word_scores([tags])[0] == pytest.approx(
        [expected.get(word, 0.15) for word in tags.lemmas], abs=1e-8
    )


def test_a_star_converges_although_it_is_the_slowest_graph():
    leaves = 5000
    hub = 0.15 * (1 + 0.85 * leaves) / (1 - 0.85**2)
    text = " . ".join(f"hub w{number}" for number in range(leaves))
    assert word_scores([tagged(text)])[0][0] == pytest.approx(hub, rel=1e-8)


def test_phrases_are_distinct_by_lemma_and_need_a_content_word():
    found = phrases("The fox . the fox . the . Fox", [(3, 5), (0, 2), (6, 7)], entities=[(8, 9), (0, 2)])
    assert [(phrase.text, phrase.start) for phrase in found] == [("Fox", 26)]


def test_a_leading_determiner_or_possessive_makes_no_new_phrase():
    text = "their ice cream . that ice cream . all the ice cream . thin ice cream"
    found = [phrase.text for phrase in phrases(text, [(0, 3), (4, 7), (8, 12), (13, 16)])]
    assert len(found) == 2 and "thin ice cream" in found


def test_no_phrase_is_mere_punctuation():
    assert [phrase.text for phrase in phrases("- fox ** 42", [(0, 1), (2, 3), (3, 4)])] == ["42"]


def test_ties_go_to_the_earlier_phrase():
    # Each sentence is symmetrical, but the sums for its two ends run in different orders.
    for length in range(5, 30):
        text = " ".join(f"w{number}" for number in range(length))
        first, last = phrases(text, [(length - 2, length), (0, 2)])
        assert (first.text, first.score) == ("w0 w1", last.score)


@pytest.mark.parametrize(("sizes", "edu"), [([1, 4, 1], 1), ([3, 3], 0), ([2, 4], 1), ([2, 1, 2, 1], 2)])
def test_a_phrase_goes_to_the_edu_with_most_of_its_words(sizes, edu):
    ends = list(accumulate(2 * size for size in sizes))
    edus = [Edu(start, end - 1) for start, end in zip([0, *ends], ends, strict=False)]
    assert phrases("a b c d e f", [(1, 5)], edus=edus)[0].edu == edu


def test_texts_that_are_ranked_together_have_the_scores_that_they_have_alone():
    texts = [tagged(FOX), TaggedText([], [], [], [], [], [], []), tagged("fox dog"), tagged(FOX)]
    assert word_scores(texts) == [word_scores([each])[0] for each in texts]
