import gzip
import json

import pytest

import discorpus
from discorpus.annotators.annotator import MAX_CHARACTERS
from discorpus.pipelines.cli.texts import NamedText, in_batches, read_texts
from discorpus.schemas.errors import DiscorpusError

POST = "I sold my old car because the engine failed. Now I ride a bicycle, which my sister gave me."


def json_lines(*texts):
    return "".join(json.dumps({"text": text}) + "\n" for text in texts)


def test_json_has_one_line_a_text_in_order_and_exactly_as_given(cli, tmp_path):
    texts = ["  **Café**\r\n\r\n> quoted &amp; kept\n", "", "half \ud83d\u2028an emoji", POST, "Piped 🙂.\n"]
    (tmp_path / "a.txt").write_bytes(texts[0].encode("utf-8-sig"))
    (tmp_path / "b.jsonl.gz").write_bytes(gzip.compress(json_lines(*texts[1:4]).encode() + b"\n"))
    result = cli(
        "parse", tmp_path / "a.txt", tmp_path / "b.jsonl.gz", "-", "--format", "json", input=texts[4]
    )
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert rows == [discorpus.parse(text).to_dict() for text in texts]
    assert rows[1] == {"text": "", "edus": [], "tree": [], "keyphrases": [], "connectives": []}


def test_the_outline_sends_no_control_sequence(cli):
    text = "Look \x1b[31mhere\x07, \x9b2J because it matters."
    output = cli("parse", input=text).stdout
    assert output == f"{discorpus.parse(text)}\n"
    assert output.replace("\n", "").isprintable()


@pytest.mark.parametrize("name", ["rs3", "dis", "rsd"])
def test_tree_formats_read_back(cli, tmp_path, name):
    (tmp_path / f"tree.{name}").write_text(cli("parse", "--format", name, input=POST).stdout)
    expected = [node._replace(confidence=1.0, label=None) for node in discorpus.parse(POST).tree]
    assert discorpus.read_tree(tmp_path / f"tree.{name}").tree == expected


def test_out_writes_a_file_a_text_and_overwrites_nothing(cli, tmp_path):
    (tmp_path / "posts.jsonl").write_text(json_lines("One", "Two"))
    cli("parse", tmp_path / "posts.jsonl", "--format", "rs3", "--out", tmp_path / "trees")
    assert discorpus.read_tree(tmp_path / "trees/posts-000002.rs3").text == "Two"
    (tmp_path / "post.txt").write_text(POST)
    assert "already exists" in cli("parse", tmp_path / "post.txt", "--out", tmp_path, ok=False).stderr
    assert (tmp_path / "post.txt").read_text() == POST


def test_results_before_a_bad_line_are_printed(cli, tmp_path):
    (tmp_path / "posts.jsonl").write_text(json_lines("One", "Two") + '{"text": "cut')
    result = cli("parse", tmp_path / "posts.jsonl", "--format", "json", ok=False)
    assert len(result.stdout.splitlines()) == 2
    assert "posts.jsonl, line 3: not valid JSON" in result.stderr


def test_an_unknown_parser_is_an_error(cli):
    assert "No parser is called 'best'" in cli("parse", "--parser", "best", input=POST, ok=False).stderr


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", None, "does not exist"),
        ("a.txt", b"caf\xe9 au lait", "not UTF-8"),
        ("a.txt", "Hello".encode("utf-16"), "not UTF-8"),
        pytest.param("a.txt", b"a" * (MAX_CHARACTERS + 1), "longer than the limit", id="long"),
        ("a.csv", b"text\nHello", "not a text or .jsonl file"),
        ("a.jsonl", b'\n{"body": "Hello"}', 'line 2 has no "text"'),
        ("a.jsonl", b'{"text": null}', "line 1.*not a string"),
        pytest.param("a.jsonl.gz", gzip.compress(b'{"text": "Hello"}\n')[:-9], "truncated", id="cut"),
    ],
)
def test_bad_input_is_named_with_the_cause(tmp_path, name, content, cause):
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(discorpus.DiscorpusError, match=f"{name}.*{cause}"):
        list(read_texts([tmp_path / name]))


def test_batches_read_no_further_than_they_need():
    texts = iter([NamedText("name", "four")] * 10)
    assert len(next(in_batches(texts, 100))) == 3
    assert len(list(texts)) == 7


def test_every_command_that_takes_dipo_says_so(cli):
    for command in ["build"], ["parse"], ["evaluate", "parser"]:
        assert "dipo:NAME" in cli(*command, "--help").stdout


def test_an_overlong_line_is_named_as_such(tmp_path, monkeypatch):
    monkeypatch.setattr("discorpus.schemas.json_lines.MAX_RECORD_BYTES", 2**21)
    (tmp_path / "posts.jsonl").write_text(json.dumps({"text": "Fine.", "other": "x" * 2**21}))
    with pytest.raises(DiscorpusError, match="line 1: is larger than the limit"):
        list(read_texts([tmp_path / "posts.jsonl"]))
