"""Any source, read as a task: pairs with one prompt form one thread, and so stay in one split."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

from tokenizers import Tokenizer

from discorpus.annotators.hub import load_tokenizer
from discorpus.pipelines.sources.formats.json_rows import JsonSource
from discorpus.pipelines.sources.record import Item, ReadOptions, Record, Source
from discorpus.pipelines.sources.tasks.rows import TaskRowsSource
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.prompts import prompt_key

SPLIT_COLUMN = "split"
_SPLIT_IN_NAME = re.compile(r"(?<![a-z])(train|validation|valid|val|dev|test)(?![a-z])")
_SENTENCE_END = re.compile(r"""[.!?…]["'”’)*]*(?=\s)|\S(?=\n\n)""")
_MOST_CHARACTERS_A_TOKEN = 20


@dataclass(frozen=True)
class PairsSource(Source):
    inner: Source
    max_pairs: int | None
    max_tokens: int | None
    tokenizer: str

    @property
    def files(self) -> list[Path]:
        return self.inner.files

    @property
    def version(self) -> str:  # type: ignore[override]
        local = _tokenizer_file(self.tokenizer)
        cutting = self.max_tokens and (self.max_tokens, checksum(local) if local else self.tokenizer)
        return fingerprint(
            1, type(self.inner).__name__, self.inner.version, self._split, self.max_pairs, cutting
        )

    @property
    def _split(self) -> str | None:
        return match[0] if (match := _SPLIT_IN_NAME.search(self.path.name.lower())) else None

    def read(self, options: ReadOptions) -> Iterator[Item]:
        tokenizer = _load_tokenizer(self.tokenizer) if self.max_tokens else None
        reader = TaskRowsSource(self.path, self.name) if isinstance(self.inner, JsonSource) else self.inner
        # The sieve must see the ids that are given here, and so cannot glance at the file's.
        for item in islice(reader.read(replace(options, sieve=None)), self.max_pairs):
            if isinstance(item, Record):
                if key := prompt_key(item.title or ""):
                    item.id, item.thread_id = "t1_" + item.id[3:], "t3_" + fingerprint(key)
                    former = item.former_id and "t1_" + item.former_id[3:]
                    item.former_id, item.own_thread = None if former == item.id else former, False
                if tokenizer and self.max_tokens:
                    item.text = opening(item.text, tokenizer, self.max_tokens)
                if item.extra.get(SPLIT_COLUMN, "") is None:
                    item.extra[SPLIT_COLUMN] = self._split
            yield item


def opening(text: str, tokenizer: Tokenizer, tokens: int) -> str:
    """The most whole sentences that fit in `tokens`, or else the most whole words."""
    head = text[: (tokens + 1) * _MOST_CHARACTERS_A_TOKEN]
    offsets = tokenizer.encode(encodable(head), add_special_tokens=False).offsets
    if len(offsets) <= tokens and head == text:
        return text
    limit = offsets[tokens][0] if len(offsets) > tokens else len(head)
    ends = [match.end() for match in _SENTENCE_END.finditer(text, 0, limit + 2) if match.end() <= limit]
    return text[: ends[-1]] if ends else text[: limit + 1].rpartition(" ")[0] or text[:limit]


def _tokenizer_file(name: str) -> Path | None:
    return file if (file := Path(name) / "tokenizer.json").is_file() else None


def _load_tokenizer(name: str) -> Tokenizer:
    remedy = "Set task.tokenizer to a hub name, or to a folder that holds tokenizer.json."
    return load_tokenizer(name, _tokenizer_file(name), remedy)
