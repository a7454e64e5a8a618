from dataclasses import replace

import pytest
import torch
from transformers import AutoModelForCausalLM, GPTNeoConfig, GraniteConfig

from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.generator.data.layout import FIELD, Kind, Layout, Slots, path_steps
from discorpus.trainers.generator.decoding.stepping import Stepper
from discorpus.trainers.generator.model.output_layer import word_loss
from discorpus.trainers.generator.model.storage import load_network, new_network, save_network
from discorpus.trainers.generator.plans.notation import read_brackets
from discorpus.trainers.generator.plans.plan import Phrase, Plan, PlannedText
from discorpus.trainers.generator.settings import Limits, Parts
from discorpus.trainers.harness.sampling import NO_TARGET
from tests.schemas.tree_strategies import build, chain
from tests.trainers.generator.toy import sentences, toy_tokenizer, write_language_model

EVERYTHING = Parts(claim=True)
# Parents 0, 2 and 5, whose leaves are 1, 11, 12 and 6.
TREE = read_brackets("(Elaboration:NS _ (Contrast:NN (Attribution:SN _ _) _))")
PHRASES = [Phrase("the dog"), Phrase("the cat", 1), Phrase("the hen", 1), Phrase("the fox", 3)]
PLAN = Plan(TREE, PHRASES, "Stories we fed", "Opposites we fed")
TEXT = build(sentences(["Contrast"] * 3, ["dog", "cat", "fox", "hen"]), lambda first, _: (first, "", ""))
EXAMPLE = PlannedText("", PLAN, TEXT.text, TEXT.edus)
SHORT = PlannedText("", Plan(keyphrases=[Phrase("hen")]), TEXT.text, ())


def made(model, parts=EVERYTHING):
    torch.manual_seed(0)
    network, vocabulary = new_network(model, parts, Limits())
    return network.eval().requires_grad_(False), Layout(vocabulary, parts, Limits())


def states(network, batch):
    return network.read(Slots(*batch["slots"].unbind(-1)), batch["steps"])


def logits(network, layout, *examples):
    return network.logits(states(network, layout.padded([layout.row(each) for each in examples])))


@pytest.fixture(scope="module", params=["gpt2", "llama"])
def one_layer(request, tmp_path_factory):
    """With one layer, a slot's output depends on exactly the slots that it sees."""
    return write_language_model(tmp_path_factory.mktemp("one"), request.param, layers=1)


def slot_names(slots):
    nodes, phrases = iter(["node0", "node5", "node2"]), ["anywhere", "cat11", "hen11", "fox6"]
    leaves = ["text1", "text11", "text12", "text6"]
    names = {
        Kind.NODE: lambda _: next(nodes),
        Kind.PHRASE: lambda slot: phrases[slot[FIELD["phrase"]]],
        Kind.TEXT: lambda slot: leaves[slot[FIELD["first"]]],
    }
    return [names.get(slot[0], lambda slot: Kind(slot[0]).name.lower())(slot) for slot in slots.tolist()]


def influences(network, layout, example, monkeypatch):
    """Each slot's name, and the slots whose input changes its output."""
    batch = layout.padded([layout.row(example)])
    length = batch["slots"].shape[1]
    plain = states(network, batch)
    embed = network.embed
    nudges = torch.eye(length)[:, :, None] * torch.randn(plain.shape[-1])
    monkeypatch.setattr(network, "embed", lambda *inputs: embed(*inputs) + nudges)
    nudged = states(network, {name: each.repeat(length, 1, 1) for name, each in batch.items()})
    changed = (nudged - plain).abs().amax(-1).T > 1e-5
    return slot_names(batch["slots"][0]), [set(row.nonzero()[:, 0].tolist()) for row in changed]


WITH_IT = {
    "rst": "rst node0",
    "node0": "rst node0",
    "node2": "rst node0 node2",
    "node5": "rst node0 node2 node5",
    "anywhere": "rst node0",
    "cat11": "rst node0 node2 node5 anywhere hen11",
    "hen11": "rst node0 node2 node5 anywhere cat11",
    "fox6": "rst node0 node2 anywhere",
    "title": "",
    "claim": "",
    "text1": "rst node0 anywhere title claim",
    "text11": "rst node0 node2 node5 anywhere cat11 hen11 title claim text1",
    "text12": "rst node0 node2 node5 anywhere title claim text1 text11",
    "text6": "rst node0 node2 anywhere fox6 title claim text1 text11 text12",
}
WHOLE_TREE = "rst node0 node2 node5"
WHOLE_PLAN = f"{WHOLE_TREE} anywhere cat11 hen11 fox6 title claim"
WITHOUT_IT = dict.fromkeys(WITH_IT, WHOLE_TREE) | {
    "title": "",
    "claim": "",
    "text1": WHOLE_PLAN,
    "text11": f"{WHOLE_PLAN} text1",
    "text12": f"{WHOLE_PLAN} text1 text11",
    "text6": f"{WHOLE_PLAN} text1 text11 text12",
}


