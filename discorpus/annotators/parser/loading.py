"""Finding a parser by name, and loading it."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from discorpus.annotators.hub import download
from discorpus.annotators.parser.config import (
    GRAPH_FILES,
    LEMMAS_FILE,
    MODEL_FILES,
    TOKENIZER_FILE,
    ParserConfig,
)
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.schemas.fingerprint import checksum, fingerprint

if TYPE_CHECKING:
    from discorpus.annotators.parser.parser import Backend, Parser
    from discorpus.annotators.parser.tagging import Lemmas

# Raise this with any change to the code that alters a parse, so that cached annotations are made again.
PARSER_VERSION = 2

SHIPPED = {name: Path(__file__).parent / "models" / name for name in ("default", "accurate")}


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
    def is_quantised(self) -> bool:
        return (self.folder / GRAPH_FILES["pieces"]).exists()

    def lemmas(self) -> "Lemmas | None":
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


def _fetch(name: str) -> str:
    from huggingface_hub import snapshot_download

    return snapshot_download(name, allow_patterns=list(MODEL_FILES))


def load_parser(model: Model, device: str = "cpu", threads: int | None = None) -> "Parser":
    """On a CPU, a parser that has int8 graphs runs on ONNX Runtime. Everything else runs on torch.

    Without `threads`, the first takes one, and torch keeps the number that it has for the whole process.
    """
    from discorpus.annotators.parser.parser import Parser

    try:
        return Parser(_load_backend(model, device, threads), model.config.calibration, model.lemmas())
    except DiscorpusError:
        raise
    except Exception as error:  # The libraries underneath raise bare `Exception`s for damaged files.
        raise DiscorpusError(f"Cannot load the parser in {model.folder}: {error}") from error


def _load_backend(model: Model, device: str, threads: int | None) -> "Backend":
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
