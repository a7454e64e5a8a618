import gzip
import json
import re
from xml.etree import ElementTree

import pytest

from discorpus import DiscorpusError, open_corpus, read_tree
from discorpus.pipelines.exports.export import export
from discorpus.pipelines.posts import exports
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.tree import RELATIONS
from tests.pipelines.staged import example, post, release

ROWS = [post(number, "<Zoë’s> & (tomatoes)") for number in range(30)]


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return release(tmp_path_factory.mktemp("dataset"), train=ROWS[:24], test=ROWS[24:]).path.parents[1]


def lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("format", ["rs3", "dis", "rsd"])
def test_tree_files_read_back(dataset, tmp_path, format):
    assert export(dataset, format, tmp_path) == len(list(tmp_path.iterdir())) == 30
    for each in open_corpus(dataset):
        read = read_tree(tmp_path / f"{each.id}.{format}")
        assert (read.text, read.edus, read.tree) == (each.text, each.edus, each.tree)


def test_rst2dep_reads_our_rs3_and_rsd_as_the_same_trees(dataset, tmp_path):
    rst2dep = pytest.importorskip("rst2dep", reason="needs rst2dep, from the dev extra")

    def dependencies(rsd):
        return [
            (cells[1], cells[6], cells[7]) for cells in (row.split("\t") for row in rsd.strip().split("\n"))
        ]

    for format in ("rs3", "rsd"):
        export(dataset, format, tmp_path / format)
    for each in open_corpus(dataset):
        rs3, rsd = ((tmp_path / kind / f"{each.id}.{kind}").read_text("utf-8") for kind in ("rs3", "rsd"))
        assert dependencies(rst2dep.make_rsd(rs3, as_text=True)) == dependencies(rsd)
        # In the rs3 that rst2dep writes, a satellite of the same name reads as one more nucleus.
        if not ("Contrast_m" in rsd and "Contrast_r" in rsd):
            assert dependencies(rst2dep.make_rsd(rst2dep.rsd2rs3(rsd), as_text=True)) == dependencies(rsd)


def test_corrected_rs3_trains_the_shipped_parser(dataset, tmp_path):
    pytest.importorskip("torch", reason="needs the train extra")
    from discorpus.trainers.parser.data.treebanks import read_treebanks
    from discorpus.trainers.parser.settings import ParserSettings
    from discorpus.trainers.parser.training import train_parser

    export(dataset, "rs3", tmp_path / "trees", split="train")
    for file in (tmp_path / "trees").iterdir():
        rs3 = file.read_text("utf-8")
        assert {each.get("name") for each in ElementTree.fromstring(rs3).iter("rel")} == set(RELATIONS)
        file.write_text(rs3.replace('relname="Cause"', 'relname="Condition"'), "utf-8-sig", newline="\r\n")
    relations = {
        node.relation for each in read_treebanks([tmp_path / "trees"]) for node in each.discourse.tree
    }
    assert relations == {"Condition", "Contrast", "Elaboration", "Joint"}
    settings = ParserSettings(model="default", max_steps=2, step_words=50)
    train_parser([tmp_path / "trees"], tmp_path / "model", settings, export=False)
    assert (tmp_path / "model" / "weights.safetensors").exists()


def test_json_lines_hold_every_column(tmp_path, cli):
    rows = [post(1, "line\u2028separator"), post(2)]
    release(tmp_path / "out", train=rows[:1], test=rows[1:])
    assert (
        "2 rows" in cli("export", tmp_path / "out", "--format", "jsonl", "--to", tmp_path / "a.jsonl").stderr
    )
    assert lines(tmp_path / "a.jsonl") == [
        row | {"created_utc": row["created_utc"].isoformat(), "split": split}
        for row, split in zip(rows, ("train", "test"), strict=True)
    ]
    export(tmp_path / "out", "jsonl", tmp_path / "a.jsonl.gz")
    assert gzip.decompress((tmp_path / "a.jsonl.gz").read_bytes()) == (tmp_path / "a.jsonl").read_bytes()


