"""Where Reddit's Markdown departs from CommonMark, rewritten so that a CommonMark parser reads it alike."""

import re
from collections.abc import Callable

# Noncharacters, which `replace_invalid` has taken out, carry literal signs past the parser.
_LESS_THAN, _CARET, _ASTERISK = "\ufdd0", "\ufdd1", "\ufdd2"
TABLE = "\ufdd3"  # stands where a table was
_BRACKETED = r"(?:[^()\n]|\([^()\n]*+\))*+"


def _protect_carets(match: re.Match[str]) -> str:
    return match[0].removeprefix("\\").replace("^", _CARET)


# A sign that must be present, the pattern, and its replacement; applied in this order.
_RULES: list[tuple[str, str, str | Callable[[re.Match[str]], str]]] = [
    # A spoiler, which would otherwise start a quotation
    (">!", r">!((?:(?!>!|!<)[^\n])*+)!<", r"\1"),
    # A face or "more than", which quotes nobody
    ("\n>", r"\n>(?=[._]{1,3}[<>]|:[()DP\[]|=|\d[\d.]{0,5}+%)", r"\n\\>"),
    # A reply on the last line, with only quoted lines above it, which would all be one quotation
    ("\n>", r"\A((?:(?:>.*+)?\n)*+)(?<=[.!?\"”]\n)(?=\w.*+\s*+\Z)", r"\1\n"),
    # HTML is shown as typed
    ("<", r"\\?<", _LESS_THAN),
    # A table's rows need not agree in length
    ("|", r"^(?=.*\|).*+\n(?=.*\|)(?=.*-)[ |:-]++$(?:\n(?=.*\|).*+)*+", f"\n\n{TABLE}\n\n"),
    # An older spoiler, whose words are a link's tooltip
    (' "', r'\[([^\[\]\n]{0,100}+)\]\([/#](?:s|spoiler) "([^"\n]{1,2000}+)"\)', r"\1 \2"),
    # A link may have spaces in and before its address
    ("]", rf"\](?: ?\( ?https?://|\([/#]){_BRACKETED}\)", "](#)"),
    # Carets that mean something (10^6, x^n, ^_^), then superscripts
    ("^", r"\\\^|\^(?:(?<=\w\^)(?=\(?-?\d|[b-hj-z]\b)|(?<!\^\^)[_.-]*+\^(?![\w(^\[]))", _protect_carets),
    ("^(", rf"\^\(({_BRACKETED})\)", r"^\1"),
    ("^", r"(?<=[a-z][.!?])\^++(?=[A-Z])", " "),
    ("^", r"(?<=\w)(\**+)\^++(?!(?:st|nd|rd|th)\b)(?=\w)", r"\1 "),
    ("^", r"(?<!\^)\^++(?=\S)", ""),
    # Asterisks inside a word or a product (f**k, 2*3*4), two of which would pair up as emphasis
    (
        "*",
        r"(?<![\w*])(?:\d++(?:\*\d++)++|[^\W_]++\*++[^\W_]++(?![\w*]))",
        lambda word: word[0].replace("*", _ASTERISK),
    ),
    # A heading needs no space, but "#1" is a number
    ("\n#", r"(\n#{1,6})(?=[^\s#\d])", r"\1 "),
    # A year or a bare answer is not a list
    (".", r"(\n(?:\d{3,}+|\d++(?=\. *$)))\.", r"\1\\."),
]
_COMPILED = [(sign, re.compile(pattern, re.MULTILINE), replacement) for sign, pattern, replacement in _RULES]
# Reddit closes emphasis beside any punctuation ("**TL;DR:**We"), where CommonMark leaves the marks.
_LOOSE_EMPHASIS = re.compile(r"(?:^|(?<![\w*~])(?!.. ))(\*\*|~~)\*?+([^*~]{1,2000}+)\1\*?")
_UNPAIRED_MARKS = re.compile(r"^(?:\*{2,}+|~~(?!~))|(?<=[.!?:])(?:\*{2,}+|~~)$")


def to_commonmark(markdown: str) -> str:
    markdown = "\n" + markdown  # A line break is much quicker to search for than the start of a line.
    for sign, pattern, replacement in _COMPILED:
        if sign in markdown:
            markdown = pattern.sub(replacement, markdown)
    return markdown


def finish(paragraph: str) -> str:
    """Restore the literal signs in a rendered paragraph, and remove emphasis marks that were left in it."""
    paragraph = paragraph.replace(_ASTERISK, "*")
    if "**" in paragraph or "~~" in paragraph:
        paragraph = _UNPAIRED_MARKS.sub("", _LOOSE_EMPHASIS.sub(_without_marks, paragraph))
    return paragraph.replace(_LESS_THAN, "<").replace(_CARET, "^")


def _without_marks(match: re.Match[str]) -> str:
    runs_on = match.string[match.end() : match.end() + 1].isalnum() and not match[2][-1].isalnum()
    return match[2] + " " if runs_on else match[2]
