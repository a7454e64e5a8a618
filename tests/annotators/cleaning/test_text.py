import html
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus.annotators.cleaning import clean, clean_title, is_foreign

PROSE = "I went back to the shop the next morning, and the same woman was waiting for me at the door."
RENDERED = [
    ("One\nline.\r\n\r\n\r\nTwo  \nlines.", "One line.\n\nTwo\nlines."),
    ("A **bold**, *slanted*, ~~struck~~ `word`.", "A bold, slanted, struck word."),
    ("**TL;DR:**We left. **Twice **", "TL;DR: We left. Twice"),
    ("f**k that s**t, b****", "f**k that s**t, b****"),
    ("> quoted\n>> deeper\n\nMine.", "Mine."),
    ("Try:\n\n    x = f(1)\n\n```\nfenced\n```\n\nDone.", "Try:\n\nDone."),
    (f"First.\n\n    {PROSE}", f"First.\n\n{PROSE}"),
    (f"First.\n\n```\n{PROSE}\n```", "First."),
    ("See:\n\na|b|c\n--|--\n1|2|3\n\nSo.", "See:\n\nSo."),
    ("#Head\n\n* one\n* two\n\n---\n\n1. three", "Head\n\none\n\ntwo\n\nthree"),
    ("#1 reason", "#1 reason"),
    ("2016. What a year.", "2016. What a year."),
    (">!He dies!< at the end.", "He dies at the end."),
    ("Big ^tiny ^(two words) 1^st 10^6 x^n ^_^", "Big tiny two words 1st 10^6 x^n ^_^"),
    ("One.\n\n&#x200B;\n\n&nbsp;\n\nTwo.", "One.\n\nTwo."),
    ("<sarcasm>\nif a < b & c > d", "<sarcasm> if a < b & c > d"),
    ("[Read](https://a.org/x_(y)) [this] (http://a.org/?q=a b) ![gif](giphy|x)", "Read this"),
    ("It is here (https://a.org/b), or at www.a.org.", "It is here, or at."),
    ("Look <https://a.org> at imgur.com/abc now", "Look at now"),
    ("[https://a.org](https://a.org)", ""),
    ("Ask /u/some\\_one, u/other-1 or [Third](/u/third) in r/help", "Ask [user], [user] or [user] in r/help"),
    ("Mail a.b+c@mail.example.org.", "Mail [email]."),
    ("(555) 555-0100, +44 20 7946 0958, call 555-0100", "[phone], [phone], call [phone]"),
    ("menu/item, 1990-2005, 100-2000, $1,000,000, 2024-01-31, 1700000000", None),
    ("“Ça va?” — ÉCOLE 👨‍🔬", None),
    ("a\x00b\x1bc\ud83d", "a b c\ufffd"),
    ("Text.\n\n**EDIT:** typo\n\nEdit 2 - thanks", "Text."),
    ("It works. Edit: typo", "It works."),
    ("It works well.\n\nEdit:\n\nIt does not.", "It works well."),
    ("Edit: solved\n\nThe post.", None),
    ("Start.\n\nEdit: a note\n\nThe rest of the post.", None),
    ("Start.\n\nEdit the file and try again.", None),
]


@pytest.mark.parametrize(("markdown", "expected"), RENDERED)
def test_escaped_and_unescaped_dumps_render_alike(markdown, expected):
    expected = markdown if expected is None else expected
    assert clean(markdown) == expected
    assert clean(html.escape(markdown, quote=False)) == expected


def test_a_long_note_below_a_whole_post_goes_but_the_summary_stays():
    post = "\n\n".join([PROSE] * 5)
    assert clean(f"{post}\n\nEdit: Wow!\n\nThank you all.\n\nTL;DR: a shop") == f"{post}\n\nTL;DR: a shop"


def test_titles_are_masked_but_not_rendered():
    title = "Q&amp;A: 2*3*4 &gt; #1,\n says /u/someone (a@example.org) https://a.org R&notes"
    assert clean_title(title) == "Q&A: 2*3*4 > #1, says [user] ([email]) R&notes"


PIECES = [*"*_~^#>|-[]()<&\\`! \n\ta1.", "\n\n", "    ", "&#1;", "&#xFDD0;", "http://", "Edit:", "u/"]
ANY_CHARACTER = st.characters(exclude_categories=())


@given(st.lists(st.sampled_from(PIECES) | ANY_CHARACTER, max_size=80).map("".join))
def test_any_input_gives_tidy_valid_text(markdown):
    for text in (clean(markdown), clean_title(markdown)):
        assert text == text.strip()
        assert "  " not in text
        assert "\n\n\n" not in text
        assert not {"Cc", "Cs"} & {unicodedata.category(character) for character in text.replace("\n", "")}
        assert is_foreign(text) in (True, False)  # CLD2 raises on characters that it thinks invalid


@pytest.mark.parametrize("opening", ["> ", "- ", "[", "^(", "*a "])
def test_nesting_as_deep_as_the_limit_allows(opening):
    assert clean("Start.\n\n" + opening * 30_000 + "x").startswith("Start.")
