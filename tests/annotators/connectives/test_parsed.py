import re

import pytest

from discorpus.annotators.connectives.parsed import examples_in
from discorpus.schemas.tree import Connective


def one(marked, gaps=()):
    """<> holds the arguments, {} the connective, and | starts a further EDU."""
    text = re.sub(r"[<>{}|]", "", marked)
    places = {mark: [] for mark in "<>{}|"}
    for number, found in enumerate(re.finditer(r"[<>{}|]", marked)):
        places[found[0]].append(found.start() - number)
    first, second = zip(places["<"], places[">"], strict=True)
    written = (*places["{"], *places["}"]) or (second[0], second[0])
    connective = Connective(*written, "Temporal.Asynchronous.Precedence", *first, *second)
    (result,) = examples_in("t1_a", text, sorted(places["<"] + places["|"]), [connective], gaps)
    return result


def test_sentences_end_only_where_an_edu_does():
    example = one("Hi\n\n|I think <Dr. Lee left.> |{Then}, <it rained,> |we heard! |Oh well.")
    assert example.target == "I think Dr. Lee left. Then, it rained, we heard!"
    assert example.texts() == ["i think", "dr. Lee left.", "", "", "it rained", "we heard!"]
    assert example.target[example.slot_start : example.slot_end] == "Then"


def test_what_opens_an_argument_becomes_context():
    assert one("<We ate> <and only {then} left.>").texts() == ["", "we ate", "and only", "", "left.", ""]
    assert one("<We ate> <(we left)>").texts() == one("<We ate> |({then} <we left)>").texts()


@pytest.mark.parametrize(
    ("marked", "gaps", "reason"),
    [
        ("<We ate.> <We {then} left.>", [], "overlap"),
        ("{If} <we eat,> <then we leave.>", [], "discontinuous"),
        ("<We ate.>\n\n<We left.>", [9], "omitted_text"),
        ("<We ate.> <[link]>", [], "no_words"),
    ],
)
def test_what_is_dropped(marked, gaps, reason):
    assert one(marked, gaps) == ("t1_a:1:1", reason)


def test_a_gap_outside_the_arguments_does_no_harm():
    assert one("<We ate.> <We left.>", [0, 16]).connective == "none"
