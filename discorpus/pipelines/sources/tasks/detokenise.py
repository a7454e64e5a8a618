"""WritingPrompts' Treebank tokens back to the Markdown that was posted, as nearly as they allow.

Copies of the data are detokenised to different degrees, so each rule leaves ordinary prose alone.
"""

import re

_RULES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"[ \t]+", " "),
        (r" ?(?:<newline>|\r?\n) ?", "\n"),
        (r"& (gt|lt|amp|nbsp) ?;", r"&\1;"),
        (r"\] \( ?(https?) ?: ?([^()\n]{0,500})\)", lambda link: f"]({link[1]}:{link[2].replace(' ', '')})"),
        (r"\b(https?) ?: //", r"\1://"),
        (r"`` ?", '"'),
        (r" ?''", '"'),
        (r"(?i) (n['’]t|'(?:s|m|d|ll|re|ve))\b", r"\1"),
        (r"(?i) ?’ (s|t|m|d|ll|re|ve)\b", r"’\1"),
        (r"(?i)\b(gon|wan) (na)\b", r"\1\2"),
        (r"(?i)\b(got) (ta)\b", r"\1\2"),
        (r" ([,.;:!?%)\]”])(?!\w)", r"\1"),
        (r"([(\[“$]) ", r"\1"),
        (r"(?<=\*) (?=\*)", ""),
        (r"(?<![\w*])(\*{1,3}) ([^*\n]{1,300}?) ?\1", r"\1\2\1"),
    )
]


def detokenise(text: str) -> str:
    for pattern, replacement in _RULES:
        text = pattern.sub(replacement, text)
    return text.strip()
