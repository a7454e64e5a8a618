import json
import os
import shutil
from dataclasses import replace
from itertools import islice

import pytest
import torch

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import open_release
from discorpus.trainers.generator.decoding import stepping
from discorpus.trainers.generator.decoding.tokens import sample
from discorpus.trainers.generator.generator import Generator
from discorpus.trainers.generator.plans.notation import read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan
from discorpus.trainers.generator.plans.request import Request
from discorpus.trainers.generator.settings import Parts, Sampling
from discorpus.trainers.harness.runs import Run
from tests.schemas.tree_strategies import chain

GREEDY = Sampling(top_k=1, no_repeat=0, force_length=False, search=False)
PAIR = read_brackets("(Contrast:NN _ _)")


def texts(generator, plans, sampling=GREEDY):
    return [output.text for output in generator.generate(plans, sampling)]


def test_a_tiny_model_learns_to_obey_unseen_plans(toy_generator, toy_corpus):
    examples = list(toy_generator.examples(open_release(toy_corpus)))
    written = texts(toy_generator, [example.plan for example in examples])
    assert sum(text == example.text for text, example in zip(written, examples, strict=True)) >= 38
    assert len(examples) == 40
    unplanned = [example._replace(plan=Plan()) for example in examples]
    assert (
        toy_generator.perplexity(examples).perplexity < 1.15 < toy_generator.perplexity(unplanned).perplexity
    )


def test_batches_do_not_change_greedy_texts(toy_generator, toy_corpus):
    plans = [example.plan for example in islice(toy_generator.examples(open_release(toy_corpus)), 6)]
    assert texts(toy_generator, plans) == texts(toy_generator, plans, replace(GREEDY, batch_size=1))


def test_a_seed_repeats_its_texts(toy_generator):
    first, again, other = (texts(toy_generator, [Plan()] * 6, Sampling(seed=seed)) for seed in (1, 1, 2))
    assert first == again != other


def test_a_prefix_is_kept_and_moves_through_the_tree(toy_generator):
    tree = read_brackets("(Contrast:NN _ (Temporal:NN _ _))")
    plan = Plan(tree, [Phrase("fox", 1), Phrase("hen", 2)], prefix="Today we fed the cat. But we ")
    assert texts(toy_generator, [plan]) == ["Today we fed the cat. But we fed the fox. Then we fed the hen."]


def test_the_segmenter_corrects_a_boundary_head_that_misses_everything(toy_run, monkeypatch):
    generator = Generator.load(toy_run.folder)
    generator.network.additions.boundaries.score.bias.data -= 1000
    plan = Plan(chain(3, "Contrast").tree)
    (output,) = generator.generate([plan], replace(GREEDY, max_tokens=60))
    assert output.ended
    monkeypatch.setattr(generator.parser, "segment", lambda texts: [[] for _ in texts])
    (output,) = generator.generate([plan], replace(GREEDY, max_tokens=60, force_length=True))
    assert not output.ended


@pytest.mark.parametrize("eagerness", [-1000, 1000])
def test_forcing_gives_the_length_of_the_tree_whenever_the_model_would_stop(toy_run, eagerness, monkeypatch):
    generator = Generator.load(toy_run.folder)
    logits, end = generator.network.logits, torch.tensor([generator.vocabulary.end])

    def biased(states):
        scores = logits(states)
        return scores.index_add(1, end, torch.full((len(scores), 1), float(eagerness)))

    monkeypatch.setattr(generator.network, "logits", biased)
    plans = [Plan(chain(edus, "Contrast").tree) for edus in (2, 4)]
    for force in True, False:
        written = texts(generator, plans, replace(GREEDY, force_length=force, max_tokens=60))
        assert ([len(edus) for edus in generator.parser.segment(written)] == [2, 4]) == force


def test_candidates_come_closer_to_the_plan(toy_generator):
    plans = [Plan(PAIR)] * 8
    wild = Sampling(temperature=2.5, force_length=False, max_tokens=30, seed=0, search=False)
    few, many = (toy_generator.generate(plans, replace(wild, candidates=count)) for count in (2, 12))
    assert sum(output.distance for output in many) < sum(output.distance for output in few)


