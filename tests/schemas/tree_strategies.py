"""Trees for tests."""

from hypothesis import strategies as st

from discorpus.schemas.tree import NUCLEARITIES, Discourse, Edu, Node

WORDS = st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from("()<>&\"'#_"), min_size=1)
PHRASES = st.lists(WORDS, min_size=1, max_size=3).map(" ".join).filter(lambda text: "_!" not in text)


def build(phrases, choose, gap=" "):
    """`choose(first, last)` gives each node's split, relation and nuclearity."""
    edus, start = [], 0
    for phrase in phrases:
        edus.append(Edu(start, start + len(phrase)))
        start += len(phrase) + len(gap)
    tree, pending = [], [(0, len(phrases) - 1, "")]
    while pending:
        first, last, path = pending.pop()
        if first < last:
            split, relation, nuclearity = choose(first, last)
            tree.append(Node(first, split, last, path, relation, nuclearity))
            pending += [(split + 1, last, path + "R"), (first, split, path + "L")]
    return Discourse(gap.join(phrases), edus, tree)


def chain(count, relation="Elaboration"):
    """A tree that branches to the right all the way down."""
    return build([f"e{number}" for number in range(count)], lambda first, _: (first, relation, "NS"))


@st.composite
def discourses(draw, phrases=PHRASES):
    # Few relations, so that one name often serves both for satellites and for nuclei.
    labels = (
        st.sampled_from(["Contrast", "Same-Unit", "elaboration-additional"]),
        st.sampled_from(NUCLEARITIES),
    )
    return build(
        draw(st.lists(phrases, min_size=1, max_size=14)),
        lambda first, last: draw(st.tuples(st.integers(first, last - 1), *labels)),
    )
