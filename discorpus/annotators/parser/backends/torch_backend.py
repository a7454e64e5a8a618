"""The network on torch, over padded batches. Training takes the same two steps."""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import torch
from torch import Tensor

from discorpus.annotators.hardware import half_precision
from discorpus.annotators.parser.backends.network import Network
from discorpus.annotators.parser.config import ParserConfig
from discorpus.annotators.parser.decoding import SplitScorer
from discorpus.annotators.parser.encoding import Encoding, TextEncoder
from discorpus.annotators.parser.inputs import edu_layout, window_inputs
from discorpus.annotators.parser.parser import Reading

# How much padding costs as much as one more call of the encoder.
_PADDING_WORTH_A_CALL = {"cpu": 160, "gpu": 3500}
# cuBLAS searches for a kernel, and oneDNN compiles one, whenever it meets a new shape.
_LENGTH_MULTIPLE = 32


def encode_pieces(
    network: Network, config: ParserConfig, encodings: Sequence[Encoding]
) -> tuple[Tensor, Tensor]:
    """The state of every piece and the scores of every word, text after text."""
    device = network.splits.score.weight.device
    windows = [window for encoding in encodings for window in window_inputs(encoding, config)]
    lengths = [window.shape[1] for window in windows]
    multiple = _LENGTH_MULTIPLE if network.training or device.type == "cuda" else 1
    states, scores, places, rows = [], [], {}, 0
    for group in _similar_lengths(lengths, _PADDING_WORTH_A_CALL["cpu" if device.type == "cpu" else "gpu"]):
        longest = lengths[group[0]] + -lengths[group[0]] % multiple
        padded = np.zeros((3, len(group), longest), np.int64)
        for row, number in enumerate(group):
            padded[:2, row, : lengths[number]] = windows[number]
            padded[2, row, : lengths[number]] = 1
            places[number] = np.arange(rows + 1, rows + lengths[number] - 1)
            rows += longest
        group_states, group_scores = network.pieces(*torch.as_tensor(padded, device=device))
        states.append(group_states.flatten(0, 1))
        scores.append(group_scores.flatten(0, 1))
    pieces = np.concatenate([places[number] for number in range(len(windows))])
    words = pieces[_joined([encoding.word_pieces for encoding in encodings], encodings)]
    return (
        torch.cat(states).index_select(0, torch.as_tensor(pieces, device=device)).float(),
        torch.cat(scores).index_select(0, torch.as_tensor(words, device=device)).float(),
    )


def encode_edus(
    network: Network, states: Tensor, encodings: Sequence[Encoding], edu_words: Sequence[np.ndarray]
) -> Tensor:
    """The split scorer's table, with a row for every EDU, text after text."""
    layouts = [edu_layout(*pair) for pair in zip(encodings, edu_words, strict=True)]
    firsts, lasts, befores, afters = zip(*layouts, strict=True)
    counts = np.array([len(words) for words in edu_words])
    columns = np.arange(counts.max())
    real = columns < counts[:, None]
    first_pieces = _joined(firsts, encodings)
    arrays = (
        first_pieces,
        _joined(lasts, encodings),
        np.concatenate(befores),
        np.concatenate(afters),
        np.searchsorted(first_pieces, np.arange(len(states)), side="right").clip(min=1) - 1,
        np.where(real, (counts.cumsum() - counts)[:, None] + columns, 0),
        np.flatnonzero(real),
    )
    first, last, before, after, owner, padded, unpadded = (
        torch.as_tensor(array, device=states.device) for array in arrays
    )
    sums = states.new_zeros(len(first), states.shape[1]).index_add(0, owner, states)
    edges = [states.index_select(0, first), states.index_select(0, last)]
    pooled = torch.cat([*edges, sums / (last - first + 1)[:, None]], dim=1)
    pooled = pooled.index_select(0, padded.flatten()).unflatten(0, real.shape)
    table = network.edus(pooled, before[padded], after[padded], torch.as_tensor(counts))
    return table.flatten(0, 1).index_select(0, unpadded)


def _joined(piece_numbers: Sequence[np.ndarray], encodings: Sequence[Encoding]) -> np.ndarray:
    offsets = accumulate((len(encoding.ids) for encoding in encodings), initial=0)
    return np.concatenate([numbers + offset for numbers, offset in zip(piece_numbers, offsets, strict=False)])


def _similar_lengths(lengths: Sequence[int], most_padding: int) -> list[list[int]]:
    """Groups of positions in `lengths`, each with its longest first."""
    groups: list[list[int]] = []
    padding = 0
    for number in sorted(range(len(lengths)), key=lambda number: -lengths[number]):
        if groups and (padding := padding + lengths[groups[-1][0]] - lengths[number]) <= most_padding:
            groups[-1].append(number)
        else:
            groups.append([number])
            padding = 0
    return groups


class TorchBackend:
    def __init__(self, network: Network, config: ParserConfig, encoder: TextEncoder, device: str) -> None:
        self._device = torch.device(device)
        self._network = network.to(self._device).eval()
        self._half = half_precision(self._device.type)
        for module in network.pieces.modules():
            if self._half and isinstance(module, torch.nn.Linear):
                module.to(self._half)  # Or autocast would round its weights again for every batch.
        self._config = config
        self._encoder = encoder
        self.batch_characters = 0 if self._device.type == "cpu" else 200_000

    @torch.inference_mode()
    def read(self, texts: Sequence[str]) -> Reading:
        encodings = [self._encoder.encode(text) for text in texts]
        with torch.autocast(self._device.type, self._half, enabled=self._half is not None):
            states, scores = encode_pieces(self._network, self._config, encodings)

        @torch.inference_mode()
        def scorer(edu_words: list[np.ndarray]) -> SplitScorer:
            table = encode_edus(self._network, states, encodings, edu_words)

            @torch.inference_mode()
            def score(triples: np.ndarray) -> np.ndarray:
                return (
                    self._network.splits(table, torch.as_tensor(triples, device=self._device)).cpu().numpy()
                )

            return score

        piece_states = _by_text(states, [len(encoding.ids) for encoding in encodings])
        word_scores = _by_text(scores, [len(encoding.word_starts) for encoding in encodings])
        return Reading(encodings, piece_states, word_scores, scorer)


def _by_text(rows: Tensor, counts: list[int]) -> list[np.ndarray]:
    return np.split(rows.cpu().numpy(), np.cumsum(counts)[:-1])
