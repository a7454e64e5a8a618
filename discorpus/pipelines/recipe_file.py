"""A recipe's TOML file, whose paths start from its own folder."""

import os
import tomllib
from pathlib import Path
from typing import Any

from discorpus.pipelines.lists import list_file
from discorpus.pipelines.remote.urls import is_url
from discorpus.pipelines.sections import as_list
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.reddit import CORPUS_NAME

# The keys that hold a name or a folder.
_MODEL_KEYS = {
    "task": ("tokenizer",),
    "training": ("model",),
    "tree_predictor": ("model",),
    "order_head": ("model",),
    "evaluation": ("parser", "order_head", "likelihood_model", "acceptability_model", "vectors"),
    "connectives": ("model", "tokenizer", "bert", "bart"),
}


def read_settings(path: Path) -> dict[str, Any]:
    try:
        settings = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise DiscorpusError(f"{path}: cannot read the recipe ({error.strerror}).") from error
    except ValueError as error:
        raise DiscorpusError(f"{path}: the recipe is not valid TOML in UTF-8: {error}.") from error

    def anchored(name: Any) -> Any:
        is_path = type(name) is str and not is_url(name)
        return os.path.normpath(path.absolute().parent / Path(name).expanduser()) if is_path else name

    def is_beside(name: object) -> bool:
        return isinstance(name, str) and Path(anchored(name)).exists()

    if isinstance(sources := as_list(settings.get("sources")), list):
        settings["sources"] = [
            name if CORPUS_NAME.fullmatch(str(name)) and not is_beside(name) else anchored(name)
            for name in sources
        ]
    if isinstance(table := settings.get("filters"), dict):
        table |= {key: Path(anchored(str(file))) for key in table if (file := list_file(table[key]))}
    if "out" in settings:
        settings["out"] = anchored(settings["out"])
    for name, keys in _MODEL_KEYS.items():
        if isinstance(table := settings.get(name), dict):
            table |= {key: anchored(table[key]) for key in keys if is_beside(table.get(key))}
    if isinstance(table := settings.get("publish"), dict) and "to" in table:
        table["to"] = anchored(table["to"])
    if isinstance(table := settings.get("base"), dict) and "dataset" in table:
        table["dataset"] = anchored(table["dataset"])
    if isinstance(table := settings.get("evaluation"), dict) and isinstance(table.get("outputs"), dict):
        table["outputs"] = {name: anchored(file) for name, file in table["outputs"].items()}
    for key in ("parser", "tagger"):
        if isinstance(settings.get(key), str) and settings[key] not in (
            "default",
            "fast",
            "accurate",
            "spacy",
        ):
            prefix, name = split_prefix(settings[key])
            settings[key] = prefix + (anchored(name) if is_beside(name) else name)
    for table in settings["extensions"] if isinstance(settings.get("extensions"), list) else ():
        if isinstance(table, dict):
            table["folder"] = anchored(table.get("folder", "."))
    return settings


def split_prefix(model: str) -> tuple[str, str]:
    return ("dipo:", model.removeprefix("dipo:")) if model.startswith("dipo:") else ("", model)
