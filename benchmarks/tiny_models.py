"""Untrained models of a few thousand weights, for timing and trying out everything around a model."""

from pathlib import Path

import transformers as hf
from tokenizers import ByteLevelBPETokenizer
from tokenizers.processors import RobertaProcessing

MARKS = {"bos": "<s>", "pad": "<pad>", "eos": "</s>", "unk": "<unk>", "mask": "<mask>"}
STANDS_IN_FOR = {
    "distilbert/distilgpt2": "gpt2",
    "facebook/bart-base": "bart",
    "albert/albert-base-v2": "bert",
    "google-bert/bert-base-cased": "masked",
    "textattack/bert-base-uncased-CoLA": "classifier",
}


def write_tiny_models(folder, texts):
    """Each goes under the hub name that it stands in for, so commands run in `folder` find it."""
    hf.logging.disable_progress_bar()
    backend = ByteLevelBPETokenizer()
    backend.train_from_iterator(texts, 2000, 1, False, list(MARKS.values()))
    backend.post_processor = RobertaProcessing(("</s>", 2), ("<s>", 0))
    marks = {f"{name}_token": mark for name, mark in MARKS.items()}
    tokenizer = hf.PreTrainedTokenizerFast(
        tokenizer_object=backend._tokenizer, cls_token="<s>", sep_token="</s>", **marks
    )
    shared = {"vocab_size": len(tokenizer), "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2}
    shape = shared | {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 32}
    sides = {f"{side}_{name}": size for side in ("encoder", "decoder") for name, size in sizes.items()}
    bert = hf.BertConfig(**shape, intermediate_size=32)
    hf.set_seed(0)
    models = {
        "gpt2": hf.GPT2LMHeadModel(hf.GPT2Config(**shape)),
        "bart": hf.BartForConditionalGeneration(hf.BartConfig(d_model=32, **sides, **shared)),
        "bert": hf.BertModel(bert),
        "masked": hf.BertForMaskedLM(bert),
        "classifier": hf.BertForSequenceClassification(bert),
    }
    for name, kind in STANDS_IN_FOR.items():
        models[kind].save_pretrained(Path(folder, name))
        tokenizer.save_pretrained(Path(folder, name))
