"""Building the torch network, and reading its weights from a parser's folder."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel
from transformers.utils import logging

from discorpus.annotators.hub import loading
from discorpus.annotators.parser.backends.network import Network
from discorpus.annotators.parser.config import GRAPH_FILES, MODELS, WEIGHTS_FILE, ParserConfig
from discorpus.schemas.errors import DiscorpusError

TRANSPOSED = ".T"
"""Ends the name of a weight that the ONNX graph stores transposed."""
INPUT_SCALE = "input_scale"
"""Names what a linear layer's input is multiplied by in the graph, and its weight was divided by."""


def new_network(config: ParserConfig, pretrained: bool = True) -> Network:
    """Fresh heads on the base encoder, or on an untrained one of its shape."""
    shape = AutoConfig.for_model(**config.encoder)
    if pretrained:
        verbosity = logging.get_verbosity()
        logging.set_verbosity_error()  # It would list the pretraining head that we leave out.
        try:
            with loading(f"the encoder '{config.base}'", "Check its name or folder, and the network."):
                transformer = AutoModel.from_pretrained(config.base, config=shape, dtype=torch.float32)
        finally:
            logging.set_verbosity(verbosity)
    else:
        transformer = AutoModel.from_config(shape, dtype=torch.float32)
    transformer.pooler = None
    if config.attention_heads:
        kept = torch.arange(config.attention_heads * shape.hidden_size // shape.num_attention_heads)
        for layer in transformer.encoder.layer:
            keep_units(layer.attention.self, layer.attention.output.dense, kept)
    if config.lora_rank:
        from peft import LoraConfig, inject_adapter_in_model

        adapter = LoraConfig(r=config.lora_rank, lora_alpha=2 * config.lora_rank, target_modules="all-linear")
        inject_adapter_in_model(adapter, transformer)
    return Network(transformer)


def keep_units(units: nn.Module, output: nn.Linear, kept: Tensor) -> None:
    """Keep only these outputs of the linear layers in `units`, and these inputs of the one that follows."""
    for layer in units.modules():
        if isinstance(layer, nn.Linear):
            layer.weight, layer.bias = nn.Parameter(layer.weight[kept]), nn.Parameter(layer.bias[kept])
            layer.out_features = len(kept)
    output.weight, output.in_features = nn.Parameter(output.weight[:, kept]), len(kept)


def load_network(folder: Path, config: ParserConfig) -> Network:
    network = new_network(config, pretrained=config.lora_rank > 0)
    weights = load_file(folder / WEIGHTS_FILE)
    if (folder / GRAPH_FILES["pieces"]).exists():
        weights = _dequantised_weights(whole_encoder_graph(folder, config)) | weights
    needed = {name for name, weight in network.named_parameters() if weight.requires_grad}
    if missing := needed - weights.keys():
        raise DiscorpusError(f"The parser in {folder} lacks {len(missing)} weights, such as {min(missing)}.")
    network.load_state_dict(weights, strict=False)
    return network


def whole_encoder_graph(folder: Path, config: ParserConfig) -> onnx.ModelProto:
    """With its word table inside, even if the file shares another parser's."""
    model = onnx.load(folder / GRAPH_FILES["pieces"], load_external_data=False)
    for tensor in model.graph.initializer:
        if tensor.external_data and config.word_table_in:
            place = onnx.external_data_helper.ExternalDataInfo(tensor)
            tensor.raw_data = (MODELS / config.word_table_in).read_bytes()[place.offset :][: place.length]
            tensor.ClearField("external_data")
            tensor.ClearField("data_location")
    return model


def _dequantised_weights(model: onnx.ModelProto) -> dict[str, Tensor]:
    arrays: dict[str, Any] = {
        tensor.name: onnx.numpy_helper.to_array(tensor) for tensor in model.graph.initializer
    }
    weights = {}
    for name, array in arrays.items():
        if name.endswith("_quantized"):
            name = name.removesuffix("_quantized")
            array = (array.astype(np.float32) - arrays[f"{name}_zero_point"]) * arrays[f"{name}_scale"]
        weights[name.removesuffix(TRANSPOSED)] = torch.tensor(array.T if name.endswith(TRANSPOSED) else array)
    for name in [name for name in weights if name.endswith(INPUT_SCALE)]:
        weights[name.removesuffix(INPUT_SCALE) + "weight"] *= weights.pop(name)
    return weights
