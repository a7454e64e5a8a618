"""What the tree adds to a generator's control of relations, and what the search does.

python benchmarks/control.py DIR OUT [--steps N] [--plans N] [--models NAME...] [--train KEY=VALUE...]

DIR is a corpus. Each model is trained on the same batches, and writes for the same real subtrees of the test
split, once with the search and once by plain sampling. Length is not forced. The `default` parser guides the
search, and `accurate` judges. Runs and texts are kept, so the script can be stopped and started again.
It prints a table, and writes it to OUT with the texts.
"""

import argparse
import json
import math
import random
import time
import tomllib
from dataclasses import asdict, replace
from functools import cache
from itertools import islice, pairwise
from pathlib import Path
from statistics import fmean, stdev

import torch
from torch.nn.functional import cross_entropy
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

from discorpus import Generator, open_corpus, train_generator
from discorpus.schemas.fingerprint import fingerprint
from discorpus.trainers.evaluation.metrics.control import keyphrase_coverage
from discorpus.trainers.evaluation.outputs import Output, Reader
from discorpus.trainers.generator.plans.distances import recalled
from discorpus.trainers.generator.plans.notation import write_brackets
from discorpus.trainers.generator.plans.sentences import has_stop
from discorpus.trainers.generator.settings import GeneratorSettings, Sampling
from discorpus.trainers.post_runs import shuffled_posts

MODELS = {"trees": {}, "no-trees": {"tree": False}, "no-signposts": {"signposts": False}}
TRAINING = {
    "batch_tokens": 512,
    "lora_rank": 16,
    "learning_rate": 1e-3,
    "title": False,
    "validation_texts": 100,
}
"""For twenty minutes of one core, in which an adapter reads more text than the whole model would."""
SIZES = (2, 4, 8)
RELATIONS = ("Cause", "Condition", "Contrast", "Temporal", "Enablement", "Attribution")
TOKENS_AN_EDU = 30
"""A text is cut off at about three times its usual length, in case a model never ends."""


def real_plans(corpus, split, cutter, edus, count, relation=None):
    """One random subtree of this size from each post that has one, with its keyphrases."""
    chance = random.Random(0)

    def plans():
        for post in shuffled_posts(corpus, split, (edus, relation)):
            nodes = [node for node in post.tree if relation in (None, node.relation)]
            spans = [(node.first, node.last) for node in nodes if node.last - node.first + 1 == edus]
            if spans := [span for span in spans if cutter.fits(post, *span)]:
                yield cutter.pieces(post, [chance.choice(spans)])[0].plan

    return list(islice(plans(), count))


def written(generator, run, plans, sampling, out):
    """The outputs, and the CPU seconds that they took."""
    file = out / "texts" / f"{fingerprint(run.folder.name, asdict(sampling), plans)}.json"
    if not file.exists():
        began = time.process_time()
        texts = [each.text for each in generator.generate(plans, sampling)]
        trees = [write_brackets(plan.tree) for plan in plans]
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps({"seconds": time.process_time() - began, "texts": texts, "trees": trees}))
    kept = json.loads(file.read_text())
    return [Output(text, plan=plan) for text, plan in zip(kept["texts"], plans, strict=True)], kept["seconds"]


def recall(parsed):
    """With its standard error over texts, whose plans are all of one size."""
    shares = [
        fmean(node.has_relation for node in recalled(each.output.plan.tree, each.discourse.tree))
        for each in parsed
    ]
    return f"{fmean(shares):.0%} ± {100 * stdev(shares) / len(shares) ** 0.5:.0f}" if len(shares) > 1 else ""


@cache
def language_model(name):
    return AutoModelForCausalLM.from_pretrained(name).eval(), AutoTokenizer.from_pretrained(name)


@torch.no_grad()
def perplexity(texts, name):
    model, tokenizer = language_model(name)
    rows = sorted(
        (torch.tensor([tokenizer.eos_token_id, *ids]) for ids in tokenizer(texts).input_ids), key=len
    )
    losses = []
    for start in range(0, len(rows), 8):
        ids = pad_sequence(rows[start : start + 8], batch_first=True, padding_value=-1)
        states, real = model.base_model(ids[:, :-1].clamp(min=0)).last_hidden_state, ids[:, 1:] >= 0
        logits = model.get_output_embeddings()(states[real])
        losses += cross_entropy(logits, ids[:, 1:][real], reduction="none").tolist()
    return math.exp(fmean(losses))


