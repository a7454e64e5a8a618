"""Tries every path that can use a GPU, and prints JSON: the build, each trainer, and generation.

python benchmarks/gpu.py [--device cuda|mps|cpu] [--posts N] [--steps N] [--only NAME...]

It needs no network: its posts are made from the sample's sentences, and its models are small and untrained.
Each part reports its figures or its error, and the exit status is 1 if any failed. With `--device cpu` the
same code runs without a GPU, which is how the tests run it.
"""

import argparse
import json
import math
import os
import random
import re
import sys
import tempfile
import time
import traceback
from contextlib import chdir, redirect_stdout
from functools import cached_property
from pathlib import Path

DATA = Path(__file__).resolve().parents[1] / "data"
GPT2, BART, ENCODER = "distilbert/distilgpt2", "facebook/bart-base", "albert/albert-base-v2"


class Trials:
    """Each public method is a part. They run in a temporary folder, which `tiny_models` fills."""

    def __init__(self, device, steps):
        self.device, self.steps = device, steps

    def build(self):
        import discorpus

        corpus, seconds = self._cpu_build
        began = time.perf_counter()
        other = discorpus.build("posts.jsonl", "on-device", device=self.device).corpus
        device_seconds = time.perf_counter() - began
        ours, theirs = (_nodes(each) for each in (corpus, other))
        words = sum(len(text.split()) for text in corpus.frame()["text"])
        return {
            "words": words,
            "words_a_second": {"cpu": round(words / seconds), "device": round(words / device_seconds)},
            "agreement_of_nodes": round(2 * len(ours & theirs) / (len(ours) + len(theirs)), 4),
        }

    def parser(self):
        from discorpus import write_tree
        from discorpus.schemas.tree import Discourse
        from discorpus.trainers.parser.settings import ParserSettings
        from discorpus.trainers.parser.training import train_parser

        Path("treebank").mkdir()
        for row in self._corpus.frame().head(30).to_dicts():
            write_tree(Discourse.from_dict(row), Path("treebank", f"{row['id']}.rs3"))
        settings = ParserSettings(model=ENCODER, max_steps=self.steps)
        return _figures(train_parser([Path("treebank")], Path("parser"), settings, export=False))

    def connectives(self):
        from discorpus import build_connectives
        from discorpus.schemas.connectives.variants import Variant
        from discorpus.trainers.connectives.generator import ConnectiveGenerator
        from discorpus.trainers.connectives.settings import ConnectiveSettings
        from discorpus.trainers.connectives.training import train_connectives

        dataset = build_connectives(DATA / "connectives", "connectives").dataset
        run = train_connectives(dataset, Variant(), ConnectiveSettings(BART, max_steps=self.steps))
        return _figures(run) | {"outputs": len(ConnectiveGenerator(run.folder).outputs(dataset.examples()))}

    def tree_predictor(self):
        from discorpus.trainers.tree_predictor.predictor import load_predictor
        from discorpus.trainers.tree_predictor.settings import PredictorSettings
        from discorpus.trainers.tree_predictor.training import train_tree_predictor

        run = train_tree_predictor(self._corpus.path, PredictorSettings(BART, max_steps=self.steps))
        (tree,) = load_predictor(run.folder, self.device).predict(["Should I move out?"], [6], seed=0)
        return _figures(run) | {"edus": len(tree) + 1}

    def order_head(self):
        from discorpus.trainers.evaluation.order_head import train_order_head
        from discorpus.trainers.evaluation.settings import OrderHeadSettings

        return _figures(train_order_head(self._corpus.path, OrderHeadSettings(ENCODER, self.steps)))

    def generator(self):
        return self._generator()

    def generator_with_adapter(self):
        return self._generator(lora_rank=4, half=True, checkpointing=True)

    def _generator(self, **options):
        from discorpus import Generator, Request, train_generator
        from discorpus.trainers.generator.settings import GeneratorSettings, Sampling

        run = train_generator(self._corpus.path, GeneratorSettings(GPT2, max_steps=self.steps, **options))
        generator = Generator.load(run.folder, self.device)
        plans = generator.plans(Request(edus=4, keyphrases=["the rent"]), self.steps, seed=0)
        speeds = {}
        for name, search in ("search", True), ("plain", False):
            began = time.perf_counter()
            outputs = generator.generate(plans, Sampling(search=search, max_tokens=40, seed=0))
            speeds[name] = round(sum(bool(each.text) for each in outputs) / (time.perf_counter() - began), 1)
        examples = list(generator.examples(self._corpus))[:20]
        on_cpu = Generator.load(run.folder, "cpu").perplexity(examples).perplexity
        perplexities = {
            "cpu": round(on_cpu, 1),
            "device": round(generator.perplexity(examples).perplexity, 1),
        }
        return _figures(run) | {"texts_a_second": speeds, "perplexity": perplexities}

    @property
    def _corpus(self):
        return self._cpu_build[0]

    @cached_property
    def _cpu_build(self):
        import discorpus

        began = time.perf_counter()
        return discorpus.build("posts.jsonl", "on-cpu").corpus, time.perf_counter() - began


