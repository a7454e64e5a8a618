import shutil
from dataclasses import replace

import pytest

from discorpus import DiscorpusError
from discorpus.annotators.parser import parser as parser_module
from discorpus.annotators.parser.encoding import TextEncoder
from discorpus.annotators.parser.loading import SHIPPED, find_model, load_parser, measured_scores
from discorpus.schemas.subtrees import check_discourse
from discorpus.trainers.parser.evaluation import evaluate_parser

PLAIN_CASES = [
    (["If it rains tomorrow,", "we will stay at home."], "Condition", "SN"),
    (["The manager said", "that the shop would close early."], "Attribution", "SN"),
    (["She saved every penny", "to buy a new bicycle."], "Enablement", "NS"),
    (["Although the film was long,", "we enjoyed it."], "Contrast", "SN"),
]


@pytest.fixture(scope="module")
def parser():
    return load_parser(find_model("default"))


@pytest.mark.parametrize("name", SHIPPED)
def test_plain_relations_are_found(name):
    parsed = load_parser(find_model(name)).parse([" ".join(edus) for edus, _, _ in PLAIN_CASES])
    assert [
        ([each.text[start:end] for start, end in each.edus], each.tree[0].relation, each.tree[0].nuclearity)
        for each in parsed
    ] == PLAIN_CASES


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I sold my car because it broke.", ("because", "Reason", "I sold my car", "it broke.")),
        ("i sold my car bc it broke", ("bc", "Reason", "i sold my car", "it broke")),
        ("If it rains, we will stay.", ("If", "Arg2-as-cond", "we will stay.", "it rains,")),
        (
            "It is late. Before you leave, lock the door.",
            ("Before", "Precedence", "lock the door.", "you leave,"),
        ),
        (
            "Water is scarce, however most of the planet is sea.",
            ("however", "Arg2-as-denier", "Water is scarce,", "most of the planet is sea."),
        ),
    ],
)
def test_plain_connectives_are_found(parser, text, expected):
    (found,) = (each for each in parser.parse([text])[0].connectives if each.is_explicit)
    words, arg1, arg2 = (text[slice(*span)] for span in (found[:2], found[3:5], found[5:7]))
    assert (words, found.sense.split(".")[-1], arg1, arg2) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("I overslept, so that's why I was late.", ["so"]),
        ("He left early so that we could sleep.", ["so that"]),
        ("We paid a lot for this. Where is the return?", []),
        ("I quit in May. Since then, I have slept well.", []),
        ("I would say no. After all, nobody asked.", []),
        ("We left after all the guests had gone.", ["after"]),
    ],
)
def test_lookalikes_are_not_connectives(parser, text, expected):
    found = parser.parse([text])[0].connectives
    assert [text[each.start : each.end] for each in found if each.is_explicit] == expected


def test_connectives_are_the_same_when_linked_in_parts(parser, monkeypatch):
    texts = ["I ran because it rained, but he stayed. If he calls, tell him."]
    (whole,) = parser.parse(texts)
    monkeypatch.setattr("discorpus.annotators.parser.connectives.ANCHORS_AT_ONCE", 2)
    assert len(whole.connectives) > 2 and parser.parse(texts) == [whole]


def test_words_that_join_no_clauses_are_not_connectives(parser):
    parsed = parser.parse(
        ["But I like salt and pepper, which I buy in bulk.", "Rome fell in 476. It grew in 50 BC."]
    )
    assert not any(each.is_explicit for text in parsed for each in text.connectives)


def test_fast_gives_every_output_from_the_shared_word_table_on_both_backends():
    from discorpus.annotators.parser.backends.torch_backend import TorchBackend
    from discorpus.trainers.parser.checkpoint import Checkpoint

    model, text = find_model("fast"), "I sold my old car because the engine failed."
    checkpoint = Checkpoint.load(model)
    tables = [
        each.network.pieces.transformer.get_input_embeddings().weight
        for each in (checkpoint, Checkpoint.load(find_model("default")))
    ]
    assert tables[0].allclose(tables[1], atol=1e-3) and checkpoint.config.word_table_in is None
    in_int8 = load_parser(model)
    encoder = TextEncoder(checkpoint.tokenizer, model.config)
    on_torch = replace(in_int8, backend=TorchBackend(checkpoint.network, model.config, encoder, "cpu"))
    for each in in_int8, on_torch:
        ((parsed, tagged),) = each.parse_and_tag([text])
        assert parsed.tree[0].label == "causal-cause"
        assert parsed.connectives[0][:3] == (18, 25, "Contingency.Cause.Reason")
        assert (2, 5) in tagged.chunks


