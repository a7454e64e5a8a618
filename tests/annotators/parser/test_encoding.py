from dataclasses import replace
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tokenizers import Tokenizer

from discorpus.annotators.parser.config import TOKENIZER_FILE
from discorpus.annotators.parser.encoding import CASES, Gap, TextEncoder, word_spans
from discorpus.annotators.parser.loading import find_model


@pytest.fixture(scope="module", params=["default", "accurate"])
def encoder(request):
    model = find_model(request.param)
    tokenizer = Tokenizer.from_file(str(model.folder / TOKENIZER_FILE))
    return TextEncoder(tokenizer, replace(model.config, window=16))


def test_words_follow_english_conventions():
    text = "Mr. Lee can't pay $1,000.50 in the U.S., it’s x-ray money... 👍🏽"
    words = "Mr.|Lee|ca|n't|pay|$|1,000.50|in|the|U.S.|,|it|’s|x|-|ray|money|...|👍🏽"
    assert [text[start:end] for start, end in word_spans(text)] == words.split("|")


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_marks_tell_gaps_and_case_apart(encoder, line_end):
    encoding = encoder.encode("We left. OK then\nno\n\nyes".replace("\n", line_end))
    gaps, cases = divmod(encoding.marks[encoding.word_pieces], CASES)
    assert list(gaps) == [
        Gap.PARAGRAPH,
        Gap.SPACE,
        Gap.NONE,
        Gap.FULL_STOP,
        Gap.SPACE,
        Gap.LINE,
        Gap.PARAGRAPH,
    ]
    assert list(cases) == [1, 0, 4, 2, 0, 0, 0]


def test_a_window_ends_with_a_sentence_where_it_can(encoder):
    assert encoder.encode("so " * 8 + "so. " + "so " * 14).windows == [(0, 10), (10, 24)]


@given(text=st.text(st.characters() | st.sampled_from(" \n.'a"), max_size=120).filter(str.strip))
def test_words_and_windows_cover_any_text(encoder, text):
    encoding = encoder.encode(text)
    spans = list(zip(encoding.word_starts, encoding.word_ends, strict=True))
    assert spans == word_spans(text)
    assert "".join(text[start:end] for start, end in spans) == "".join(text.split())
    assert encoding.word_pieces.max() < len(encoding.ids)
    edges = [0, *(end for _, end in encoding.windows)]
    assert encoding.windows == list(pairwise(edges)) and edges[-1] == len(encoding.ids)
    assert all(0 < end - start <= 16 for start, end in encoding.windows)
