"""Text that is safe to write into a tree file or a terminal, or to give to a model."""

import re

# Controls other than tab and line feed, surrogates, the two non-characters that XML forbids,
# and the marks that reorder a line on screen.
UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff\u202a-\u202e\u2066-\u2069]")
SURROGATE = re.compile("[\ud800-\udfff]")
LETTER_OR_DIGIT = re.compile(r"[^\W_]")


def encodable(text: str) -> str:
    """Replace lone surrogates, which no tokeniser accepts, by U+FFFD. The length is kept."""
    return SURROGATE.sub("\ufffd", text)


def printable(text: str) -> str:
    """Replace each unsafe character by U+FFFD, or by a space if it is white space. The length is kept."""
    return UNSAFE.sub(lambda match: " " if match[0].isspace() else "\ufffd", text)


def one_line(text: str) -> str:
    """Printable, and with one space for each run of white space."""
    return printable(" ".join(text.split()))
