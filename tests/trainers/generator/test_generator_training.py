import random
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModelForCausalLM

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.post import Post
from discorpus.schemas.release.corpus import open_corpus
from discorpus.schemas.subtrees import check_discourse
from discorpus.schemas.tree import Discourse
from discorpus.trainers import post_runs
from discorpus.trainers.generator.data.examples import Cutter, place_phrases
from discorpus.trainers.generator.data.layout import Layout
from discorpus.trainers.generator.data.mixture import Mixture, as_sentences
from discorpus.trainers.generator.data.stream import TrainingStream, partial_plan, some_phrases
from discorpus.trainers.generator.generator import Generator
from discorpus.trainers.generator.plans.notation import read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan, PlannedText
from discorpus.trainers.generator.settings import Columns, Limits, Parts, Sampling
from discorpus.trainers.generator.training import train_generator
from discorpus.trainers.harness import fitting
from discorpus.trainers.harness.checkpoints import TimedCheckpoints
from discorpus.trainers.harness.runs import Run
from tests.schemas.tree_strategies import build, chain
from tests.trainers.generator.toy import END, toy_post, write_release


def test_a_long_post_is_cut_into_aligned_subtrees(toy_generator):
    vocabulary = toy_generator.vocabulary
    limits = Limits(edus=8, text_tokens=40, keyphrase_tokens=7, title_tokens=3)
    post = Post.from_row(
        dict.fromkeys(["parent_id", "subreddit", "author", "created_utc", "score"]) | toy_post(0, 200)
    )
    post.title = "Today we fed the dog"
    examples = Cutter(vocabulary, Parts(), limits, Columns()).examples(post)
    assert sum(example.plan.edus for example in examples) > 150
    for _, plan, text, edus in examples:
        check_discourse(Discourse(text, edus, list(plan.tree)))
        assert text in post.text and len(vocabulary.ids(text)) <= 40 and plan.title == "Today we fed"
        assert [phrase.edu for phrase in plan.keyphrases] == [0, 1, 2][: plan.edus]
        assert all(phrase.text in text[slice(*edus[phrase.edu])] for phrase in plan.keyphrases)


def test_tokens_belong_to_the_edu_of_their_words(toy_generator):
    vocabulary = toy_generator.vocabulary
    discourse = build(["Today we fed", "the dog"], lambda first, _: (first, "", ""), gap="\n ")
    assert vocabulary.ids_and_edus(discourse.text, discourse.edus)[1] == [0, 0, 0, 0, 1, 1]
    assert vocabulary.end not in vocabulary.ids(END)


def test_a_given_phrase_goes_to_its_longest_run_of_words():
    discourse = build(
        ["The fox ran,", "a red fox slept", "and the red hen too"], lambda first, _: (first, "", "")
    )
    assert place_phrases(["big Red Fox", "red", "dawn", "red"], discourse) == [("big Red Fox", 1), ("red", 1)]


def test_partial_context_has_its_rates():
    chance = random.Random(0)
    phrases = [Phrase("a", 0), Phrase("b", 1), Phrase("c", 2)]
    kept = [some_phrases(phrases, chance) for _ in range(3500)]
    sizes, each = Counter(map(len, kept)), Counter(phrase.text for some in kept for phrase in some)
    assert sizes == pytest.approx({1: 500, 2: 1000, 3: 2000}, rel=0.12)
    assert each["a"] < each["b"] < each["c"]
    plans = [partial_plan(Plan(chain(3).tree, phrases, "title"), 0.1, chance) for _ in range(3000)]
    for part in "tree", "keyphrases", "title":
        assert sum(not getattr(plan, part) for plan in plans) == pytest.approx(300, rel=0.2)
    assert sum(plan.tree[0].relation == "Null" for plan in plans if plan.tree) == pytest.approx(270, rel=0.2)


def test_readers_share_every_post_once_except_the_excluded(toy_corpus, monkeypatch):
    monkeypatch.setattr(post_runs, "WINDOW_ROWS", 250)
    corpus, exclude = open_corpus(toy_corpus), {"t1_0", "t3_5"}
    read = [
        post.id
        for number in range(3)
        for post in post_runs.shuffled_posts(corpus, "train", 0, exclude, (number, 3))
    ]
    assert sorted(read) == sorted(f"t1_{number}" for number in range(800) if number not in (0, 10, 11))


def test_models_with_and_without_trees_meet_the_same_batches(toy_corpus, toy_generator):
    def targets(parts, epoch=0):
        shape = toy_generator.vocabulary, parts, Limits()
        stream = TrainingStream(
            open_corpus(toy_corpus), Cutter(*shape, Columns()), Layout(*shape), 512, 0.1, 0
        )
        stream.set_epoch(epoch)
        batches = list(stream)
        assert all(batch["slots"][..., 0].numel() <= 512 for batch in batches)
        assert stream.batches_an_epoch() == pytest.approx(len(batches), rel=0.2)
        return stream.batches_an_epoch(), [batch["targets"].tolist() for batch in batches]

    assert targets(Parts()) == targets(Parts(tree=False)) != targets(Parts(), epoch=1)


def test_a_finished_run_is_not_repeated(toy_corpus, toy_settings, toy_run):
    written = (toy_run.folder / "metrics.json").stat().st_mtime_ns
    assert train_generator(toy_corpus, toy_settings) == toy_run
    assert (toy_run.folder / "metrics.json").stat().st_mtime_ns == written


