import re
from xml.etree import ElementTree

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from discorpus import parse
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.formats.graph import to_networkx
from discorpus.schemas.formats.svg import write_svg
from tests.schemas.tree_strategies import build, chain, discourses


def edu_lines(svg):
    texts = ElementTree.fromstring(svg).findall("{*}text")
    return ["".join(text.itertext()) for text in texts if not text.get("font-size")]


@given(discourses())
def test_a_picture_has_all_the_text_and_every_relation(discourse):
    svg = write_svg(discourse)
    assert "".join(edu_lines(svg)).replace(" ", "") == discourse.text.replace(" ", "")
    names = [text.text for text in ElementTree.fromstring(svg).findall("{*}g/{*}text")]
    assert names == [node.relation for node in discourse.tree]


@given(discourses(st.text(st.sampled_from("a\x00\x1b\ud800\uffff<&]>")).map("a{}z".format)))
def test_any_text_gives_valid_xml(discourse):
    assert len("".join(edu_lines(write_svg(discourse).encode()))) == len(discourse.text.replace(" ", ""))


def test_the_arrow_points_at_the_nucleus():
    for nuclearity, nucleus in ("NS", 0), ("SN", 1):
        svg = ElementTree.fromstring(write_svg(build(["a", "b"], lambda *_, n=nuclearity: (0, "Cause", n))))
        middles = [int(text.get("x")) for text in svg.findall("{*}text") if text.text in "ab"]
        tip = int(re.match(r"M(\d+)", svg.findall("{*}g/{*}path")[1].get("d"))[1])
        assert abs(tip - middles[nucleus]) < 10


def test_no_tree_is_too_small_or_too_deep():
    assert edu_lines(write_svg(Annotation("", [], [], []))) == []
    assert edu_lines(write_svg(chain(1))) == ["e0"]
    assert len(edu_lines(write_svg(chain(3000)))) == 3000
    assert list(to_networkx(chain(1)).nodes) == [(0, 0)]


def test_the_command_and_notebooks_show_the_same_picture(cli):
    text = "Although the soil was poor, the tomatoes grew well."
    svg = cli("parse", "--format", "svg", input=text).stdout
    assert svg == parse(text)._repr_svg_()
    assert svg in parse(text)._repr_html_()
    assert "<tspan" in svg


@given(discourses())
def test_a_graph_is_the_same_tree(discourse):
    graph = Annotation(discourse.text, discourse.edus, discourse.tree, []).to_networkx()
    assert nx.is_arborescence(graph)
    leaves = [span for span in nx.dfs_preorder_nodes(graph, (0, len(discourse.edus) - 1)) if not graph[span]]
    assert " ".join(graph.nodes[span]["text"] for span in leaves) == discourse.text
    for node in discourse.tree:
        assert graph.nodes[node.first, node.last]["relation"] == node.relation
        assert "".join(edge["role"] for edge in graph[node.first, node.last].values()) == node.nuclearity
