"""A tree for people to read in a terminal."""

from discorpus.schemas.formats.binarise import children_of
from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.tree import Discourse

MAX_DEPTH = 30


def write_outline(discourse: Discourse) -> str:
    """One line a node, marked N (nucleus) or S (satellite), with EDUs numbered from 1.

    Below `MAX_DEPTH` levels a line states its depth instead of moving further right.
    """
    nodes = {(node.first, node.last): node for node in discourse.tree}
    lines = []
    pending = [((0, len(discourse.edus) - 1), "", "", 0)] if discourse.edus else []
    while pending:
        span, lead, rails, depth = pending.pop()
        if depth > MAX_DEPTH:
            lead += f"(depth {depth}) "
        node = nodes.get(span)
        if node is None:
            start, end = discourse.edus[span[0]]
            lines.append(f"{lead}[{span[0] + 1}] {one_line(discourse.text[start:end])}\n")
            continue
        lines.append(f"{lead}{one_line(node.relation)}\n")
        left, right = children_of(node)
        for child, branch, rail in (right, "└─", "   "), (left, "├─", "│  "):
            role = "N" if child.is_nucleus else "S"
            deeper = rails + rail if depth < MAX_DEPTH else rails
            pending.append((child.span, f"{rails}{branch} {role} ", deeper, depth + 1))
    return "".join(lines)
