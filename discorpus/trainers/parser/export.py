"""From torch to ONNX, with the encoder in int8."""

import io
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from onnxruntime.quantization import QuantType, quantize_dynamic

from discorpus.annotators.parser.backends.network import SPLIT_WIDTH, Network
from discorpus.annotators.parser.backends.weights import TRANSPOSED
from discorpus.annotators.parser.config import GRAPH_FILES
from discorpus.annotators.parser.loading import find_model
from discorpus.schemas.atomic import PARTIAL
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.parser.checkpoint import Checkpoint
from discorpus.trainers.parser.smoothing import smooth_activations

PIECES = "pieces."
# The largest activations are at the start token and at punctuation, so any prose shows them.
ORDINARY_TEXT = (
    "Why did the council close the bridge? According to a report (published in May 2019), its steel had "
    'rusted, and nobody wanted to pay for repairs.\n\n"I don\'t mind," said Anna, who cycles to work: '
    "the ferry is slower, but it's cheap. If you ask me, though, they should have told us first!"
)


def quantise_parser(name: str, out: str | Path) -> None:
    """Write an int8 copy of a parser that runs on torch. An adapter takes its base weights with it."""
    name, out = str(name), Path(out).expanduser()
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise DiscorpusError(f"{out} is in use. Give an empty or new folder.")
    model = find_model(name)
    if model.is_quantised:
        raise DiscorpusError(f"The parser '{name}' is quantised already.")
    out.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(PARTIAL, ".", out.parent) as temporary:
        checkpoint = Checkpoint.load(model)
        checkpoint.merge_adapter()
        export_parser(checkpoint, staging := Path(temporary, "parser"), [ORDINARY_TEXT])
        staging.replace(out.resolve())


def export_parser(checkpoint: Checkpoint, folder: Path, texts: Sequence[str]) -> None:
    """Write a parser that needs no torch. Its encoder is stored once, in the graph, under torch's names.

    `texts` show the range of the encoder's activations.
    """
    network = checkpoint.network.cpu().eval()
    checkpoint.save(folder, leave_out=PIECES)
    smooth_activations(checkpoint, texts)
    network.pieces.transformer.set_attn_implementation("eager")
    ids, kinds = torch.zeros(1, 7, dtype=torch.long), torch.zeros(1, 3, dtype=torch.long)
    pooled = torch.zeros(1, 3, network.edus.project.in_features)

    pieces = onnx_graph(network.pieces, {"ids": ids, "marks": ids.clone()}, ["states", "scores"], axis=1)
    _name_weights(pieces, network.pieces)
    save_in_int8(pieces, folder / GRAPH_FILES["pieces"])
    edus = onnx_graph(
        network.edus, {"pooled": pooled, "before": kinds, "after": kinds.clone()}, ["table"], axis=1
    )
    onnx.save(edus, folder / GRAPH_FILES["edus"])
    export_splits(network, folder)


def export_splits(network: Network, folder: Path) -> None:
    inputs = {"table": torch.zeros(3, 9 * SPLIT_WIDTH), "triples": torch.tensor([[0, 0, 2], [0, 1, 2]])}
    onnx.save(onnx_graph(network.splits, inputs, ["scores"], axis=0), folder / GRAPH_FILES["splits"])


def save_in_int8(graph: onnx.ModelProto, path: Path, operators: list[str] | None = None) -> None:
    logging.disable(logging.WARNING)  # It advises a preprocessing step that these graphs do not need.
    try:
        # Seven-bit weights cannot saturate the 16-bit sums that CPUs without VNNI use.
        quantize_dynamic(
            graph, path, operators, per_channel=True, reduce_range=True, weight_type=QuantType.QInt8
        )
    finally:
        logging.disable(logging.NOTSET)


def onnx_graph(
    module: torch.nn.Module, inputs: dict[str, torch.Tensor], outputs: list[str], axis: int
) -> onnx.ModelProto:
    buffer = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):  # The tracer warns of every check on a shape.
        torch.onnx.export(
            module,
            tuple(inputs.values()),
            buffer,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=outputs,
            dynamic_axes={name: {axis: f"{name}_length"} for name in [*inputs, *outputs]},
            opset_version=20,
            dynamo=False,
        )
    return onnx.load_from_string(buffer.getvalue())


def _name_weights(model: onnx.ModelProto, module: torch.nn.Module) -> None:
    """The exporter transposes each linear layer's weight and drops its name. Find it again by its values."""
    weights = {name: weight.detach().numpy() for name, weight in module.named_parameters()}
    names = {}
    for tensor in model.graph.initializer:
        if tensor.name in weights:
            names[tensor.name] = PIECES + tensor.name
        else:
            values = onnx.numpy_helper.to_array(tensor).T
            same = (name for name, weight in weights.items() if np.array_equal(weight, values))
            names[tensor.name] = next((PIECES + name + TRANSPOSED for name in same), tensor.name)
        tensor.name = names[tensor.name]
    for node in model.graph.node:
        node.input[:] = [names.get(name, name) for name in node.input]
