import json
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus.schemas.connectives.example import Example
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.connectives.conventions import Conventions
from discorpus.trainers.connectives.generator import opening_names
from discorpus.trainers.connectives.scoring.extraction import Extractor, align
from discorpus.trainers.connectives.scoring.inventory import Inventory
from discorpus.trainers.connectives.scoring.markedness import markedness
from discorpus.trainers.connectives.scoring.predictions import read_predictions
from discorpus.trainers.connectives.scoring.scores import score
from discorpus.trainers.connectives.scoring.significance import mcnemar, randomisation

REASON, RESULT = "Contingency.Cause.Reason", "Contingency.Cause.Result"


def item(sense, connective, head="", id=""):
    blank = Example._make([""] * len(Example._fields))
    return blank._replace(id=id, sense=sense, connective=connective, explicit=connective != "none", head=head)


INVENTORY = Inventory(
    [
        item(REASON, "because"),
        item(REASON, "none", head="since"),
        item(RESULT, "so"),
        item("Contingency.Condition.Arg2-as-cond", "if"),
        item("Comparison.Contrast", "but"),
    ]
)


def test_the_worked_markedness():
    connectives = ["because"] * 2 + ["and"] + ["none"] * 5 + ["but"] * 4 + ["and", "none"]
    scores = markedness(["Cause"] * 8 + ["Contrast"] * 6, connectives)
    assert scores == pytest.approx({"Cause": 0.220286, "Contrast": 0.646982}, abs=1e-6)
    assert markedness(["Cause"], ["so"]) == {"Cause": 1}
    assert markedness(["Cause"], ["none"]) == {"Cause": 0}


@pytest.mark.parametrize(
    ("first", "second", "p"),
    [(663, 157, 1.0710e-74), (118, 156, 0.025222), (781, 313, 1.0983e-46), (0, 0, 1)],
)
def test_the_papers_mcnemar_tables(first, second, p):
    result = mcnemar([True] * first + [False] * second + [True], [False] * first + [True] * second + [True])
    assert result["statistic"] == min(first, second)
    assert result["p"] == pytest.approx(p, rel=1e-4, abs=0)


def test_the_worked_randomisation():
    relations = ["Cause"] * 3 + ["Contrast"] * 3
    texts = ("because none none but but none", "none none but none and none", "because none none but but but")
    reference, first, second = map(str.split, texts)
    result = randomisation(relations, reference, first, second)
    assert (result["delta_first"], result["delta_second"]) == pytest.approx((0.048828, 0.104131), abs=1e-6)
    assert (result["p"], result["one_sided_p"]) == pytest.approx((12 / 64, 48 / 64), abs=0.01)
    assert randomisation(relations, reference, first, first)["p"] == 1


def test_mismatch_classes():
    classes = [INVENTORY.mismatch(REASON, each) for each in ("none", "since", "so", "if", "but", "banana")]
    assert classes == ["implicit", "sister", "minus_one", "minus_two", "minus_three", "minus_three"]
    assert INVENTORY.mismatch("Comparison.Contrast", "so") == "minus_two"


def test_only_written_words_are_connectives():
    examples = [item("Comparison", "but"), item("Comparison", "."), item("Comparison", "none", "rather")]
    assert Inventory(examples).connectives == {"but"}
    assert Inventory(examples).mismatch("Comparison", "rather") == "sister"


def test_rates():
    examples = [item(REASON, "because")] * 3 + [item("Contingency.Cause+Belief.Reason+Belief", "none")] * 2
    scores = score(examples, ["because", "none", "since", "but", "none"], INVENTORY)
    assert scores["match"] == 40
    assert [scores["explicit"][name] for name in ("precision", "recall", "f1")] == pytest.approx(
        [100 / 3] * 3
    )
    assert scores["implicit"]["precision"] == scores["implicit"]["f1"] == 50
    assert scores["implicit"]["mismatches"]["minus_three"] == scores["explicit"]["mismatches"]["sister"] == 1
    assert scores["relations"]["Contingency.Cause"]["error_rates"] == {"nonsister": 20, "implicit": 20}
    assert scores["classes"]["Contingency"]["implicitness"] == {"reference": 40, "system": 40}


