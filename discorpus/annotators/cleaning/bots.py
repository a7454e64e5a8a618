"""Texts that a program wrote."""

import re

_BOT_NAME = re.compile(
    r"(?i:^automoderator$|^autotldr$|-modteam$|^bot[_-]|[_-]bot[_-]?\d*$)|[a-z0-9]Bot[_-]?\d*$|[a-z]BOT$"
)
_SIGNATURE = re.compile(r"this action was performed automatically|i(?: a|')m a bot\b")


def is_bot(author: str | None, markdown: str) -> bool:
    """Whether the account's name or the raw text gives away a bot."""
    if author and _BOT_NAME.search(author):
        return True
    return bool(_SIGNATURE.search(markdown.lower().replace("^", "")))
