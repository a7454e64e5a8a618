import math

import numpy as np
import pytest
import spacy
import transformers as hf

from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.evaluation.metrics import overlap
from discorpus.trainers.evaluation.metrics.judges import Coherence, Grammar, grammar_score
from discorpus.trainers.evaluation.order_head import train_order_head
from discorpus.trainers.evaluation.outputs import NotComputed, Output
from discorpus.trainers.evaluation.scoring import Scorer
from discorpus.trainers.evaluation.settings import METRICS, OrderHeadSettings, Scoring
from tests.trainers.evaluation.encoders import write_encoder
from tests.trainers.generator.toy import toy_post, write_release

FIRST, SECOND = "Today we fed the dog.", "Then we fed the cat."


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    def always_accept(model):
        model.classifier.weight.zero_()
        model.classifier.bias[1] = 2

    new = tmp_path_factory.mktemp
    return {
        "bare": write_encoder(new("bare")),
        "masked": write_encoder(new("masked"), hf.BertForMaskedLM),
        "cola": write_encoder(new("cola"), hf.BertForSequenceClassification, always_accept),
    }


@pytest.fixture(scope="module")
def head(models, tmp_path_factory):
    """In these texts, "Today" always opens the first of two sentences."""
    posts = [toy_post(number, edus=2) for number in range(60)]
    corpus = write_release(tmp_path_factory.mktemp("corpus"), train=posts[:50], validation=posts[50:])
    settings = OrderHeadSettings(models["bare"], max_steps=60, batch_size=8, learning_rate=5e-3)
    run = train_order_head(corpus, settings)
    assert train_order_head(corpus, settings) == run
    return run


def test_the_order_head_learns_and_coherence_uses_it(head):
    assert head.metrics["validation_accuracy"] == 1
    right, wrong, alone = Coherence(str(head.folder), "cpu")([[FIRST, SECOND], [SECOND, FIRST], [FIRST]])
    assert wrong < -math.log(2) < right < 0
    assert alone is None


def test_the_order_head_is_told_which_sentence_each_token_is_in(head):
    assert set(hf.AutoTokenizer.from_pretrained(head.folder)(FIRST, SECOND)["token_type_ids"]) == {0, 1}


def test_grammar_is_the_formula_whatever_the_padding(models):
    model, tokenizer = (
        kind.from_pretrained(models["masked"]) for kind in (hf.BertForMaskedLM, hf.AutoTokenizer)
    )
    grammar = Grammar(models["masked"], models["cola"], "cpu")
    ids = tokenizer(FIRST, add_special_tokens=False, return_tensors="pt")["input_ids"]
    perplexity = model(ids, labels=ids).loss.exp().item()
    assert grammar.perplexities([FIRST, SECOND * 3])[0] == pytest.approx(perplexity, rel=1e-4)
    assert grammar([[FIRST], []]) == pytest.approx([grammar_score(perplexity, 2), 0])
    assert grammar_score(2, 1) == pytest.approx(0.5 + (math.exp(-1) + 1) / 8)
    assert grammar_score(2, -9) == 0


def test_a_model_without_a_trained_head_is_refused(models):
    with pytest.raises(NotComputed, match="no trained head"):
        Grammar(models["masked"], models["bare"], "cpu")


def test_gruen_sums_its_parts_for_each_text(models, head, tmp_path):
    nlp = spacy.blank("en")
    nlp.vocab.set_vector("dog", np.ones(2, "f"))
    nlp.to_disk(tmp_path)
    scoring = Scoring(
        "default", str(head.folder), models["masked"], models["cola"], str(tmp_path), "distant", 0.1
    )
    results = Scorer(scoring).score([Output(f"{FIRST} {SECOND}"), Output(FIRST), Output("")])
    assert tuple(results) == METRICS
    assert (results["coherence"]["texts"], results["gruen"]["texts"]) == (1, 3)
    total = sum(
        results[name]["scores"][name] * results[name]["texts"] for name in results["gruen"]["settings"]
    )
    assert results["focus"]["scores"]["focus"] == pytest.approx(-0.1 / 3)
    assert results["gruen"]["scores"]["gruen"] == pytest.approx(total / 3)


def test_what_cannot_be_had_is_reported_with_the_reason(tmp_path, monkeypatch):
    class NoWordNet:
        def get_version(self):
            raise LookupError

    monkeypatch.setattr(overlap, "wordnet", NoWordNet())
    scoring = Scoring(acceptability_model=str(tmp_path), vectors=str(tmp_path / "absent"), skip=("distinct",))
    results = Scorer(scoring).score([Output(FIRST, SECOND)])
    reasons = {name: result["not_computed"] for name, result in results.items() if "scores" not in result}
    assert set(METRICS) - set(reasons) == {"redundancy", "bleu", "ms_jaccard"}
    assert "--acceptability-model" in reasons["grammar"]
    assert "train order-head" in reasons["coherence"]
    assert "nltk.downloader" in reasons["meteor"]
    assert reasons["gruen"] == "it needs grammar and focus and coherence"
    assert all(result["settings"] for result in results.values() if "scores" in result)
    with pytest.raises(DiscorpusError, match="'rouge' is not one of"):
        Scorer(Scoring(skip=("rouge",)))
