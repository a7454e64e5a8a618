import math
from difflib import SequenceMatcher

import numpy as np
import pytest
import spacy
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import sentence_bleu
from rapidfuzz.distance import Levenshtein

from discorpus.trainers.evaluation.metrics import overlap
from discorpus.trainers.evaluation.metrics.focus import CLOSE, Focus
from discorpus.trainers.evaluation.metrics.overlap import Redundancy, flags
from discorpus.trainers.evaluation.outputs import NotComputed

OUTPUTS, REFERENCES = [list("abcd"), list("aba")], [list("abc")]
WORDS = st.lists(st.sampled_from(["a", "an", "cat", "cats", "sat"]), min_size=1, max_size=9)


def test_worked_ms_jaccard():
    scores = overlap.ms_jaccard(OUTPUTS, REFERENCES, {})["scores"]
    assert list(scores.values()) == pytest.approx([62.5, 55.9017, 42.7494, 0], abs=1e-4)


def test_worked_distinct():
    assert overlap.distinct(OUTPUTS, [], {})["scores"]["distinct_2"] == 80
    assert overlap.distinct(OUTPUTS, REFERENCES, {})["scores"]["distinct_2"] == 75  # Without "c d".


def test_worked_bleu():
    scores = overlap.bleu([list("aba")], [list("abcd")], {})["scores"]
    assert (scores["bleu_1"], scores["bleu_3"]) == (pytest.approx(47.7688, abs=1e-4), 0)
    assert overlap.bleu([[]], REFERENCES, {})["scores"]["bleu_1"] == 0


@pytest.mark.filterwarnings("ignore:\\s*The hypothesis")
@given(WORDS, WORDS)
def test_bleu_is_nltks(output, reference):
    ours = overlap.bleu([output], [reference], {})["scores"]["bleu_4"]
    assert ours == pytest.approx(100 * sentence_bleu([reference], output), abs=1e-9)


def test_worked_meteor():
    text = ["the", "big", "dog", "runs"]
    try:
        same = overlap.meteor([text], [text], {})
    except NotComputed as reason:
        pytest.skip(str(reason))
    assert same["scores"]["meteor"] == pytest.approx(99.2188, abs=1e-4)
    assert overlap.meteor([["The", "big", "frump", "running"]], [text], {})["scores"] == same["scores"]


def test_words_are_treebank_tokens():
    assert overlap.words(["I won't go.", "Ask Jo."]) == ["I", "wo", "n't", "go", ".", "Ask", "Jo", "."]


def test_redundancy():
    once, other = "The cat sat on the mat.", "Nobody expected rain in July this year."
    assert Redundancy()([[once, other], [once, other, once], []]) == pytest.approx([0, -0.4, 0])
    assert flags("Go home.", "Go house.") == 0


@given(WORDS, WORDS)
def test_flags_agree_with_the_longest_common_substring(one, other):
    def longest(first, second):
        return SequenceMatcher(None, first, second, autojunk=False).find_longest_match().size

    first, second = " ".join(one), " ".join(other)
    characters, words = sorted(map(len, (first, second))), sorted(map(len, (one, other)))
    expected = (words[1] >= 5) * sum(
        [
            longest(first, second) > 0.8 * characters[0],
            longest(one, other) > 0.8 * words[0],
            Levenshtein.distance(first, second) < 0.6 * characters[1],
            len([word for word in one if word in other]) > 0.8 * words[0],
        ]
    )
    assert flags(first, second) == (4 if first in second or second in first else expected)


def test_focus(tmp_path):
    nlp = spacy.blank("en")
    for word, place in {"cat": [0, 0], "kitten": [0, 1], "tax": [6, 8]}.items():
        nlp.vocab.set_vector(word, np.array(place, "f"))
    nlp.to_disk(tmp_path)
    near, far = ["The cat.", "A kitten."], ["The cat.", "A tax.", "The cat."]
    focus = Focus(str(tmp_path), threshold=5)
    assert focus([near, far, ["The cat.", "It is.", "A tax."]]) == [0, -0.1, 0]
    share = math.log(2) / (math.log(2) + math.log(3))
    assert focus.distances(["cat cat tax", "the cat"]) == pytest.approx([10 * share])
    assert Focus(str(tmp_path), "published")([near, far]) == [-0.1, 0]
    assert round(CLOSE, 3) == 4.056
    with pytest.raises(NotComputed, match="--focus-threshold"):
        Focus(str(tmp_path))
    with pytest.raises(NotComputed, match="not installed"):
        Focus(str(tmp_path / "absent"))
