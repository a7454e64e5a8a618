"""The bracketed trees of the RST Discourse Treebank."""

import re
from dataclasses import dataclass, field

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.binarise import Child, TreeBuilder, children_of
from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.tree import Discourse

# Text is not escaped and may hold brackets, so it is cut out whole. A few RST-DT lines end in //TT_ERR.
TOKEN = re.compile(
    r"""\s*(?: \(\s*(?P<role>Root|Nucleus|Satellite)\b
             | \(\s*text\s+_!(?P<text>.*?)_!\s*\)
             | \(\s*rel2par\s(?P<relation>[^()]*)\)
             | \(\s*leaf\s+(?P<leaf>\d{1,9})\s*\)
             | \(\s*(?:span|prom)\s[\d\s]*\)
             | //TT_ERR
             | (?P<close>\)) )""",
    re.VERBOSE | re.DOTALL,
)
TEXT_END = re.compile(r"_!(?=\s*\))")
PARAGRAPH_END = "<P>"
MAX_INDENT = 40


@dataclass
class OpenNode:
    role: str
    relation: str = ""
    children: list[Child] = field(default_factory=list)


def read_dis(content: str) -> Discourse:
    builder = TreeBuilder()
    segments: list[str] = []
    stack: list[OpenNode] = []
    content, position = content.rstrip(), 0
    while position < len(content):
        token = TOKEN.match(content, position)
        if not token or not (stack or token["role"]) or (token["close"] and not stack[-1].children):
            rest = content[position:].lstrip()
            line = content.count("\n", 0, len(content) - len(rest)) + 1
            raise DiscorpusError(f"line {line} is not in the dis format at {rest[:40]!r}")
        position = token.end()
        if token["role"]:
            stack.append(OpenNode(token["role"]))
        elif token["leaf"]:
            # A lost or moved line would otherwise give a tree that looks sound.
            if int(token["leaf"]) != len(segments) + 1:
                raise DiscorpusError(f"leaf {len(segments) + 1} is numbered {token['leaf']}")
        elif token["relation"]:
            stack[-1].relation = token["relation"].strip()
        elif (text := token["text"]) is not None:
            stack[-1].children.append(Child((len(segments), len(segments)), "span", True))
            ends_paragraph = text.rstrip().endswith(PARAGRAPH_END)
            segments.append(text.rpartition(PARAGRAPH_END)[0].rstrip() + "\n\n" if ends_paragraph else text)
        elif token["close"]:
            node = stack.pop()
            span = builder.join(node.children)
            if stack:
                stack[-1].children.append(Child(span, node.relation, node.role != "Satellite"))
    if stack:
        raise DiscorpusError(f"it ends with {len(stack)} open brackets, so it may be cut short")
    return builder.finish(segments)


def write_dis(discourse: Discourse) -> str:
    nodes = {(node.first, node.last): node for node in discourse.tree}
    lines = []
    # None stands for a closing bracket.
    pending: list[tuple[Child | None, int]] = []
    if discourse.edus:
        pending.append((Child((0, len(discourse.edus) - 1), "", True), 0))
    while pending:
        child, depth = pending.pop()
        indent = "  " * min(depth, MAX_INDENT)
        if child is None:
            lines.append(f"{indent})\n")
            continue
        first, last = child.span
        role = "Root" if depth == 0 else "Nucleus" if child.is_nucleus else "Satellite"
        relation = f" (rel2par {child.relation})" if depth else ""
        if first == last:
            start, end = discourse.edus[first]
            text = TEXT_END.sub("_ !", one_line(discourse.text[start:end]))
            lines.append(f"{indent}( {role} (leaf {first + 1}){relation} (text _!{text}_!) )\n")
        else:
            lines.append(f"{indent}( {role} (span {first + 1} {last + 1}){relation}\n")
            left, right = children_of(nodes[child.span])
            pending += [(None, depth), (right, depth + 1), (left, depth + 1)]
    return "".join(lines)
