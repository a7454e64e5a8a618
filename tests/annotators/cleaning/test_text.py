import html
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from discorpus.annotators.cleaning import clean, clean_title, clean_with_gaps, is_foreign
from discorpus.schemas.cleaning import Cleaning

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
    ("It is here (https://a.org/b), or at www.a.org.", "It is here ([url]), or at [url]."),
    ("Look <https://a.org> at imgur.com/abc now", "Look [url] at [url] now"),
    ("[https://a.org](https://a.org)", ""),
    ("Ask /u/some\\_one, u/other-1 or [Third](/u/third) in r/help", "Ask [user], [user] or [user] in r/help"),
    ("Mail a.b+c@mail.example.org.", "Mail [email]."),
    ("(555) 555-0100, +44 20 7946 0958, call 555-0100", "[phone], [phone], call [phone]"),
    ("menu/item, 1990-2005, 100-2000, $1,000,000, 2024-01-31, 1700000000", None),
    ("“Ça va?” — ÉCOLE 👨‍🔬", None),
    ("a\x00b\x1bc\ud83d", "a b c\ufffd"),
    ("Text.\n\n**EDIT:** typo\n\nEdit 2 - thanks", "Text."),
    ("It works. Edit: typo", "It works."),
    ("It works well.\n\nEdit:\n\nIt does not.", None),
    ("It works well.\n\nEdit:\n\nThanks for the gold!", "It works well."),
    ("Soon.\n\nETA: 5 minutes", None),
    ("Soon.\n\nETA: fixed some typos", "Soon."),
    ("He is right.\n\nEdit: Thanks, I was wrong.", None),
    ("Which?\n\nEdit: the answer is gold", None),
    ("So. Edit: typo. Edit 2: It failed.", "So.\n\nEdit 2: It failed."),
    ("So.\n\nEDIT: Wow, I didn't expect this to blow up! Thanks to Ann for the link.", "So."),
    ("It is long. https://a.org/b Then it ends. (https://a.org)", "It is long. Then it ends."),
    ("It is long. https://a.org/b is shorter.", "It is long. [url] is shorter."),
    ("Some do, e.g. https://a.org/b", "Some do, e.g. [url]"),
    ("Source: https://a.org/b\n\n* https://a.org/c, https://a.org/d", "Source: [url]"),
    ("Read it at\n\nhttps://a.org/b\n\nand decide.", "Read it at\n\n[url]\n\nand decide."),
    ("ASP.NET/C# and node.js/Go, I did.it/they", None),
    ("    Ah, so you are clever. Got it.", "Ah, so you are clever. Got it."),
    ("Uses:\n\n    2. Saving time in daily life", "Uses:\n\nSaving time in daily life"),
    ("Run:\n\n    sudo make install\n\nOr:\n\n    SELECT name FROM people", "Run:\n\nOr:"),
    (">.< Sorry.", None),
    ("> Is it faster?\nhardly at all", "hardly at all"),
    ("> It was\nwrapped.\n\nMine.", "Mine."),
    ('[Book 5](#s "He dies") is sad.', "Book 5 He dies is sad."),
    ("Edit: solved\n\nThe post.", None),
    ("Start.\n\nEdit: a note\n\nThe rest of the post.", None),
    ("Start.\n\nEdit the file and try again.", None),
]


@pytest.mark.parametrize(("markdown", "expected"), RENDERED)
def test_escaped_and_unescaped_dumps_render_alike(markdown, expected):
    expected = markdown if expected is None else expected
    assert clean(markdown) == expected
    assert clean(html.escape(markdown, quote=False)) == expected


def test_an_aside_takes_nothing_with_it():
    assert clean(f"{PROSE}\n\nEdit: thanks!\n\n{PROSE}") == f"{PROSE}\n\n{PROSE}"


GAPS = "> Q1\n\n> Q2\n\nOne 👍.\n\n```\nx\n```\n\na|b\n-|-\n1|2\n\n> Q3\n\nTwo.\n\nEdit: typo"


