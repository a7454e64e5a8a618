"""Examples from a corpus of posts, whose stand-in parser finds each "because" and "but"."""

import json
import re
import shutil
from contextlib import nullcontext
from pathlib import Path

import pytest

import discorpus
from discorpus import DiscorpusError, forget
from discorpus.annotators.annotator import Annotator
from discorpus.pipelines.connectives import experiment, flow
from discorpus.pipelines.connectives.extracting import Extraction
from discorpus.pipelines.kinds import kind_of
from discorpus.pipelines.orchestration.errors import revealing
from discorpus.pipelines.recipe import load_recipe
from discorpus.pipelines.reports.release import ReleaseDocuments
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.connectives.dataset import EXAMPLE_COLUMNS, MODEL_LABELLED
from discorpus.schemas.tree import Connective
from discorpus.trainers.harness.runs import Run
from tests.pipelines.posts import quick
from tests.pipelines.posts.made_up import DAY, JANUARY, dropped, post, rows, text, write

REPORT = ReleaseDocuments._report
POSTS = [post(number) for number in range(30)]
LATER = [post(number, created_utc=JANUARY + 40 * DAY) for number in range(30, 36)]


def parsed(text):
    """Each post has three relations, with confidences of 0.1, 0.5 and 0.9."""
    annotation = quick.cut_at_punctuation(text)
    for number, found in enumerate(re.finditer(r"(The [^,]*,) (because) ([^.]*\.)", text)):
        arguments = (*found.span(1), *found.span(3))
        sense = "Contingency.Cause.Reason"
        annotation.connectives.append(Connective(*found.span(2), sense, *arguments, 0.1 + 0.4 * number))
    return annotation


@pytest.fixture
def build(tmp_path, monkeypatch):
    builder = quick.builder(tmp_path, monkeypatch)
    monkeypatch.setattr(Annotator, "annotate", lambda self, texts, *_: list(map(parsed, texts)))
    return lambda *arguments, **settings: builder(*arguments, **{"out": "corpus"} | settings).corpus


@pytest.fixture
def examples(tmp_path, monkeypatch, build):
    monkeypatch.setattr(flow, "open_workers", lambda recipe: nullcontext(quick.InlineWorkers()))
    monkeypatch.setattr(flow, "announce", lambda *_: None)
    for module in (flow, experiment):
        monkeypatch.setattr(module, "step", lambda name, function, *arguments: function(*arguments))

    def run(corpus="corpus", out="examples", shard_rows=None, **settings):
        paths = {"sources": tmp_path / corpus, "out": tmp_path / out}
        with revealing():
            return flow.build_connectives.fn(
                load_recipe(**paths, shard_rows=shard_rows, connectives=settings)
            )

    build(POSTS)
    return run


def articles(folder):
    """The posts that any release or private file has something of."""
    tables = [read_parquet(file) for file in folder.glob("[rp]*/**/*.parquet") if file.stem != "forgotten"]
    return {
        name
        for each in tables
        for name in each["id" if "text" in each.schema.names else "article"].to_pylist()
    }


def test_examples_have_a_treebanks_columns_and_their_posts_splits(examples, tmp_path, monkeypatch):
    monkeypatch.setattr(ReleaseDocuments, "_report", REPORT)
    result = examples(shard_rows=7)
    dataset, posts = result.dataset, rows(discorpus.open_corpus(tmp_path / "corpus"))
    assert dataset.schema == EXAMPLE_COLUMNS
    assert (dataset.manifest.rows(), dropped(dataset)) == (60, {"low_confidence": 30})
    assert max(shard.rows for shard in dataset.manifest.shards) == 7
    assert all(row["split"] == posts[row["article"]]["split"] for row in rows(dataset).values())
    example = rows(dataset)["t3_p0:2:1"]
    assert example["target"] == text("p0").split(". ")[1] + "."
    assert example["target"].lower() == "{arg1}, {connective} {arg2}".format(**example)
    assert MODEL_LABELLED in str(result)
    assert MODEL_LABELLED in (dataset.path / "report.html").read_text()
    assert re.search("model-labelled.*prove nothing", (dataset.path / "README.md").read_text(), re.DOTALL)
    assert examples(min_confidence=0.9).dataset.manifest.rows() == 30


