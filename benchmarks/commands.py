"""Every command and the Python interface, each in a new process, on a small and a large input.

    python benchmarks/commands.py DUMP [--connectives PATH]
    python benchmarks/commands.py --small

The small input is data/sample. DUMP is a file of about 200,000 words. The large input for connectives is
PATH, or else 200 copies of data/connectives. Parsing uses the shipped model. Training and generation use tiny
untrained ones, so their times show start-up and the work around a model. Memory is the peak of the largest
process. `serve` runs on the small input only.
"""

import argparse
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[1] / "data"
SENTENCE = "I sold my car because the engine failed."
SKIPPED = ["focus", "meteor"]  # they need vectors and WordNet, which are separate downloads
RECIPE = f"""
out = "corpus"
training = {{ model = "distilbert/distilgpt2" }}
evaluation = {{ sweeps = false, max_tokens = 40, skip = {SKIPPED} }}
"""
# A line is `NAME: ARGUMENTS`. The last line that a step prints is `{NAME}` in later steps.
ONCE = f"""
--help: --help
parse, one sentence: parse sentence.txt
Python, parse one sentence: -c "import discorpus; discorpus.parse('{SENTENCE}')"
"""
BUILDING = """
build --dry-run: build {dump} --out corpus --dry-run
build: build {dump} --out corpus
build, nothing new: build {dump} --out corpus
"""
USING = """
Python, one more post: -c "import discorpus, sys; discorpus.build(sys.argv[1:], 'corpus')" {dump} new.csv
parse: parse texts.jsonl --format json
Python, Annotator: -c "import discorpus, json; discorpus.Annotator().annotate(json.load(open('texts.json')))"
Python, frame: -c "import discorpus; discorpus.open_corpus('corpus').frame()"
Python, posts: -c "import discorpus; list(discorpus.open_corpus('corpus').posts())"
releases list: releases list corpus
releases diff: releases diff corpus
releases verify: releases verify corpus
search: search corpus --relation Contrast --nucleus the
stats: stats corpus --by subreddit
stats, with a figure: stats corpus --by subreddit --figure shares.pdf
export csv: export corpus --table relations --to relations.csv
export xlsx: export corpus --table relations --to relations.xlsx
export rs3: export corpus --format rs3 --to rs3
export dis: export corpus --format dis --to dis
export rsd: export corpus --format rsd --to rsd
export svg: export corpus --format svg --to svg
export jsonl: export corpus --format jsonl --to rows.jsonl
export convokit: export corpus --format convokit --to convokit
publish: publish corpus --to mirror
publish, nothing new: publish corpus --to mirror
export standoff: export corpus --format standoff --to standoff
rehydrate: rehydrate standoff {dump} new.csv --out rehydrated
export, a sample: export corpus --format rs3 --to trees --sample {trees}
evaluate parser: evaluate parser trees
teach: teach corpus/latest/test --teacher default --out lessons.parquet
train parser: train parser trees --model albert/albert-base-v2 --max-steps {steps} --out parser
train generator: train generator corpus --model distilbert/distilgpt2 --max-steps {steps}
train tree-predictor: train tree-predictor corpus --max-steps {steps}
train order-head: train order-head corpus --max-steps {steps}
generate: generate {train generator} --edus 4 --samples {plans} --max-tokens 40 --seed 0
evaluate generator: evaluate generator {train generator} --plans {plans} --max-tokens 40 --no-sweeps {skip}
run: run recipe.toml --max-steps {steps} --plans {plans}
releases rollback: releases rollback corpus
forget: forget corpus --id {id}
releases prune: releases prune corpus --keep 1 --force
connectives: connectives {articles} --out pdtb
export seq2seq: export pdtb --format seq2seq --to seq2seq
train connectives: train connectives pdtb --model facebook/bart-base --max-steps {steps}
evaluate connectives: evaluate connectives {train connectives}
connectives-experiment: connectives-experiment --out pdtb --variant full-order-connective \
--baseline majority --model facebook/bart-base --max-steps {steps}
"""


