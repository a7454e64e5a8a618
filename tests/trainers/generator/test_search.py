import random
import re
from collections import Counter
from dataclasses import replace

import pytest
import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.tree import Connective
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.decoding.guide import Attempt, phrase_reward, repeat_penalty, score_attempts
from discorpus.trainers.generator.decoding.tokens import FREE, TokenRules
from discorpus.trainers.generator.generator import Generator
from discorpus.trainers.generator.plans.breaks import draw_breaks
from discorpus.trainers.generator.plans.connectives import ConnectiveTable
from discorpus.trainers.generator.plans.distances import recalled
from discorpus.trainers.generator.plans.notation import read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan
from discorpus.trainers.generator.plans.request import Request
from discorpus.trainers.generator.settings import Sampling
from discorpus.trainers.generator.training import train_generator
from tests.schemas.tree_strategies import build, chain

CONTRAST = read_brackets("(Contrast:NN _ _)")


@pytest.fixture(scope="module")
def treeless(toy_corpus, toy_settings):
    settings = replace(toy_settings, parts=replace(toy_settings.parts, tree=False), max_steps=60)
    return Generator.load(train_generator(toy_corpus, settings).folder)


def attempt(brackets, *edus, phrases=()):
    text = " ".join(edus)
    return Attempt(Plan(read_brackets(brackets), phrases), text, [text.index(edu) for edu in edus])


def test_the_guide_prefers_the_planned_relation_boundaries_and_phrases(toy_generator):
    tree = "(Joint:NN (Condition:NS _ _) _)"
    right, other_relation, other_boundary, wordless = score_attempts(
        toy_generator.parser,
        [
            attempt(tree, "We stay at home", "if it rains."),
            attempt(tree, "We stay at home", "because it rains."),
            attempt(tree, "We stay at", "home if it rains."),
            attempt(tree, "..."),
        ],
    )
    assert right > max(other_relation, other_boundary) + 2 > wordless
    in_place, elsewhere, missing = (
        phrase_reward(attempt(tree, "We stay at home", "if it rains.", phrases=[phrase]))
        for phrase in (Phrase("home", 0), Phrase("home", 1), Phrase("school"))
    )
    assert in_place > elsewhere > missing == 0


def test_repeated_pairs_and_doubled_words_cost():
    texts = "The end of the day.", "The shop shop shut.", "The end of the end of it."
    assert list(map(repeat_penalty, texts)) == [0, 0.5, 1]


def test_the_guide_tells_fine_labels_apart(toy_generator):
    def preference(first, second):
        trees = "(Concession:NS _ _)", "(Antithesis:NS _ _)"
        concession, antithesis = score_attempts(
            toy_generator.parser, [attempt(tree, first, second) for tree in trees]
        )
        return concession - antithesis

    assert preference("We walked home", "although it was raining.") > 0
    assert preference("We walked home", "instead of taking the bus.") < 0


def test_sentences_are_drawn_as_subtrees():
    tree = read_brackets("(Evaluation:NS (Attribution:SN _ (Joint:NN _ _)) (Joint:NN _ _))")
    chances, chance = ConnectiveTable().with_shipped().breaks, random.Random(0)
    drawn = Counter(tuple(draw_breaks(tree, chances, chance)) for _ in range(300))
    assert drawn.most_common(1)[0][0] == (False, False, True, False, True) and len(drawn) > 1
    assert all(each[1] <= each[0] <= each[2] and each[3] <= each[2] for each in drawn)


def test_an_edu_has_the_cues_of_all_its_nodes_in_text_order():
    tree = read_brackets("(Contrast:SN _ (Condition:SN _ _))")
    contrast, condition = ConnectiveTable().with_shipped().cues(tree, 1, [False, False, True])
    assert "but" in contrast.weights and "if" in condition.weights


def test_the_search_brings_even_a_model_without_trees_to_the_plan(treeless):
    def recall(**options):
        outputs = treeless.generate([Plan(CONTRAST)] * 12, Sampling(seed=0, max_tokens=40, **options))
        trees = (each.tree for each in treeless.parser.parse([output.text for output in outputs]))
        return sum(node.has_relation for tree in trees for node in recalled(CONTRAST, tree))

    assert recall() >= 10 and recall(search=False) <= 7


