import pytest

import discorpus
from discorpus.trainers.generator.settings import GeneratorSettings
from tests.trainers.generator.toy import toy_post, write_language_model, write_release


@pytest.fixture(scope="session")
def toy_corpus(tmp_path_factory):
    posts = list(map(toy_post, range(880)))
    folder = tmp_path_factory.mktemp("toy")
    return write_release(folder, train=posts[:800], validation=posts[800:840], test=posts[840:])


@pytest.fixture(scope="session")
def tiny_models(tmp_path_factory):
    return {name: write_language_model(tmp_path_factory.mktemp(name), name) for name in ("gpt2", "llama")}


@pytest.fixture(scope="session")
def toy_settings(tiny_models):
    rates = {"learning_rate": 4e-3, "new_learning_rate": 2e-3}
    return GeneratorSettings(tiny_models["gpt2"], max_steps=200, batch_tokens=768, patience=10, **rates)


@pytest.fixture(scope="session")
def toy_run(toy_corpus, toy_settings):
    return discorpus.train_generator(toy_corpus, toy_settings)


@pytest.fixture(scope="session")
def toy_generator(toy_run):
    return discorpus.Generator.load(toy_run.folder)
