"""Finding a dipo checkpoint, and loading it."""

import sys
from contextlib import redirect_stdout
from functools import cached_property
from importlib import metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any

from discorpus.annotators.dipo.parser import DipoParser
from discorpus.annotators.hub import download
from discorpus.annotators.parser.loading import Model, find_model, load_parser
from discorpus.schemas.errors import DiscorpusError, require_extra
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.relations import relation_class

if TYPE_CHECKING:
    from discorpus.annotators.parser.parser import Parser

PREFIX = "dipo:"
VERSION = 1

_WEIGHTS = "best_model.pt"


class DipoModel:
    """`name` is `dipo:` and then a hub name, the folder of a dipo run, or a `.pt` file."""

    def __init__(self, name: str) -> None:
        require_extra("dipo", "dipo")
        given = name.removeprefix(PREFIX)
        path = Path(given).expanduser()
        if given and path.exists():
            self.name = PREFIX + path.resolve().name
            self.file = path / _WEIGHTS if path.is_dir() else path
        else:
            choices = "a hub name (OWNER/MODEL), a run's folder or a .pt file"
            unknown = f"No dipo model is called '{given}'. Give {choices}."
            self.name, self.file = name, download(given, _fetch, unknown)
        if not self.file.is_file():
            raise DiscorpusError(f"{path} has no {_WEIGHTS}. Give the folder of one run of `dipo ... train`.")
        checkpoint = self._checkpoint()
        self.config: dict[str, Any] = checkpoint["config"]
        self.kind: str | None = checkpoint.get("parser_kind")
        try:
            self.classes = {label: relation_class(label) for label, _ in self.config["relation_types"]}
        except DiscorpusError as error:
            raise DiscorpusError(f"The labels of {self.name} do not map to our classes. {error}") from error

    @cached_property
    def segmenter(self) -> Model | None:
        """The shipped model finds the EDUs for a parser that expects to be given them."""
        return None if self.config.get("segmentation") or "backbone" in self.config else find_model("default")

    @cached_property
    def fingerprint(self) -> str:
        edus = self.segmenter and self.segmenter.fingerprint
        return fingerprint(PREFIX, VERSION, metadata.version("dipo"), checksum(self.file), edus)

    def load(self, device: str = "cpu", threads: int | None = None) -> DipoParser:
        import torch
        from dipo.common.training import load_model_state
        from dipo.rst.parsers import PARSERS
        from dipo.rst.parsers.common.inference import migrate_checkpoint_config
        from transformers.utils.logging import disable_progress_bar

        from discorpus.annotators.hardware import check_device

        check_device(device)
        if threads:
            torch.set_num_threads(threads)
        disable_progress_bar()  # A bar's lock is a semaphore, which a stopped worker would leave behind.
        try:
            # Older checkpoints do not name their kind, which then shows in their settings.
            kind = self.kind or next(n for n, spec in PARSERS.items() if spec.signature_field in self.config)
            with redirect_stdout(sys.stderr):
                config = PARSERS[kind].load_config_cls().from_dict(migrate_checkpoint_config(self.config))
                network = PARSERS[kind].load_parser_cls()(config)
                load_model_state(network, self._checkpoint())
        except Exception as error:
            raise DiscorpusError(f"dipo cannot load {self.file}: {error!r}") from error
        segmenter = load_parser(self.segmenter, device, threads) if self.segmenter else None
        return DipoParser(self.name, network.to(device).eval(), self.classes, segmenter)

    def _checkpoint(self) -> dict[str, Any]:
        """dipo's own loader would run any code that the file holds. This one takes only data."""
        import torch

        try:
            checkpoint = torch.load(self.file, "cpu", weights_only=True, mmap=True)
            _ = checkpoint["model_state_dict"], checkpoint["config"]["relation_types"]
        except Exception as error:  # torch raises many kinds for a damaged file.
            raise DiscorpusError(
                f"{self.file} is not a dipo checkpoint of weights and settings alone "
                f"({type(error).__name__}). Give a {_WEIGHTS} that `dipo ... train` wrote."
            ) from error
        return checkpoint


def find_parser(name: str) -> Model | DipoModel:
    """One of our parsers or one of dipo's."""
    return DipoModel(name) if name.startswith(PREFIX) else find_model(name)


def load_any_parser(model: Model | DipoModel, device: str, threads: int | None = None) -> Parser | DipoParser:
    return (
        model.load(device, threads) if isinstance(model, DipoModel) else load_parser(model, device, threads)
    )


def _fetch(name: str) -> str:
    from huggingface_hub import hf_hub_download

    return hf_hub_download(name, _WEIGHTS)
