import pickle
import subprocess
import sys

import pytest
import spacy
from spacy.tokens import DocBin

import discorpus.annotators.plugins.spacy  # noqa: F401
from discorpus import DiscorpusError, parse

TEXTS = ["Although the soil was poor, the tomatoes grew well.\n\nWe  ate them 🍅 in May.", "", " ", "Hi"]


def test_spacy_docs_carry_the_annotation_through_saving(tmp_path):
    nlp = spacy.blank("en")
    nlp.add_pipe("discorpus")
    assert nlp.make_doc("Hi")._.discourse is None
    nlp("Load the model.")
    nlp.to_disk(tmp_path)
    docs = list(pickle.loads(pickle.dumps(nlp)).pipe(TEXTS))
    docs = list(DocBin().from_bytes(DocBin(docs=docs, store_user_data=True).to_bytes()).get_docs(nlp.vocab))
    assert [doc._.discourse for doc in docs] == [parse(text) for text in TEXTS]
    doc, expected = spacy.load(tmp_path)(TEXTS[0]), parse(TEXTS[0])
    assert [(span.start_char, span.end_char) for span in doc.spans["edus"]] == expected.edus
    assert (
        [span.text for span in doc.spans["keyphrases"]] == [each.text for each in expected.keyphrases] != []
    )
    assert [(span.text, span.label_) for span in doc.spans["connectives"]] == [
        ("Although", "Comparison.Concession.Arg1-as-denier")
    ]
    with pytest.raises(DiscorpusError, match="No parser is called"):
        spacy.blank("en").add_pipe("discorpus", config={"parser": "absent"})


def test_spacy_finds_the_component_without_an_import():
    code = (
        "import spacy; n = spacy.blank('en'); n.add_pipe('discorpus'); d = n('Hi'); print(*d.spans['edus'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "Hi\n"


def test_a_convokit_corpus_is_annotated_and_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    convokit = pytest.importorskip("convokit")
    from discorpus.annotators.plugins.convokit import DiscourseAnnotator

    speaker = convokit.Speaker(id="a")
    texts = [*TEXTS, "I **left**, because it rained."]
    corpus = convokit.Corpus(
        utterances=[convokit.Utterance(id=str(n), speaker=speaker, text=text) for n, text in enumerate(texts)]
    )
    as_given, cleaning = DiscourseAnnotator(), DiscourseAnnotator(clean=True, prefix="rst_")
    cleaning.transform(as_given.fit_transform(corpus), selector=lambda utterance: utterance.id == "4")
    corpus.dump("saved", str(tmp_path))
    utterances = list(convokit.Corpus(str(tmp_path / "saved")).iter_utterances())
    assert [as_given.annotation(each) for each in utterances] == [parse(text) for text in texts]
    assert ["rst_tree" in each.meta for each in utterances] == [False] * 4 + [True]
    assert cleaning.annotation(utterances[4]) == parse("I left, because it rained.")
    assert utterances[4].meta["rst_connectives"][0]["sense"] == "Contingency.Cause.Reason"
    pipeline = convokit.ConvokitPipeline([("discourse", as_given)])
    assert pipeline.transform_utterance(TEXTS[0]).meta["tree"] == parse(TEXTS[0]).to_dict()["tree"]
