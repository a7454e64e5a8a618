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

import torch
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
SIZES = (2, 4, 8)
RELATIONS = ("Cause", "Condition", "Contrast", "Temporal", "Enablement", "Attribution")
TOKENS_AN_EDU = 30
"""A text is cut off at about three times its usual length, in case a model never ends."""


def real_plans(corpus, cutter, edus, count, relation=None):
    """One random subtree of this size from each post that has one, with its keyphrases."""
    chance = random.Random(0)

    def plans():
        for post in shuffled_posts(corpus, "test", (edus, relation)):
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
    nodes = [node for each in parsed for node in recalled(each.output.plan.tree, each.discourse.tree)]
    return f"{sum(node.has_relation for node in nodes) / len(nodes):.0%}" if nodes else ""


@cache
def language_model(name):
    return AutoModelForCausalLM.from_pretrained(name).eval(), AutoTokenizer.from_pretrained(name)


@torch.no_grad()
def perplexity(texts, name):
    model, tokenizer = language_model(name)
    rows = [torch.tensor([[tokenizer.eos_token_id, *tokenizer(text).input_ids]]) for text in texts if text]
    losses = sum(model(ids, labels=ids).loss.item() * (ids.shape[1] - 1) for ids in rows)
    return math.exp(losses / sum(ids.shape[1] - 1 for ids in rows))


def distinct_pairs(texts):
    pairs = [pair for text in texts for pair in pairwise(text.lower().split())]
    return len(set(pairs)) / max(len(pairs), 1)


def column(run, plans, search, judge, arguments):
    generator = Generator.load(run.folder)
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
    return scores | {
        "Exactly the planned EDUs": f"{exact / len(sized):.0%}",
        "Ends with a stop": f"{sum(map(has_stop, texts)) / len(texts):.0%}",
        "Keyphrases found": f"{keyphrase_coverage(sized, {})['scores']['phrases']:.0%}",
        "Perplexity under GPT-2": f"{perplexity(texts, arguments.language_model):.1f}",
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
    options.add_argument("--steps", type=int, default=1400)
    options.add_argument("--train", nargs="*", default=[], help="Keys of [training], such as lora_rank=16.")
    options.add_argument("--plans", type=int, default=200, help="Of each size. With 0, it only trains.")
    options.add_argument("--relation-plans", type=int, default=100, help="Of 2 EDUs, for each relation.")
    options.add_argument("--judge", default="accurate")
    options.add_argument("--language-model", default="openai-community/gpt2")
    arguments = options.parse_args()

    given = {"model": arguments.model, "max_steps": arguments.steps, "batch_tokens": 1024, "title": False}
    given |= {"validation_texts": 100} | tomllib.loads("\n".join(arguments.train))
    settings = GeneratorSettings().given(given)
    runs = {
        name: train_generator(arguments.corpus, replace(settings, parts=settings.parts.given(MODELS[name])))
        for name in arguments.models
    }
    if not arguments.plans:
        return
    corpus, cutter = open_corpus(arguments.corpus), Generator.load(runs[arguments.models[0]].folder).cutter()
    plans = {size: real_plans(corpus, cutter, size, arguments.plans) for size in SIZES}
    if arguments.relation_plans:
        plans |= {name: real_plans(corpus, cutter, 2, arguments.relation_plans, name) for name in RELATIONS}
    judge = Reader(arguments.judge)
    columns = {
        f"{name}, {'search' if search else 'plain'}": column(run, plans, search, judge, arguments)
        for name, run in runs.items()
        for search in (True, False)
    }
    rows = [["", *columns], ["---", *["--:"] * len(columns)]]
    rows += [[name, *(each[name] for each in columns.values())] for name in next(iter(columns.values()))]
    table = "".join(f"| {' | '.join(row)} |\n" for row in rows)
    (arguments.out / "table.md").write_text(table)
    print(table, end="")


if __name__ == "__main__":
    main()
