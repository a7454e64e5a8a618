"""The prompts of the generation tasks."""

import re

_TAGS = re.compile(r"^(?:\s*\[\s*[A-Za-z]{2}\s*\])+|\[\s*[A-Za-z]{2}\s*\]\s*$")
_WORD = re.compile(r"[^\W_]+")


def without_tags(prompt: str) -> str:
    """WritingPrompts marks the kind of a prompt with tags such as `[WP]`."""
    return _TAGS.sub("", prompt).strip()


def prompt_key(prompt: str) -> str:
    """The same for a prompt in any case, tokenisation or punctuation, with or without its tags or "CMV"."""
    words = _WORD.findall(without_tags(prompt).lower())
    return "".join(word for word in words if word != "cmv")
