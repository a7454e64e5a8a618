"""Looking for keywords while reading must choose what filtering the cleaned texts would."""

import json
import os
import random
import re
from itertools import pairwise

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from discorpus.annotators.cleaning import clean, clean_title
from discorpus.pipelines.posts.records.keywords import Keywords
from discorpus.pipelines.sources.formats import blocks
from tests.pipelines.posts.made_up import comment, dropped, post, rows, text

KEYWORDS = ["landlord", "evict*", "rent strike", "at&t", "café", "don't", "sub* let", "straße", "🏠", "24/7"]
SPELLINGS = [keyword.replace("*", ending) for keyword in KEYWORDS for ending in ("", "ed")]
AROUND = [
    *[(mark, mark) for mark in ("", "*", "**", "_", "__", "~~", "`", '"', "***")],
    *[("[", "](https://example.com/a)"), ("[", "] (http://example.com/b_(c))"), ("^(", ")"), ("^", "")],
    *[(">!", "!<"), ("&gt;!", "!&lt;"), ("` ", " `"), ("[", "][1]"), ("![a](b)", ""), ("(", ")")],
]
BETWEEN = [
    *("", "", "", " ", "  ", "\n", "\r\n", "\n\n", "\n\n> ", "\n\n    ", "\n- ", "\\", "s", "'", ". "),
    *("&amp;#x200B;", "\u200b", "\xad", "&nbsp;", "&amp;nbsp;", " https://example.com/landlord ", " u/"),
    *("\n\n[1]: http://example.com\n\n", "Processing img a1...", "é", "\0"),
]
EXAMPLES = int(os.environ.get("DISCORPUS_KEYWORD_EXAMPLES", 40))


def disguised(draw):
    """A keyword in pieces, with Markdown and entities in and around it."""
    word, written = draw.choice(SPELLINGS), ""
    word = draw.choice([word, word.upper(), word.title(), word.replace("'", "’")])
    cuts = [0, *sorted(draw.choices(range(len(word) + 1), k=draw.randrange(3))), len(word)]
    for start, end in pairwise(cuts):
        forms = ("{0}",) * 20 + ("&#{1};", "&amp;#x{1:x};")
        piece = "".join(draw.choice(forms).format(letter, ord(letter)) for letter in word[start:end])
        if draw.random() < 0.3:
            piece = piece.replace("&", "&amp;").replace("é", "&eacute;")
        before, after = draw.choice(AROUND) if draw.random() < 0.5 else ("", "")
        written += before + piece + after + (draw.choice(BETWEEN) if draw.random() < 0.3 else "")
    return written


def holds(cleaned, keywords):
    """The plain way: a regular expression for each keyword."""
    cleaned = re.sub(r"\[(url|user|email)\]", "_", cleaned or "").casefold().replace("’", "'")
    patterns = (
        re.escape(each.casefold()).replace(r"\*", r"\w*").replace(r"\ ", "[ \n]") for each in keywords
    )
    return any(re.search(rf"(?<!\w){pattern}(?!\w)", cleaned) for pattern in patterns)


@settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)
@given(st.integers(), st.lists(st.sampled_from(KEYWORDS), min_size=1, unique=True))
def test_no_text_that_holds_a_keyword_is_passed_over(seed, chosen):
    draw, keywords = random.Random(seed), Keywords(chosen)
    raw = [
        draw.choice(["", "So ", "So"]) + disguised(draw) + draw.choice(["", " it is."]) for _ in range(150)
    ]
    for each, may_hold in zip(raw, keywords.may_be_in(pl.Series(raw)), strict=True):
        for cleaned in clean(each), clean_title(each):
            assert keywords.are_in(cleaned) == holds(cleaned, chosen), each
            assert may_hold or not holds(cleaned, chosen), each


def test_ordinary_texts_without_a_keyword_are_passed_over():
    raw = ["A landlady, *rent* and a [strike](http://a.com/b).", "Landlords &amp; co", "They're “evil”.", ""]
    assert not Keywords(["landlord", "evict*", "ai"]).may_be_in(pl.Series(raw)).any()
    assert not Keywords(["rent strike"]).may_be_in(pl.Series(["The rent is due, so strike."])).any()


def escaped(record, draw):
    """JSON with some letters of each value written as escapes."""

    def escape(value):
        if not isinstance(value, str):
            return json.dumps(value)
        pieces = (
            f"\\u{ord(each):04x}" if each.isalnum() and draw.random() < 0.1 else json.dumps(each)[1:-1]
            for each in value
        )
        return f'"{"".join(pieces)}"'

    return "{" + ", ".join(f'"{key}": {escape(value)}' for key, value in record.items()) + "}"


@pytest.mark.parametrize("seed", range(2))
def test_a_build_chooses_the_rows_that_filtering_afterwards_would(seed, quick_build, monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_BYTES", 20_000)
    draw = random.Random(seed)

    def said(name):
        middle = disguised(draw) if draw.random() < 0.4 else "it goes"
        return f"{text(name, 2)} So {middle} then. {text(f'{name} ends', 1)}"

    records = [
        post(n, title=f"On {disguised(draw)}" if n % 5 == 0 else "Hm", selftext=said(n), author=None)
        for n in range(60)
    ]
    for number in range(100, 300):
        parent = draw.choice(records)
        thread = parent.get("link_id", f"t3_{parent['id']}")
        parent_id = ("t1_" if "body" in parent else "t3_") + parent["id"]
        records.append(
            comment(number, 0, author=None, body=said(number), link_id=thread, parent_id=parent_id)
        )
    draw.shuffle(records)
    lines, chosen, unwanted = [escaped(each, draw) for each in records], KEYWORDS[seed::2], KEYWORDS[1 - seed]
    same = {"parent_text": True, "duplicates": {"near": False}}
    everything = rows(quick_build(lines, out="all", **same).corpus)
    assert len(everything) == len(records)

    def matches(row, keywords):
        return holds(row["text"], keywords) or (row["depth"] == 0 and holds(row["title"], keywords))

    matching = {name: row for name, row in everything.items() if matches(row, chosen)}
    threads = {row["thread_id"] for row in matching.values()}
    in_threads = {
        name: row
        for name, row in everything.items()
        if row["thread_id"] in threads and not matches(row, [unwanted])
    }
    assert 10 < len(matching) < len(in_threads) < len(everything)
    by_thread = {"keywords_in": "thread", "exclude_keywords": [unwanted]}
    for out, filters, expected in ("records", {}, matching), ("threads", by_thread, in_threads):
        corpus = quick_build(out=out, filters={"keywords": chosen} | filters, **same).corpus
        assert rows(corpus) == expected
        assert dropped(corpus) == {"filtered": len(records) - len(expected)}