@pytest.mark.parametrize(
    ("attention", "tree", "table"), [(True, TREE, WITH_IT), (False, TREE, WITHOUT_IT), (True, (), WITHOUT_IT)]
)
def test_every_cell_of_the_attention_table(one_layer, attention, tree, table, monkeypatch):
    network, layout = made(one_layer, replace(EVERYTHING, attention=attention))
    names, seen = influences(network, layout, EXAMPLE._replace(plan=replace(PLAN, tree=tree)), monkeypatch)
    assert "padding" in names and (not tree or set(table) < set(names))
    for query, name in enumerate(names):
        if name != "padding":
            whole = {key for key, other in enumerate(names) if other in table[name].split()}
            own = {key for key, other in enumerate(names[: query + 1]) if other == name}
            assert seen[query] == whole | own, name


def test_a_hidden_label_or_phrase_changes_nothing_through_all_layers(tiny_models):
    network, layout = made(tiny_models["gpt2"])
    tree = read_brackets("(Elaboration:NS _ (Contrast:NN (Cause:NS _ _) _))")
    rows = layout.row(EXAMPLE).slots
    in_edu = [(rows[:, 0] == Kind.TEXT) & (rows[:, FIELD["first"]] == edu) for edu in range(4)]
    other_phrase = replace(PLAN, keyphrases=[*PHRASES[:3], Phrase("the dog", 3)])
    plain, changed = logits(network, layout, EXAMPLE, EXAMPLE._replace(plan=other_phrase))[:, : len(rows)]
    assert [torch.equal(plain[edu], changed[edu]) for edu in in_edu] == [True, True, True, False]

    # Node 5 starts at the second EDU, so only a signpost can show it to the first.
    for signposts in False, True:
        network, layout = made(tiny_models["gpt2"], replace(EVERYTHING, signposts=signposts))
        both = logits(network, layout, EXAMPLE, EXAMPLE._replace(plan=replace(PLAN, tree=tree)))
        assert torch.equal(*both[:, : len(rows)][:, in_edu[0]]) != signposts


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("relations", {"tree": [node._replace(relation="Joint") for node in TREE]}),
        ("nuclearity", {"tree": [node._replace(nuclearity="Null") for node in TREE]}),
        ("positions", {"tree": [node._replace(path=node.path + "L") for node in TREE]}),
        ("fine_labels", {"tree": [node._replace(label="joint-list") for node in TREE]}),
        ("tree", {"tree": chain(4).tree}),
        ("keyphrases", {"keyphrases": [Phrase("the hen", phrase.edu) for phrase in PHRASES]}),
        ("title", {"title": "Opposites we fed"}),
        ("claim", {"claim": "Stories we fed"}),
    ],
)
def test_a_part_that_is_off_makes_no_difference(tiny_models, part, change):
    for on in True, False:
        network, layout = made(tiny_models["gpt2"], replace(EVERYTHING, **{part: on}))
        for weight in network.additions.parameters():  # Some start at zero.
            weight += torch.randn_like(weight) / 100
        both = logits(network, layout, EXAMPLE, EXAMPLE._replace(plan=replace(PLAN, **change)))
        assert torch.equal(*both) != on


