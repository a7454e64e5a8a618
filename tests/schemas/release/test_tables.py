"""The tables are worked out for many posts at once. They must say what the posts' own objects say."""

import pickle
import random
import shutil

import polars as pl
import pytest

from discorpus import DiscorpusError, open_corpus
from discorpus.schemas.release import chunks
from discorpus.schemas.release.tables import TABLES
from tests.pipelines.staged import labelled_post, post, release
from tests.schemas.release.test_reader import FORMAT_1

ROWS = [labelled_post(number, "Zoë’s 👩‍👩‍👧 café") for number in range(60)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    return open_corpus(release(tmp_path_factory.mktemp("tables"), train=ROWS[:45], test=ROWS[45:]).path)


@pytest.fixture(params=["format 2", "format 2 in small chunks", "format 1"])
def any_corpus(request, corpus, monkeypatch):
    if "small" in request.param:
        monkeypatch.setattr(chunks, "_ROWS", 1)
    return open_corpus(FORMAT_1) if request.param == "format 1" else corpus


def rows(corpus, name, *columns):
    return corpus.table(name).collect().select(columns).rows()


def test_relations_agree_with_the_nodes(any_corpus):
    expected = [
        (
            *(each.id, number, node.relation, node.label, node.left.text, node.right.text),
            {"NS": "left", "SN": "right", "NN": "both"}[node.nuclearity],
            node.connective and (node.connective.text.lower() or None),
            node.connective and node.connective.sense,
        )
        for each in any_corpus
        for number, node in enumerate(each.tree)
    ]
    columns = "id", "node", "relation", "label", "left", "right", "nucleus", "connective", "sense"
    assert rows(any_corpus, "relations", *columns) == expected


def test_the_other_tables_agree_with_the_posts(any_corpus):
    posts = list(any_corpus)
    assert rows(any_corpus, "edus", "id", "edu", "text") == [
        (each.id, number, each.text[start:end])
        for each in posts
        for number, (start, end) in enumerate(each.edus)
    ]
    assert rows(any_corpus, "keyphrases", "id", "rank", "text", "edu") == [
        (each.id, rank, phrase.text, phrase.edu)
        for each in posts
        for rank, phrase in enumerate(each.keyphrases, 1)
    ]
    assert rows(any_corpus, "connectives", "id", "connective", "explicit", "sense", "arg1", "arg2") == [
        (each.id, word.text.lower() or None, word.is_explicit, word.sense, word.arg1, word.arg2)
        for each in posts
        for word in each.connectives
    ]
    assert rows(any_corpus, "posts", "id", "text", "word_count", "edu_count") == [
        (each.id, each.text, len(each.text.split()), len(each.edus)) for each in posts
    ]


def test_connectives_with_any_arguments_find_the_node_that_they_signal(tmp_path):
    draw, made = random.Random(0), []
    for row in (post(number) for number in range(200)):
        places = [at for at, character in enumerate(row["text"]) if character != " "]
        for _ in range(draw.randrange(5)):
            cuts = sorted(draw.sample(places, 4))
            first, second = draw.sample([cuts[:2], cuts[2:]], 2)
            values = (
                cuts[2],
                cuts[2] + draw.randrange(2),
                f"s{draw.random()}",
                *first,
                *second,
                draw.choice([0.5, 1]),
            )
            row["connectives"].append(dict(zip(ROWS[1]["connectives"][0], values, strict=True)))
        made.append(row)
    corpus = open_corpus(release(tmp_path, train=made).path)
    senses = [node.connective and node.connective.sense for each in corpus for node in each.tree]
    assert [sense for (sense,) in rows(corpus, "relations", "sense")] == senses
    linked = set(rows(corpus, "connectives", "id", "node", "sense"))
    assert {row for row in rows(corpus, "relations", "id", "node", "sense") if row[2]} < linked
    assert None in {node for _, node, _ in linked}


@pytest.mark.parametrize("name", TABLES)
def test_lazy_queries_give_what_eager_ones_give(any_corpus, name):
    lazy = any_corpus.table(name)
    whole = lazy.collect()
    assert whole.schema == lazy.collect_schema()
    assert whole.columns[:4] == ["id", "split", "subreddit", "created_utc"]
    for query in (
        lambda table: table.head(23).filter(pl.col("subreddit") != "garden"),
        lambda table: table.filter(pl.col("split") == "test").select(whole.columns[-1]).head(7),
        lambda table: table.filter(pl.col("id") == "none"),
        lambda table: table.select(pl.len()),
    ):
        assert query(lazy).collect().equals(query(whole))
    assert any_corpus.table(name, "test").collect().equals(whole.filter(split="test"))


def test_a_split_without_rows_and_wrong_names(corpus):
    assert corpus.table("edus", "validation").collect().shape == (0, 9)
    assert corpus.frame("validation").columns == corpus.frame().columns
    with pytest.raises(DiscorpusError, match="choose from posts, edus"):
        corpus.table("nodes")
    with pytest.raises(DiscorpusError, match="no split 'dev'"):
        corpus.table("edus", "dev")


def test_a_damaged_shard_is_named(corpus, tmp_path):
    copy = open_corpus(shutil.copytree(corpus.path, tmp_path / "copy"))
    copy.files()[1].write_bytes(b"PAR1")
    with pytest.raises(DiscorpusError, match=copy.files()[1].name):
        list(chunks.plan_chunks(copy))


def test_posts_by_id_read_naturally(corpus):
    assert corpus.frame()["split"].to_list() == ["train"] * 45 + ["test"] * 15
    assert [corpus[each.id] for each in corpus] == list(corpus)
    assert "t1_59" in corpus and "t1_60" not in corpus
    with pytest.raises(KeyError, match="no post 't1_60'"):
        corpus["t1_60"]
    found = pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(corpus))["t1_5"]))
    assert found.edus[0].text == "Zoë’s 👩‍👩‍👧 café grow,"
    assert found.tree[0].text == found.text
    for node in found.tree:
        assert node.text == " ".join(child.text for child in node.children)
        assert node.nucleus == node.children[node.nuclearity.index("N")]
        assert node.satellite == ({*node.children} - {node.nucleus}).pop() or node.nuclearity == "NN"
        assert (node.satellite is None) == (node.nuclearity == "NN")


def test_a_thread_is_a_graph_across_shards(tmp_path):
    parents = {"t3_a": None, "t1_b": "t3_a", "t1_c": "t1_b", "t1_d": "t1_gone"}
    made = [post(0, id=name, thread_id="t3_a", parent_id=parent) for name, parent in parents.items()]
    corpus = open_corpus(release(tmp_path, shard_rows=2, train=[*made[::-1], post(7)]).path)
    for name in ("t3_a", "t1_c", "a", "c"):
        graph = corpus.thread(name)
        assert set(graph.edges) == {("t3_a", "t1_b"), ("t1_b", "t1_c"), ("t1_gone", "t1_d")}
        assert graph.nodes["t1_b"]["post"] == corpus["t1_b"]
        assert graph.nodes["t1_gone"] == {"post": None, "text": None}
    assert list(corpus.thread("t3_2")) == ["t3_2", "t1_7"]
    with pytest.raises(DiscorpusError, match="no thread 't3_z'"):
        corpus.thread("t3_z")
