import random

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import BartConfig, BartModel

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.relations import relation_class
from discorpus.schemas.tree import RELATIONS
from discorpus.trainers.generator.plans.plan import Plan, check_plan
from discorpus.trainers.harness.runs import Run
from discorpus.trainers.tree_predictor.counts import CountTable
from discorpus.trainers.tree_predictor.growth import Growth, choices
from discorpus.trainers.tree_predictor.predictor import WEIGHTS_FILE, load_predictor
from discorpus.trainers.tree_predictor.settings import PredictorSettings
from discorpus.trainers.tree_predictor.training import train_tree_predictor
from tests.schemas.tree_strategies import chain, discourses
from tests.trainers.generator.toy import toy_post, toy_tokenizer, write_release

CHAINS = CountTable([chain(edus, "Cause").tree for edus in range(2, 9)] * 200)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    posts = list(map(toy_post, range(330)))
    return write_release(tmp_path_factory.mktemp("toy"), train=posts[:300], validation=posts[300:])


@given(discourses().filter(lambda discourse: discourse.tree))
def test_a_tree_grows_back_from_its_choices(discourse):
    tree = tuple(node._replace(relation=relation_class(node.relation)) for node in discourse.tree)
    growth = Growth(len(tree) + 1, 37)
    for _, choice in choices(tree):
        growth.take(choice)
    assert growth.tree(random.Random(0)) == tree


@given(st.lists(st.sampled_from(RELATIONS), max_size=6), st.integers(1, 30), st.integers(0, 99))
def test_a_sampled_tree_has_its_size_and_relations(relations, spare, seed):
    edus = max(len(relations) + spare, 2)
    plan = Plan(CHAINS.sample(edus, relations, seed))
    check_plan(plan, 37)
    found = [node.relation for node in plan.tree]
    assert plan.edus == edus and all(found.count(each) >= relations.count(each) for each in relations)


def test_counts_give_back_what_was_counted_after_a_reload(tmp_path):
    CHAINS.save(tmp_path)
    assert list(CountTable.load(tmp_path).sample(6, seed=0)) == chain(6, "Cause").tree
    assert {len(tree) + 1 for tree in CHAINS.predict([""] * 100, seed=0)} == set(range(2, 9))


@pytest.mark.parametrize(
    ("edus", "relations", "message"),
    [(1, [], "1 EDU, and"), (10**9, [], "2 to 37"), (2, ["Cause"] * 2, "need 3 EDUs"), (5, ["So"], "'So'")],
)
def test_an_impossible_request_is_explained(edus, relations, message):
    with pytest.raises(DiscorpusError, match=message):
        CHAINS.sample(edus, relations)


def test_the_neural_predictor_learns_from_the_prompt_and_beats_the_counts(cli, corpus, tmp_path):
    # Or both would depend on which files this process ran before.
    torch.manual_seed(0)
    tokenizer = toy_tokenizer()
    layers = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    shape = {f"{half}_{name}": size for half in ("encoder", "decoder") for name, size in layers.items()}
    BartModel(BartConfig(vocab_size=len(tokenizer), d_model=32, **shape)).save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    settings = PredictorSettings(str(tmp_path), epochs=12, learning_rate=5e-3, new_learning_rate=5e-3)
    run = train_tree_predictor(corpus, settings)
    baseline = Run.load(cli("train", "tree-predictor", corpus, "--model", "counts").stdout.strip())
    assert 0 < run.metrics["loss_given_size"] < baseline.metrics["loss_given_size"]
    predictor, counts = load_predictor(run.folder), load_predictor(baseline.folder)

    def right_roots(model):
        trees = model.predict(["Opposites", "Stories"] * 20, [4] * 40, seed=0)
        assert {len(tree) for tree in trees} == {3}
        return sum(
            tree[0].relation == ("Contrast", "Temporal")[number % 2] for number, tree in enumerate(trees)
        )

    assert right_roots(predictor) >= 36 > right_roots(counts)
    assert len({len(tree) for tree in predictor.predict(["Stories"] * 20, seed=0)}) > 1

    weights = load_file(file := run.folder / WEIGHTS_FILE)
    del weights["sizes.weight"], weights["pairs"]  # As version 0.1 stored it.
    save_file(weights, file)
    assert len(load_predictor(run.folder).predict(["Stories"], [5], seed=0)[0]) == 4
    del weights["relation.weight"]
    save_file(weights, file)
    with pytest.raises(DiscorpusError, match="lacks weights"):
        load_predictor(run.folder)