PARTS = [name for name in vars(Trials) if not name.startswith("_")]


def _nodes(corpus):
    return {
        (row["id"], row["edus"][node["first"]]["start"], row["edus"][node["last"]]["end"], node["relation"])
        for row in corpus.frame().to_dicts()
        for node in row["tree"]
    }


def _figures(run):
    metrics = run.metrics
    if not math.isfinite(metrics["train_loss"]):
        raise ValueError(f"The loss is {metrics['train_loss']}.")
    return {name: metrics[name] for name in ("device", "steps", "train_loss", "train_runtime")}


def write_inputs(count):
    from tiny_models import write_tiny_models

    lines = (DATA / "sample/sample_comments.ndjson").read_text(encoding="utf-8")
    sentences = re.findall(r"[A-Z][a-z ,']{25,}[.?!]", lines)
    chance = random.Random(0)
    texts = [" ".join(chance.sample(sentences, 6)) for _ in range(count)]
    posts = (
        {
            "id": f"p{number}",
            "title": chance.choice(sentences),
            "selftext": text,
            "created_utc": 1_600_000_000,
        }
        for number, text in enumerate(texts)
    )
    Path("posts.jsonl").write_text("".join(json.dumps(post) + "\n" for post in posts))
    write_tiny_models(".", texts)


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    options.add_argument("--device", choices=["cuda", "mps", "cpu"], default="cuda")
    options.add_argument("--posts", type=int, default=1500)
    options.add_argument("--steps", type=int, default=20, help="Of each trainer.")
    options.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    arguments = options.parse_args()
    os.environ["HF_HUB_OFFLINE"] = "1"
    if arguments.device == "cpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""  # Trainers take a GPU if they see one.

    import torch

    from discorpus.annotators.hardware import check_device
    from discorpus.schemas.errors import DiscorpusError

    try:
        check_device(arguments.device)
    except DiscorpusError as error:
        sys.exit(f"Error: {error}")
    on_cuda = arguments.device == "cuda"
    trials, results = Trials(arguments.device, arguments.steps), {}
    with tempfile.TemporaryDirectory() as folder, chdir(folder), redirect_stdout(sys.stderr):
        write_inputs(arguments.posts)
        for name in arguments.only:
            began = time.perf_counter()
            try:
                results[name] = getattr(trials, name)()
            except Exception as error:  # One broken path should not hide the state of the others.
                traceback.print_exc()
                results[name] = {"error": f"{type(error).__name__}: {error}"}
            results[name]["seconds"] = round(time.perf_counter() - began, 1)
            if on_cuda:
                results[name]["peak_gpu_bytes"] = torch.cuda.max_memory_allocated()
                torch.cuda.reset_peak_memory_stats()
    hardware = torch.cuda.get_device_name() if on_cuda else arguments.device
    print(json.dumps({"hardware": hardware, "torch": torch.__version__, "parts": results}, indent=2))
    sys.exit(any("error" in each for each in results.values()))


if __name__ == "__main__":
    main()