@pytest.mark.parametrize(
    ("output", "arg1", "arg2", "connective"),
    [
        ("We left. In fact, in June we left.", "we left", "in June we left", "in fact"),
        ("Cats and dogs ran. Birds flew.", "cats and dogs ran", "birds flew", "none"),
        ("If it rains, we stay.", "we stay", "it rains", "if"),
        ("We really left, and as a result a bus was late.", "we left early", "a bus was late", "as a result"),
        ("So we left and they came.", "we left", "they came", "so"),
        ("", "we left", "they came", "none"),
    ],
)
def test_extraction(output, arg1, arg2, connective):
    extractor = Extractor(["and", "as", "as a result", "if", "in", "in fact", "so"])
    assert extractor.extract(output, ["", arg1, "", "", arg2, "."]) == connective


@given(st.text("abc", max_size=12), st.text("abc", max_size=12))
def test_the_alignment_is_a_longest_common_subsequence(written, given):
    @cache
    def longest(a, b):
        if not (a and b):
            return 0
        return 1 + longest(a[1:], b[1:]) if a[0] == b[0] else max(longest(a[1:], b), longest(a, b[1:]))

    common = "".join(word for word, aligned in zip(written, align(written, given), strict=True) if aligned)
    assert len(common) == longest(common, given) == longest(written, given)


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([{"id": "a", "connective": "so"}], "missing 1 of the 2"),
        ([{"id": "a", "connective": "so"}] * 2, "line 2: a second prediction"),
        ([{"id": "z", "connective": "so"}], "line 1: the test split has no example 'z'"),
        ([{"id": "a"}], "line 1: 'connective' is missing"),
    ],
)
def test_incomplete_predictions_are_refused(tmp_path, records, cause):
    (file := tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, records)))
    with pytest.raises(DiscorpusError, match=cause):
        read_predictions(file, [item(REASON, "so", id=id) for id in "ab"], "test")


def test_predictions_as_windows_saves_them(tmp_path):
    lines = '\ufeff{"id": "b", "connective": " Even  If"}\r\n\r\n{"id": "a", "connective": "None"}\r\n'
    (file := tmp_path / "p.jsonl").write_bytes(lines.encode())
    assert read_predictions(file, [item(REASON, "so", id=id) for id in "ab"], "test") == ["none", "even if"]


def test_clauses_are_written_as_the_corpus_writes_them():
    pdtb, gdtb = (
        Conventions([], [], style, style, ["however"], ["if"], ["it", "profit"]) for style in (False, True)
    )
    assert pdtb.fields("Well, it didn't.") == ["", "well, it didn't", "."]
    assert gdtb.fields("Well, it didn't.") == ["", "well , it did n't .", ""]
    assert gdtb.untokenised("Well , it did n't .") == "Well, it didn't."
    assert pdtb.join("Sales fell", "Profit rose.", "however", False) == "Sales fell. However, profit rose."
    assert pdtb.join("Sales fell", "Lee left.", "so", False) == "Sales fell so Lee left."
    assert pdtb.join("I stay.", "It rains.", "if", False) == "I stay if it rains."
    assert pdtb.join("It rains", "I stay.", "if", True) == "If it rains, I stay."
    assert pdtb.join("Sales fell.", "profit rose.", "none", False) == "Sales fell. Profit rose."


@pytest.mark.parametrize(
    ("clause", "joined"),
    [
        ("Apple raised its prices.", "Sales fell because Apple raised its prices."),
        ("Apple's shares fell.", "Sales fell because Apple's shares fell."),
        ("Apple pie is cheap.", "Sales fell because apple pie is cheap."),
    ],
)
def test_a_name_keeps_its_capital_though_it_is_also_a_common_word(clause, joined):
    conventions = Conventions([], [], False, False, [], [], ["apple"])
    assert (
        conventions.join("Sales fell", clause, "because", False, opening_names([clause]).values()) == joined
    )
