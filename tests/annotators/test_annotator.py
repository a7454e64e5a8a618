import shutil
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import discorpus
from discorpus import Annotator, DiscorpusError
from discorpus.annotators.annotator import MAX_CHARACTERS
from discorpus.annotators.parser.config import ParserConfig
from discorpus.annotators.parser.loading import find_model
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.subtrees import check_discourse
from discorpus.schemas.tree import RELATIONS, Discourse, Edu

POST = "I sold my old car because the engine failed.\n\nNow I ride a red bicycle, which my sister gave me."
ODDITIES = [
    "\n\n",
    " ",
    "\r\n",
    "\ud83d",
    "\0",
    "\x1c",
    "\x85",
    "\u200b",
    "\ufeff",
    "e\u0301",
    "👩‍👩‍👧",
    "İß",
    "[SEP]",
]
ANY_TEXT = st.lists(st.text() | st.sampled_from([*ODDITIES, POST, "the dog. "]), max_size=10).map("".join)


@pytest.fixture(scope="module")
def annotator():
    return Annotator()


@pytest.fixture(scope="module")
def plain_parser(tmp_path_factory):
    """The shipped weights as a model that has no tagging heads."""
    folder = shutil.copytree(find_model("default").folder, tmp_path_factory.mktemp("models") / "plain")
    replace(ParserConfig.read(folder), has_tagger=False).write(folder)
    return str(folder)


def check(annotation, text):
    assert annotation.text == text
    check_discourse(annotation)
    assert all(node.relation in RELATIONS and 0 <= node.confidence <= 1 for node in annotation.tree)
    for phrase in annotation.keyphrases:
        edu = annotation.edus[phrase.edu]
        assert phrase.text == text[phrase.start : phrase.end] == phrase.text.strip()
        assert phrase.start < edu.end and edu.start < phrase.end
    scores = [phrase.score for phrase in annotation.keyphrases]
    assert scores == sorted(scores, reverse=True)


@given(ANY_TEXT)
def test_trees_cover_the_text_and_offsets_hold_for_any_unicode(annotator, text):
    check(annotator.annotate([text])[0], text)


@pytest.mark.parametrize("text", [POST * 60, "!" * 5000, "a" * 5000, "no stops " * 800], ids=lambda t: t[:8])
def test_long_texts_are_covered(annotator, text):
    check(annotator.annotate([text])[0], text)


def test_a_text_does_not_depend_on_its_batch_and_blank_text_has_no_edus(annotator):
    texts = [POST, " \n", "Yes.", POST * 3, ""]
    together = annotator.annotate(texts)
    assert together == [annotator.annotate([text])[0] for text in texts]
    assert together[1] == Annotation(" \n", [], [], [])


def test_windows_line_ends_do_not_change_the_tree(annotator):
    text = f"{POST}\nIt works\n\nSo far"
    first, second = annotator.annotate([text, text.replace("\n", "\r\n") + "\r\n"])
    assert first.tree == second.tree


def test_a_known_tree_is_kept_and_keyphrases_are_placed_in_it(annotator):
    [parsed] = annotator.annotate([POST])
    whole = Discourse(POST, [Edu(0, len(POST))], [])
    first, second, third = annotator.annotate([POST] * 3, [whole, None, parsed])
    assert (first.edus, first.tree) == (whole.edus, [])
    assert first.keyphrases == [phrase._replace(edu=0) for phrase in parsed.keyphrases]
    assert second == third == parsed
    with pytest.raises(ValueError, match="another text"):
        annotator.annotate(["Other."], [whole])


def test_spacy_changes_the_keyphrases_only(annotator):
    with_spacy = Annotator(tagger="spacy")
    text = f"{POST} \ud83d"
    [annotation] = with_spacy.annotate([text])
    check(annotation, text)
    assert "a red bicycle" in [phrase.text for phrase in annotation.keyphrases]
    assert annotation.tree == annotator.annotate([text])[0].tree
    assert with_spacy.fingerprints["tree"] == annotator.fingerprints["tree"]
    assert with_spacy.fingerprints["keyphrases"] != annotator.fingerprints["keyphrases"]


def test_another_parser_takes_its_tags_from_the_shipped_model(annotator, plain_parser):
    other = Annotator(parser=plain_parser)
    assert other.annotate([POST]) == annotator.annotate([POST])
    assert not set(other.fingerprints.values()) & set(annotator.fingerprints.values())
    assert [model["name"] for model in other.describe().values()] == ["plain", "default"]
    with pytest.raises(DiscorpusError, match="no tagging heads"):
        Annotator(tagger=plain_parser).annotate([POST])


def test_fingerprints_ignore_the_device(annotator):
    assert Annotator(device="cuda", threads=8).fingerprints == annotator.fingerprints


def test_only_what_is_needed_is_imported():
    script = """if True:
        import sys, discorpus
        assert "numpy" not in sys.modules
        discorpus.Annotator(tagger="spacy").fingerprints
        assert not {"onnxruntime", "spacy"} & set(sys.modules)
        discorpus.parse("It rained, so we left.")
        assert not {"torch", "spacy", "prefect"} & set(sys.modules)"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_bad_texts_are_refused(annotator):
    with pytest.raises(DiscorpusError, match="Text 2 is longer than the limit"):
        annotator.annotate(["Fine.", "a" * (MAX_CHARACTERS + 1)])
    with pytest.raises(DiscorpusError, match="Text 1 is nan"):
        annotator.annotate([float("nan")])
    with pytest.raises(TypeError, match="list of texts"):
        annotator.annotate("One text.")


def test_parse_prints_as_an_outline(annotator):
    result = discorpus.parse(POST)
    assert [result] == annotator.annotate([POST])
    assert "[1] I" in str(result)
    assert all(f"{phrase.score:.2f}" in str(result) for phrase in result.keyphrases)


@pytest.mark.parametrize("name", [*discorpus.__all__, "Generator", "train_generator"])
def test_every_export_resolves(name):
    assert getattr(discorpus, name).__name__ == name


def test_workers_give_what_one_process_gives(annotator, tmp_path, monkeypatch):
    monkeypatch.setattr("discorpus.annotators.annotator.CHARACTERS_WORTH_A_WORKER", 100)
    monkeypatch.setattr("discorpus.annotators.annotator._JOB_CHARACTERS", 100)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine").symlink_to(find_model("default").folder)
    texts = [POST, "", "It broke. I sold it.", POST.upper(), POST]
    trees = [Discourse(POST, [Edu(0, len(POST))], []), None, None, None, None]
    edus = [None, None, ["It", "broke. I sold it."], None, None]
    shared = Annotator("mine", workers=2)
    results = shared.annotate(texts, trees, edus)
    assert "loaded_parser" not in vars(shared) and "_tagging_parser" not in vars(shared)
    assert results == annotator.annotate(texts, trees, edus)
    assert results[-1].tree[-1].text == "Now I ride a red bicycle, which my sister gave me."
    with pytest.raises(DiscorpusError, match="1 or more"):
        Annotator(workers=0)


def test_without_torch_only_the_generators_exports_ask_for_it(monkeypatch):
    monkeypatch.setattr("discorpus.schemas.errors.find_spec", lambda module: None)
    monkeypatch.delitem(vars(discorpus), "Generator", raising=False)  # A name is kept once it is loaded.
    assert all(getattr(discorpus, name) for name in discorpus.__all__)
    with pytest.raises(DiscorpusError, match="'train' extra"):
        _ = discorpus.Generator
