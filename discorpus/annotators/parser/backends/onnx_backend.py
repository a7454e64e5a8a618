"""The int8 graphs on ONNX Runtime."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import onnxruntime

from discorpus.annotators.parser.config import GRAPH_FILES, MODELS, ParserConfig
from discorpus.annotators.parser.connectives import Graph
from discorpus.annotators.parser.decoding import SplitScorer
from discorpus.annotators.parser.encoding import Encoding, TextEncoder
from discorpus.annotators.parser.inputs import edu_layout, window_inputs
from discorpus.annotators.parser.parser import Reading


def load_graph(path: Path, threads: int = 1, word_table_in: str | None = None) -> Graph:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.enable_mem_pattern = False  # It would keep a plan for every input length.
    if word_table_in:
        shared = (MODELS / word_table_in).read_bytes()
        options.add_external_initializers_from_files_in_memory([word_table_in], [shared], [len(shared)])
    session = onnxruntime.InferenceSession(
        path,
        options,
        providers=["CPUExecutionProvider"],
        # The fused kernel is several times slower than the two that it replaces.
        disabled_optimizers=["SkipLayerNormFusion"],
    )
    return partial(session.run, None)


class OnnxBackend:
    """Every call of a graph is for one text, because dynamic quantisation scales over all of its input.

    A batch only takes its texts through each stage together, which keeps that stage in the CPU's caches.
    """

    batch_characters = 40_000

    def __init__(self, folder: Path, config: ParserConfig, encoder: TextEncoder, threads: int) -> None:
        self._pieces = load_graph(folder / GRAPH_FILES["pieces"], threads, config.word_table_in)
        self._edus = load_graph(folder / GRAPH_FILES["edus"], threads)
        self._splits = load_graph(folder / GRAPH_FILES["splits"], threads)
        self._config = config
        self._encoder = encoder

    def read(self, texts: Sequence[str]) -> Reading:
        encodings = [self._encoder.encode(text) for text in texts]
        states, word_scores = zip(*map(self._encode_pieces, encodings), strict=True)

        def scorer(edu_words: list[np.ndarray]) -> SplitScorer:
            tables = list(map(self._encode_edus, encodings, states, edu_words))
            return partial(self._score_splits, tables, np.cumsum([0, *map(len, tables)]))

        return Reading(encodings, list(states), list(word_scores), scorer)

    def _encode_pieces(self, encoding: Encoding) -> tuple[np.ndarray, np.ndarray]:
        outputs = [
            self._pieces({"ids": window[:1], "marks": window[1:]})
            for window in window_inputs(encoding, self._config)
        ]
        states, scores = (np.concatenate([output[part][0, 1:-1] for output in outputs]) for part in (0, 1))
        return states, scores[encoding.word_pieces]

    def _encode_edus(self, encoding: Encoding, states: np.ndarray, edu_words: np.ndarray) -> np.ndarray:
        if len(edu_words) == 1:  # It has no split to score.
            return np.empty((1, 0))
        layout = edu_layout(encoding, edu_words)
        inputs = {"pooled": layout.pooled(states), "before": layout.before, "after": layout.after}
        return self._edus({name: array[None] for name, array in inputs.items()})[0][0]

    def _score_splits(self, tables: list[np.ndarray], offsets: np.ndarray, triples: np.ndarray) -> np.ndarray:
        edges = triples[:, 0].searchsorted(offsets).tolist()
        return np.concatenate(
            [
                self._splits({"table": table, "triples": triples[start:end] - offset})[0]
                for table, offset, start, end in zip(tables, offsets, edges, edges[1:], strict=False)
                if start < end
            ]
        )
