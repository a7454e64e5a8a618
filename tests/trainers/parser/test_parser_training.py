import json
import random
import shutil

import numpy as np
import onnx
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

from discorpus import DiscorpusError, write_tree
from discorpus.annotators.parser.backends.torch_backend import TorchBackend, encode_edus, encode_pieces
from discorpus.annotators.parser.encoding import TextEncoder, word_spans
from discorpus.annotators.parser.loading import SHIPPED, find_model, load_parser
from discorpus.annotators.parser.parser import Parser
from discorpus.schemas.subtrees import subtree
from discorpus.schemas.tree import Discourse, Edu, Node
from discorpus.trainers.parser.checkpoint import Checkpoint
from discorpus.trainers.parser.data.examples import gold_example, roughened
from discorpus.trainers.parser.data.lessons import lesson_example, read_lessons
from discorpus.trainers.parser.export import quantise_parser
from discorpus.trainers.parser.scoring import score
from discorpus.trainers.parser.settings import ParserSettings
from discorpus.trainers.parser.teaching import teach
from discorpus.trainers.parser.training import train_parser

CLAUSES = [
    f"{who} {did}" for who in ("dogs", "cats", "we", "they") for did in ("ran", "slept", "ate", "left")
]
RELATION_OF = {"because": ("Cause", "NS"), "but": ("Contrast", "NN")}


def toy_discourse(seed):
    """Two sentences, each of two clauses whose relation follows from the word between them."""
    draw = random.Random(seed)
    links = draw.choices(list(RELATION_OF), k=2)
    parts = [part for link in links for part in (draw.choice(CLAUSES), f"{link} {draw.choice(CLAUSES)}.")]
    starts = np.cumsum([0, *(len(part) + 1 for part in parts)]).tolist()
    tree = [
        Node(0, 1, 3, "", "Joint", "NN"),
        Node(0, 0, 1, "L", *RELATION_OF[links[0]]),
        Node(2, 2, 3, "R", *RELATION_OF[links[1]]),
    ]
    return Discourse(" ".join(parts), [Edu(starts[n], starts[n + 1] - 1) for n in range(4)], tree)


UNSEEN = [toy_discourse(seed) for seed in range(100, 120)]


def full_score(folder):
    return score(UNSEEN, load_parser(find_model(str(folder))).parse([each.text for each in UNSEEN]))["full"]


@pytest.fixture(scope="module")
def treebank(tmp_path_factory):
    folder = tmp_path_factory.mktemp("treebank")
    for seed in range(40):
        write_tree(toy_discourse(seed), folder / f"{seed}.{'rs3' if seed % 2 else 'dis'}")
    return folder


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    torch.manual_seed(0)
    BertModel(
        BertConfig(hidden_size=32, num_hidden_layers=1, num_attention_heads=2, intermediate_size=64)
    ).save_pretrained(folder)
    special = {f"{name}_token": f"[{name.upper()}]" for name in ("cls", "sep", "unk")}
    tokenizer_file = str(SHIPPED["default"] / "tokenizer.json")
    PreTrainedTokenizerFast(tokenizer_file=tokenizer_file, **special).save_pretrained(folder)
    return str(folder)


def quick(model, **changes):
    return ParserSettings(
        **{"model": model, "max_steps": 60, "step_words": 60, "learning_rate": 3e-3} | changes
    )


@pytest.fixture(scope="module")
def trained(tmp_path_factory, treebank, encoder):
    out = tmp_path_factory.mktemp("parser")
    return out, train_parser([treebank], out, quick(encoder))


def test_a_toy_grammar_is_learnt_and_survives_quantising(trained):
    out, run = trained
    assert (out / "pieces.onnx").exists()
    assert full_score(out) == full_score(run.folder) == 100


def test_a_finished_run_is_not_repeated(trained, treebank, encoder):
    out, run = trained
    written = (run.folder / "weights.safetensors").stat().st_mtime_ns
    assert train_parser([treebank], out, quick(encoder)) == run
    assert (run.folder / "weights.safetensors").stat().st_mtime_ns == written


