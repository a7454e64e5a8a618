"""Whether a text is in another language than English."""

import re
from functools import cache
from typing import Any

from discorpus.annotators.cleaning.masking import MASK

# Common in English, and rare in other languages. They settle most texts, so the model is seldom asked.
_ENGLISH_WORDS = """
    the and you your that this with have it what they are not because than would just like from she why but
    if or his about there how who when were been can should could does did their them our some don't it's i'm
    that's you're doesn't isn't can't didn't i've know think people good really more only very which out get
    much any other these those into thanks right same still never always something make
"""
_ENGLISH = frozenset(_ENGLISH_WORDS.split())
_WORD = re.compile(r"(?<![\w/])[^\W\d_]++(?!/)")
_LETTER = re.compile(r"[^\W\d_]")
_LAST_LATIN = "\u036f"
_MIN_FOREIGN_WORDS = 5
_MIN_PROBABILITY = 0.5
_SAMPLE_CHARACTERS = 2000
_NOT_FOREIGN = ("en", "pcm", "zxx")  # Slang is taken for Nigerian Pidgin, and `zxx` is no language at all.


def is_foreign(text: str) -> bool:
    """Whether the cleaned text is clearly not English. Doubt, as over slang or a few words, keeps it."""
    words = text.lower().split()
    if sum(map(_ENGLISH.__contains__, words)) > len(words) / 10:
        return False
    sample = MASK.sub("", text)[:_SAMPLE_CHARACTERS]
    if _is_mostly_not_latin(sample):
        return True
    if len(set(_WORD.findall(sample.lower()))) < _MIN_FOREIGN_WORDS:
        return False
    language, probability = _identifier().classify(sample)
    return language not in _NOT_FOREIGN and probability > _MIN_PROBABILITY


def _is_mostly_not_latin(text: str) -> bool:
    letters = _LETTER.findall(text)
    return sum(letter > _LAST_LATIN for letter in letters) > max(3, len(letters) / 2)


@cache
def _identifier() -> Any:
    """Loaded at first need: it takes half a second and 80 MB."""
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
