"""The generator's speed beside plain `transformers` GPT-2 of the same size and sequence length.

python benchmarks/generator.py DIR [--layers N] [--train-batch N] [--decode-batches N...] [--tokens N]

DIR is a corpus, which gives the plans and texts. Both sides share one model with random weights, and
the same precision and optimiser. They take turns, and each side's median round counts.
"""

import argparse
import json
import time
from dataclasses import replace
from itertools import islice
from statistics import median

import torch
from transformers import AutoTokenizer, GPT2Config, GPT2LMHeadModel

from discorpus.annotators.hardware import best_device, half_precision
from discorpus.schemas.release.reader import open_release
from discorpus.trainers.generator.data.layout import FIELD, rounded_up
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.generator import Generator
from discorpus.trainers.generator.model.network import Network
from discorpus.trainers.generator.settings import UNFORCED, Limits, Parts

DEVICE = best_device()
LENGTH = 256


def precision():
    return torch.autocast(DEVICE, half_precision(DEVICE), enabled=half_precision(DEVICE) is not None)


def clock():
    """On a CPU, one thread's own time, which other jobs disturb least."""
    if DEVICE == "cpu":
        return time.process_time()
    torch.cuda.synchronize()
    return time.perf_counter()


def race(ours, plain, tokens, rounds):
    seconds = {ours: [], plain: []}
    for _ in range(rounds + 1):
        for work, times in seconds.items():
            began = clock()
            work()
            times.append(clock() - began)
    speeds = [tokens / median(times[1:]) for times in seconds.values()]  # The first round warms up.
    return {"ours": round(speeds[0]), "plain": round(speeds[1]), "ratio": round(speeds[0] / speeds[1], 2)}


def training(generator, examples, arguments):
    rows = (row for row in map(generator.layout.row, examples) if rounded_up(len(row.slots)) == LENGTH)
    batch = generator.layout.batch(list(islice(rows, arguments.train_batch)))
    batch = {name: tensor.to(DEVICE) for name, tensor in batch.items()}
    ids = batch["slots"][..., FIELD["token"]].contiguous()

    def stepping(model, **inputs):
        optimiser = torch.optim.AdamW(model.train().parameters(), 0.0, fused=True)

        def work():
            for _ in range(arguments.steps):
                with precision():
                    loss = model(**inputs)["loss"]
                loss.backward()
                optimiser.step()
                optimiser.zero_grad()

        return work

    ours = stepping(generator.network, **batch)
    plain = stepping(generator.network.language_model, input_ids=ids, labels=ids, use_cache=False)
    speeds = race(ours, plain, ids.numel() * arguments.steps, arguments.rounds)
    text_share = (batch["targets"] >= 0).sum().item() / ids.numel()
    return {"batch": len(ids), "length": LENGTH, "text_share": round(text_share, 2), **speeds}


def decoding(generator, plans, arguments):
    generator.network.eval()
    model, end = generator.network.language_model.eval(), generator.vocabulary.end
    sampling = replace(UNFORCED, max_tokens=arguments.tokens, batch_size=len(plans), seed=0)
    prompt = max(len(generator.layout.context(plan).slots) for plan in plans) + 1
    ids = torch.randint(end, (len(plans), prompt), device=DEVICE)
    settings = {"top_k": sampling.top_k, "top_p": sampling.top_p, "max_new_tokens": arguments.tokens}

    def ours():
        if any(output.ended for output in generator.generate(plans, sampling)):
            raise RuntimeError("A text ended early, so the two sides did unequal work.")

    def plain():
        with precision():
            mask = torch.ones_like(ids)
            written = model.generate(ids, attention_mask=mask, do_sample=True, pad_token_id=end, **settings)
        generator.vocabulary.tokenizer.decode_batch(written[:, prompt:].tolist())

    speeds = race(ours, plain, len(plans) * arguments.tokens, arguments.rounds)
    return {"batch": len(plans), "prompt": prompt, "tokens": arguments.tokens, **speeds}


def main():
    on_gpu = DEVICE == "cuda"
    options = argparse.ArgumentParser(description=__doc__)
    options.add_argument("corpus")
    options.add_argument("--layers", type=int, default=12)
    options.add_argument("--train-batch", type=int, default=32 if on_gpu else 4)
    options.add_argument("--steps", type=int, default=5 if on_gpu else 1)
    options.add_argument("--decode-batches", type=int, nargs="*", default=[64, 1] if on_gpu else [16, 1])
    options.add_argument("--tokens", type=int, default=96)
    options.add_argument("--rounds", type=int, default=3)
    arguments = options.parse_args()
    torch.manual_seed(0)
    torch.set_num_threads(1)

    tokenizer = AutoTokenizer.from_pretrained("distilbert/distilgpt2")
    vocabulary = Vocabulary(tokenizer.backend_tokenizer, tokenizer.eos_token_id, tokenizer.eos_token_id)
    with torch.device(DEVICE):
        model = GPT2LMHeadModel(GPT2Config(n_layer=arguments.layers, activation_function="gelu_pytorch_tanh"))
        model.get_input_embeddings().weight.data[vocabulary.end] = 0  # So that no text ends early.
        generator = Generator(Network(model, Parts(), Limits(), row_dropout=0.1), vocabulary)
    examples = generator.examples(open_release(arguments.corpus, "posts"))
    hardware = torch.cuda.get_device_name() if on_gpu else "one CPU thread"
    print(json.dumps({"hardware": hardware, "layers": arguments.layers, "unit": "tokens a second"}))
    print(json.dumps({"training": training(generator, examples, arguments)}), flush=True)
    for size in arguments.decode_batches:
        plans = [example.plan for example in islice(examples, size)]
        print(json.dumps({"decoding": decoding(generator, plans, arguments)}), flush=True)


if __name__ == "__main__":
    main()
