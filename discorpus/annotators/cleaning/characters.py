"""Characters that are not text, and the dumps' HTML escaping."""

import re

_NONCHARACTERS = "".join(rf"\U{plane:04x}fffe\U{plane:04x}ffff" for plane in range(17)) + r"\ufdd0-\ufdef"
_INVALID = re.compile(rf"[\ud800-\udfff{_NONCHARACTERS}]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u2028\u2029]")
# The joiners U+200C and U+200D stay, because emoji and several scripts need them.
_INVISIBLE = re.compile(r"[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")
_AMPERSAND = re.compile(r"&(?:amp;)++")  # some editors escaped it again at every edit


def replace_invalid(text: str) -> str:
    """Turn control characters into spaces and invalid code points into U+FFFD; drop invisible marks."""
    if text.replace("\n", "").isprintable():
        return text
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return _INVISIBLE.sub("", _INVALID.sub("\ufffd", _CONTROL.sub(" ", text)))


def unescape_dump(text: str) -> str:
    """Undo the escaping that older dumps add on top of the author's Markdown.

    Unescaped text needs no telling apart, since Markdown renders these three entities the same way.
    """
    if "&" not in text:
        return text
    return _AMPERSAND.sub("&", text.replace("&lt;", "<").replace("&gt;", ">"))
