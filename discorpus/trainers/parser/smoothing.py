"""Evening out the encoder's activations before quantising, after SmoothQuant (Xiao et al. 2023).

All of a layer's input shares one int8 scale, and a few feed-forward channels reach many times the rest, above
all at the start token. Shrinking them, and growing their weights to match, leaves the result unchanged.
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from discorpus.annotators.parser.backends.torch_backend import encode_pieces
from discorpus.annotators.parser.backends.weights import INPUT_SCALE
from discorpus.annotators.parser.encoding import TextEncoder
from discorpus.trainers.parser.checkpoint import Checkpoint

SAMPLE_TEXTS = 24
SAMPLE_CHARACTERS = 800


@torch.no_grad()
def smooth_activations(checkpoint: Checkpoint, texts: Sequence[str]) -> None:
    modules = checkpoint.network.pieces.transformer.modules()
    feed_forward = [
        each for each in modules if isinstance(each, nn.Linear) and each.in_features != each.out_features
    ]
    peaks: dict[nn.Module, Tensor] = {layer: torch.zeros(layer.in_features) for layer in feed_forward}

    def note_peaks(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        peaks[layer] = peaks[layer].maximum(inputs[0].abs().flatten(0, -2).amax(dim=0))

    hooks = [layer.register_forward_pre_hook(note_peaks) for layer in feed_forward]
    encoder = TextEncoder(checkpoint.tokenizer, checkpoint.config)
    for text in texts[:: max(len(texts) // SAMPLE_TEXTS, 1)]:
        encode_pieces(
            checkpoint.network, checkpoint.config, [encoder.encode(text.strip()[:SAMPLE_CHARACTERS])]
        )
    for layer, hook in zip(feed_forward, hooks, strict=True):
        hook.remove()
        # Half the way to the usual peak: further would cost the weights as much as it gains.
        scale = (peaks[layer].median() / peaks[layer]).clamp(max=1).sqrt()
        layer.weight /= scale
        layer.register_parameter(INPUT_SCALE, nn.Parameter(scale))
        layer.register_forward_pre_hook(lambda layer, inputs: inputs[0] * getattr(layer, INPUT_SCALE))