def test_evaluate_prints_scores(trained, treebank, cli):
    scores = json.loads(cli("evaluate", "parser", treebank, "--parser", trained[0]).stdout)
    assert (scores["texts"], scores["seg"], scores["full"]) == (40, 100, 100)


def test_an_adapter_leaves_the_base_weights_out_until_it_is_quantised(tmp_path, treebank, encoder, cli):
    base, adapter, whole = shutil.copytree(encoder, tmp_path / "base"), tmp_path / "lora", tmp_path / "int8"
    train_parser([treebank], adapter, quick(str(base), lora_rank=4))
    assert full_score(adapter) == 100
    assert b"word_embeddings" not in (adapter / "weights.safetensors").read_bytes()

    cli("quantise", adapter, "--out", whole)
    shutil.rmtree(base)
    assert full_score(whole) == 100
    assert sorted(tmp_path.iterdir()) == [whole, adapter]


def test_quantising_replaces_nothing_and_is_done_once(tmp_path, trained):
    with pytest.raises(DiscorpusError, match="quantised already"):
        quantise_parser(str(trained[0]), tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(DiscorpusError, match="empty or new folder"):
            quantise_parser(str(trained[1].folder), out)


def test_a_student_learns_trees_and_tags_from_lessons(tmp_path, trained, encoder):
    pq.write_table(
        pa.table({"text": [toy_discourse(n).text for n in range(60)] + [" "]}), tmp_path / "t.parquet"
    )
    teach(
        [tmp_path / "t.parquet"],
        tmp_path / "lessons.parquet",
        [str(trained[0]), str(trained[1].folder), "spacy"],
    )
    # The one gold tree has no Cause, so only the lessons can teach it.
    gold = next(each for each in map(toy_discourse, range(40)) if "because" not in each.text)
    write_tree(gold, tmp_path / "gold.rs3")
    settings = quick(encoder, lesson_ratio=5)
    train_parser([tmp_path / "gold.rs3"], tmp_path / "student", settings, tmp_path / "lessons.parquet")
    assert full_score(tmp_path / "student") == 100
    (tagged,) = load_parser(find_model(str(tmp_path / "student"))).tag(["dogs ran but cats slept."])
    assert tagged.lemmas == ["dog", "run", "but", "cat", "sleep", "."]


def test_a_few_lessons_do_not_cost_a_parser_its_lemmas(tmp_path, treebank):
    pq.write_table(pa.table({"text": ["Two geese honked because we left."] * 2}), tmp_path / "t.parquet")
    teach([tmp_path / "t.parquet"], lessons := tmp_path / "lessons.parquet", ["default", "spacy"])
    train_parser([treebank], tmp_path / "adapted", quick("default", max_steps=1), lessons, export=False)
    before, after = find_model("default").lemmas(), find_model(str(tmp_path / "adapted")).lemmas()
    assert after["NOUN"]["children"] == "child"
    assert all(before[tag].items() <= after[tag].items() for tag in before)


def test_a_lesson_keeps_the_teachers_doubt_about_boundaries(tmp_path):
    text = "We left because it rained, trying to stay dry and to find a place to eat that was open."
    pq.write_table(pa.table({"text": [text]}), tmp_path / "texts.parquet")
    teach([tmp_path / "texts.parquet"], tmp_path / "lessons.parquet", ["default"])
    example = lesson_example(read_lessons([tmp_path / "lessons.parquet"]), 0)
    odds = dict(zip((start for start, _ in word_spans(text)), example.boundary_odds, strict=True))
    assert [start for start, chance in odds.items() if start and chance > 0.5] == list(example.edu_starts[1:])
    assert any(0 < chance < 1 for chance in odds.values())


def test_only_the_texts_that_the_student_doubts_are_taught(tmp_path, cli):
    hard = "We left trying to stay dry and to find a place to eat that was open as we had planned to do."
    texts = ["The cat sat on the mat.", hard, "Paris is the capital of France."]
    pq.write_table(pa.table({"text": texts}), source := tmp_path / "texts.parquet")
    lessons = tmp_path / "lessons.parquet"
    cli("teach", source, "--out", lessons, "--teacher", "default", "--hardest", len(hard.split()))
    assert read_lessons([lessons])["text"].to_pylist() == [hard]
    teach([source], lessons, ["default"], hardest=1000)
    assert read_lessons([lessons])["text"].to_pylist() == texts
    with pytest.raises(DiscorpusError, match="dipo:some/model gives none"):
        teach([source], lessons, ["dipo:some/model"])


def write_toy_gum(folder):
    """The toy trees with GUM's labels, and GDTB's files for them. A first sentence's Cause is a result."""
    senses = {"because": "Contingency.Cause.Reason", "but": "Comparison.Contrast"}
    for name in "rs4", "gdtb/gold/00", "gdtb/raw/00":
        (folder / name).mkdir(parents=True)
    for seed in range(40):
        toy, name, rows = toy_discourse(seed), f"GUM_toy_{seed}", []
        write_tree(with_gum_labels(toy).with_fine_labels(), folder / "rs4" / f"{name}.rs3")
        for left, right in toy.edus[:2], toy.edus[2:]:
            word = toy.text[right.start :].split()[0]
            end = right.start + len(word)
            fields = {0: "Explicit", 1: f"{right.start}..{end}", 7: word, 8: senses[word]}
            fields |= {14: f"{left.start}..{left.end}", 20: f"{end + 1}..{right.end}"}
            rows.append("|".join(fields.get(number, "") for number in range(34)))
        (folder / "gdtb/gold/00" / name).write_text("\n".join(rows))
        (folder / "gdtb/raw/00" / name).write_text(toy.text)
    return folder


def with_gum_labels(toy):
    def label(node):
        if node.relation == "Cause":
            return "causal-cause" if node.first else "causal-result"
        return {"Joint": "joint-list", "Contrast": "adversative-contrast"}[node.relation]

    return Discourse(toy.text, toy.edus, [node._replace(label=label(node)) for node in toy.tree])


def in_format_1(parser, folder):
    shutil.copytree(parser, folder)
    config = json.loads((folder / "parser.json").read_text()) | {"format_version": 1}
    del config["attention_heads"], config["word_table_in"]
    (folder / "parser.json").write_text(json.dumps(config))
    splits = onnx.load(folder / "splits.onnx")
    del splits.graph.node[-1].input[-1]  # It gave no states of nodes.
    splits.graph.output[0].type.tensor_type.ClearField("shape")
    onnx.save(splits, folder / "splits.onnx")
    return folder


def test_an_old_parser_still_parses_and_can_be_given_heads(tmp_path, trained):
    old = in_format_1(trained[0], tmp_path / "old")
    assert full_score(old) == 100
    text = "cats ran because we left. dogs ate because they slept."
    (before,) = load_parser(find_model(str(old))).parse([text])
    assert (before.connectives, {node.label for node in before.tree}) == ([], {None})

    settings = ParserSettings(model=str(old), heads_only=True)
    train_parser([write_toy_gum(tmp_path / "gum")], tmp_path / "out", settings)
    assert (tmp_path / "out/pieces.onnx").read_bytes() == (trained[0] / "pieces.onnx").read_bytes()
    (after,) = load_parser(find_model(str(tmp_path / "out"))).parse([text])
    assert [node.label for node in after.tree] == ["joint-list", "causal-result", "causal-cause"]
    assert after.connectives[0][:7] == (9, 16, "Contingency.Cause.Reason", 0, 8, 17, 25)
    assert len(after.connectives) == 2


def test_heads_run_on_torch_and_survive_quantising(tmp_path, trained):
    gum, unquantised = write_toy_gum(tmp_path / "gum"), str(trained[1].folder)
    train_parser(gum, tmp_path / "torch", model=unquantised, heads_only=True, export=False)
    quantise_parser(tmp_path / "torch", tmp_path / "int8")
    for name in "torch", "int8":
        parser = load_parser(find_model(str(tmp_path / name)))
        (parsed,) = parser.parse(["cats ran because we left. dogs ate but they slept."])
        assert isinstance(parser.backend, TorchBackend) == (name == "torch")
        assert parsed.tree[1].label == "causal-result"
        assert [each.sense for each in parsed.connectives] == [
            "Contingency.Cause.Reason",
            "Comparison.Contrast",
        ]


def test_a_narrowed_parser_is_smaller_and_parses_as_its_teacher_does(tmp_path, trained, treebank):
    settings = quick(str(trained[0]), attention_heads=1, feed_forward=16, max_steps=20)
    train_parser([treebank], tmp_path, settings)
    layer = Checkpoint.load(find_model(str(tmp_path))).network.pieces.transformer.encoder.layer[0]
    assert layer.attention.self.query.weight.shape == layer.intermediate.dense.weight.shape == (16, 32)
    assert full_score(tmp_path) == 100


def test_a_folder_of_other_files_is_not_written_into(tmp_path, treebank, encoder):
    (tmp_path / "tokenizer.json").write_text("mine")
    with pytest.raises(DiscorpusError, match="empty or new folder"):
        train_parser([treebank], tmp_path, quick(encoder))


def test_roughening_keeps_every_offset():
    gold = toy_discourse(0)
    example = gold_example(gold, ["x"] * 3, {"x": 0})
    texts = {roughened(example, random.Random(seed)).text for seed in range(40)}
    assert len(texts) > 3
    assert all(
        text[start : end - 1] == gold.text[start : end - 1] for text in texts for start, end in gold.edus
    )


def test_the_shipped_graphs_load_back_into_torch():
    model = find_model("default")
    checkpoint = Checkpoint.load(model)
    encoder = TextEncoder(checkpoint.tokenizer, model.config)
    texts = ["If it rains, we will stay at home.", "She said that she had left because it was late."]
    parsers = Parser(TorchBackend(checkpoint.network, model.config, encoder, "cpu")), load_parser(model)
    assert score(*(parser.parse(texts) for parser in parsers))["full"] == 100


def test_padded_batches_give_the_scores_of_single_texts(trained):
    checkpoint = Checkpoint.load(find_model(str(trained[1].folder)))
    network, encoder = checkpoint.network.eval(), TextEncoder(checkpoint.tokenizer, checkpoint.config)

    def scores(texts, edu_words, triples):
        encodings = list(map(encoder.encode, texts))
        states, _ = encode_pieces(network, checkpoint.config, encodings)
        table = encode_edus(network, states, encodings, list(map(np.array, edu_words)))
        return network.splits(table, torch.tensor(triples))

    text = "we ran but they left because cats ate."
    alone = scores([text], [[0, 2, 5]], [[0, 0, 2], [0, 1, 2]])
    together = scores(["dogs ate. " * 90, text], [[0, 3, 6, 9, 12], [0, 2, 5]], [[5, 5, 7], [5, 6, 7]])
    assert torch.allclose(alone, together, atol=1e-4)


def test_lessons_replace_lessons_but_never_a_users_table(tmp_path):
    posts, lessons = tmp_path / "posts.parquet", tmp_path / "lessons.parquet"
    pq.write_table(pa.table({"id": ["a"], "text": ["Dogs ran because cats slept."]}), posts)
    with pytest.raises(DiscorpusError, match="would be lost"):
        teach([posts], posts, ["default"])
    assert pq.read_schema(posts).names == ["id", "text"]
    teach([posts], lessons, ["default"])
    teach([lessons], lessons, ["default"])
    assert "nodes" in pq.read_schema(lessons).names


def test_new_weights_in_an_encoders_folder_make_a_new_run(tmp_path, treebank, encoder):
    own = shutil.copytree(encoder, tmp_path / "encoder")
    settings = quick(str(own), max_steps=1)
    first = train_parser([treebank], tmp_path / "out", settings, export=False)
    BertModel(BertConfig.from_pretrained(own)).save_pretrained(own)
    assert train_parser([treebank], tmp_path / "out", settings, export=False) != first


def test_dev_trees_too_small_to_score_do_not_cost_the_run(tmp_path, treebank, encoder, capsys):
    write_tree(subtree(UNSEEN[0], 0, 1), dev := tmp_path / "dev.rs3")
    run = train_parser([treebank], tmp_path / "out", quick(encoder, max_steps=1), dev=[dev], export=False)
    assert run.finished and (tmp_path / "out" / "parser.json").exists()
    assert "neither scored nor calibrated" in capsys.readouterr().err
