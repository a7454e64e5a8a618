"""The small networks that give fine labels and connectives. Each is exported as one ONNX graph.

A parser knows its training documents by heart, so a head that learns on them trusts the tree too much. Hence
connectives come from two heads whose answers are averaged, one of which never sees the tree.
"""

import torch
from torch import Tensor, nn

from discorpus.annotators.parser.anchors import FACT_VALUES, TREELESS_FACTS
from discorpus.annotators.parser.arguments import IMPOSSIBLE
from discorpus.schemas.relations import FINE_LABELS

EDU_WIDTH, ANCHOR_WIDTH, WINDOW_WIDTH = 96, 160, 64
INPUT_DROPOUT, DROPOUT = 0.5, 0.2
# Outside training, a sense leans more on how its connective is usually meant.
TRUST_IN_CONTEXT = 0.7
TINY = 1e-9


def _embedding(rows: int, width: int) -> nn.Embedding:
    return nn.Embedding.from_pretrained(0.1 * torch.randn(rows, width), freeze=False)


def _projection(size: int, width: int) -> nn.Module:
    return nn.Sequential(nn.Dropout(INPUT_DROPOUT), nn.Linear(size, width))


class Facts(nn.Module):
    """The sum of an embedding for the value in each of the first columns."""

    def __init__(self, columns: int, width: int) -> None:
        super().__init__()
        self.table = _embedding(columns * FACT_VALUES, width)
        self.offsets = nn.Buffer(FACT_VALUES * torch.arange(columns))

    def forward(self, facts: Tensor) -> Tensor:
        return self.table(facts[..., : len(self.offsets)] + self.offsets).sum(dim=-2)


class LabelHead(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            _projection(size, EDU_WIDTH),
            nn.ReLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(EDU_WIDTH, len(FINE_LABELS)),
        )

    def forward(self, nodes: Tensor) -> Tensor:
        return self.layers(nodes)


class AnchorHead(nn.Module):
    """Gives a state to each EDU and each anchor, and the log odds that the anchor has a relation."""

    def __init__(self, sizes: dict[str, int], entries: int, sees_tree: bool) -> None:
        super().__init__()
        self.nodes = _projection(sizes["nodes"], EDU_WIDTH) if sees_tree else None
        self.edus = _projection(sizes["edus"], EDU_WIDTH)
        self.edu_facts = Facts(sizes["edu_facts"] if sees_tree else TREELESS_FACTS, EDU_WIDTH)
        self.words = _projection(sizes["words"], ANCHOR_WIDTH)
        self.anchor_facts = Facts(sizes["anchor_facts"], ANCHOR_WIDTH)
        self.entries = _embedding(entries, ANCHOR_WIDTH)
        self.entry_bias = _embedding(entries, 1)
        self.places = nn.Linear(2 * EDU_WIDTH, ANCHOR_WIDTH)
        self.score = nn.Linear(ANCHOR_WIDTH, 1)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(
        self,
        nodes: Tensor,
        edus: Tensor,
        edu_facts: Tensor,
        words: Tensor,
        anchor_facts: Tensor,
        entries: Tensor,
        places: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        edu_states = self.edus(edus) + self.edu_facts(edu_facts) + (self.nodes(nodes) if self.nodes else 0)
        edu_states = self.dropout(edu_states.relu())
        own = self.words(words) + self.anchor_facts(anchor_facts) + self.entries(entries)
        states = self.dropout((own + self.places(edu_states[places].flatten(1))).relu())
        return edu_states, states, (self.score(states) + self.entry_bias(entries))[:, 0]


class LinkHead(nn.Module):
    """Points at the ends of both arguments in an anchor's window, and reads the sense from what it found."""

    def __init__(self, facts: int, sense_priors: Tensor) -> None:
        super().__init__()
        self.anchor = nn.Linear(ANCHOR_WIDTH, EDU_WIDTH)
        self.entries = _embedding(len(sense_priors), EDU_WIDTH)
        self.facts = Facts(facts, EDU_WIDTH)
        self.context = nn.GRU(EDU_WIDTH, WINDOW_WIDTH, batch_first=True, bidirectional=True)
        self.point = nn.Linear(2 * WINDOW_WIDTH, 4)
        self.sense = nn.Sequential(
            nn.Linear(ANCHOR_WIDTH + 3 * EDU_WIDTH, ANCHOR_WIDTH),
            nn.ReLU(),
            nn.Dropout(DROPOUT),
            nn.Linear(ANCHOR_WIDTH, sense_priors.shape[1]),
        )
        self.sense_priors = nn.Buffer(sense_priors)

    def forward(
        self, edu_states: Tensor, anchor_states: Tensor, entries: Tensor, window: Tensor, window_facts: Tensor
    ) -> tuple[Tensor, Tensor]:
        edus, entry = edu_states[window], self.entries(entries)
        context, _ = self.context(
            edus + self.facts(window_facts) + (self.anchor(anchor_states) + entry)[:, None]
        )
        in_text = window_facts[:, :, :1]
        pointers = (self.point(context) + IMPOSSIBLE * (1 - in_text)).log_softmax(dim=1)
        # An argument's first EDU brings the node that splits before it, and one of these joins the two.
        openings = (pointers[:, :, ::2].exp().detach().transpose(1, 2) @ edus).flatten(1)
        senses = self.sense(torch.cat([anchor_states, entry, openings], dim=1))
        trust = 1.0 if self.training else TRUST_IN_CONTEXT
        return pointers, (trust * senses + self.sense_priors[entries]).softmax(dim=1)


class AnchorPanel(nn.ModuleList):
    """Several heads as one, with their states side by side and the log of their mean probability."""

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        edu_states, states, scores = (
            torch.stack(each, dim=1) for each in zip(*(head(*inputs) for head in self), strict=True)
        )
        return edu_states, states, (scores.sigmoid().mean(dim=1) + TINY).log()


class LinkPanel(nn.ModuleList):
    def forward(self, edu_states: Tensor, anchor_states: Tensor, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        answers = (head(edu_states[:, n], anchor_states[:, n], *inputs) for n, head in enumerate(self))
        pointers, senses = map(torch.stack, zip(*answers, strict=True))
        return pointers.mean(dim=0), senses.mean(dim=0)
