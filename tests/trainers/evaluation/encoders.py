"""Untrained BERTs, small enough to train in a test."""

import torch
import transformers as hf
from tokenizers.processors import TemplateProcessing

from tests.trainers.generator.toy import END, toy_tokenizer


def write_encoder(folder, kind=hf.BertModel, prepare=lambda model: None):
    tokenizer = toy_tokenizer()
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        f"{END} $A", f"{END} $A {END} $B:1", special_tokens=[(END, 0)]
    )
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    torch.manual_seed(0)
    model = kind(hf.BertConfig(vocab_size=len(tokenizer), pad_token_id=1, initializer_range=0.1, **shape))
    with torch.no_grad():
        prepare(model)
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