@pytest.mark.parametrize("family", ["gpt2", "llama"])
@pytest.mark.parametrize("parts", [EVERYTHING, Parts(attention=False), Parts(tree=False)])
def test_cached_and_uncached_logits_agree(tiny_models, family, parts):
    network, layout = made(tiny_models[family], parts)
    rows = [layout.row(each).slots for each in (EXAMPLE, SHORT)]
    is_text = [row[:, 0] == Kind.TEXT for row in rows]
    uncached = torch.stack(
        [
            logits(network, layout, each)[0, : len(at)][at]
            for each, at in zip((EXAMPLE, SHORT), is_text, strict=True)
        ]
    )
    text = Slots(
        *torch.stack([torch.tensor(row[at]) for row, at in zip(rows, is_text, strict=True)]).unbind(-1)
    )
    stepper = Stepper(network, **layout.padded([layout.context(PLAN), layout.context(SHORT.plan)]))
    kept = torch.tensor([0, 1])
    for at in range(uncached.shape[1]):
        if at == 9:
            stepper.keep(kept := torch.tensor([1, 0, 0]))
        cached = stepper.step(text.token[kept, at], text.first[kept, at], text.opens[kept, at])
        torch.testing.assert_close(network.logits(cached), uncached[kept, at], atol=1e-5, rtol=0)


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_row_can_wait_go_back_and_be_copied(tiny_models, family):
    network, layout = made(tiny_models[family])
    row = layout.row(EXAMPLE).slots
    is_text = row[:, 0] == Kind.TEXT
    expected = logits(network, layout, EXAMPLE)[0, : len(row)][is_text]
    text = Slots(*torch.tensor(row[is_text]).unbind(-1))
    stepper = Stepper(network, **layout.padded([layout.context(PLAN)] * 3))

    def step(rows, places, wrong=0):
        at = torch.tensor(places)
        inputs = text.token[at] + wrong, text.first[at], text.opens[at]
        return network.logits(stepper.step_rows(torch.tensor(rows), at, max(places), *inputs))

    for at in range(9):
        step([1], [at], wrong=int(at > 4))
    stepper.copy([1], [2])
    for at in range(5, 12):
        torch.testing.assert_close(step([0, 2], [at - 5, at]), expected[[at - 5, at]], atol=1e-5, rtol=0)


def test_a_title_needs_no_copy_of_the_token_table(tiny_models):
    shared, own = (made(tiny_models["llama"], Parts(heading_tables=each))[0] for each in (False, True))
    sizes = [sum(map(torch.numel, each.additions.headings.parameters())) for each in (shared, own)]
    assert sizes == [shared.tokens.embedding_dim, own.tokens.weight.numel()]


@pytest.mark.parametrize("family", ["gpt2", "llama"])
def test_a_saved_model_reloads_to_the_same_logits(tiny_models, family, tmp_path):
    network, layout = made(tiny_models[family])
    for weight in network.parameters():
        weight += torch.randn_like(weight) / 100
    save_network(network, layout.vocabulary, tmp_path)
    loaded, vocabulary = load_network(tmp_path)
    reloaded = logits(loaded, Layout(vocabulary, loaded.parts, loaded.limits), EXAMPLE)
    assert torch.equal(reloaded, logits(network, layout, EXAMPLE))


def test_only_text_tokens_carry_loss_in_any_precision(tiny_models):
    network, layout = made(tiny_models["gpt2"])
    row = layout.row(EXAMPLE)
    ids = [*layout.vocabulary.ids(TEXT.text), layout.vocabulary.end]
    predicting = logits(network, layout, EXAMPLE)[0, len(row.slots) - len(ids) - 1 : len(row.slots) - 1]
    expected = torch.nn.functional.cross_entropy(predicting, torch.tensor(ids), reduction="sum").item()
    result = network(**layout.batch([row]))
    assert (result["tokens"], result["words"].item()) == (len(ids), pytest.approx(expected))
    with torch.autocast("cpu", torch.bfloat16):
        assert network(**layout.batch([row]))["words"].item() == pytest.approx(expected, rel=0.01)


def test_the_sampled_softmax_is_close_to_the_whole_one():
    torch.manual_seed(0)
    head, states = torch.nn.Linear(16, 20_000), torch.randn(64, 16, requires_grad=True)
    targets = torch.cat([torch.randint(20_000, (60,)), torch.full((4,), NO_TARGET)])
    sampled, whole = (word_loss(head, 2 * states, targets, training) for training in (True, False))
    assert sampled != whole and sampled.item() == pytest.approx(whole.item(), rel=0.005)
    gradients = [torch.autograd.grad(loss, states)[0].flatten() for loss in (sampled, whole)]
    assert torch.cosine_similarity(*gradients, dim=0) > 0.99


def test_paths_are_signed_steps_cut_to_the_width():
    assert path_steps(["", "RL", "RLRRL"], 4).tolist() == [[0, 0, 0, 0], [1, -1, 0, 0], [1, -1, 1, 1]]


@pytest.mark.parametrize("fault", ["scaled logits", "a causal mask of its own"])
def test_a_model_that_would_go_wrong_silently_is_refused(tmp_path, fault):
    shape = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = GraniteConfig(vocab_size=400, logits_scaling=0.1, **shape)
    if fault != "scaled logits":
        config = GPTNeoConfig(vocab_size=400, hidden_size=16, num_layers=1, attention_types=[[["global"], 1]])
    AutoModelForCausalLM.from_config(config).save_pretrained(tmp_path)
    toy_tokenizer().save_pretrained(tmp_path)
    with pytest.raises(DiscorpusError, match="cannot be a generator"):
        made(str(tmp_path))
