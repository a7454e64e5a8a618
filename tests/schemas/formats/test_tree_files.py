import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus import DiscorpusError, read_tree, write_tree
from discorpus.schemas.formats.binarise import NoSingleTreeError
from discorpus.schemas.formats.dis import read_dis, write_dis
from discorpus.schemas.formats.outline import write_outline
from discorpus.schemas.formats.rs3 import read_rs3, write_rs3
from discorpus.schemas.formats.rsd import read_rsd, write_rsd
from discorpus.schemas.subtrees import check_discourse
from tests.schemas.tree_strategies import build, chain, discourses

FORMATS = pytest.mark.parametrize(
    ("write", "read"), [(write_rs3, read_rs3), (write_dis, read_dis), (write_rsd, read_rsd)]
)
AWKWARD = st.lists(st.text() | st.sampled_from(["_!", ")", "\x1b", "\ud800", "\r", "\t", "\u2028", "]]>"]))
HEADER = """<header><relations><rel name="list" type="multinuc"/><rel name="contrast" type="multinuc"/>
<rel name="contrast" type="rst"/><rel name="cause" type="rst"/><rel name="summary" type="rst"/>
</relations></header>"""


def rs3(*nodes):
    """Each node is `id parent relname`, and a group's type after that; `-` is no parent."""
    body = ""
    for name, parent, relation, *kind in map(str.split, nodes):
        link = "" if parent == "-" else f'parent="{parent}" relname="{relation}"'
        body += (
            f'<group id="{name}" type="{kind[0]}" {link}/>'
            if kind
            else f'<segment id="{name}" {link}>{name}</segment>'
        )
    return f"<rst>{HEADER}<body>{body}</body></rst>"


def shape(discourse):
    return [f"{n.first}-{n.split}-{n.last} {n.relation} {n.nuclearity}" for n in discourse.tree]


@FORMATS
@given(discourses())
def test_round_trip(write, read, discourse):
    assert read(write(discourse)) == discourse


@FORMATS
@given(discourses(AWKWARD.map(lambda parts: f"a{''.join(parts)}z")))
def test_no_text_can_change_the_tree(write, read, discourse):
    written = write(discourse).encode().decode()
    assert read(written).tree == discourse.tree
    assert "\x1b" not in written


@FORMATS
def test_depth_has_no_limit(write, read):
    assert read(write(chain(3000))) == chain(3000)


def test_rs3_keeps_paragraphs():
    discourse = build(["One.", "Two."], lambda *_: (0, "Joint", "NN"), gap="\n\n")
    assert read_rs3(write_rs3(discourse)) == discourse


def test_nuclei_branch_to_the_right_and_later_satellites_attach_first():
    nodes = ["9 g cause", "3 g list", "2 g list", "0 g list", "5 g contrast", "4 g summary", "g - - multinuc"]
    discourse = read_rs3(rs3(*nodes))
    assert discourse.text == "9 3 2 0 5 4"
    assert shape(discourse) == [
        "0-0-5 cause SN",
        "1-4-5 summary NS",
        "1-3-4 contrast NS",
        "1-1-3 list NN",
        "2-2-3 list NN",
    ]


def test_what_editors_leave_behind_is_ignored():
    leftovers = ["empty - - span", "loop loop span span", "loop loop span span", "top - - span"]
    assert shape(read_rs3(rs3("1 top contrast", "2 top contrast", *leftovers))) == ["0-0-1 contrast NN"]


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ([], "no EDUs"),
        (["1 - -", "2 - -"], "2 roots"),
        (["1 2 cause", "2 1 cause"], "no one tree"),
        (["1 - -", "2 3 cause", "3 - -", "4 1 cause"], "not neighbours"),
        (["1 g span", "2 g span", "g - - span"], "no relation"),
        (["1 g cause", "g - - span"], "no nucleus"),
    ],
)
def test_an_unfinished_annotation_is_no_tree(nodes, cause):
    with pytest.raises(NoSingleTreeError, match=cause):
        read_rs3(rs3(*nodes))


