"""Makes a narrowed copy of `default` read its word table from `default`'s file, which saves 12 MB.

Usage: python scripts/share_word_table.py FOLDER

The graph then holds an offset into that file, so `fast` must be made again whenever `default` changes.
"""

import sys
from dataclasses import replace
from pathlib import Path

import onnx
from onnx.external_data_helper import set_external_data

from discorpus.annotators.parser.config import GRAPH_FILES, MODELS, ParserConfig

LENDER = f"default/{GRAPH_FILES['pieces']}"


def word_table(model: onnx.ModelProto) -> onnx.TensorProto:
    return max(model.graph.initializer, key=lambda tensor: len(tensor.raw_data))


def main(folder: Path) -> None:
    model, lender = onnx.load(folder / GRAPH_FILES["pieces"]), (MODELS / LENDER).read_bytes()
    table = word_table(model)
    offset = lender.find(table.raw_data)
    if offset < 0:
        sys.exit(f"{folder} does not have default's word table.")
    set_external_data(table, LENDER, offset, len(table.raw_data))
    table.ClearField("raw_data")
    (folder / GRAPH_FILES["pieces"]).write_bytes(model.SerializeToString())
    replace(ParserConfig.read(folder), word_table_in=LENDER).write(folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