def test_the_search_keeps_order_seeds_and_prefixes(toy_generator):
    prefix = "Today we fed the cat. But we"
    plans = [Plan(chain(4, "Temporal").tree), Plan(), Plan(CONTRAST, [Phrase("fox", 1)], prefix=prefix)]
    first, again = (toy_generator.generate(plans, Sampling(seed=3)) for _ in range(2))
    assert first == again and [each.plan for each in first] == plans
    assert first[0].text.count(".") == 4 and first[2].text == f"{prefix} fed the fox."


@pytest.mark.parametrize("search", [True, False])
@pytest.mark.parametrize("force_length", [True, False])
def test_even_wild_texts_start_and_end_as_sentences(toy_generator, search, force_length):
    wild = Sampling(3.0, 300, 1.0, search=search, force_length=force_length, max_tokens=40, seed=0)
    outputs = toy_generator.generate([Plan(CONTRAST)] * 8, wild)
    assert all(re.match("[A-Z0-9]", each.text) for each in outputs)
    assert (ended := [each.text for each in outputs if each.ended])
    assert all(re.search(r"""[.!?]["')\]]*$""", text) for text in ended)


def test_a_text_has_one_blank_line_at_most():
    tokenizer = Tokenizer(WordLevel({"<end>": 0, "A": 1, ".": 2, "\n": 3, "\n\n": 4}, "."))
    rules = TokenRules(Vocabulary(tokenizer, 0, 0), torch.device("cpu"))
    written = torch.tensor([[FREE, 1], [1, 3], [3, 3], [1, 4], [3, 1]])
    allowed = rules.apply(torch.zeros(5, 5), written, torch.ones(5, dtype=torch.bool))[:, 3:].isfinite()
    assert allowed.sum(1).tolist() == [2, 1, 0, 0, 2]


def test_a_given_connective_opens_its_edu(toy_generator):
    plans = toy_generator.plans(Request(tree="(Contrast:NN _ _)", connectives=["then"]))
    assert ". Then we fed" in toy_generator.generate(plans, Sampling(seed=0))[0].text
    with pytest.raises(DiscorpusError, match="Only the search"):
        toy_generator.generate(plans, Sampling(search=False))
    with pytest.raises(DiscorpusError, match="connective 'so' is placed in EDU 5"):
        toy_generator.generate([Plan(CONTRAST, connectives=[Phrase("so", 4)])])


def test_connectives_are_counted_for_classes_and_fine_labels():
    def post(opening, label):
        discourse = build(["We left", f"{opening} it rained."], lambda first, _: (first, "Contrast", "NS"))
        discourse.tree[0] = discourse.tree[0]._replace(label=f"adversative-{label}")
        discourse.connectives.append(Connective(8, 8 + len(opening), "", 0, 7, 8, len(discourse.text)))
        return discourse

    table = ConnectiveTable.count([post("in spite of how", "concession"), post("instead", "antithesis")] * 4)
    concession, contrast = (read_brackets(f"({name}:NS _ _)") for name in ("Concession", "Contrast"))
    assert not table.cues(concession, 0, [False])
    (fine,), (coarse,) = (table.cues(tree, 1, [False]) for tree in (concession, contrast))
    assert "in" in fine.weights and "instead" not in fine.weights
    assert {"in", "instead"} <= coarse.weights.keys()
    assert table.labels == {"adversative-concession:NS": 4, "adversative-antithesis:NS": 4}


@pytest.mark.parametrize(
    ("tree", "connective", "edu"),
    [
        ("(Concession:SN _ _)", "although", 0),
        ("(Concession:NS _ _)", "even though", 1),
        ("(Joint:NN _ (Cause:NS _ _))", "because", 2),
        ("(Joint:NN (? _ _) _)", "zanzibar", 2),
    ],
)
def test_a_connective_without_a_place_finds_its_relation(tree, connective, edu):
    assert ConnectiveTable().with_shipped().place_of(connective, read_brackets(tree)) == edu


def test_a_fine_label_is_planned_and_never_lost_in_silence(toy_run, capsys):
    generator = Generator.load(toy_run.folder)
    (plan,) = generator.plans(Request(edus=2, relations=["Concession"]), seed=0)
    assert (plan.tree[0].label, plan.tree[0].nuclearity != "NN") == ("adversative-concession", True)
    assert not capsys.readouterr().err
    generator.plans(Request(tree="(Consequence _ (Concession:NN _ (Cause _ _)))"))
    taken = re.findall(r"(\w+) is taken as (\w+)", capsys.readouterr().err)
    assert taken == [("Consequence", "Cause"), ("Concession", "Contrast")]
