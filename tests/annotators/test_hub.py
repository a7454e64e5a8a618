import pytest

from discorpus.annotators.hub import download, loading
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.generator.model.storage import new_network
from discorpus.trainers.generator.settings import Limits, Parts
from tests.trainers.generator.toy import write_language_model


def fail(_=None):
    raise TimeoutError


def test_an_error_without_words_is_still_named():
    with (
        pytest.raises(DiscorpusError, match=r"^Cannot load it \(TimeoutError\)\. Retry\.$"),
        loading("it", "Retry."),
    ):
        fail()
    with pytest.raises(DiscorpusError, match=r"^Unknown\. The hub said: TimeoutError\.$"):
        download("owner/model", fail, "Unknown.")


@pytest.mark.parametrize("name", ["model", "./a", "~/a", "/a", "a/b/c", "runs/best.pt"])
def test_a_mistyped_path_is_not_sent_to_the_hub(name):
    with pytest.raises(DiscorpusError, match=r"^Unknown\.$"):
        download(name, fail, "Unknown.")


def test_weights_that_were_cut_short_name_their_model(tmp_path):
    model = write_language_model(tmp_path / "cut", "gpt2")
    weights = tmp_path / "cut" / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:1000])
    with pytest.raises(DiscorpusError, match=r"Cannot load the model '.*cut'"):
        new_network(model, Parts(), Limits())
