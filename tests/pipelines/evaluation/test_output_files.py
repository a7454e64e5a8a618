import json

import pytest
from typer.testing import CliRunner

from discorpus.pipelines.cli.app import app
from discorpus.pipelines.cli.commands import evaluation  # noqa: F401  (it registers the command)
from discorpus.pipelines.evaluation.files import MAX_CHARACTERS, read_outputs
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.evaluation.outputs import Output, as_json_lines
from discorpus.trainers.generator.generator import GeneratedText as Generated
from discorpus.trainers.generator.plans.notation import read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan

TEXT = "If it rains, we stay at home."
PLAN = Plan(read_brackets("(Condition:SN _ _)"), [Phrase("home", 1), Phrase("snow")], "Rain")


def test_our_own_lines_are_read_back(tmp_path):
    outputs = [Output(TEXT, "A\u2028b.", PLAN, "t1_a", "recall"), Output("", plan=Plan((), []))]
    (path := tmp_path / "outputs.jsonl").write_text(as_json_lines(outputs))
    assert read_outputs(path) == outputs
    path.write_text(json.dumps(Generated(TEXT, PLAN, True).to_dict()))
    assert read_outputs(path) == [Output(TEXT, plan=PLAN)]
    path.write_text(
        json.dumps([each.to_dict() for each in outputs], indent=2).replace('"edu": 1', '"edu": 1.0')
    )
    assert read_outputs(path) == outputs
    assert type(read_outputs(path)[0].plan.keyphrases[0].edu) is int


def test_blank_lines_keep_outputs_beside_their_references(tmp_path):
    (outputs := tmp_path / "ctrl.txt").write_bytes(b"\xef\xbb\xbfOne.\r\n\r\nThree.\r\n\r\n")
    (references := tmp_path / "gold.txt").write_text("1\n2\n3")
    pairs = [(each.text, each.reference) for each in read_outputs(outputs, references)]
    assert pairs == [("One.", "1"), ("", "2"), ("Three.", "3")]
    references.write_text("1\n2\n")
    with pytest.raises(DiscorpusError, match=r"3 outputs, and .* 2 references"):
        read_outputs(outputs, references)
    references.write_text("1\n2\n3\n4\n")
    assert read_outputs(outputs, references)[-1] == Output("", "4")


def test_a_runs_outputs_give_their_references_and_not_their_texts(tmp_path):
    ours = [Output("Ours.", "A person's."), Output("A sweep.", experiment="length")]
    (references := tmp_path / "outputs.jsonl").write_text(as_json_lines(ours))
    (outputs := tmp_path / "ctrl.txt").write_text("Theirs.")
    assert read_outputs(outputs, references) == [Output("Theirs.", "A person's.")]
    references.write_text('{"tgt": "A person\'s."}')
    with pytest.raises(DiscorpusError, match='Keep the references under "reference"'):
        read_outputs(outputs, references)


def test_json_is_never_scored_as_prose(tmp_path):
    path = tmp_path / "system.out"
    for saved in json.dumps(["One.", "Two."]), json.dumps([{"text": "One."}, {"text": "Two."}], indent=2):
        path.write_text(saved)
        assert [each.text for each in read_outputs(path)] == ["One.", "Two."]
    for printed in {"text": "One."}, ["One."], [{"text": "One."}]:
        path.write_text(str(printed))
        with pytest.raises(DiscorpusError, match=r"system\.out"):
            read_outputs(path)
    path.write_text('["The", "cat"]\n["A", "dog"]\n')
    with pytest.raises(DiscorpusError, match=r"line 1: .* not a JSON object"):
        read_outputs(path)
    path.write_text("[WP] One.")
    assert read_outputs(path) == [Output("[WP] One.")]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('{"text": "a"', "not valid JSON"),
        ('{"output": "a"}', r"found output.*--field"),
        ('{"text": null}', "not a string"),
        ('{"text": "a", "tree": "(Joint _)"}', "needs 2 children"),
        ('{"text": "a", "tree": [{"first": 0}]}', "plan is malformed"),
        ('{"text": "a", "keyphrases": "tea"}', "plan is malformed"),
        ('{"text": "a", "keyphrases": [{"text": "b", "edu": 3}]}', "no tree"),
        ('{"text": "a", "tree": "(? _ _)", "keyphrases": [{"text": "b", "edu": 2}]}', "EDU 2, .* 0 to 1"),
        pytest.param(json.dumps({"text": "a" * (MAX_CHARACTERS + 1)}), "limit", id="long"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, cause):
    (path := tmp_path / "outputs.jsonl").write_text('{"text": "Fine."}\n' + line)
    with pytest.raises(DiscorpusError, match=f"outputs.jsonl, line 2: .*{cause}"):
        read_outputs(path)


def test_the_command_scores_files_side_by_side(tmp_path):
    markup = "<script>alert(1)</script>"
    for name, text in {"good": TEXT, "poor": markup}.items():
        (tmp_path / name).write_text(as_json_lines([Output(text, TEXT, PLAN)]))
    files = [str(tmp_path / name) for name in ("good", "poor")]
    skipped = [f"--skip={name}" for name in ("grammar", "focus", "meteor")]
    arguments = ["evaluate", "generator", *files, *skipped, f"--out={tmp_path / 'out'}"]
    printed = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
    assert printed == json.loads((tmp_path / "out" / "scores.json").read_text())
    good, poor = (system["metrics"] for system in printed["systems"])
    assert good["edit_distance"]["scores"]["complete"] == 0 < poor["edit_distance"]["scores"]["complete"]
    assert good["bleu"]["scores"]["bleu_4"] == good["ms_jaccard"]["scores"]["ms_jaccard_4"] == 100
    assert good["keyphrase_coverage"]["scores"] == {"phrases": 0.5, "phrase_words": 0.5, "in_place": 1}
    page = (tmp_path / "out" / "report.html").read_text()
    assert "Recall by relation" in page
    assert "it was skipped" in page
    assert "&lt;script&gt;alert" in page
    assert markup not in page


def test_accents_are_read_alike_however_they_are_encoded(tmp_path):
    apart = "cafe\u0301"
    row = {"text": apart, "reference": apart, "keyphrases": [apart, {"text": apart}]}
    (tmp_path / "outputs.jsonl").write_text(json.dumps(row))
    (output,) = read_outputs(tmp_path / "outputs.jsonl")
    assert {output.text, output.reference, *(each.text for each in output.plan.keyphrases)} == {"caf\xe9"}
