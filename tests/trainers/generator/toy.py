"""A toy language in which the plan decides every word, and tiny models to learn it."""

import random

import pyarrow as pa
import pyarrow.parquet as pq
from tokenizers import ByteLevelBPETokenizer

from discorpus.schemas.annotation import Annotation, Keyphrase
from discorpus.schemas.fingerprint import checksum
from discorpus.schemas.release.columns import POST_COLUMNS, extra_columns
from discorpus.schemas.release.manifest import MANIFEST_FILE, Counts, Manifest, Shard
from tests.schemas.tree_strategies import build

END = "<|endoftext|>"
ANIMALS = ("dog", "cat", "fox", "hen")
OPENINGS = {None: "Today", "Contrast": "But", "Temporal": "Then"}
TITLES = {"Contrast": "Opposites", "Temporal": "Stories"}


def sentences(relations, animals):
    """Each EDU is a sentence, which opens with the word for the relation that splits before it."""
    return [
        f"{OPENINGS[relation]} we fed the {animal}."
        for relation, animal in zip([None, *relations], animals, strict=True)
    ]


def toy_post(number, edus=None):
    """Its title gives away the root's relation."""
    chance = random.Random(number)
    edus = edus or chance.randint(2, 5)
    relations, animals = chance.choices(list(TITLES), k=edus - 1), chance.choices(ANIMALS, k=edus)

    def choose(first, last):
        split = chance.randrange(first, last)
        return split, relations[split], "NN"

    discourse = build(sentences(relations, animals), choose)
    phrases = [
        Keyphrase(animal, edu.end - 4, edu.end - 1, 1 / (at + 1), at)
        for at, (animal, edu) in enumerate(zip(animals, discourse.edus, strict=True))
    ]
    return Annotation(discourse.text, discourse.edus, discourse.tree, phrases).to_dict() | {
        "id": f"t1_{number}",
        "thread_id": f"t3_{number // 2}",
        "title": TITLES[discourse.tree[0].relation],
        "claim": ["Feed them", "Be kind"],
        "given": [f"fed the {animals[-1]}", "no such words"],
    }


def write_release(folder, **splits):
    """Each split is a list of rows, which goes into shards of 100."""
    schema = pa.schema([*POST_COLUMNS, *extra_columns({"claim": "strings", "given": "strings"})])
    shards = []
    for split, rows in splits.items():
        (folder / split).mkdir(parents=True)
        for start in range(0, len(rows), 100):
            name, table = f"{split}/{start}.parquet", pa.Table.from_pylist(rows[start : start + 100], schema)
            pq.write_table(table, folder / name)
            shards.append(Shard(name, split, len(table), 0, checksum(folder / name)))
    manifest = Manifest(
        kind="posts", inputs="", counts=Counts(0, 0, {}), recipe={}, models={}, sources=[], shards=shards
    )
    (folder / MANIFEST_FILE).write_text(manifest.to_json())
    return folder


def toy_tokenizer():
    from transformers import PreTrainedTokenizerFast

    tokenizer = ByteLevelBPETokenizer()
    texts = [row[name] for row in map(toy_post, range(50)) for name in ("text", "title")]
    tokenizer.train_from_iterator(texts, 400, 1, False, [END, "<pad>"])
    return PreTrainedTokenizerFast(tokenizer_object=tokenizer._tokenizer, eos_token=END, pad_token="<pad>")


def write_language_model(folder, family, layers=2):
    import torch
    from transformers import AutoModelForCausalLM, GPT2Config, LlamaConfig

    tokenizer = toy_tokenizer()
    shape = {"vocab_size": len(tokenizer), "hidden_size": 48, "num_attention_heads": 4}
    shape |= {"num_hidden_layers": layers, "bos_token_id": 0, "eos_token_id": 0}
    if family == "gpt2":
        # At the usual 0.02, so narrow a model does not learn to copy a keyphrase in a few hundred steps.
        config = GPT2Config(**shape, initializer_range=0.1, resid_pdrop=0, attn_pdrop=0, embd_pdrop=0)
    else:
        config = LlamaConfig(**shape, intermediate_size=96, num_key_value_heads=2)
    torch.manual_seed(0)
    AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