def test_sentences_are_found_without_case_or_punctuation(parser):
    edus = ["i went to the store", "because we were out of milk", "but it was closed"]
    (parsed,) = parser.parse([" ".join(edus)])
    assert [parsed.text[start:end] for start, end in parsed.edus] == edus


def test_no_edu_or_phrase_crosses_a_paragraph(parser):
    ((parsed, tagged),) = parser.parse_and_tag(
        ["Use a library, such as:\n\nApache Commons\n\nargs4j\n\nArgParser"]
    )
    phrases = [(tagged.starts[start], tagged.ends[end - 1]) for start, end in tagged.chunks + tagged.entities]
    assert phrases and not any("\n" in parsed.text[start:end] for start, end in phrases + parsed.edus)


@pytest.mark.parametrize(
    "text", ["...\n\nI left.\n\n---\n\n* * *\n\nShe stayed.\n\n:)", 'He said: - "( no! )" ... !!! 😂 Fine.']
)
def test_no_edu_is_mere_punctuation(parser, text):
    (parsed,) = parser.parse([text])
    check_discourse(parsed)
    assert len(parsed.edus) > 1 and all(any(map(str.isalnum, text[slice(*edu)])) for edu in parsed.edus)


def test_the_tagging_heads_give_lemmas_chunks_and_entities(parser):
    (tagged,) = parser.tag(["The children bought red apples in New York. They were cheap."])
    content = [(lemma, tag) for lemma, tag in zip(tagged.lemmas, tagged.tags, strict=True) if tag]
    assert content[:4] == [("child", "NOUN"), ("buy", "VERB"), ("red", "ADJ"), ("apple", "NOUN")]
    assert (tagged.sentences, tagged.entities) == ([0, 9], [(6, 8)])
    assert tagged.chunks == [(0, 2), (3, 5), (6, 8), (9, 10)]


def test_a_text_past_the_edu_limit_keeps_its_surest_boundaries(parser, monkeypatch):
    monkeypatch.setattr(parser_module, "MAX_EDUS", 20)
    (parsed,) = parser.parse(["I ran home. " * 200])
    check_discourse(parsed)
    assert len(parsed.edus) == 20


@pytest.mark.parametrize(("name", "megabytes"), [("default", 50), ("fast", 15), ("accurate", 20)])
def test_shipped_models_stay_small(name, megabytes):
    assert sum(file.stat().st_size for file in SHIPPED[name].iterdir()) < megabytes * 1e6


@pytest.mark.parametrize("file", ["parser.json", "pieces.onnx", "tokenizer.json", "lemmas.json"])
def test_a_damaged_model_is_an_error(tmp_path, file):
    folder = shutil.copytree(SHIPPED["default"], tmp_path / "damaged")
    (folder / file).write_bytes((folder / file).read_bytes()[:300])
    with pytest.raises(DiscorpusError, match="damaged"):
        load_parser(find_model(str(folder)))


def test_an_unknown_name_lists_the_choices():
    with pytest.raises(DiscorpusError, match="default, fast, accurate"):
        find_model("acurate")


def test_accuracy_on_gum_dev(real_data):
    scores = evaluate_parser(real_data / "gum")
    assert scores["texts"] == 200
    assert scores["seg"] >= 94 and scores["span"] >= 68 and scores["full"] >= 41
    assert all(abs(band["confidence"] - band["right"]) < 0.1 for band in scores["by_confidence"])
    explicit, implicit = (scores["connectives"][kind] for kind in ("explicit", "implicit"))
    assert explicit["span"] >= 89 and explicit["sense"] >= 73 and explicit["arguments"] >= 69
    assert implicit["sense"] > 2 * implicit["majority"]["sense"]
    assert scores["label_where_class_is_right"] >= 91
    assert (
        abs(measured_scores("default")["by_relation"]["Cause"]["f1"] - scores["by_relation"]["Cause"]["f1"])
        < 2
    )
    assert scores["by_share_kept"][2]["full"] > scores["full"] + 3
