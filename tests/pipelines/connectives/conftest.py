import random

import pytest

from discorpus.pipelines.connectives.api import build_connectives
from tests.annotators.connectives.corpora import HEADER, pipe, write_article

RULE = {"Comparison.Contrast": "but", "Contingency.Cause.Reason": "because", "Expansion.Conjunction": None}
NOUNS = ("sales", "costs")


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    """The sense decides the connective, and the arguments say nothing."""
    root, chance = tmp_path_factory.mktemp("corpus"), random.Random(0)
    for number in range(180):
        sense, connective = list(RULE.items())[number % 3]
        first, second = f"{chance.choice(NOUNS)} fell", f"{chance.choice(NOUNS)} rose"
        text = f"{HEADER}{first} , {connective or ''} {second} .\n\nThis is article {number} .\n"
        write_article(root, f"wsj_{number:04}", text, [pipe(text, first, second, connective, sense)])
    return root


@pytest.fixture(scope="session")
def dataset(corpus, tmp_path_factory):
    return build_connectives(corpus, tmp_path_factory.mktemp("dataset")).dataset


@pytest.fixture(scope="session")
def tiny(tmp_path_factory):
    """Folders of an untrained BART and BERT, which know the corpus's words."""
    import transformers as hf
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    marks = {
        "bos_token": "<s>",
        "pad_token": "<pad>",
        "eos_token": "</s>",
        "unk_token": "<unk>",
        "mask_token": "<mask>",
    }
    words = [*marks.values(), *NOUNS, "fell", "rose", ",", ".", "12", "none", "but", "because"]
    words += [sense.replace(".", "_") for sense in RULE]
    backend = Tokenizer(models.WordLevel({word: at for at, word in enumerate(words)}, "<unk>"))
    backend.pre_tokenizer = pre_tokenizers.Whitespace()
    backend.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    shared = {"vocab_size": len(words), "max_position_embeddings": 64}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sides = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    hf.set_seed(0)
    made = {
        "bart": hf.BartForConditionalGeneration(
            hf.BartConfig(d_model=32, dropout=0.0, init_std=0.1, **sides, **shared)
        ),
        "bert": hf.BertForMaskedLM(
            hf.BertConfig(hidden_size=12, num_hidden_layers=1, intermediate_size=8, **shared)
        ),
    }
    made["bart"].generation_config.update(min_length=12, no_repeat_ngram_size=1)
    made["bert"].cls.predictions.bias.data[words.index("but")] = 100
    folders = {name: str(tmp_path_factory.mktemp(name)) for name in made}
    for name, model in made.items():
        model.save_pretrained(folders[name])
        hf.PreTrainedTokenizerFast(tokenizer_object=backend, **marks).save_pretrained(folders[name])
    return folders
