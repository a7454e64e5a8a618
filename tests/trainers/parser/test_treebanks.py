import pytest

from discorpus import DiscorpusError, write_tree
from discorpus.schemas.subtrees import check_discourse
from discorpus.trainers.parser.data.treebanks import read_treebanks
from discorpus.trainers.parser.scoring import pieces
from tests.schemas.tree_strategies import build, chain

TOKENISED = build(["Rain", "We ca n't go ,", "sadly .", "Stay ."], lambda a, _: (a, "Causal-Result", "NS"))
CONLLU = """# newpar
# text = Rain

# newpar
# newpar_block = p (2 s)
# text = We can't go, sadly.

# text = Stay.
"""
SPLITS = "# Splits\n\n## train\n\n  * GUM_news_a\n  * GUM_reddit_c\n\n## dev\n\n  * GUM_vlog_b\n"


@pytest.fixture
def gum(tmp_path):
    """Laid out as GUM's repository is."""
    masked = build(["____", "__ _"], lambda *_: (0, "joint-list", "NN"))
    for folder in ("rst/rstweb", "rst/lisp_binary", "dep"):
        (tmp_path / folder).mkdir(parents=True)
    for name, discourse in {"GUM_news_a": TOKENISED, "GUM_vlog_b": TOKENISED, "GUM_reddit_c": masked}.items():
        write_tree(discourse, tmp_path / f"rst/lisp_binary/{name}.dis")
        write_tree(discourse, tmp_path / f"rst/rstweb/{name}.rs3")
        (tmp_path / f"dep/{name}.conllu").write_text(CONLLU)
    (tmp_path / "splits.md").write_text(SPLITS)
    return tmp_path


def names(paths, split):
    return [document.name for document in read_treebanks(paths, split)]


@pytest.mark.parametrize("folder", ["", "rst", "rst/rstweb", "rst/lisp_binary"])
def test_any_gum_folder_gives_one_split_as_written(gum, folder):
    [(name, genre, discourse, labels, _)] = read_treebanks([gum / folder], "train")
    assert (name, genre, labels) == ("GUM_news_a", "news", ["causal-result"] * 3)
    assert discourse.text == "Rain\n\nWe can't go, sadly. Stay."
    assert [discourse.text[start:end] for start, end in discourse.edus] == [
        "Rain",
        "We can't go,",
        "sadly.",
        "Stay.",
    ]
    assert {node.relation for node in discourse.tree} == {"Cause"}


def test_a_named_file_is_taken_whatever_its_split_and_only_once(gum):
    assert names([gum / "rst/rstweb/GUM_vlog_b.rs3"], "train") == ["GUM_vlog_b"]
    assert names([gum, gum / "rst/rstweb"], None) == ["GUM_news_a", "GUM_vlog_b"]


def test_a_missing_split_lists_those_there_are(gum):
    with pytest.raises(DiscorpusError, match=r"no documents in the split 'test'.*dev, train"):
        read_treebanks([gum], "test")


def test_a_conllu_file_with_other_text_is_an_error(gum):
    (gum / "dep/GUM_news_a.conllu").write_text(CONLLU.replace("Rain", "Snow"))
    with pytest.raises(DiscorpusError, match=r"GUM_news_a\.conllu does not have the text"):
        read_treebanks([gum], "train")


def test_a_file_without_a_tree_is_skipped_in_a_folder_and_an_error_alone(tmp_path, capsys):
    write_tree(chain(3), tmp_path / "done.rs3")
    (tmp_path / "._done.rs3").write_bytes(b"\0macOS resource fork")
    (tmp_path / "todo.rs3").write_text(
        '<rst><body><segment id="1">a</segment><segment id="2">b</segment></body></rst>'
    )
    assert names([tmp_path], "dev") == ["done"]
    assert "todo.rs3" in capsys.readouterr().err
    with pytest.raises(DiscorpusError, match=r"todo\.rs3.*2 roots"):
        read_treebanks([tmp_path / "todo.rs3"], None)


def test_bad_paths_and_labels_are_errors(tmp_path):
    with pytest.raises(DiscorpusError, match="does not exist"):
        read_treebanks([tmp_path / "missing"], None)
    with pytest.raises(DiscorpusError, match="no tree files"):
        read_treebanks([tmp_path], None)
    write_tree(chain(2, "whimsy"), tmp_path / "odd.dis")
    with pytest.raises(DiscorpusError, match=r"odd\.dis: Unknown relation 'whimsy'"):
        read_treebanks([tmp_path], None)


def test_gum_dev_has_200_pieces(real_data):
    documents = read_treebanks([real_data / "gum"], "dev")
    assert sum(len(pieces(document.discourse)) for document in documents) == 200
    assert read_treebanks([real_data / "gum/rs4"], "dev") == documents


@pytest.mark.parametrize(
    ("folder", "count"), [("gum", 177), ("oll", 326), ("sts", 145), ("umuc/rs3", 85), ("microtexts", 112)]
)
def test_real_treebanks(real_data, folder, count):
    documents = read_treebanks([real_data / folder], "train")
    assert len(documents) == count
    for document in documents:
        check_discourse(document.discourse)
