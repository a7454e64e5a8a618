"""The weights that a plan adds to a language model's own. Signposts and boundaries are not in the paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from discorpus.trainers.generator.data.layout import Kind, Slots
from discorpus.trainers.generator.model.attention import has_tree
from discorpus.trainers.generator.plans.plan import FINE_LABEL_NUMBERS, NUCLEARITY_NUMBERS, RELATION_NUMBERS
from discorpus.trainers.generator.settings import Limits, Parts
from discorpus.trainers.tree_predictor.embeddings import NodeEmbeddings, new_table

LABELS = len(RELATION_NUMBERS) * len(NUCLEARITY_NUMBERS)
ROLES = 5
MOST_COUNTED = 8
BOUNDARY_WIDTH = 256


def fine_table(roles: int, parts: Parts, width: int) -> nn.Embedding | None:
    """It starts at zero, so that a fine label which training never met means no more than its class."""
    if not (parts.tree and parts.relations and parts.fine_labels):
        return None
    return nn.Embedding.from_pretrained(torch.zeros(roles * len(FINE_LABEL_NUMBERS), width), freeze=False)


def copied_table(weights: Tensor) -> nn.Embedding:
    return nn.Embedding.from_pretrained(weights.detach().to(torch.float32, copy=True), freeze=False)


class Heading(nn.Module):
    """What tells a title's or a claim's tokens from the text's.

    That is a vector added to each or, as in the paper, an `own_table`. It also has its own positions.
    """

    def __init__(self, tokens: nn.Embedding, positions: nn.Embedding | None, length: int, own_table: bool):
        super().__init__()
        self.tokens = None
        if own_table:
            with torch.no_grad():  # Looked up, not copied, since some models scale their embeddings.
                self.tokens = copied_table(tokens(torch.arange(tokens.num_embeddings)))
        else:
            self.shift = nn.Parameter(torch.zeros(tokens.embedding_dim))
        self.positions = None if positions is None else copied_table(positions.weight[: length + 1])

    def embed(self, token: Tensor, shared: Tensor) -> Tensor:
        return self.tokens(token) if self.tokens else shared + self.shift

    def placed(self, position: Tensor) -> Tensor | float:
        if self.positions is None:
            return 0.0
        return self.positions(position.clamp(max=self.positions.num_embeddings - 1))


class Signposts(nn.Module):
    """For each EDU, the labels of the nodes that begin, split or end beside it, and how many EDUs follow.

    Attention alone shows two sibling EDUs the same nodes, and hides a node until its first word is written,
    which is too late for the "If" of a Condition.
    """

    def __init__(self, parts: Parts, edus: int, width: int) -> None:
        super().__init__()
        self._parts, self._edus = parts, edus
        self.labels = new_table(ROLES * LABELS, width)
        self.sizes = new_table(ROLES * MOST_COUNTED, width)
        self.following = new_table(MOST_COUNTED + 1, width)
        self.opening = new_table(2, width)
        self.fine_labels = fine_table(ROLES, parts, width)

    def forward(self, slots: Slots) -> Tensor:
        """A table of shape (texts, EDUs, width), which is zero for a text without a tree."""
        nodes = Slots(*(field[:, 1 : self._edus] for field in slots))
        edu = torch.arange(self._edus, device=slots.kind.device)[:, None]
        first, last = nodes.first[:, None], nodes.last[:, None]
        split = edu[: first.shape[2]].T.expand_as(first)  # The nodes stand in the order of their splits.
        roles = torch.stack([first == edu, split == edu - 1, split == edu, last == edu, first == edu + 1], 2)
        roles &= (nodes.kind == Kind.NODE)[:, None, None]
        label = nodes.relation * self._parts.relations * len(NUCLEARITY_NUMBERS)
        label = label + nodes.nuclearity * self._parts.nuclearity
        size = (nodes.last - nodes.first).clamp(1, MOST_COUNTED) - 1
        role = torch.arange(ROLES, device=edu.device)[:, None]
        signs = self.labels(role * LABELS + label[:, None]) + self.sizes(role * MOST_COUNTED + size[:, None])
        if self.fine_labels:
            fine_label = nodes.fine_label[:, None]
            signs = (
                signs
                + self.fine_labels(role * len(FINE_LABEL_NUMBERS) + fine_label) * (fine_label > 0)[..., None]
            )
        following = self.following((slots.last[:, :1] - edu.T).clamp(0, MOST_COUNTED))
        table = roles.flatten(2).to(signs.dtype) @ signs.flatten(1, 2) + following
        return table * has_tree(slots)[:, None, None]

    def at_slots(self, slots: Slots) -> Tensor:
        """What each text token carries."""
        rows = torch.arange(len(slots.kind), device=slots.kind.device)[:, None] * self._edus + slots.first
        signs = functional.embedding(rows, self(slots).flatten(0, 1)) + self.opening(slots.opens)
        return signs * (slots.kind == Kind.TEXT)[..., None]


class BoundaryHead(nn.Module):
    """Whether a token starts a new EDU, from the state that predicted it.

    The segmenter needs the words after a boundary to find it, but the mask must move at the first of them.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.hidden = nn.Linear(2 * width, BOUNDARY_WIDTH)
        self.score = nn.Linear(BOUNDARY_WIDTH, 1)
        nn.init.constant_(self.score.bias, -2.0)

    def forward(self, states: Tensor, tokens: Tensor) -> Tensor:
        # A few of GPT-2's dimensions are a hundred times the others, and would drown them.
        features = torch.cat(
            [states.float().tanh(), functional.layer_norm(tokens.float(), tokens.shape[-1:])], -1
        )
        return self.score(functional.gelu(self.hidden(features))).squeeze(-1).float()


class Additions(nn.Module):
    """Every weight that the language model does not bring."""

    def __init__(self, tokens: nn.Embedding, positions: nn.Embedding | None, parts: Parts, limits: Limits):
        super().__init__()
        width = tokens.embedding_dim
        # The markers are not in the vocabulary, so they can never be written.
        self.markers = new_table(len(Kind), width)
        self.nodes = NodeEmbeddings(limits.path_steps, width)
        for name in "relations", "nuclearity", "positions":
            getattr(self.nodes, name).requires_grad_(parts.tree and getattr(parts, name))
        self.fine_labels = fine_table(1, parts, width)
        signposted = parts.tree and parts.attention and parts.signposts
        self.signposts = Signposts(parts, limits.edus, width) if signposted else None
        is_late = signposted and parts.late_signposts
        self.late_signposts = Signposts(parts, limits.edus, width) if is_late else None
        self.boundaries = BoundaryHead(width) if parts.tree else None
        kinds = [name for name in ("title", "claim") if getattr(parts, name)]
        self.headings = nn.ModuleDict(
            {name: Heading(tokens, positions, limits.title_tokens, parts.heading_tables) for name in kinds}
        )
