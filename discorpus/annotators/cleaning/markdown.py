"""Markdown rendered as paragraphs of the author's own words."""

import re
from typing import Any

import pyromark

from discorpus.annotators.cleaning.dialect import finish, to_commonmark

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
_LEFT_OUT = frozenset({"BlockQuote", "CodeBlock", "Table", "Image"})
_INLINE = frozenset({"Emphasis", "Strong", "Strikethrough", "Link", "Image"})
_BLOCK_EDGE = "\0"
_BREAKS = {"SoftBreak": " ", "HardBreak": "\n", "Rule": _BLOCK_EDGE}

_MIN_PROSE_WORDS = 15
_WORD = re.compile(r"[(\"“'*]*+[^\W\d_]++(?:['’-][^\W\d_]++)*+[.,;:!?)\"”'*]*+")
_SIGN_OF_CODE = re.compile(r"[{}=]|\w\(|^ *(?:#|//|/\*|--|;;|\$ )", re.MULTILINE)
_SENTENCE_END = re.compile(r"[a-z][.!?](?!\S)")


def render(markdown: str) -> list[str]:
    """The paragraphs, headings and list items, without quoted blocks, code blocks, tables or images."""
    return [finish(block) for block in _flatten(to_commonmark(markdown)).split(_BLOCK_EDGE) if block]


def _flatten(commonmark: str, keep_indented_prose: bool = True) -> str:
    pieces: list[str] = []
    hidden: list[str] = []
    left_out = 0  # how many blocks that are left out we are inside
    indented = False
    event: Any
    for event in pyromark.events(commonmark, options=_OPTIONS):
        if isinstance(event, str):
            if not left_out:
                pieces.append(_BREAKS[event])
            continue
        ((kind, value),) = event.items()
        if kind not in ("Start", "End"):
            (hidden if left_out else pieces).append(value)
            continue
        tag = value if isinstance(value, str) else next(iter(value))
        if tag not in _INLINE:
            pieces.append(_BLOCK_EDGE)
        if tag in _LEFT_OUT:
            left_out += 1 if kind == "Start" else -1
            if indented and not left_out and _is_prose(block := "".join(hidden)):
                unindented = "\n".join(map(str.lstrip, block.split("\n")))
                pieces.append(_flatten(unindented, keep_indented_prose=False))
            indented = keep_indented_prose and left_out == 1 and value == {"CodeBlock": "Indented"}
            hidden.clear()
    return "".join(pieces)


def _is_prose(block: str) -> bool:
    """Whether a code block is really a paragraph, indented as in print."""
    words = block.split()
    return (
        len(words) >= _MIN_PROSE_WORDS
        and not _SIGN_OF_CODE.search(block)
        and _SENTENCE_END.search(block) is not None
        and sum(_WORD.fullmatch(word) is not None for word in words) >= 0.85 * len(words)
    )
