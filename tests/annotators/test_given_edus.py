import json

import numpy as np
import pytest

import discorpus
from discorpus import DiscorpusError
from discorpus.pipelines.cli.texts import read_texts
from discorpus.schemas.subtrees import check_discourse

TEXT = "I sold my car because it cannot run.\n\nNow I walk, and I like it."
# Not the parser's own: the last holds two clauses.
EDUS = ["I sold my car", "because it cannot run.", "Now I walk, and I like it."]
OFFSETS = [(0, 13), (14, 36), (38, 64)]


@pytest.mark.parametrize(
    "edus",
    [
        EDUS,
        OFFSETS,
        [(np.int64(start), float(end)) for start, end in OFFSETS],
        [{"start": start, "end": end} for start, end in OFFSETS],
        ["I sold my car", "because it can not run .", "Now I walk , and I like it ."],
    ],
)
def test_a_tree_is_built_over_the_given_edus(edus):
    result = discorpus.parse(TEXT, edus=edus)
    check_discourse(result)
    assert result.edus == OFFSETS != discorpus.parse(TEXT).edus
    assert result.tree[1].relation == "Cause"


def test_the_text_can_be_left_out_and_an_edu_can_end_inside_a_word():
    assert discorpus.parse(edus=EDUS).text == " ".join(EDUS)
    result = discorpus.parse("I can't, because", edus=["I", "c", "a", "n't", ",", "be", "cause"])
    check_discourse(result)
    assert len(result.tree) == 6


@pytest.mark.parametrize(
    ("edus", "cause"),
    [
        (EDUS[:2], "goes on with 'NowIwalk"),
        (EDUS[::-1], "in order"),
        ([*EDUS, " "], "EDU 4 is blank"),
        ([(0, 13), (14, 99)], "EDU 2 runs from 14 to 99, in a text of 64 characters"),
        ([(0, 13.5)], "EDU 1 is"),
        ([(0, float("inf"))], "EDU 1 is"),
        (TEXT, "Give a list"),
    ],
)
def test_edus_that_do_not_fit_are_refused(edus, cause):
    with pytest.raises(DiscorpusError, match=cause):
        discorpus.parse(TEXT, edus=edus)


def test_the_command_takes_lines_json_and_unannotated_rs3(cli, tmp_path):
    segments = "".join(f'<segment id="{n}">{edu}</segment>' for n, edu in enumerate(EDUS))
    files = {
        "a.txt": "{} \r\n{}\r\n\r\n{}\r\n".format(*EDUS),
        "b.jsonl": json.dumps({"edus": EDUS}) + "\n" + json.dumps({"text": TEXT, "edus": OFFSETS}),
        "c.rs3": f"<rst><body>{segments}</body></rst>",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content, newline="")
    discorpus.write_tree(discorpus.parse(edus=EDUS), tmp_path / "d.dis")
    output = cli("parse", "--edus", "--format", "json", *sorted(tmp_path.iterdir())).stdout
    rows = [json.loads(line) for line in output.splitlines()]
    assert [[row["text"][edu["start"] : edu["end"]] for edu in row["edus"]] for row in rows] == [EDUS] * 5
    assert rows[0]["text"] == TEXT


def test_a_line_without_edus_is_named(tmp_path):
    (tmp_path / "a.jsonl").write_text('{"text": "Hello."}')
    with pytest.raises(DiscorpusError, match='line 1 has no "edus"'):
        list(read_texts([tmp_path / "a.jsonl"], segmented=True))
