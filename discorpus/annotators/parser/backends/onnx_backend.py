"""The int8 graphs on ONNX Runtime."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime

from discorpus.annotators.parser.backends.inputs import edu_layout, window_inputs
from discorpus.annotators.parser.config import GRAPH_FILES, ParserConfig
from discorpus.annotators.parser.decoding import SplitScorer
from discorpus.annotators.parser.encoding import TextEncoder
from discorpus.annotators.parser.parser import Reading


class OnnxBackend:
    # Dynamic quantisation scales activations over all of a graph's input, so texts must go singly.
    batch_characters = 0

    def __init__(self, folder: Path, config: ParserConfig, encoder: TextEncoder, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.enable_mem_pattern = False  # It would keep a plan for every input length.
        self._pieces, self._edus, self._splits = (
            onnxruntime.InferenceSession(
                folder / name,
                options,
                providers=["CPUExecutionProvider"],
                # The fused kernel is several times slower than the two that it replaces.
                disabled_optimizers=["SkipLayerNormFusion"],
            )
            for name in GRAPH_FILES.values()
        )
        self._config = config
        self._encoder = encoder

    def read(self, texts: Sequence[str]) -> Reading:
        (text,) = texts
        encoding = self._encoder.encode(text)
        outputs = [
            self._pieces.run(None, {"ids": window[:1], "marks": window[1:]})
            for window in window_inputs(encoding, self._config)
        ]
        states, scores = (np.concatenate([output[part][0, 1:-1] for output in outputs]) for part in (0, 1))

        def scorer(edu_words: list[np.ndarray]) -> SplitScorer:
            first, last, before, after = edu_layout(encoding, edu_words[0])
            means = np.add.reduceat(states, first) / (last - first + 1).astype(np.float32)[:, None]
            pooled = np.concatenate([states[first], states[last], means], axis=1)
            inputs = {"pooled": pooled[None], "before": before[None], "after": after[None]}
            table = self._edus.run(None, inputs)[0][0]
            return lambda triples: self._splits.run(None, {"table": table, "triples": triples})[0]

        return Reading([encoding], [scores[encoding.word_pieces]], scorer)
