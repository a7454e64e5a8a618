"""RST-aware attention: which slots a slot may look at."""

import torch
from torch import Tensor

from discorpus.trainers.generator.data.layout import Kind, Slots


def visible(queries: Slots, keys: Slots, rst_aware: bool) -> Tensor:
    """Booleans of shape (texts, queries, keys), after the table in docs/generator.md."""
    query = Slots(*(field[:, :, None] for field in queries))
    key = Slots(*(field[:, None, :] for field in keys))
    by_tree = has_tree(keys)[:, None, None] & rst_aware
    ancestor = (key.first <= query.first) & (query.last <= key.last)
    in_reach = ancestor | ~by_tree
    earlier = key.position <= query.position
    from_phrase, from_text = query.kind == Kind.PHRASE, query.kind == Kind.TEXT
    to_tree = (key.kind == Kind.RST) | (key.kind == Kind.NODE)
    to_phrase = key.kind == Kind.PHRASE
    to_heading = (key.kind == Kind.TITLE) | (key.kind == Kind.CLAIM)
    from_heading = (query.kind == Kind.TITLE) | (query.kind == Kind.CLAIM)
    return (
        (to_tree & ~from_heading & in_reach)
        | (to_phrase & from_phrase & torch.where(key.phrase == query.phrase, earlier, ancestor & by_tree))
        | (from_text & ((to_phrase & in_reach) | to_heading))
        | ((from_heading | from_text) & (key.kind == query.kind) & earlier)
    )  # Padding sees `<rst>`, since a query that saw nothing would give NaN.


def has_tree(slots: Slots) -> Tensor:
    return slots.kind[:, 1] == Kind.NODE


def additive(seen: Tensor, dtype: torch.dtype) -> Tensor:
    """The mask in the form that fused attention takes, so that no layer has to convert it."""
    if torch.is_autocast_enabled(seen.device.type):
        dtype = torch.get_autocast_dtype(seen.device.type)
    return seen.new_zeros(seen.shape, dtype=dtype).masked_fill_(~seen, -torch.inf)