def test_the_command_fine_tunes_an_earlier_run_on_task_columns(cli, toy_corpus, toy_run, toy_generator):
    task = "--claim", "--keyphrase-column", "given", "--freeze-embeddings", "--max-steps", 2
    folder = cli("train", "generator", toy_corpus, "--model", toy_run.folder, *task).stdout.splitlines()[-1]
    assert Run.load(folder).settings["model"] == toy_run.folder.name
    before, after = toy_generator.network.state_dict(), Generator.load(Path(folder)).network.state_dict()
    changed = {name for name in before if not torch.equal(before[name], after[name])}
    assert "body.h.0.attn.c_attn.weight" in changed and "additions.headings.title.shift" in changed
    assert all(name.startswith(("body.h.", "body.ln_f", "additions.headings")) for name in changed)
    assert "additions.headings.claim.shift" in after


def test_a_llama_trains_and_writes(toy_corpus, toy_settings, tiny_models):
    run = train_generator(toy_corpus, replace(toy_settings, model=tiny_models["llama"], max_steps=80))
    plan = Plan([node._replace(nuclearity="NN") for node in chain(2, "Temporal").tree])
    (output,) = Generator.load(run.folder).generate([plan], Sampling(top_k=1))
    assert output.text.startswith("Today we fed the") and ". Then we fed the" in output.text


@pytest.mark.parametrize(("family", "half"), [("gpt2", False), ("llama", True)])
def test_an_adapter_is_resumed_and_merged(toy_corpus, toy_settings, tiny_models, family, half, monkeypatch):
    options = {"lora_rank": 2, "half": half, "checkpointing": True, "validation_texts": 4}
    settings = replace(toy_settings, model=tiny_models[family], max_steps=4, batch_tokens=64, **options)
    monkeypatch.setattr(fitting, "CHECKPOINT_SECONDS", 0)
    on_save = TimedCheckpoints.on_save

    def dying(self, args, state, *others, **more):
        on_save(self, args, state, *others, **more)
        if state.global_step == 2:
            raise KeyboardInterrupt(f"{args.output_dir}/checkpoint-2/model.safetensors")

    monkeypatch.setattr(TimedCheckpoints, "on_save", dying)
    with pytest.raises(KeyboardInterrupt) as stopped:
        train_generator(toy_corpus, settings)
    assert all("lora_" in name or name.startswith("additions") for name in load_file(str(stopped.value)))
    generator = Generator.load(train_generator(toy_corpus, settings).folder)
    dtype = torch.bfloat16 if half else torch.float32
    before = AutoModelForCausalLM.from_pretrained(tiny_models[family], dtype=dtype).state_dict()
    after = generator.network.language_model.state_dict()
    changed = [name for name in before if not torch.equal(before[name].float(), after[name].float())]
    assert before.keys() == after.keys() and changed
    assert all(("attn" in name or "mlp" in name) and "norm" not in name for name in changed)
    assert generator.generate([Plan(chain(2).tree)], Sampling(max_tokens=6))[0].text


def test_short_subtrees_start_sentences_and_favour_rare_sure_relations(toy_generator):
    def post(relation, confidence=1.0):
        edus = ["We sat down.", "if it rains,", "we stay in,", "and we eat."]
        tree = read_brackets("(Joint:NN _ (Joint:NN (? _ _) _))")
        tree = [*tree[:2], tree[2]._replace(relation=relation, nuclearity="SN", confidence=confidence)]
        text = build(edus, lambda first, _: (first, "", ""))
        return Post(text.text, text.edus, tree, [], "id", "thread")

    mixture = Mixture.fitted([post("Condition"), *[post("Joint")] * 20], 10**6, share=1)
    chance, cutter = random.Random(0), toy_generator.cutter()

    def drawn(each):
        return Counter(example.text for _ in range(300) for example in mixture.examples(each, cutter, chance))

    rare, common, doubtful = drawn(post("Condition")), drawn(post("Joint")), drawn(post("Condition", 0.37))
    pair = "If it rains, we stay in."
    assert set(rare) == {pair, "If it rains, we stay in, and we eat.", post("Joint").text}
    assert rare[pair] == 300 and common[pair] < 50 < doubtful[pair] < 120


def test_a_piece_of_a_post_is_made_a_sentence():
    piece = build([". so we left", "when it rained,"], lambda first, _: (first, "", ""))
    text, edus = as_sentences(PlannedText("", Plan(), piece.text, piece.edus))[2:]
    assert [text[start:end] for start, end in edus] == ["So we left", "when it rained."]


def test_what_cannot_be_trained_on_is_named(toy_corpus, toy_settings, tmp_path):
    with pytest.raises(
        DiscorpusError, match=r"no extra column of strings called 'stance' \(it has: claim, given"
    ):
        train_generator(
            toy_corpus, replace(toy_settings, parts=Parts(claim=True), columns=Columns(claim="stance"))
        )
    with pytest.raises(DiscorpusError, match=r"train split .* has no text"):
        train_generator(write_release(tmp_path / "empty", test=[toy_post(0)]), toy_settings)
    with pytest.raises(DiscorpusError, match="Cannot load the model"):
        train_generator(toy_corpus, replace(toy_settings, model=str(tmp_path)))
