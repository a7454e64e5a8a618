import gzip

import pytest
from tokenizers import Tokenizer, models, pre_tokenizers

from discorpus.pipelines.sources import Malformed, ReadOptions, find_sources
from discorpus.pipelines.sources.tasks.detokenise import detokenise
from discorpus.pipelines.sources.tasks.pairs import PairsSource, opening
from discorpus.schemas.errors import DiscorpusError


def pairs(path, max_pairs=None, **options):
    (source,) = find_sources([path], path / "downloads")
    task = PairsSource(source.path, source.name, source, max_pairs, None, "")
    return list(task.read(ReadOptions(passthrough=("phrases", "claims", "split", "source_id"), **options)))


def test_replies_to_one_title_share_a_thread_and_keep_their_ids(write_lines):
    titles = {"a": "CMV: Tea is best.", "b": "tea is best CMV", "c": "CMV: Tea is worst."}
    rows = [
        {"id": id_, "thread_id": id_ * 2, "title": title, "argument": "No."} for id_, title in titles.items()
    ]
    first, second, third, alone = pairs(write_lines(*rows, {"id": "d", "text": "No title."}))
    assert (first.id, first.title, first.text) == ("t1_a", titles["a"], "No.")
    assert first.thread_id == second.thread_id != third.thread_id
    assert alone.thread_id == alone.id
    assert len(pairs(write_lines(*rows), max_pairs=2)) == 2


def test_tables_are_split_by_prompt_too(tmp_path):
    (path := tmp_path / "pairs.csv").write_text("question,answer\nWhy?,Because.\nwhy,No reason.\n")
    first, second = pairs(path, columns={"title": "question", "text": "answer"})
    assert first.thread_id == second.thread_id
    assert first.id != second.id


def test_pair(write_lines):
    template = ["<s>", None, "Ġgreen", "Ġte", "a", None, None, "Ġcaf", "Ã©", "</s>"]
    row = {"id": 7, "prompt": "CMV: Tea", "tgt": "Try green tea at a café.", "kp_set_str": "a <s> b c"}
    path = write_lines(row | {"template": template}, row | {"tgt": "No."}, name="refinement_dev.jsonl")
    first, second = pairs(path)
    assert (first.title, first.text) == ("CMV: Tea", row["tgt"])
    assert first.extra == {"phrases": ["green tea", "café"], "claims": None, "split": "dev", "source_id": 7}
    assert second.extra["phrases"] == ["a", "b c"]
    assert first.id != second.id


def test_dyploc(write_lines):
    branches = [
        {"concepts": ["leaf", "brew"], "target_entity": "Green_tea", "claims": "Tea is old."},
        None,
        {"concepts": ["brew"], "target_entity": None, "claims": ["Tea is cheap."]},
    ]
    row = {
        "id": "x",
        "title": "Tea",
        "reference_sentences": ["One.", "Two.", "Three."],
        "branch_input": branches,
    }
    (record,) = pairs(write_lines(row, name="cmv.test.with_op.jsonl"))
    assert (record.title, record.text, record.extra["split"]) == ("Tea", "One. Two. Three.", "test")
    assert record.extra["phrases"] == ["leaf", "brew", "Green tea"]
    assert record.extra["claims"] == ["Tea is old.", "Tea is cheap."]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"tgt": "A."}, "prompt is missing"),
        ({"prompt": "A", "tgt": "B", "template": [4, None]}, "template is not a list of strings"),
        ({"prompt": "A", "story": None}, "story is not a string"),
        ({"reference_sentences": ["A."], "branch_input": ["x"]}, "branch_input is not a list of objects"),
    ],
)
def test_a_bad_row_names_its_fault(write_lines, row, cause):
    (item,) = pairs(write_lines(row))
    assert isinstance(item, Malformed)
    assert (item.line, item.cause) == (1, cause)


def test_writing_prompts_in_two_files(tmp_path, read):
    prompts, stories = tmp_path / "valid.wp_source.gz", tmp_path / "valid.wp_target"
    prompts.write_bytes(gzip.compress(b"[ WP ] You ca n't sleep .\r\n[ EU ] You can't sleep\r\n\r\n"))
    with pytest.raises(DiscorpusError, match=r"needs valid\.wp_target beside it"):
        read(prompts)
    stories.write_text("`` Go , '' I said . <newline> <newline> He did n't .\nThe end .")
    first, second = pairs(tmp_path)
    assert (first.title, first.text) == ("You can't sleep.", '"Go," I said.\n\nHe didn\'t.')
    assert (first.thread_id, first.extra["split"]) == (second.thread_id, "valid")
    assert pairs(prompts) == pairs(stories) == [first, second]
    stories.write_text("One story .\n")
    with pytest.raises(DiscorpusError, match="ends at line 1"):
        pairs(tmp_path)


@pytest.mark.parametrize(
    ("tokens", "text"),
    [
        ("I 'm gon na pay $ 5 ( or 10 % ) ...", "I'm gonna pay $5 (or 10%)..."),
        ("“ That ’ s * not * it ! ”", "“That’s *not* it!”"),
        ("[ A song ] ( http : //a.example/b ? c=d )", "[A song](http://a.example/b?c=d)"),
        ("She said \"it's .5 of *the* dogs' *food*\".", None),
        ("A *big* and *bad* wolf, 2 * 3.", None),
    ],
)
def test_detokenising(tokens, text):
    assert detokenise(tokens) == (text or tokens)


def test_openings_end_with_a_sentence_or_else_a_word():
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, "?"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    text = 'One two three. "Pi is 3.14!" Six.'
    openings = [opening(text, tokenizer, tokens) for tokens in (2, 4, 10, 11, 13)]
    assert openings == ["One two", "One two three.", "One two three.", text[:-5], text]
