"""Against the real library, with tiny models that it trains here."""

import json
import random
from importlib import import_module

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus import Annotator, DiscorpusError, write_tree
from discorpus.annotators.dipo.parser import place_tree
from discorpus.schemas.relations import relation_class
from discorpus.schemas.subtrees import check_discourse
from discorpus.trainers.evaluation.outputs import Output, Reader
from tests.schemas.tree_strategies import build, discourses

WORDS = ["we", "they", "cats", "left", "ran", "won", "because", "but", ".", ","]
LABELS = {"because": ("causal-cause", "NS"), "but": ("adversative-contrast", "NN")}
TEXTS = ["We  left ,\nbecause cats ran .", "\n They won , but we left 🙂 , because Zoë ran .\r\n", "we", " "]
KINDS = {
    "dmrst": {"segmentation": {}, "freeze_embeddings": False, "freeze_encoder_layers": 0, "stride": 8}
    | {"encoder_lr": 0.01, "val_metric_name": "e2e_full_f1", "labeler_dropout": 0.0, "encoder_dropout": 0.0},
    "topdown_biaffine": {"ffn_hidden_size": 8, "stride": 8},
    "sr_biaffine": {"stride": 8},
    "gen": {
        "backbone": "decoder_only",
        "serialization": "sr",
        "max_input_length": 40,
        "max_output_length": 200,
    },
}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    pytest.importorskip("dipo", reason="needs the dipo extra")
    import torch
    import transformers
    from dipo.rst.parsers import PARSERS

    torch.manual_seed(0)
    root, pick = tmp_path_factory.mktemp("dipo"), random.Random(0).choice
    (root / "trees").mkdir()
    for number, word in enumerate([*LABELS] * 4):
        first, second = (f"{pick(WORDS[:3])} {pick(WORDS[3:6])}" for _ in range(2))
        tree = build([f"{first} ,", f"{word} {second} ."], lambda *_, word=word: (0, *LABELS[word]))
        write_tree(tree, root / "trees" / f"{number}.rs3")
    vocabulary = {word: at for at, word in enumerate(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *WORDS])}
    sizes = {"vocab_size": len(vocabulary), "hidden_size": 32, "intermediate_size": 32}
    sizes |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    for name, config in ("bert", transformers.BertConfig), ("llama", transformers.LlamaConfig):
        kind = transformers.AutoModel if name == "bert" else transformers.AutoModelForCausalLM
        kind.from_config(config(**sizes)).save_pretrained(root / name)
        transformers.BertTokenizer(vocabulary, bos_token="[CLS]", eos_token="[SEP]").save_pretrained(
            root / name
        )

    def train(kind):
        if not (root / kind).exists():
            settings = KINDS[kind] | {
                "train_dir": str(root / "trees"),
                "dev_dir": str(root / "trees"),
                "checkpoint_dir": str(root / kind),
                "model_name": str(root / ("llama" if kind == "gen" else "bert")),
                "curriculum": {"type": "simple", "epochs": 8 if kind == "dmrst" else 1},
                "lr": 0.01,
                "grad_accum": 1,
                "num_warmup_steps": 0,
            }
            config = PARSERS[kind].load_config_cls().from_dict(settings)
            import_module(f"{PARSERS[kind].package}.train_{kind}").train(config)
        return next((root / kind).glob("*/best_model.pt"))

    return train


def links(discourse):
    return [(n.first, n.split + 1, n.last + 1, n.relation, n.nuclearity) for n in discourse.tree]


def segments(discourse):
    return [discourse.text[start:end] for start, end in discourse.edus]


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_gives_sound_trees_and_prints_nothing(trained, kind, capsys):
    annotator = Annotator(f"dipo:{trained(kind).parent}")
    capsys.readouterr()
    annotations = annotator.annotate(TEXTS)
    assert capsys.readouterr().out == ""
    assert [each.text for each in annotations] == TEXTS
    for annotation in annotations:
        check_discourse(annotation)
    assert {node.relation for each in annotations for node in each.tree} <= {"Cause", "Contrast"}
    assert annotator.fingerprints["tree"] != Annotator().fingerprints["tree"]


def test_the_tree_is_the_one_that_dipo_predicts(trained, cli):
    from dipo.rst.parsers.dmrst.modeling_dmrst import DMRSTParser

    file = trained("dmrst")
    theirs = DMRSTParser.from_pretrained(str(file), device="cpu").predict_from_text(TEXTS[1])
    ours = Annotator(f"dipo:{file}").annotate(TEXTS[:2])
    assert segments(ours[1]) == theirs.edu_strings
    assert sorted(links(ours[1])) == sorted(
        (left[0], *right, relation_class(label), kind)
        for (left, right), kind, label in theirs.spans_with_ranges()
    )
    printed = json.loads(cli("parse", "--parser", f"dipo:{file}", "--format", "json", input=TEXTS[0]).stdout)
    assert printed == ours[0].to_dict()
    assert (segments(ours[0]), links(ours[0])) == (
        ["We  left ,", "because cats ran ."],
        [(0, 1, 2, "Cause", "NS")],
    )


def test_it_can_score_a_generators_outputs(trained):
    name = f"dipo:{trained('dmrst')}"
    reader = Reader(name)
    (parsed,) = reader.read([Output(TEXTS[0])])
    assert parsed.discourse.tree == Annotator(name).annotate(TEXTS[:1])[0].tree != []
    assert reader.settings["parser"] == "dipo:best_model.pt"


def test_what_cannot_be_used_is_named(trained, tmp_path):
    import torch

    with pytest.raises(DiscorpusError, match="cannot parse the text of 500 characters"):
        Annotator(f"dipo:{trained('gen')}").annotate(["cats " * 100])
    (tmp_path / "cut.pt").write_bytes(trained("gen").read_bytes()[:999])
    torch.save(
        {"model_state_dict": {}, "config": {"relation_types": [("helburua", "rst")]}}, tmp_path / "eu.pt"
    )
    torch.save(
        {"model_state_dict": {}, "config": {"relation_types": [], "x": tmp_path}}, tmp_path / "object.pt"
    )
    for name, message in {
        "": "has no best_model.pt",
        "absent": "No dipo model is called",
        "cut.pt": "not a dipo checkpoint",
        "object.pt": "weights and settings alone",
        "eu.pt": "Unknown relation 'helburua'",
    }.items():
        with pytest.raises(DiscorpusError, match=message):
            Annotator(f"dipo:{tmp_path / name}").describe()


def test_decoded_edus_are_found_in_the_text():
    text = "Zoë’s HERE 🙂\n\nbut we left."
    placed = place_tree(
        text,
        ["zoe ' s here [UNK]", "", "but we left ."],
        [(0, 1, 3, "Contrast", "NN"), (1, 2, 3, "Cause", "NS")],
    )
    assert (segments(placed), links(placed)) == (
        ["Zoë’s HERE 🙂", "but we left."],
        [(0, 1, 2, "Contrast", "NN")],
    )


@given(discourses(), st.data())
def test_any_copy_of_the_text_gives_a_sound_tree(discourse, data):
    assert place_tree(discourse.text, segments(discourse), links(discourse)) == discourse
    damaged = [data.draw(st.just(segment) | st.text(max_size=4)) for segment in segments(discourse)]
    check_discourse(place_tree(discourse.text, damaged, links(discourse)))
