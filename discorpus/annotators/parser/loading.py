"""Finding a parser by name, and loading it."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from discorpus.annotators.hub import download
from discorpus.annotators.parser.config import (
    CONNECTIVES_FILE,
    GRAPH_FILES,
    HEAD_FILES,
    LEMMAS_FILE,
    MODEL_FILES,
    MODELS,
    SCORES_FILE,
    TOKENIZER_FILE,
    ParserConfig,
)
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.schemas.fingerprint import checksum, fingerprint

if TYPE_CHECKING:
    from discorpus.annotators.parser.connectives import ConnectiveFinder, Graph
    from discorpus.annotators.parser.parser import Backend, Parser
    from discorpus.annotators.parser.tagging import Lemmas

# Raise this with any change to the code that alters a parse, so that cached annotations are made again.
PARSER_VERSION = 5

SHIPPED = {name: MODELS / name for name in ("default", "fast", "accurate")}


@dataclass(frozen=True)
class Model:
    name: str
    folder: Path

    @cached_property
    def config(self) -> ParserConfig:
        return ParserConfig.read(self.folder)

    @property
    def has_tagger(self) -> bool:
        return self.config.has_tagger

    @property
    def has_labels(self) -> bool:
        return (self.folder / HEAD_FILES["labels"]).exists()

    @property
    def has_connectives(self) -> bool:
        return (self.folder / CONNECTIVES_FILE).exists()

    @property
    def is_quantised(self) -> bool:
        return (self.folder / GRAPH_FILES["pieces"]).exists()

    def lemmas(self) -> Lemmas | None:
        return json.loads((self.folder / LEMMAS_FILE).read_bytes()) if self.has_tagger else None

    @cached_property
    def fingerprint(self) -> str:
        files = [self.folder / name for name in MODEL_FILES]
        return fingerprint(PARSER_VERSION, {file.name: checksum(file) for file in files if file.exists()})


def find_model(name: str) -> Model:
    """The parser that `name` means: a shipped one, a folder, or a repository on the Hugging Face hub."""
    if name in SHIPPED:
        model = Model(name, SHIPPED[name])
    elif (folder := Path(name).expanduser()).is_dir():
        model = Model(folder.resolve().name, folder.resolve())
    else:
        choices = f"{', '.join(SHIPPED)}, a folder or a hub name (OWNER/MODEL)"
        model = Model(name, download(name, _fetch, f"No parser is called '{name}'. Give {choices}."))
    _ = model.config  # Fail now if the folder holds something else.
    return model


def measured_scores(name: str, fingerprint: str | None = None) -> dict[str, Any] | None:
    """What a shipped parser or a folder scored on its dev documents, if that is known. Nothing is loaded.

    `by_relation`, `by_label` and `by_sense` give each name its `precision`, `recall`, `f1` and counts. With
    the `fingerprint` from a manifest, the answer is None unless the parser is still that one.
    """
    model = Model(name, SHIPPED.get(name) or Path(name).expanduser())
    if not (model.folder / SCORES_FILE).is_file() or fingerprint not in (None, model.fingerprint):
        return None
    scores = json.loads((model.folder / SCORES_FILE).read_bytes())
    return {"by_label": {}, "by_sense": scores.get("connectives", {}).get("by_sense", {}), **scores}


def _fetch(name: str) -> str:
    from huggingface_hub import snapshot_download

    return snapshot_download(name, allow_patterns=[*MODEL_FILES, SCORES_FILE])


def load_parser(model: Model, device: str = "cpu", threads: int | None = None) -> Parser:
    """On a CPU, a parser that has int8 graphs runs on ONNX Runtime. Everything else runs on torch.

    Without `threads`, the first takes one, and torch keeps the number that it has for the whole process.
    """
    from discorpus.annotators.parser.parser import Parser

    try:
        backend = _load_backend(model, device, threads)
        return Parser(backend, model.config.calibration, model.lemmas(), *_load_heads(model))
    except DiscorpusError:
        raise
    except Exception as error:  # The libraries underneath raise bare `Exception`s for damaged files.
        raise DiscorpusError(f"Cannot load the parser in {model.folder}: {error}") from error


def _load_heads(model: Model) -> tuple[Graph | None, ConnectiveFinder | None]:
    """They are small, and run on the CPU whatever the device."""
    from discorpus.annotators.parser.backends.onnx_backend import load_graph
    from discorpus.annotators.parser.connectives import ConnectiveFinder, Inventory

    labels, anchors, links = (model.folder / name for name in HEAD_FILES.values())
    finder = None
    if model.has_connectives:
        finder = ConnectiveFinder(Inventory.read(model.folder), load_graph(anchors), load_graph(links))
    return load_graph(labels) if model.has_labels else None, finder


def _load_backend(model: Model, device: str, threads: int | None) -> Backend:
    from tokenizers import Tokenizer

    from discorpus.annotators.parser.encoding import TextEncoder

    encoder = TextEncoder(Tokenizer.from_file(str(model.folder / TOKENIZER_FILE)), model.config)
    if device == "cpu" and model.is_quantised:
        from discorpus.annotators.parser.backends.onnx_backend import OnnxBackend

        return OnnxBackend(model.folder, model.config, encoder, threads or 1)

    require_extra("train", "torch", "transformers", "peft", "onnx")
    import torch

    from discorpus.annotators.hardware import check_device
    from discorpus.annotators.parser.backends.torch_backend import TorchBackend
    from discorpus.annotators.parser.backends.weights import load_network

    check_device(device)
    if threads:
        torch.set_num_threads(threads)
    return TorchBackend(load_network(model.folder, model.config), model.config, encoder, device)
