"""The "Edit:" notes that authors add below a post."""

import re

_ORDINAL = r"\d(?:st|nd|rd|th)|second|third|final|last|another|ninja|quick|late|obligatory|edit"
_NUMBER = r" ?#?\d{1,2}| (?:two|three|i{1,3}|iv|again|to add)|/update"
_LABEL = rf"(?i:(?:(?:{_ORDINAL}) ?)?edit(?:ed)?(?:{_NUMBER})?)"
_AFTER_LABEL = r" ?(?:[:;.\])*–—]|//|-(?!\w\w)|$)| for\b| (?:I|[A-Z][a-z]+)\b|(?<=\d)[ ,]"
_NOTE = re.compile(rf"[\W_]{{0,3}}(?:{_LABEL}(?:{_AFTER_LABEL})|ETA\d? ?:|EDIT\b)")
_NOTE_AFTER_SENTENCE = re.compile(rf"(?:(?<=[.!?)\"”]) |\n)[(\[]?{_LABEL} ?:")
_SUMMARY = re.compile(r"\W{0,3}tl\W{0,2}dr", re.IGNORECASE)
_WHOLE_POST = 400  # characters


def remove_edit_notes(paragraphs: list[str]) -> list[str]:
    """Remove the notes at the end. One that the post itself follows is part of it, and stays."""
    kept = _without_long_note(paragraphs)
    while kept and _NOTE.match(kept[-1]):
        kept.pop()
    if kept and "edit" in kept[-1].lower() and (note := _NOTE_AFTER_SENTENCE.search(kept[-1])):
        kept[-1] = kept[-1][: note.start()]
    return kept


def _without_long_note(paragraphs: list[str]) -> list[str]:
    """A note runs to the end if most of a whole post stands above it, or if it announces what follows."""
    total, above = sum(map(len, paragraphs)), 0
    for index, paragraph in enumerate(paragraphs):
        if _NOTE.match(paragraph):
            announces = paragraph.endswith(":") or _NOTE.fullmatch(paragraph)
            if above >= (total / 5 if announces else max(total / 2, _WHOLE_POST)):
                return paragraphs[:index] + [later for later in paragraphs[index:] if _SUMMARY.match(later)]
        above += len(paragraph)
    return paragraphs[:]
