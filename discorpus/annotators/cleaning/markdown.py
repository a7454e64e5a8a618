"""Markdown rendered as paragraphs of the author's own words."""

import re
from collections.abc import Mapping
from enum import Enum
from typing import Any

import pyromark

from discorpus.annotators.cleaning.dialect import TABLE, finish, to_commonmark

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
_INLINE = frozenset({"Emphasis", "Strong", "Strikethrough", "Link", "Image"})
_BLOCK_EDGE = "\0"
_BREAKS = {"SoftBreak": " ", "HardBreak": "\n", "Rule": _BLOCK_EDGE}

_MIN_PROSE_WORDS = 2
_WORD = re.compile(r"[(\"“‘'*]*+[^\W\d_]++(?:['’-][^\W\d_]++)*+[.,;:!?)\"”’'*]*+")
_SIGN_OF_CODE = re.compile(
    r"[{}|]|(?<!\w)=|=(?!\w)|\w\(|;$|\w {4,}+\S|^ *(?:#|//|/\*|--|;;|\$ )", re.MULTILINE
)
_SENTENCE_START = re.compile(r"[^a-zA-Z]{0,12}+(?:[A-Z][a-z'’]++\b(?!:)|I\b|A [a-z])")
_SENTENCE_END = re.compile(r"[a-z][.!?](?!\S)")
_FENCED = re.compile(
    r"^```[^`\n]*+\n(?P<backticked>(?:(?!```).*+\n?)*+)(?P<closed>```)?"
    r"|^~~~\w*+\n(?P<between>(?:(?!~~~).*+\n)*+)~~~$"
    r"|^ {0,3}~{3,}+(?P<caption>[^~\n]*+)~*+",
    re.MULTILINE,
)


class Gap(Enum):
    """What was left out between two paragraphs."""

    QUOTE = "quote"
    CODE = "code"
    TABLE = "table"
    EDIT = "edit"


_LEFT_OUT = {"BlockQuote": Gap.QUOTE, "CodeBlock": Gap.CODE, "Table": Gap.TABLE, "Image": None}
_LEFT_OUT_BUT_QUOTES = {tag: gap for tag, gap in _LEFT_OUT.items() if gap is not Gap.QUOTE}
# Noncharacters, which `replace_invalid` has taken out, stand for the gaps in flattened text.
_SIGNS = {Gap.TABLE: TABLE, Gap.QUOTE: "\ufdd4", Gap.CODE: "\ufdd5"}
_GAPS = {sign: gap for gap, sign in _SIGNS.items()}
# Most comments have no markup at all, and need no parser.
_UNMARKED = re.compile(r"""(?:[A-Za-z"][A-Za-z0-9 .,;:!?'"‘’“”()$%/-]*+(?:\n\n++|\n?\Z))++""")


def render(markdown: str, keep_quotes: bool = False) -> list[str | Gap]:
    """The paragraphs, headings and list items, with a gap for each quotation, code block and table."""
    if _UNMARKED.fullmatch(markdown):
        return [line.rstrip() for line in markdown.split("\n") if line]
    if "~~~" in markdown or "```" in markdown:
        markdown = _FENCED.sub(_unfenced, markdown)
    flat = _flatten(to_commonmark(markdown), _LEFT_OUT_BUT_QUOTES if keep_quotes else _LEFT_OUT)
    return [_GAPS.get(block) or finish(block) for block in flat.split(_BLOCK_EDGE) if block]


def _unfenced(block: re.Match[str]) -> str:
    """Writers divide scenes with tildes, and a fence that is never closed would take the rest of the post."""
    if block["caption"] is not None:
        return f"\n{block['caption'].strip()}\n"
    inside = block["between"] or block["backticked"] or ""
    return f"\n{inside}\n" if not block["closed"] and _is_prose(inside) else block[0]


def _flatten(commonmark: str, left_out: Mapping[str, Gap | None], keep_prose: bool = True) -> str:
    pieces: list[str] = []
    hidden: list[str] = []
    depth = 0  # how many blocks that are left out we are inside
    indented = False
    event: Any
    for event in pyromark.events(commonmark, options=_OPTIONS):
        if isinstance(event, str):
            if not depth:
                pieces.append(_BREAKS[event])
            continue
        ((kind, value),) = event.items()
        if kind not in ("Start", "End"):
            (hidden if depth else pieces).append(value)
            continue
        tag = value if isinstance(value, str) else next(iter(value))
        if tag not in _INLINE:
            pieces.append(_BLOCK_EDGE)
        if tag not in left_out:
            continue
        depth += 1 if kind == "Start" else -1
        if depth:
            indented = keep_prose and depth == 1 and value == {"CodeBlock": "Indented"}
            continue
        if indented and _is_prose(block := "".join(hidden)):
            unindented = "\n".join(map(str.lstrip, block.split("\n")))
            pieces.append(_flatten(unindented, left_out, keep_prose=False))
        elif gap := left_out[tag]:
            pieces += [_SIGNS[gap], _BLOCK_EDGE]
        hidden.clear()
    return "".join(pieces)


def _is_prose(block: str) -> bool:
    """Whether an indented block is really a paragraph, indented as in print or by accident."""
    words = [word for word in block.split() if "://" not in word and any(map(str.isalpha, word))]
    return (
        len(words) >= _MIN_PROSE_WORDS
        and not _SIGN_OF_CODE.search(block)
        and bool(_SENTENCE_START.match(block) or _SENTENCE_END.search(block))
        and sum(_WORD.fullmatch(word) is not None for word in words) >= 0.8 * len(words)
    )
