"""A parser held in torch: where training starts, and what it saves."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from safetensors.torch import save
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoTokenizer

from discorpus.annotators.hub import loading
from discorpus.annotators.parser.backends.network import Network
from discorpus.annotators.parser.backends.weights import load_network, new_network
from discorpus.annotators.parser.config import HEADS, LEMMAS_FILE, TOKENIZER_FILE, WEIGHTS_FILE, ParserConfig
from discorpus.annotators.parser.loading import Model
from discorpus.annotators.parser.tagging import Lemmas
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.parser.settings import ParserSettings


@dataclass
class Checkpoint:
    config: ParserConfig
    tokenizer: Tokenizer
    network: Network
    lemmas: Lemmas | None = None
    heads: dict[str, bytes] = field(default_factory=dict)
    """The files that give fine labels and connectives."""

    @classmethod
    def load(cls, model: Model) -> Self:
        tokenizer = Tokenizer.from_file(str(model.folder / TOKENIZER_FILE))
        heads = {name: file.read_bytes() for name in HEADS if (file := model.folder / name).exists()}
        network = load_network(model.folder, model.config)
        return cls(replace(model.config, word_table_in=None), tokenizer, network, model.lemmas(), heads)

    @classmethod
    def from_encoder(cls, settings: ParserSettings) -> Self:
        with loading(f"the encoder '{settings.model}'", "Give an encoder's hub name or folder, or a parser."):
            shape = AutoConfig.from_pretrained(settings.model)
            tokens = AutoTokenizer.from_pretrained(settings.model)
        if None in (tokens.cls_token_id, tokens.sep_token_id, tokens.unk_token_id):
            raise DiscorpusError(
                f"'{settings.model}' is not a BERT-like encoder: it has no start or end token."
            )
        # RoBERTa's positions start at 2, and the start and end tokens take two more.
        window = min(settings.window, shape.max_position_embeddings - 4)
        encoder = {key: value for key, value in shape.to_dict().items() if not key.startswith("_")}
        encoder["num_hidden_layers"] = min(
            settings.layers or shape.num_hidden_layers, shape.num_hidden_layers
        )
        if encoder.get("layer_types"):
            encoder["layer_types"] = encoder["layer_types"][: encoder["num_hidden_layers"]]
        base = str(Path(settings.model).resolve()) if Path(settings.model).is_dir() else settings.model
        config = ParserConfig(
            base,
            encoder,
            window,
            tokens.cls_token_id,
            tokens.sep_token_id,
            tokens.unk_token_id,
            settings.lora_rank,
        )
        tokenizer = tokens.backend_tokenizer
        tokenizer.no_padding()
        tokenizer.no_truncation()
        return cls(config, tokenizer, new_network(config))

    def merge_adapter(self) -> None:
        """Add the adapter to the base weights, so that the parser no longer needs the hub's."""
        from peft.tuners.lora import LoraLayer

        transformer = self.network.pieces.transformer
        for name, layer in list(transformer.named_modules()):
            if isinstance(layer, LoraLayer):
                layer.merge()
                transformer.set_submodule(name, layer.base_layer)
        self.config = replace(self.config, lora_rank=0)

    def save(self, folder: Path, leave_out: str | None = None) -> None:
        """Write all that loading needs in 16-bit floats, less weights whose names start with `leave_out`."""
        weights = {
            name: weight.detach().cpu().half()
            for name, weight in self.network.named_parameters()
            if not (self.config.lora_rank and name.startswith("pieces.transformer.") and "lora_" not in name)
            and not (leave_out and name.startswith(leave_out))
        }
        folder.mkdir(parents=True, exist_ok=True)
        (folder / WEIGHTS_FILE).write_bytes(save(weights))
        self.tokenizer.save(str(folder / TOKENIZER_FILE), pretty=False)
        if self.lemmas:
            (folder / LEMMAS_FILE).write_text(json.dumps(self.lemmas, sort_keys=True), encoding="utf-8")
        for name, content in self.heads.items():
            (folder / name).write_bytes(content)
        replace(self.config, has_tagger=bool(self.lemmas)).write(folder)