def measure(name, arguments, folder, until=None):
    """Prints a row, and returns the command's last line. It is stopped once the path `until` exists."""
    command = [sys.executable, *(arguments if arguments[0] == "-c" else ["-m", "discorpus", *arguments])]
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=folder, stdout=out, stderr=log)
        while until and not until.exists() and time.perf_counter() - start < 120:
            time.sleep(0.05)
        if until:
            os.kill(process.pid, 15)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - start, status
        out.seek(0), log.seek(0)
        if status or (until and not until.exists()):
            sys.exit(f"{name} failed:\n{log.read()[-2000:]}")
        megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
        print(
            f"| {name} | {seconds:.2f} | {usage.ru_utime + usage.ru_stime:.2f} | {megabytes:,.0f} |",
            flush=True,
        )
        return out.read().strip().rpartition("\n")[2]


def run_steps(steps, folder, values):
    for line in steps.strip().splitlines():
        name, _, arguments = line.partition(": ")
        values[name] = shlex.quote(measure(name, shlex.split(arguments.format_map(values)), folder))


def prepare(folder):
    """What later steps read. Run in its own process, as a child's peak memory starts at its parent's."""
    from tiny_models import write_tiny_models

    from discorpus import open_corpus

    posts = open_corpus(folder / "corpus").frame()
    texts = posts["text"].to_list()
    (folder / "texts.json").write_text(json.dumps(texts))
    (folder / "texts.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    (folder / "id").write_text(posts["id"][0])
    write_tiny_models(folder, texts)


def benchmark(title, folder, dump, articles, **sizes):
    folder.mkdir()
    print(f"\n| {title} | Seconds | CPU seconds | MB |\n|---|--:|--:|--:|")
    (folder / "sentence.txt").write_text(SENTENCE)
    (folder / "new.csv").write_text(f"text\n{SENTENCE}\n")
    (folder / "recipe.toml").write_text(RECIPE)
    values = sizes | {"dump": shlex.quote(str(dump)), "articles": shlex.quote(str(articles))}
    run_steps(ONCE.strip() + BUILDING if title == "Small" else BUILDING, folder, values)
    preparing = "import commands, pathlib, sys; commands.prepare(pathlib.Path(sys.argv[1]))"
    subprocess.run([sys.executable, "-c", preparing, folder], cwd=Path(__file__).parent, check=True)
    values["id"] = shlex.quote((folder / "id").read_text())
    values["skip"] = " ".join(f"--skip {metric}" for metric in SKIPPED)
    run_steps(USING, folder, values)
    if title == "Small":
        time_serve(folder, dump)
    texts = json.loads((folder / "texts.json").read_text())
    print(f"\n{len(texts):,} posts of {sum(len(text.split()) for text in texts):,} words in all; {sizes}")


def time_serve(folder, dump):
    (folder / "serve.toml").write_text(f'sources = [{json.dumps(str(dump))}]\nout = "served"\n')
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    name = "serve, to its first release and stopped"
    measure(name, ["serve", "serve.toml", "--port", port], folder, until=folder / "served" / "latest")


def copied_articles(folder, copies):
    for file in DATA.glob("connectives/*/00/*"):
        target = folder / file.parent.relative_to(DATA / "connectives")
        target.mkdir(parents=True, exist_ok=True)
        for copy in range(copies):
            shutil.copy(file, target / f"{file.name}_{copy}")
    return folder


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    inputs = parser.add_mutually_exclusive_group(required=True)
    inputs.add_argument("dump", nargs="?", type=lambda name: Path(name).resolve(strict=True))
    inputs.add_argument("--small", action="store_true")
    parser.add_argument("--connectives", type=lambda name: Path(name).resolve(strict=True))
    options = parser.parse_args()
    os.environ["HF_HUB_OFFLINE"] = "1"
    with tempfile.TemporaryDirectory() as name:
        home = Path(name)
        benchmark("Small", home / "small", DATA / "sample", DATA / "connectives", steps=2, plans=4, trees=20)
        if options.dump:
            articles = options.connectives or copied_articles(home / "articles", 200)
            benchmark("Large", home / "large", options.dump, articles, steps=20, plans=50, trees=200)


if __name__ == "__main__":
    main()
