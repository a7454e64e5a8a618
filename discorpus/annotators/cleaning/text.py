"""The cleaning steps, in order."""

import html
import re

from discorpus.annotators.cleaning.characters import replace_invalid, unescape_dump
from discorpus.annotators.cleaning.edits import remove_edit_notes
from discorpus.annotators.cleaning.markdown import render
from discorpus.annotators.cleaning.masking import mask, remove_urls

# Only whole entities: `html.unescape` alone would also turn "R&notes" into "R¬es".
_ENTITY = re.compile(r"&#?\w{1,32};")


def clean(markdown: str) -> str:
    """Render a post or comment as plain text, with a blank line between paragraphs."""
    paragraphs = map(_tidy, render(replace_invalid(unescape_dump(markdown))))
    return "\n\n".join(remove_edit_notes([paragraph for paragraph in paragraphs if paragraph]))


def clean_title(title: str) -> str:
    """Clean a title, which Reddit shows as typed, on one line."""
    title = _ENTITY.sub(lambda entity: html.unescape(entity[0]), unescape_dump(title))
    return _tidy(title).replace("\n", " ")


def _tidy(paragraph: str) -> str:
    # Entities such as `&#x200B;` have only now become characters.
    lines = (mask(" ".join(remove_urls(line).split())) for line in replace_invalid(paragraph).split("\n"))
    return "\n".join(line for line in lines if line)