def is_whole(text):
    return (text[:1].isupper() or text[:1].isdigit()) and has_stop(text)


def distinct_pairs(texts):
    pairs = [pair for text in texts for pair in pairwise(text.lower().split())]
    return len(set(pairs)) / max(len(pairs), 1)


def column(generator, run, plans, search, judge, arguments):
    generator.generate(plans[SIZES[0]][:1], Sampling(max_tokens=4))  # Loading is not timed.
    scores, sized, seconds = {}, [], 0.0
    for name, group in plans.items():
        tokens = min(TOKENS_AN_EDU * (name if name in SIZES else 2), generator.limits.text_tokens)
        sampling = Sampling(force_length=False, search=search, max_tokens=tokens, seed=0)
        outputs, took = written(generator, run, group, sampling, arguments.out)
        parsed = judge.read(outputs)
        what = f"Recall at {name} EDUs" if name in SIZES else f"{name} at 2 EDUs"
        scores[f"{what} ({len(group)} plans)"] = recall(parsed)
        if name in SIZES:
            sized, seconds = sized + parsed, seconds + took
    texts = [each.output.text for each in sized]
    exact = sum(len(each.discourse.edus) == each.output.plan.edus for each in sized)
    if arguments.perplexity_texts:
        some = texts[:: math.ceil(len(texts) / arguments.perplexity_texts)]
        scores[f"Perplexity under GPT-2 ({len(some)} texts)"] = (
            f"{perplexity(some, arguments.language_model):.1f}"
        )
    return scores | {
        "Exactly the planned EDUs": f"{exact / len(sized):.0%}",
        "Starts and ends as a sentence": f"{fmean(map(is_whole, texts)):.0%}",
        "Keyphrases found": f"{keyphrase_coverage(sized, {})['scores']['phrases']:.0%}",
        "Distinct-2": f"{distinct_pairs(texts):.2f}",
        "Words a text": f"{sum(len(text.split()) for text in texts) / len(texts):.0f}",
        "CPU seconds a text": f"{seconds / len(texts):.2f}",
    }


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("corpus")
    options.add_argument("out", type=Path)
    options.add_argument("--model", default="distilbert/distilgpt2")
    options.add_argument("--models", nargs="+", choices=MODELS, default=["trees", "no-trees"])
    options.add_argument("--steps", type=int, default=960)
    options.add_argument("--train", nargs="*", default=[], help="Keys of [training], such as lora_rank=0.")
    options.add_argument("--plans", type=int, default=200, help="Of each size. With 0, it only trains.")
    options.add_argument("--relation-plans", type=int, default=50, help="Of 2 EDUs, for each relation.")
    options.add_argument("--perplexity-texts", type=int, default=300, help="Of each column.")
    options.add_argument("--split", default="test")
    options.add_argument("--decoding", nargs="+", choices=["search", "plain"], default=["search", "plain"])
    options.add_argument("--judge", default="accurate")
    options.add_argument("--language-model", default="openai-community/gpt2")
    arguments = options.parse_args()

    given = {"model": arguments.model, "max_steps": arguments.steps, **TRAINING}
    given |= tomllib.loads("\n".join(arguments.train))
    settings = GeneratorSettings().given(given)
    runs = {
        name: train_generator(arguments.corpus, replace(settings, parts=settings.parts.given(MODELS[name])))
        for name in arguments.models
    }
    if not arguments.plans:
        return
    generators = {name: Generator.load(run.folder) for name, run in runs.items()}
    source = open_corpus(arguments.corpus), arguments.split, generators[arguments.models[0]].cutter()
    plans = {size: real_plans(*source, size, arguments.plans) for size in SIZES}
    if arguments.relation_plans:
        plans |= {name: real_plans(*source, 2, arguments.relation_plans, name) for name in RELATIONS}
    judge = Reader(arguments.judge)
    columns = {
        f"{name}, {decoding}": column(generators[name], run, plans, decoding == "search", judge, arguments)
        for name, run in runs.items()
        for decoding in arguments.decoding
    }
    rows = [["", *columns], ["---", *["--:"] * len(columns)]]
    rows += [[name, *(each[name] for each in columns.values())] for name in next(iter(columns.values()))]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    (arguments.out / "table.md").write_text(table)
    print(table, end="")


if __name__ == "__main__":
    main()
