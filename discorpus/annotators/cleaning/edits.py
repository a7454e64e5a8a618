"""The "Edit:" notes that authors add below a post."""

import re

_LABEL = (
    r"(?:(?:\d(?:st|nd|rd|th)|second|third|final|last|another|ninja|quick|late|obligatory) ?)?edit(?:ed)?"
)
_NUMBER = r"(?: ?#?\d{1,2}| (?:two|three|i{1,3}|again|to add))?"
_NOTE = re.compile(
    rf"[\W_]{{0,3}}(?:(?i:{_LABEL}{_NUMBER}(?: ?(?:[:;,.\])*–—]|-(?!\w{{2}})|$)| for\b))|ETA ?:|EDIT\b|[eE]\d?: )"
)
_NOTE_AFTER_SENTENCE = re.compile(rf"(?:(?<=[.!?)\"”]) |\n)[(\[]?(?i:{_LABEL}{_NUMBER}) ?:")


def remove_edit_notes(paragraphs: list[str]) -> list[str]:
    """Remove the notes at the end. One that more of the post follows is part of the post, and stays."""
    end = len(paragraphs)
    for index, paragraph in enumerate(paragraphs):
        # A label on a line of its own heads a note that runs to the end.
        if index and len(paragraph) < 20 and _NOTE.fullmatch(paragraph):
            end = index
            break
    while end and _NOTE.match(paragraphs[end - 1]):
        end -= 1
    kept = paragraphs[:end]
    if kept and "edit" in kept[-1].lower() and (note := _NOTE_AFTER_SENTENCE.search(kept[-1])):
        kept[-1] = kept[-1][: note.start()]
    return kept
