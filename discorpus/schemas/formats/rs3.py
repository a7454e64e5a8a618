"""The XML of rstWeb and RSTTool. rs4 is rs3 plus signals and secondary edges, which are ignored."""

from collections import Counter, defaultdict
from html import escape
from xml.etree import ElementTree

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.binarise import (
    Child,
    NoSingleTreeError,
    Span,
    TreeBuilder,
    children_of,
    leaves_first,
)
from discorpus.schemas.formats.characters import printable
from discorpus.schemas.relations import FINE_LABELS, MULTINUCLEAR_LABELS
from discorpus.schemas.tree import RELATIONS, Discourse

# The editors offer only the relations that a file declares, so whoever corrects a tree needs them all.
ONLY_MULTINUCLEAR = {"Joint", "Same-Unit"}
NEVER_MULTINUCLEAR = {"Attribution", "Background", "Elaboration", "Enablement", "Manner-Means"}
CLASS_KINDS = {(name, "rst") for name in RELATIONS if name not in ONLY_MULTINUCLEAR}
CLASS_KINDS |= {(name, "multinuc") for name in RELATIONS if name not in NEVER_MULTINUCLEAR}
FINE_KINDS = {(name, "multinuc" if name in MULTINUCLEAR_LABELS else "rst") for name in FINE_LABELS}
HEADLINE = "preparation"


class NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise DiscorpusError("it has a DOCTYPE, which rs3 does not use and which can define entities")


def read_segments(content: bytes | str) -> list[str]:
    """The text of each EDU, whether or not the file has a tree yet."""
    return ["".join(segment.itertext()) for segment in _root_and_body(content)[1].findall("segment")]


def _root_and_body(content: bytes | str) -> tuple[ElementTree.Element, ElementTree.Element]:
    try:
        root = ElementTree.fromstring(content, ElementTree.XMLParser(target=NoDoctype()))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise DiscorpusError(
            f"it is not XML in UTF-8 or in the encoding that it declares ({error})"
        ) from error
    body = root.find("body")
    if body is None:
        raise DiscorpusError("it has no <body>")
    return root, body


def read_rs3(content: bytes | str) -> Discourse:
    root, body = _root_and_body(content)
    kinds: dict[str, set[str]] = defaultdict(set)
    for relation in root.iterfind("header/relations/rel"):
        kinds[relation.get("name", "").lower()].add(relation.get("type", "rst"))

    segments = body.findall("segment")
    elements: dict[str, ElementTree.Element] = {}
    for element in segments + body.findall("group"):
        earlier = elements.setdefault(element.get("id", ""), element)
        # RSTTool sometimes saves a group twice.
        if earlier is not element and (element.tag == "segment" or earlier.attrib != element.attrib):
            raise DiscorpusError(f"the id {element.get('id', '')!r} occurs twice")
    dependents: dict[str, list[str]] = defaultdict(list)
    for name, element in elements.items():
        parent = element.get("parent", "")
        if parent and parent not in elements:
            raise DiscorpusError(f"node {name!r} has the parent {parent!r}, which does not exist")
        dependents[parent].append(name)

    builder = TreeBuilder()
    # Text order is the order of the elements, whatever their ids.
    spans: dict[str, Span] = {
        segment.get("id", ""): (number, number) for number, segment in enumerate(segments)
    }
    roots = dependents.pop("", [])
    for name in leaves_first(dependents, roots):
        # A group with nothing under it, which the editors leave behind, never gets a span.
        below = [
            (spans[child], elements[child].get("relname", "")) for child in dependents[name] if child in spans
        ]
        if elements[name].tag == "segment":
            children, nuclear = [Child(spans[name], "span", True)], set()
        else:
            children, nuclear = [], nuclear_labels(elements[name], [label for _, label in below], kinds)
        children += [Child(span, label, label in nuclear) for span, label in below]
        if children:
            spans[name] = builder.join(children)
    trees = sorted(spans[name] for name in roots if name in spans)
    if len(segments) > 2 and trees == [(0, 0), (1, len(segments) - 1)]:
        # The Potsdam corpus leaves each headline out of its tree. GUM's convention keeps those words.
        builder.add((0, 0), trees[1], HEADLINE, "SN")
    elif len(trees) > 1:
        raise NoSingleTreeError(f"it has {len(trees)} roots")
    return builder.finish(["".join(segment.itertext()) for segment in segments])


def nuclear_labels(group: ElementTree.Element, labels: list[str], kinds: dict[str, set[str]]) -> set[str]:
    """Which of the `labels` that point at `group` mark its nuclei; the rest are its satellites."""
    if "span" in labels:
        return {"span"}
    counts = Counter(label for label in labels if "multinuc" in kinds[label.lower()])
    if not counts and group.get("type") == "multinuc":
        counts = Counter(label for label in labels if not kinds[label.lower()])
    # A name can be declared as both kinds, and then marks nuclei only if no likelier name does.
    certain = {label for label in counts if "rst" not in kinds[label.lower()]}
    return certain or {label for label, _ in counts.most_common(1)}


def write_rs3(discourse: Discourse) -> str:
    kinds = {(node.relation, "multinuc" if node.nuclearity == "NN" else "rst") for node in discourse.tree}
    if all(name in RELATIONS for name, _ in kinds):
        kinds |= CLASS_KINDS
    elif kinds <= FINE_KINDS:
        kinds = FINE_KINDS
    count = len(discourse.edus)
    ids = {(number, number): number + 1 for number in range(count)}
    ids |= {(node.first, node.last): number for number, node in enumerate(discourse.tree, count + 1)}
    groups = {ids[n.first, n.last]: "multinuc" if n.nuclearity == "NN" else "span" for n in discourse.tree}
    links: dict[int, str] = defaultdict(str)

    def link(child: int, parent: int, relation: str) -> None:
        links[child] = f' parent="{parent}" relname="{escape(relation)}"'

    for node in discourse.tree:
        parent = ids[node.first, node.last]
        if node.nuclearity == "NN":
            for child in children_of(node):
                link(ids[child.span], parent, node.relation)
            continue
        satellite, nucleus = (ids[c.span] for c in sorted(children_of(node), key=lambda c: c.is_nucleus))
        if groups.get(nucleus) == "multinuc" and (node.relation, "multinuc") in kinds:
            # Pointing straight at the group, the satellite would read as one more of its nuclei.
            wrapper = count + len(groups) + 1
            groups[wrapper] = "span"
            link(nucleus, wrapper, "span")
            nucleus = wrapper
        link(nucleus, parent, "span")
        link(satellite, nucleus, node.relation)

    lines = ["<rst>", "  <header>", "    <relations>"]
    lines += [f'      <rel name="{escape(name)}" type="{kind}"/>' for name, kind in sorted(kinds)]
    lines += ["    </relations>", "  </header>", "  <body>"]
    for number, (start, end) in enumerate(discourse.edus, 1):
        gap = discourse.text[end : discourse.edus[number].start] if number < count else ""
        # Line breaks are kept, because paragraphs matter to whoever trains on the file.
        text = printable(discourse.text[start:end] + (gap if "\n" in gap else ""))
        lines.append(f'    <segment id="{number}"{links[number]}>{escape(text, quote=False)}</segment>')
    lines += [f'    <group id="{number}" type="{kind}"{links[number]}/>' for number, kind in groups.items()]
    return "\n".join([*lines, "  </body>", "</rst>", ""])
