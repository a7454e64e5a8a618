"""What it takes for a text to start and end as a sentence does."""

import re

from discorpus.schemas.tree import Discourse

_STOP = re.compile(r"""[.!?…]["'”’)\]]*\s*$""")
_BEFORE_A_SENTENCE = re.compile(r"""^[^\w"'“‘(\[$£€#@]+""")
AFTER_A_CLAUSE = " \n\t,;:-–—(/"


def has_stop(text: str) -> bool:
    return bool(_STOP.search(text[-12:]))


def starts_sentence(discourse: Discourse, edu: int) -> bool:
    if edu == 0:
        return True
    before = discourse.text[discourse.edus[edu - 1].start : discourse.edus[edu].start]
    return has_stop(before) or before.endswith("\n")


def opened(text: str) -> str:
    """Without the punctuation that the clause before it left behind, and with a capital."""
    return capitalised(_BEFORE_A_SENTENCE.sub("", text) or text)


def closed(text: str) -> str:
    """With a full stop in place of a comma or the like, unless it has a stop."""
    bare = text.rstrip(AFTER_A_CLAUSE) or text
    return bare if has_stop(bare) else f"{bare}."


def capitalised(text: str) -> str:
    return text[:1].upper()[:1] + text[1:]
