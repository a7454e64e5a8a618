"""The length limit, which holds in every variant so that all 16 share their items."""

from functools import cached_property
from pathlib import Path
from typing import Any

from discorpus.annotators.hub import load_tokenizer
from discorpus.annotators.parser.config import TOKENIZER_FILE
from discorpus.annotators.parser.loading import SHIPPED
from discorpus.schemas.connectives.example import Example
from discorpus.schemas.connectives.variants import SEPARATOR, Variant

_LONGEST_INPUTS = (Variant(), Variant(unstripped=True))
_MARKS = 2  # for the start and the end
_FIELD_MARKS = 100  # bytes, at most
# BART's vocabulary is RoBERTa's, which comes with the accurate parser.
_SHIPPED = {"facebook/bart-base": SHIPPED["accurate"] / TOKENIZER_FILE}


class LengthLimit:
    def __init__(self, tokens: int, tokenizer: str) -> None:
        self._tokens, self._name = tokens, tokenizer

    def admits(self, example: Example) -> bool:
        # An input is parts of the target, whose lower case is at most twice as long, with a sense and marks.
        if 2 * len(example.target.encode()) + len(example.sense) + _FIELD_MARKS <= self._tokens:
            return True
        texts = (example.target, *(variant.input(example) for variant in _LONGEST_INPUTS))
        # A token is at least a byte, so short texts need no tokeniser.
        return all(
            len(text.encode()) + _MARKS <= self._tokens or len(self._tokenizer.encode(text)) <= self._tokens
            for text in texts
        )

    @cached_property
    def _tokenizer(self) -> Any:
        from tokenizers import AddedToken

        remedy = (
            "It measures long examples. Check the network or, under [connectives] in a recipe, set tokenizer "
            "to a tokenizer.json file or raise max_tokens."
        )
        file = _SHIPPED.get(self._name, Path(self._name))
        tokenizer = load_tokenizer(self._name, file if file.is_file() else None, remedy)
        tokenizer.add_special_tokens([AddedToken(SEPARATOR, lstrip=True)])
        return tokenizer