def test_convokit_opens_and_saves_the_corpus(dataset, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    convokit = pytest.importorskip("convokit")
    export(dataset, "convokit", tmp_path / "corpus")
    convokit.Corpus(str(tmp_path / "corpus")).dump("again", str(tmp_path))
    corpus = convokit.Corpus(str(tmp_path / "again"))
    assert len(corpus.get_utterances_dataframe()) == 30
    for row in ROWS:
        utterance = corpus.get_utterance(row["id"])
        assert Annotation.from_dict({"text": utterance.text, **utterance.meta}) == Annotation.from_dict(row)
        assert (utterance.reply_to, utterance.timestamp) == (row["parent_id"], row["created_utc"].timestamp())
        assert utterance.speaker.id == (row["author"] or "[deleted]")
        assert utterance.get_conversation().meta["title"] == row["title"]


def test_rows_are_chosen(dataset, tmp_path):
    def scores(name, **options):
        export(dataset, "jsonl", tmp_path / name, **options)
        return [row["score"] for row in lines(tmp_path / name)]

    assert scores("a", split="test", subreddits=["r/Cooking"]) == [24, 28]
    assert scores("slashes", split="test", subreddits=["/r/Cooking/"]) == [24, 28]
    assert scores("b", ids=["t1_25", "t1_11"]) == [11, 25]
    assert scores("c", sample=9) == scores("d", sample=9) != scores("e", sample=9, seed=1)
    assert (len(set(scores("f", sample=9))), len(scores("g", sample=99))) == (9, 30)


def test_connectives_as_source_and_target(tmp_path):
    rows = [example(0, "so", "Contingency.Cause.Result"), example(1, "none", "Temporal.Synchronous")]
    release(tmp_path / "out", "connectives", shard_rows=1, train=rows, test=rows[:1])
    export(tmp_path / "out", "seq2seq", tmp_path / "pairs", variant="depth1-noorder-connective")
    assert (tmp_path / "pairs/train.target").read_text() == "so\nnone\n"
    assert (tmp_path / "pairs/test.source").read_text() == (
        "Contingency <sep> none <sep> it rained <sep> none <sep> none <sep> we left <b>0</b> <sep> .\n"
    )
    with pytest.raises(DiscorpusError, match="its formats are seq2seq, jsonl"):
        export(tmp_path / "out", "rs3", tmp_path / "trees")


def test_any_id_names_one_file_inside_the_folder(tmp_path):
    ids = ["../up", ".hidden", "a/b", "a%2Fb", "é" * 300, "é" * 301]
    release(tmp_path / "out", train=[post(number, id=name) for number, name in enumerate(ids)])
    export(tmp_path / "out", "svg", tmp_path / "pictures")
    assert len(list((tmp_path / "pictures").glob("[!.]*.svg"))) == len(ids)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"format": "xml"}, "its formats are rs3"),
        ({"to": "taken"}, "already exists"),
        ({"to": "taken/mine.rs3", "format": "jsonl"}, "already exists"),
        ({"split": "dev"}, "no split 'dev'"),
        ({"split": "validation"}, "No row"),
        ({"ids": ["t1_1", "t1_x"]}, "no id t1_x."),
        ({"variant": "full-order-full"}, "goes with --format seq2seq"),
    ],
)
def test_a_refusal_changes_nothing(dataset, tmp_path, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/mine.rs3").write_text("corrected")
    with pytest.raises(DiscorpusError, match=re.escape(message)):
        export(dataset, **{"format": "rs3", "to": "new"} | options)
    assert [path.name for path in tmp_path.rglob("*")] == ["taken", "mine.rs3"]


def test_a_failure_leaves_nothing_and_releases_are_not_written_to(dataset, tmp_path, monkeypatch):
    with pytest.raises(DiscorpusError, match="never change"):
        export(dataset, "jsonl", dataset / "latest" / "all.jsonl")
    monkeypatch.setattr(exports, "_file_name", lambda _: "same")
    with pytest.raises(FileExistsError):
        export(dataset, "rs3", tmp_path / "trees")
    assert not list(tmp_path.iterdir())
