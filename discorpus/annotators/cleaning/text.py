"""The cleaning steps, in order."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

from discorpus.annotators.cleaning import edits
from discorpus.annotators.cleaning.characters import replace_invalid, unescape_dump
from discorpus.annotators.cleaning.markdown import Gap, render
from discorpus.annotators.cleaning.masking import mask, name_profiles
from discorpus.annotators.cleaning.notices import without_notices
from discorpus.annotators.cleaning.urls import replace_urls
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.post import Omission

_DEFAULTS = Cleaning()
# Only whole entities: `html.unescape` alone would also turn "R&notes" into "R¬es".
_ENTITY = re.compile(r"&#?\w{1,32};")


class Cleaned(NamedTuple):
    text: str
    omitted: list[Omission]


def clean(markdown: str) -> str:
    """Render a post or comment as plain text, with a blank line between paragraphs."""
    return clean_with_gaps(markdown).text


def clean_with_gaps(markdown: str, settings: Cleaning = _DEFAULTS) -> Cleaned:
    """The plain text, and the places where something was taken out of it."""
    markdown = name_profiles(without_notices(replace_invalid(unescape_dump(markdown))))
    blocks = list(_tidy_blocks(render(markdown, keep_quotes=settings.quotes == "keep")))
    if settings.edits == "omit":
        blocks = list(_without_asides(blocks))
    paragraphs: list[str] = []
    gaps: list[tuple[int, str]] = []
    start = 0  # of the next paragraph
    for block in blocks:
        if isinstance(block, Gap):
            gaps.append((start, block.value))
        else:
            paragraphs.append(block)
            start += len(block) + 2
    text = "\n\n".join(paragraphs)
    return Cleaned(text, [Omission(min(at, len(text)), kind) for at, kind in dict.fromkeys(gaps)])


def clean_title(title: str) -> str:
    """Clean a title, which Reddit shows as typed, on one line."""
    title = _ENTITY.sub(lambda entity: html.unescape(entity[0]), unescape_dump(title))
    return _tidy(name_profiles(title)).replace("\n", " ")


def _tidy_blocks(blocks: list[str | Gap]) -> Iterator[str | Gap]:
    previous = ""
    for block in blocks:
        if isinstance(block, Gap):
            yield block
        elif previous := _tidy(block, previous):
            yield previous


def _tidy(paragraph: str, previous: str = "") -> str:
    lines = []
    # Entities such as `&#x200B;` have only now become characters.
    for line in replace_invalid(paragraph).split("\n"):
        if previous := mask(replace_urls(" ".join(line.split()), previous)):
            lines.append(previous)
    return "\n".join(lines)


def _without_asides(blocks: list[str | Gap]) -> Iterator[str | Gap]:
    taken = -1
    for index, block in enumerate(blocks):
        if index == taken:
            continue
        if isinstance(block, Gap) or not edits.has_note(block):
            yield block
            continue
        following = blocks[index + 1] if index + 1 < len(blocks) else None
        if isinstance(following, str) and edits.is_bare_label(block) and edits.is_aside(following):
            taken = index + 1
            yield Gap.EDIT
            continue
        for number, piece in enumerate(edits.split_at_asides(block, is_last=following is None)):
            if number:
                yield Gap.EDIT
            if piece := piece.strip():
                yield piece
