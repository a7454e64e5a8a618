"""Text to the language model's tokens, and back."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tokenizers import Tokenizer

from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.tree import Edu

# No vocabulary has tokens this long on average, so longer input need not be tokenised to be refused.
MOST_CHARACTERS_A_TOKEN = 64


class Vocabulary:
    def __init__(self, tokenizer: Tokenizer, start: int, end: int) -> None:
        self.tokenizer, self.start, self.end = tokenizer, start, end
        tokenizer.no_padding()
        tokenizer.no_truncation()
        tokenizer.encode_special_tokens = True  # A post that says "<|endoftext|>" does not end there.
        self.phrase = lru_cache(maxsize=2**16)(self._phrase)

    def __reduce__(self) -> tuple[Any, ...]:
        return Vocabulary, (self.tokenizer, self.start, self.end)

    def __len__(self) -> int:
        return self.tokenizer.get_vocab_size()

    def markers(self) -> list[int]:
        """The special tokens that no text may hold."""
        added = self.tokenizer.get_added_tokens_decoder()
        return [number for number, token in added.items() if token.special and number != self.end]

    def ids(self, text: str) -> list[int]:
        return self._encode(text).ids

    def fits(self, text: str, tokens: int) -> bool:
        return len(text) <= tokens * MOST_CHARACTERS_A_TOKEN and len(self._encode(text)) <= tokens

    def ids_and_edus(self, text: str, edus: Sequence[Edu]) -> tuple[list[int], list[int]]:
        """Each token, and the number of its EDU. White space between two EDUs belongs to the first."""
        encoding = self._encode(text)
        boundaries = [edu.start for edu in edus[1:]]
        return encoding.ids, [bisect_left(boundaries, end) for _, end in encoding.offsets]

    def shortened(self, text: str, tokens: int) -> str:
        text = text[: tokens * MOST_CHARACTERS_A_TOKEN]
        while len(encoding := self._encode(text)) > tokens:
            text = text[: min(encoding.offsets[tokens][0], len(text) - 1)].rstrip()
        return text

    def text(self, ids: Sequence[int]) -> str:
        return self.tokenizer.decode(ids)

    def _phrase(self, text: str) -> list[int]:
        """Its tokens as they would be within a sentence, so that the model can copy them."""
        return self.ids(" " + text.strip())

    def _encode(self, text: str) -> Any:
        return self.tokenizer.encode(encodable(text), add_special_tokens=False)
