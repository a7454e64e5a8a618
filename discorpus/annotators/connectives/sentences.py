"""Where a raw file's sentences start."""

import re

from discorpus.annotators.connectives.pipes import RawText
from discorpus.annotators.spacy_tagger import SpacyTagger

_LINE = re.compile(r"[^\r\n]+")


def sentence_starts(raw: RawText, tagger: SpacyTagger) -> list[int]:
    """Sorted offsets, from 0. Each line starts a sentence; outside the PDTB, spaCy divides it further."""
    lines = list(_LINE.finditer(raw.text))
    starts = {0, *(line.start() for line in lines)}
    if not raw.is_pdtb:
        # The model's own sentence recogniser is many times faster than its dependency parser.
        recogniser = tagger.nlp.get_pipe("senter")
        with tagger.nlp.memory_zone():
            for line in lines:
                sentences = recogniser(tagger.nlp.tokenizer(line[0])).sents
                starts.update(line.start() + sentence.start_char for sentence in sentences)
    return sorted(starts)
