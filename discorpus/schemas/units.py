"""EDUs, nodes and connectives that know their text and their place in the tree.

Each is still the plain tuple, and equal to it.
"""

from typing import Any

from discorpus.schemas.tree import Connective, Discourse, Edu, Node


class _InText:
    _plain: Discourse
    _nodes: dict[tuple[int, int], Node]

    @property
    def text(self) -> str:
        return self._plain.text[self.start : self.end]  # type: ignore[attr-defined]

    def __str__(self) -> str:
        return self.text

    def _beside(self, kind: type, values: tuple) -> Any:
        unit: Any = tuple.__new__(kind, values)
        unit.__dict__ = self.__dict__
        return unit

    def _over(self, first: int, last: int) -> TextEdu | TextNode:
        if first == last:
            return self._beside(TextEdu, self._plain.edus[first])
        if not self._nodes:
            self._nodes.update({(node.first, node.last): node for node in self._plain.tree})
        return self._beside(TextNode, self._nodes[first, last])


class TextEdu(_InText, Edu):
    children = ()


class TextConnective(_InText, Connective):
    """The `text` of an implicit one is empty."""

    @property
    def arg1(self) -> str:
        return self._plain.text[self.arg1_start : self.arg1_end]

    @property
    def arg2(self) -> str:
        return self._plain.text[self.arg2_start : self.arg2_end]


class TextNode(_InText, Node):
    @property
    def start(self) -> int:
        return self._plain.edus[self.first].start

    @property
    def end(self) -> int:
        return self._plain.edus[self.last].end

    @property
    def left(self) -> TextEdu | TextNode:
        return self._over(self.first, self.split)

    @property
    def right(self) -> TextEdu | TextNode:
        return self._over(self.split + 1, self.last)

    @property
    def children(self) -> tuple[TextEdu | TextNode, ...]:
        return self.left, self.right

    @property
    def nucleus(self) -> TextEdu | TextNode:
        """The left one, if both children are nuclei."""
        return self.right if self.nuclearity == "SN" else self.left

    @property
    def satellite(self) -> TextEdu | TextNode | None:
        """None if both children are nuclei."""
        if self.nuclearity == "NN":
            return None
        return self.left if self.nuclearity == "SN" else self.right

    @property
    def connective(self) -> TextConnective | None:
        signal = self._plain.signal(self)
        return signal and self._beside(TextConnective, signal)


def with_texts[Text: Discourse](discourse: Text) -> Text:
    """Put the classes above in place of the plain tuples of `discourse`, and return it."""
    # They point to a plain copy. Pointing back would make a cycle, which a stream of posts is slow to free.
    origin = _InText()
    origin._plain = Discourse(
        discourse.text, discourse.edus, discourse.tree, connectives=discourse.connectives
    )
    origin._nodes = {}
    discourse.edus = [origin._beside(TextEdu, edu) for edu in discourse.edus]
    discourse.tree = [origin._beside(TextNode, node) for node in discourse.tree]
    discourse.connectives = [origin._beside(TextConnective, each) for each in discourse.connectives]
    return discourse
