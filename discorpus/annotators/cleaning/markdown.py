"""Reddit's dialect of Markdown, rendered as paragraphs of the author's own words."""

import re
from typing import Any

import pyromark

_OPTIONS = pyromark.Options.ENABLE_TABLES | pyromark.Options.ENABLE_STRIKETHROUGH
_LEFT_OUT = frozenset({"BlockQuote", "CodeBlock", "Table", "Image"})
_INLINE = frozenset({"Emphasis", "Strong", "Strikethrough", "Link", "Image"})

# Noncharacters, which `replace_invalid` has taken out, carry literal signs past the parser.
_LESS_THAN, _CARET = "\ufdd0", "\ufdd1"

# Where Reddit departs from CommonMark: (a sign that must be present, pattern, replacement).
_DIALECT = [
    (">!", re.compile(r">!((?:(?!>!|!<)[^\n])*+)!<"), r"\1"),  # spoiler
    ("<", re.compile(r"\\?<"), _LESS_THAN),  # HTML is shown as typed
    ("^", re.compile(r"\\\^|\^(?:(?<=\w\^)(?=\(?-?\d|[a-z]\b)|(?<!\^\^)_*\^(?![\w(^]))"), None),  # 10^6, ^_^
    ("^(", re.compile(r"\^\(((?:[^()\n]|\([^()\n]*+\))*+)\)"), r"^\1"),  # superscript phrase
    ("^", re.compile(r"(?<=\w)\^++(?!(?:st|nd|rd|th)\b)(?=\w)"), " "),
    ("^", re.compile(r"(?<!\^)\^++(?=\S)"), ""),
    ("#", re.compile(r"^(#{1,6})(?=[^\s#\d])", re.MULTILINE), r"\1 "),  # heading without its space
    ("] (", re.compile(r"\] \((?=https?://)"), "]("),
    (
        "",
        re.compile(r"^(\d{3,}+|\d++(?=\. *$))\.", re.MULTILINE),
        r"\1\\.",
    ),  # a year or an answer, not a list
]


def _protect_carets(match: re.Match[str]) -> str:
    return match[0].removeprefix("\\").replace("^", _CARET)


def render(markdown: str) -> list[str]:
    """The paragraphs, headings and list items, without quoted blocks, code blocks, tables or images."""
    for sign, pattern, replacement in _DIALECT:
        if sign in markdown:
            markdown = pattern.sub(_protect_carets if replacement is None else replacement, markdown)
    pieces: list[str] = []
    left_out = 0
    event: Any
    for event in pyromark.events(markdown, options=_OPTIONS):
        if isinstance(event, str):
            if not left_out:
                pieces.append(" " if event == "SoftBreak" else "\n" if event == "HardBreak" else "\0")
            continue
        ((kind, value),) = event.items()
        if kind in ("Start", "End"):
            tag = value if isinstance(value, str) else next(iter(value))
            if tag in _LEFT_OUT:
                left_out += 1 if kind == "Start" else -1
            if tag not in _INLINE:
                pieces.append("\0")
        elif not left_out:
            pieces.append(value)
    text = "".join(pieces).replace(_LESS_THAN, "<").replace(_CARET, "^")
    return [paragraph for paragraph in text.split("\0") if paragraph]