def test_a_refresh_reads_only_the_shards_that_changed(examples, build, tmp_path, monkeypatch):
    examples()
    assert not examples().is_new
    build(LATER, "later.jsonl")
    read, shards = [], Extraction._shards
    monkeypatch.setattr(Extraction, "_shards", lambda *given: read.append(given[1].name) or shards(*given))
    refreshed = examples().dataset
    assert {name[:7] for name in read} == {"2024-02"}
    fresh = examples(out="fresh").dataset
    assert (rows(refreshed), refreshed.manifest.counts) == (rows(fresh), fresh.manifest.counts)
    refreshed.files()[0].unlink()
    assert rows(examples().dataset) == rows(fresh)


def test_a_post_that_was_deleted_leaves_and_goes_with_its_last_release(examples, build, tmp_path):
    examples()
    build([post(3, selftext="[deleted]", retrieved_on=JANUARY + 99 * DAY)], "later.jsonl")
    assert "t3_p3" not in examples().dataset.frame()["article"]
    discorpus.prune(tmp_path / "examples", keep=1)
    examples(min_confidence=0)
    assert "t3_p3" not in articles(tmp_path / "examples")


def test_forgetting_in_the_corpus_reaches_every_release_and_names_runs(examples, build, tmp_path):
    run = Run.on_release(examples().dataset, "connectives", {})
    (run.folder / "outputs").mkdir()
    (outputs := run.folder / "outputs" / "test.json").write_text(json.dumps([text("p3")]))
    build(LATER, "later.jsonl")
    examples()
    expected = {tmp_path / "examples": {"0001": 2, "0002": 2}}
    assert forget(tmp_path / "corpus", authors="writer_3", dry_run=True).examples == expected
    assert "t3_p3" in articles(tmp_path / "examples")
    outcome = forget(tmp_path / "corpus", authors="writer_3")
    assert (outcome.examples, outcome.runs) == (expected, [run.folder])
    assert "removed 2 of its examples" in str(outcome)
    assert not outputs.exists()
    assert len(articles(tmp_path / "examples")) == 35
    assert len(discorpus.verify_releases(tmp_path / "examples")) == 2
    assert "t3_p3" not in examples().dataset.frame()["article"]


def test_forgetting_in_the_examples_lasts_and_needs_no_corpus(examples, build, tmp_path):
    examples()
    (tmp_path / "corpus").rename(tmp_path / "moved")
    outcome = forget(tmp_path / "examples", ids="p1", authors="u/Writer_3")
    assert (outcome.rows, set(outcome.removed)) == ({"0001": 4}, {"t3_p1", "t3_p3"})
    assert "run `forget` on that too" in str(outcome)
    assert len(build([post(40, author="writer_3")], "later.jsonl", out="moved")) == 31
    dataset = examples("moved").dataset
    assert dropped(dataset)["forgotten"] >= 7
    assert len(articles(tmp_path / "examples")) == 28


def test_examples_that_were_out_of_reach_catch_up(examples, tmp_path):
    examples()
    (tmp_path / "examples").rename(tmp_path / "moved")
    assert str(tmp_path / "examples") in "".join(forget(tmp_path / "corpus", ids="p1").unreached)
    examples(out="moved")
    assert "t3_p1" not in articles(tmp_path / "moved")


def test_a_copy_of_the_corpus_does_not_reach_the_originals_examples(examples, tmp_path):
    examples()
    shutil.copytree(tmp_path / "corpus", tmp_path / "copy", symlinks=True)
    assert not forget(tmp_path / "copy", ids="p1").examples
    assert "t3_p1" in articles(tmp_path / "examples")


def test_busy_examples_stop_a_request_before_it_changes_anything(examples, tmp_path):
    examples()
    with Workspace(tmp_path / "examples").locked(), pytest.raises(DiscorpusError, match="examples is locked"):
        forget(tmp_path / "corpus", ids="p1")
    assert len(discorpus.open_corpus(tmp_path / "corpus")) == 30


