"""RST dependencies, as GUM and rst2dep write them: one EDU a line, in ten columns.

Those that matter are 1 (id), 2 (text), 3 (the order in which the head takes its dependents),
7 (head) and 8 (relation, ending in `_r` for a satellite and `_m` for a further nucleus).
"""

from collections import Counter, defaultdict
from itertools import groupby
from typing import NamedTuple

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.binarise import Child, NoSingleTreeError, Span, TreeBuilder, leaves_first
from discorpus.schemas.formats.characters import one_line
from discorpus.schemas.tree import Discourse


class Row(NamedTuple):
    number: int
    text: str
    order: int
    label: str


def read_rsd(content: str) -> Discourse:
    rows: dict[str, Row] = {}
    dependents: dict[str, list[str]] = defaultdict(list)
    for line_number, line in enumerate(content.split("\n"), 1):
        if not line.strip() or line.startswith("#"):
            continue
        cells = line.split("\t")
        if len(cells) < 8:
            raise DiscorpusError(f"line {line_number} has {len(cells)} tab-separated columns instead of ten")
        name, order, head, label = (cells[column].strip() for column in (0, 2, 6, 7))
        if name in rows or name == "0":
            raise DiscorpusError(f"line {line_number} has the id {name!r}, which is already taken")
        rows[name] = Row(len(rows), cells[1], int(order) if order.isdecimal() else 0, label)
        dependents[head].append(name)
    if unknown := dependents.keys() - rows.keys() - {"0"}:
        raise DiscorpusError(f"the head {min(unknown)!r} is not the id of an EDU")
    if len(dependents["0"]) > 1:
        raise NoSingleTreeError(f"it has {len(dependents['0'])} roots")

    builder = TreeBuilder()
    spans: dict[str, Span] = {}
    for name in leaves_first(dependents, dependents["0"]):
        span = rows[name].number, rows[name].number
        ordered = sorted(dependents[name], key=lambda dependent: rows[dependent].order)
        for _, together in groupby(ordered, key=lambda dependent: rows[dependent].order):
            span = attach(
                builder, span, [dependent_child(spans[each], rows[each].label) for each in together]
            )
        spans[name] = span
    return builder.finish([row.text for row in rows.values()])


def dependent_child(span: Span, label: str) -> Child:
    return Child(span, label.removesuffix("_r").removesuffix("_m"), label.endswith("_m"))


def attach(builder: TreeBuilder, head: Span, dependents: list[Child]) -> Span:
    """Join dependents of equal order to their head: outwards, and those on the right first."""
    after = [child for child in dependents if child.span > head]
    for (relation, is_nucleus), run in groupby(after, key=lambda child: (child.relation, child.is_nucleus)):
        head = builder.join([Child(head, relation if is_nucleus else "span", True), *run])
    return builder.join([Child(head, "span", True), *(child for child in dependents if child.span < head)])


def write_rsd(discourse: Discourse) -> str:
    heads = {(number, number): number for number in range(len(discourse.edus))}
    taken: Counter[int] = Counter()
    links = {}
    for node in reversed(discourse.tree):
        head, dependent = heads[node.first, node.split], heads[node.split + 1, node.last]
        if node.nuclearity == "SN":
            head, dependent = dependent, head
        heads[node.first, node.last] = head
        links[dependent] = taken[head], head + 1, node.relation + ("_m" if node.nuclearity == "NN" else "_r")
        taken[head] += 1
    lines = []
    for number, (start, end) in enumerate(discourse.edus):
        order, head, label = links.get(number, (0, 0, "ROOT"))
        text = one_line(discourse.text[start:end])
        lines.append(f"{number + 1}\t{text}\t{order}\t_\t_\t_\t{head}\t{label}\t_\t_\n")
    return "".join(lines)