def test_dis_text_may_hold_brackets_underscores_and_paragraph_marks():
    discourse = read_dis(
        """( Root (span 1 3)
        ( Nucleus (leaf 1) (rel2par List) (text _!a ( b ) ) <P>_!) )//TT_ERR
        ( Nucleus (leaf 2) (rel2par List) (text _!_____!) )
        ( Nucleus (leaf 3) (rel2par List) (text _!c_!) ) )"""
    )
    assert discourse.text == "a ( b ) )\n\n____ c"
    assert shape(discourse) == ["0-0-2 List NN", "1-1-2 List NN"]


@pytest.mark.parametrize("suffix", ["rs3", "dis", "rsd"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, suffix):
    path = tmp_path / f"tree.{suffix.upper()}"
    write_tree(chain(3), path)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert read_tree(path) == chain(3)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.rs3", b'<!DOCTYPE rst [<!ENTITY a "b">]><rst><body/></rst>', "DOCTYPE"),
        ("a.rs3", b"<rst><body>", "not XML"),
        ("a.rs3", b"<html/>", "no <body>"),
        ("a.rs3", rs3("1 7 cause").encode(), "'7', which does not exist"),
        ("a.rs3", rs3("1 - -", "1 - -").encode(), "occurs twice"),
        ("a.dis", write_dis(chain(3)).encode()[:-2], "cut short"),
        ("a.dis", b"\nhello", "line 2"),
        ("a.dis", write_dis(chain(2)).encode() * 2, "leaf 3 is numbered 1"),
        ("a.dis", write_dis(chain(3)).replace("(leaf 2)", "(leaf 3)").encode(), "numbered 3"),
        ("a.dis", b"caf\xe9", "not UTF-8"),
        ("a.rsd", b"1,a,0", "line 1"),
        ("a.rsd", b"1\ta\t0\t_\t_\t_\t9\tcause_r\t_\t_", "head '9'"),
        ("a.txt", b"", "not a tree file"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DiscorpusError, match=f"{name}.*{cause}"):
        read_tree(tmp_path / name)


def test_outline():
    discourse = build(["If so,", "go\x1b[2J", "on\n\nhome."], lambda a, _: (a, "Cause", "NN" if a else "SN"))
    assert write_outline(discourse).splitlines() == [
        "Cause",
        "├─ S [1] If so,",
        "└─ N Cause",
        "   ├─ N [2] go\ufffd[2J",
        "   └─ N [3] on home.",
    ]


def test_a_deep_outline_stops_moving_right():
    lines = write_outline(chain(3000)).splitlines()
    assert lines[-1].endswith("(depth 2999) [3000] e2999")
    assert max(map(len, lines)) < 130


def test_gum_has_the_same_trees_in_every_format(real_data):
    for path in sorted((real_data / "gum/lisp_binary").iterdir())[::5]:
        discourse = read_tree(path)
        check_discourse(discourse)
        for suffix in ("rs4", "rsd"):
            assert read_tree(real_data / f"gum/{suffix}/{path.stem}.{suffix}").tree == discourse.tree
    for path in (real_data / "formats/gum_lisp_nary").iterdir():
        assert read_tree(path) == read_tree(real_data / "gum/lisp_binary" / path.name)


def test_an_unattached_headline_prepares_for_the_rest():
    tree = read_rs3(rs3("1 - -", "2 - -", "3 2 cause")).tree
    assert [node[:6] for node in tree] == [(0, 0, 2, "", "preparation", "SN"), (1, 1, 2, "R", "cause", "NS")]
    for unfinished in ["1 - -", "2 1 cause", "3 - -"], ["1 - -", "2 - -", "3 - -", "4 3 cause"]:
        with pytest.raises(NoSingleTreeError, match="roots"):
            read_rs3(rs3(*unfinished))


def test_the_potsdam_corpus_is_read_as_published(real_data):
    files = sorted((real_data / "formats/rsttool_pcc").glob("*.rs3"))
    assert [read_tree(file).tree[0].relation for file in files] == ["preparation"] * 2
