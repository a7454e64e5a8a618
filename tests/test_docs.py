"""The examples in README.md and docs/, as they are printed there.

Python runs and TOML is loaded as a recipe. Every `discorpus` command is parsed by the real command line,
and the cheap ones run. Each page gets its own copy of a folder with the files that they name.
"""

import functools
import importlib
import inspect
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from python_calamine import CalamineWorkbook

import discorpus
from discorpus.pipelines.cli import commands
from discorpus.pipelines.cli.app import app
from discorpus.pipelines.recipe import load_recipe

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```", re.DOTALL | re.MULTILINE)
CHEAP = re.compile(
    r"discorpus (parse|export|releases|forget|search|stats|build dumps/ --out corpus)\b|discorpus .*my-study/"
)
COSTLY = re.compile(r"dipo:|--parser|--tagger|--device")
BUILDS_RUN = set()  # They take seconds, and several pages show the same one.
TEXT = "I sold my car because the engine failed."


def blocks(page, *languages):
    return [code for language, code in FENCE.findall(page.read_text("utf-8")) if language in languages]


def pages_with(*languages):
    chosen = [page for page in PAGES if blocks(page, *languages)]
    return pytest.mark.parametrize("page", chosen, ids=lambda page: page.name)


def shell_lines(page):
    lines = "".join(blocks(page, "sh", "bash")).replace("\\\n", " ").splitlines()
    lines += re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.MULTILINE)
    return [line.partition(" #")[0].strip() for line in lines]


@functools.cache
def program():
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        importlib.import_module(module.name)
    return typer.main.get_command(app)


def find_command(words):
    command = program()
    while words and hasattr(command, "commands") and re.fullmatch(r"[a-z][a-z-]*", words[0]):
        command, words = command.commands[words[0]], words[1:]
    return command, words


@pytest.fixture(scope="module")
def home(tmp_path_factory):

    from benchmarks.tiny_models import write_tiny_models

    home = tmp_path_factory.mktemp("docs")
    shutil.copytree(ROOT / "data", home / "data")
    shutil.copytree(ROOT / "data/sample", home / "dumps")
    corpus = discorpus.build(home / "dumps", home / "corpus", workers=1).corpus
    (home / "DIR").symlink_to("corpus")
    (home / "essays").mkdir()
    for name in ("essay.txt", "essays/one.txt"):
        (home / name).write_text(TEXT)
    for name in ("posts.jsonl", "ctrl.jsonl"):
        (home / name).write_text(f'{{"text": "{TEXT}"}}\n')
    write_tiny_models(home, corpus.frame()["text"])
    return home


@pytest.fixture
def folder(home, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(home, tmp_path / "work", symlinks=True))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


def given_for(page):
    """The names and files that a page's Python takes as given."""
    if page.name == "exporting.md":
        from discorpus.pipelines.exports.export import export

        export("corpus", "convokit", "my-corpus")
    if page.name == "evaluation.md":
        from discorpus.trainers.generator.settings import GeneratorSettings
        from discorpus.trainers.generator.training import train_generator

        return {"run": train_generator("corpus", GeneratorSettings("distilbert/distilgpt2", max_steps=1))}
    if page.name == "training.md":
        import torch
        from transformers import AutoModelForCausalLM

        return {
            "model": AutoModelForCausalLM.from_pretrained("distilbert/distilgpt2"),
            "examples": [[5, 6, 7]] * 8,
            "held_out": [[5, 6, 7]],
            "collate": lambda batch: {"input_ids": torch.tensor(batch), "labels": torch.tensor(batch)},
        }
    return {}


@pages_with("python")
def test_python_runs(page, folder, monkeypatch):
    if page.name == "exporting.md":
        monkeypatch.setenv("HOME", str(Path.cwd()))  # for ConvoKit's settings
        monkeypatch.setattr("datasets.config.HF_DATASETS_CACHE", Path.cwd() / "cache")
    names = given_for(page)
    for number, code in enumerate(blocks(page, "python"), 1):
        exec(compile(code, f"{page.name}, Python block {number}", "exec"), names)


@pages_with("toml")
def test_recipes_are_valid(page, tmp_path):
    for code in blocks(page, "toml"):
        (tmp_path / "recipe.toml").write_text(code)
        assert load_recipe(tmp_path / "recipe.toml").model_fields_set


@pages_with("sh", "bash", "console")
def test_commands_parse_and_cheap_ones_run(page, folder):
    for line in shell_lines(page):
        for arguments in re.findall(r"(?<![\w-])discorpus ([a-z-].*)", line):
            arguments = arguments.removesuffix(")") if "$(discorpus" in line else arguments
            command, words = find_command(shlex.split(re.split(r" (?:[>|]|&&) ", arguments)[0]))
            if "--help" not in words:
                command.make_context(line, words)
        if CHEAP.search(line) and not COSTLY.search(line) and line not in BUILDS_RUN:
            BUILDS_RUN.update([line] if "discorpus build" in line else [])
            done = subprocess.run(line, shell=True, capture_output=True, text=True, input=TEXT, timeout=120)
            assert done.returncode == 0, f"{line}\n{done.stderr}"
    if page.name == "tutorial.md":
        check_the_tutorials_results(page)


def check_the_tutorials_results(page):
    """Its R runs only where R is installed."""
    assert Path("my-study/shares.pdf").read_bytes().startswith(b"%PDF")
    book = CalamineWorkbook.from_path("my-study/examples.xlsx")
    assert book.get_sheet_by_index(0, load_merged_cells=False).height == 1 + 20
    built, rehydrated = (discorpus.open_corpus(f"my-study/{name}") for name in ("corpus", "readers-corpus"))
    assert rehydrated.frame().equals(built.frame())
    if shutil.which("Rscript"):
        printed = subprocess.check_output(["Rscript", "-"], input="".join(blocks(page, "r")), text=True)
        shares = discorpus.stats(built, "subreddit", relation="Contrast", subreddit="changemyview").rows
        found = re.search(r"Contrast .* (\S+)\n", printed)
        assert float(found[1]) == pytest.approx(shares["share"][0])


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_what_the_prose_names_exists(page):
    whole = page.read_text("utf-8")
    prose = FENCE.sub("", whole)
    for arguments in re.findall(r"`discorpus ([^`]+)`", prose):
        command, words = find_command(arguments.split())
        known = {name for option in command.params for name in (*option.opts, *option.secondary_opts)}
        assert set(re.findall(r"--[a-z-]+", " ".join(words))) <= known | {"--help", "--verbose"}, arguments
    for path in re.findall(r"(?<![\w/])(?:benchmarks|tests|discorpus|data)/[\w/-]+\.(?:py|sh|toml)", whole):
        assert (ROOT / path).exists(), path
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", FENCE.sub("", target.read_text("utf-8")), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_every_public_function_shows_its_signature():
    functions = list(filter(inspect.isfunction, (getattr(discorpus, name) for name in discorpus.__all__)))
    assert discorpus.build in functions and all(map(inspect.signature, functions))