def test_gaps_are_marked_where_the_text_resumes():
    assert clean_with_gaps(GAPS) == (
        "One 👍.\n\nTwo.",
        [(0, "quote"), (8, "code"), (8, "table"), (8, "quote"), (12, "edit")],
    )


def test_quotes_and_asides_can_be_kept():
    assert clean_with_gaps(GAPS, Cleaning(quotes="keep", edits="keep")) == (
        "Q1\n\nQ2\n\nOne 👍.\n\nQ3\n\nTwo.\n\nEdit: typo",
        [(16, "code"), (16, "table")],
    )


def test_titles_are_masked_but_not_rendered():
    title = "Q&amp;A: 2*3*4 &gt; #1,\n says /u/someone (a@example.org) https://a.org R&notes"
    assert clean_title(title) == "Q&A: 2*3*4 > #1, says [user] ([email]) [url] R&notes"


PIECES = [
    *"*_~^#>|-[]()<&\\`! \n\ta1.",
    "\n\n",
    "    ",
    "&#1;",
    "&#xFDD0;",
    "http://",
    "Edit:",
    " typo",
    "u/",
]
ANY_CHARACTER = st.characters(exclude_categories=())


@given(st.lists(st.sampled_from(PIECES) | ANY_CHARACTER, max_size=80).map("".join))
def test_any_input_gives_tidy_valid_text(markdown):
    for text in (clean(markdown), clean_title(markdown)):
        assert text == text.strip()
        assert "  " not in text
        assert "\n\n\n" not in text
        assert not {"Cc", "Cs"} & {unicodedata.category(character) for character in text.replace("\n", "")}
        assert is_foreign(text) in (True, False)
    text, omitted = clean_with_gaps(markdown)
    assert all(at in (0, len(text)) or text[at - 2 : at] == "\n\n" for at, _ in omitted)


@pytest.mark.parametrize("opening", ["> ", "- ", "[", "^(", "*a "])
def test_nesting_as_deep_as_the_limit_allows(opening):
    assert clean("Start.\n\n" + opening * 30_000 + "x").startswith("Start.")


@given(st.lists(st.sampled_from([*"Ab1 .,;:!?'\"’“()$%/-", "\n", "\n\n", "1. "]), max_size=30).map("".join))
def test_text_without_markup_is_cleaned_as_the_markdown_parser_would(rest):
    assert clean(f"A{rest}\n\n***") == clean(f"A{rest}")


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("We met.\n\n~~~~~~~~\n\nThen x = 1; we left.", "We met.\n\nThen x = 1; we left."),
        ("We met.\n~~~\nThen we left.\n~~~\nIt was late.", "We met.\n\nThen we left.\n\nIt was late."),
        ("We met.\n\n~~~ time passes ~~~~\n\nWe left.", "We met.\n\ntime passes\n\nWe left."),
        ("We met.\n\n```\nThen we left.\n\nIt was late.", "We met.\n\nThen we left.\n\nIt was late."),
        ("Try it.\n\n~~~\nx = f(1)\n~~~\n\nIt works.", "Try it.\n\nIt works."),
        ("Try it.\n\n```\nThe file is missing.\n~~~\n```\n\nIt fails.", "Try it.\n\nIt fails."),
        ("Try it.\n\n```python\nx = f(1)", "Try it."),
    ],
)
def test_a_divider_or_an_open_fence_takes_no_prose(markdown, expected):
    assert clean(markdown) == expected


def test_an_address_ends_where_the_sentence_goes_on():
    assert clean("See https://a.org/b—it is good.") == "See [url]—it is good."
    assert clean("He sent https://a.org/b...and left.") == "He sent [url]...and left."
    assert clean("See https://a.org/v1...v2/files now.") == "See [url] now."
    assert clean("I am jane.bsky.social there, not on tumblr.com.") == "I am [url] there, not on tumblr.com."
