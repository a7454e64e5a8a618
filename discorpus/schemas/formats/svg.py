"""A tree as a picture, in the notation of Mann and Thompson (1988).

Each span is a horizontal line. A vertical line leads down to its nucleus, at which the satellite points
with an arc. The nuclei of a multinuclear relation hang from slanting lines.
"""

from collections.abc import Iterable, Iterator
from html import escape
from itertools import accumulate, groupby
from unicodedata import east_asian_width

from discorpus.schemas.formats.characters import printable
from discorpus.schemas.tree import Discourse, Node

# In pixels. An SVG cannot measure or wrap its text, so lines are broken by a generous estimate.
LEVEL, LINE, GAP, MARGIN = 54, 15, 12, 12
NARROWEST, WIDEST = 100, 190
MARKED_KEYPHRASES = 10
INK, RULE, RELATION, KEYPHRASE = "#1c2430", "#5b6472", "#b3261e", "#00629b"

Line = list[tuple[str, bool]]
"""Characters, and whether each is in a keyphrase."""


def write_svg(discourse: Discourse) -> str:
    """EDUs are numbered from 1. The best keyphrases of an `Annotation` are in bold."""
    text = printable(discourse.text)
    best = getattr(discourse, "keyphrases", ())[:MARKED_KEYPHRASES]
    marked = {at for phrase in best for at in range(phrase.start, phrase.end)}
    widths = [min(WIDEST, max(NARROWEST, end - start)) for start, end in discourse.edus]
    lefts = list(accumulate((width + GAP for width in widths), initial=MARGIN))

    # A span's anchor is the point on its line from which its children hang.
    anchors = {(edu, edu): lefts[edu] + width // 2 for edu, width in enumerate(widths)}
    for node in reversed(discourse.tree):
        left, right = anchors[node.first, node.split], anchors[node.split + 1, node.last]
        anchors[node.first, node.last] = {"NS": left, "SN": right, "NN": (left + right) // 2}[node.nuclearity]

    tops = {(0, len(widths) - 1): MARGIN} if widths else {}
    links = []
    for node in discourse.tree:
        top, children = tops[node.first, node.last], [(node.first, node.split), (node.split + 1, node.last)]
        tops.update(dict.fromkeys(children, top + LEVEL))
        links.append(_link(node, top, *(anchors[span] for span in [(node.first, node.last), *children])))

    rules, labels, bottom = [], [], MARGIN
    for (first, last), top in sorted(tops.items()):
        middle = anchors[first, last]
        rules.append(f"M{lefts[first]} {top}H{lefts[last] + widths[last]}")
        number = f"{first + 1}–{last + 1}" if first < last else first + 1
        labels.append(f'<text x="{middle}" y="{top + 13}" font-size="10" fill="{RULE}">{number}</text>')
        if first == last:
            lines = _wrap(((text[at], at in marked) for at in range(*discourse.edus[first])), widths[first])
            for row, line in enumerate(lines, 2):
                labels.append(f'<text x="{middle}" y="{top + row * LINE - 2}">{_spans(line)}</text>')
                bottom = max(bottom, top + row * LINE)

    width, height = lefts[-1] - GAP + MARGIN, bottom + MARGIN
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" font-family="Helvetica, Arial, sans-serif" font-size="12" '
            f'text-anchor="middle" fill="{INK}">',
            f'<rect width="{width}" height="{height}" fill="white"/>',
            f'<path d="{"".join(rules)}" stroke="{INK}" stroke-width="1.5"/>',
            *links,
            *labels,
            "</svg>\n",
        ]
    )


def _link(node: Node, top: int, parent: int, left: int, right: int) -> str:
    """The lines from a node to its children, and its relation."""
    below, arrow = top + LEVEL, ""
    if node.nuclearity == "NN":
        path = f"M{left} {below}L{parent} {top + 17}L{right} {below}"
        middle, baseline = parent, below - 6
    else:
        satellite, side = (right, 1) if node.nuclearity == "NS" else (left, -1)
        tip = parent + 5 * side
        path = (
            f"M{parent} {top + 17}V{below}"
            f"M{satellite} {below}C{satellite - 14 * side} {below - 20} {tip + 18 * side} {below - 20} "
            f"{tip + 4 * side} {below - 5}"
        )
        arrow = f'<path d="M{tip} {below - 1}l{3 * side} -9l{6 * side} 6z" fill="{RULE}"/>'
        # A name that is longer than its arc starts beside the vertical line.
        middle = parent + side * max(abs(satellite - parent) // 2, 3 * len(node.relation) + 4)
        baseline = below - 20
    name = escape(printable(node.relation))
    return (
        f'<g data-relation="{name}"><title>{name} ({node.nuclearity}), confidence {node.confidence:.2f}'
        f'</title><path d="{path}" fill="none" stroke="{RULE}"/>{arrow}'
        f'<text x="{middle}" y="{baseline}" font-size="11" fill="{RELATION}" stroke="white" '
        f'stroke-width="3" paint-order="stroke">{name}</text></g>'
    )


def _wrap(characters: Iterable[tuple[str, bool]], width: int) -> Iterator[Line]:
    """Break between words, and inside a word that is wider than the column."""
    line: Line = []
    used = 0.0
    for character, is_marked in characters:
        if character.isspace():
            if not line or line[-1][0] == " ":
                continue
            character = " "
        elif used + _width(character, is_marked) > width:
            spaces = [at for at, (each, _) in enumerate(line) if each == " "]
            cut = spaces[-1] + 1 if spaces else len(line)
            yield line[:cut]
            line = line[cut:]
            used = sum(_width(*each) for each in line)
        line.append((character, is_marked))
        used += _width(character, is_marked)
    yield line


def _width(character: str, bold: bool) -> float:
    if character in " ijlftrI.,;:'!()":
        return 3.8 + bold / 2
    if character in "mwMW@%—…" or east_asian_width(character) in "WF":
        return 11 if character.isascii() else 15
    return (8.7 if character.isupper() else 6.7) + bold / 2


def _spans(line: Line) -> str:
    runs = [
        (escape("".join(character for character, _ in run), quote=False), is_marked)
        for is_marked, run in groupby(line, key=lambda each: each[1])
    ]
    return "".join(
        f'<tspan font-weight="bold" fill="{KEYPHRASE}">{run}</tspan>' if is_marked else run
        for run, is_marked in runs
    )