def test_sampling_follows_top_k_top_p_and_bans_repeats():
    def drawn(written=(), **settings):
        logits = torch.tensor([0.5, 0.3, 0.15, 0.05]).log().repeat(20_000, 1)
        history = torch.tensor(written, dtype=torch.long).repeat(20_000, 1)
        tokens = sample(logits, history, Sampling(**settings), torch.Generator().manual_seed(0))
        return (tokens.bincount(minlength=4) / 20_000).tolist()

    assert drawn(top_p=1) == pytest.approx([0.5, 0.3, 0.15, 0.05], abs=0.02)
    assert drawn(top_p=0.7) == pytest.approx([0.625, 0.375, 0, 0], abs=0.02)
    assert drawn(top_k=1) == [1, 0, 0, 0]
    assert drawn([2, 0, 3, 1, 2], top_k=1, no_repeat=2) == [0, 1, 0, 0]
    assert drawn([0, 1], top_k=1, no_repeat=1) == [0, 0, 1, 0]


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        (Plan(chain(38).tree), "tree has 38 EDUs, and this model takes 2 to 37"),
        (Plan(chain(4).tree[:2]), "tree is malformed"),
        (Plan(chain(2, "But").tree), "Node 0 of the tree has the label 'But'"),
        (Plan(PAIR, [Phrase("dog", 2)]), "'dog' is placed in EDU 3, but the tree has EDUs 1 to 2"),
        (Plan((), [Phrase("dog", 0)]), "the plan has no tree"),
        (Plan((), [Phrase("dog")] * 33), "keyphrases take 66 tokens"),
        (Plan(title="we fed " * 30), "title .* limit of 30 tokens"),
        (Plan(prefix="dog " * 10**6), "prefix .* limit of 269 tokens"),
        (Plan(PAIR, prefix="I came home. I saw the dog. I fed it."), "prefix has 3 EDUs"),
    ],
)
def test_a_bad_plan_is_told_which_part_is_wrong(toy_generator, plan, message):
    with pytest.raises(DiscorpusError, match=f"Plan 2: .*{message}"):
        toy_generator.generate([Plan(), plan])


def test_requests_for_a_size_or_a_likeness(toy_generator):
    plans = toy_generator.plans(Request(edus=4, relations=["condition"]), count=20, seed=0)
    assert all(plan.edus == 4 and "Condition" in [node.relation for node in plan.tree] for plan in plans)
    assert len(set(plans)) > 1
    example = "I stayed at home because it rained. My sister went out."
    assert (
        list(toy_generator.plans(Request(like=example))[0].tree)
        == toy_generator.parser.parse([example])[0].tree
    )
    with pytest.raises(DiscorpusError, match="trained with no claim"):
        toy_generator.plans(Request(claim="Be kind"))


def test_a_drawn_tree_holds_every_placed_keyphrase(toy_generator):
    plans = toy_generator.plans(Request(relations=["Contrast"], keyphrases=["hen@6"]), count=20, seed=0)
    assert len(plans) == 20
    assert min(plan.edus for plan in plans) >= 6


@pytest.mark.parametrize(
    ("brackets", "part"), [("(Contrast _ _)", "relations"), ("(?:NS _ _)", "nuclearity")]
)
def test_a_label_that_the_model_cannot_read_is_refused(brackets, part):
    parts = Parts(relations=False, nuclearity=False, title=False)
    with pytest.raises(DiscorpusError, match=f"trained with no {part}"):
        Request(tree=brackets).check_parts(parts)
    Request(tree="(? _ _)").check_parts(parts)
    Request(title="For the predictor").check_parts(parts, predicted=True)


def test_a_dataset_stands_for_its_newest_generator(toy_corpus, toy_run, tmp_path):
    corpus = shutil.copytree(toy_corpus, tmp_path / "corpus", ignore=shutil.ignore_patterns("runs"))
    with pytest.raises(DiscorpusError, match="no finished generator run"):
        Generator.load(corpus)
    for name in "baz":
        Run(shutil.copytree(toy_run.folder, corpus / f"runs/generator-{name}")).finish({})
    (corpus / "runs/generator-z/metrics.json").unlink()
    os.utime(corpus / "runs/generator-b/metrics.json")
    assert Run.find(corpus, "generator").folder.name == "generator-a"


def test_fewer_texts_are_written_at_once_in_less_memory(toy_generator, monkeypatch):
    def fitting(free):
        monkeypatch.setattr(stepping, "free_memory", lambda _: free)
        return stepping.texts_that_fit(toy_generator.network, torch.device("cuda"), 320)

    cache = 2 * 2 * 48 * 320 * 4  # Keys and values, layers, width, slots and bytes.
    assert (fitting(0), fitting(2**40)) == (1, 512)
    assert 45 <= fitting(100 * cache) <= 50


def test_the_generate_command(cli, toy_run):
    plan = (
        "--tree",
        "(Contrast:NN _ _)",
        "--keyphrase",
        "hen@1",
        "--keyphrase",
        "fox@2",
        "--title",
        "Opposites",
    )
    result = json.loads(
        cli("generate", toy_run.folder, *plan, "--top-k", 1, "--seed", 7, "--format", "json").stdout
    )
    assert (result["text"], result["seed"]) == ("Today we fed the hen. But we fed the fox.", 7)
    assert Plan.from_dict(result["plan"]) == Plan(PAIR, (Phrase("hen", 0), Phrase("fox", 1)), "Opposites")
    assert "more than one shape" in cli("generate", toy_run.folder, *plan, "--edus", 3, ok=False).stderr