def test_a_release_on_its_own_gives_examples_that_are_forgotten_by_id(examples, tmp_path):
    shutil.copytree(tmp_path / "corpus" / "latest", tmp_path / "download")
    examples("download")
    with pytest.raises(DiscorpusError, match="by --id"):
        forget(tmp_path / "examples", authors="writer_3")
    assert forget(tmp_path / "examples", ids="p3").rows == {"0001": 2}


def test_what_is_refused(examples, build, tmp_path):
    with pytest.raises(DiscorpusError, match="Repeat the `discorpus build`"):
        examples(Path(__file__).parents[2] / "schemas/release/format_1")
    with pytest.raises(DiscorpusError, match=r"90 low_confidence\)\. Lower --min-confidence"):
        examples(min_confidence=1)
    with pytest.raises(DiscorpusError, match="keep their corpus's splits"):
        examples(shares=[1, 1, 1])
    with pytest.raises(DiscorpusError, match="holds posts"):
        examples(out="corpus")
    with pytest.raises(DiscorpusError, match="run `discorpus build` on them first"):
        examples("dumps")
    examples()
    build(out="other")
    with pytest.raises(DiscorpusError, match="was not made from the corpus"):
        examples("other")
    with pytest.raises(DiscorpusError, match="Give the treebank another folder"):
        examples(Path(__file__).parents[3] / "data/connectives")


def test_every_score_says_that_it_proves_nothing(examples, tmp_path):
    dataset = examples().dataset
    assert discorpus.evaluate_connectives(dataset.path, baseline="majority")["caveat"] == MODEL_LABELLED
    result = experiment.Experiment(load_recipe(connectives={"variants": [], "baselines": "majority"})).run(
        dataset
    )
    files = [(result.folder / name).read_text() for name in ("report.html", "results.json")]
    assert all(MODEL_LABELLED in each for each in (str(result), *files))


def test_what_a_recipe_reads_decides_its_folder_and_whether_serve_trains(corpus, tmp_path):
    def plan(source, **table):
        recipe = load_recipe(sources=source, out=tmp_path / "out", connectives=table)
        return kind_of(recipe).folder(recipe).name, kind_of(recipe).trains_unattended(recipe)

    dumps = write(tmp_path / "ann" / "dumps" / "dump.jsonl", POSTS).parent
    assert plan(dumps, model="mine") == plan("subreddit-Cornell", variants="all") == ("connectives", True)
    assert plan(dumps) == ("connectives", False)
    assert plan(corpus, model="mine") == ("out", False)


def test_the_benchmark_scores_three_models_on_dev_documents(examples, corpus, tiny, tmp_path, monkeypatch):
    from benchmarks import reddit_helps

    monkeypatch.setattr(
        discorpus, "build_connectives", lambda *paths, **settings: examples(*paths, **settings)
    )
    (splits := tmp_path / "splits.md").write_text("# dev\n" + "".join(f"* wsj_000{at}\n" for at in range(6)))
    paths = [tmp_path / "corpus", corpus, splits, "--out", tmp_path / "study", "--model", tiny["bart"]]
    arguments = list(map(str, [*paths, "--gdtb-examples", 8, "--epochs", 1, "--alone-epochs", 2]))
    for _ in range(2):
        reddit_helps.main(arguments)
    results = json.loads((tmp_path / "study" / "results.json").read_text())
    reddit, both, alone, _ = (each["settings"] for each in results["systems"])
    assert (Path(both["parents"][0]).name, alone["parents"], alone["epochs"]) == (reddit["run"], [], 2)
    seen = json.loads(next(tmp_path.glob(f"study/*/gdtb/runs/{both['run']}/articles.json")).read_text())
    assert len(seen["train"]) == 8
    assert {f"wsj_000{at}" for at in range(6)} <= set(seen["test"])
    assert len(list(tmp_path.glob("study/*/*/runs/*"))) == 3
