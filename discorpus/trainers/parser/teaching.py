"""Writing lessons: spaCy's tags, and the averaged judgements of several parsers."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.special import softmax
from tqdm import tqdm

from discorpus.annotators.dipo.model import PREFIX
from discorpus.annotators.parser.analysis import Analysis
from discorpus.annotators.parser.config import BEGINS, CONTINUES, EDU_START, NODE_STATE, WORD_TAGS
from discorpus.annotators.parser.decoding import SplitScorer
from discorpus.annotators.parser.encoding import word_spans
from discorpus.annotators.parser.loading import find_model, load_parser
from discorpus.annotators.parser.parser import Backend, Parser, Reading
from discorpus.annotators.spacy_tagger import SpacyTagger
from discorpus.annotators.tags import TaggedText
from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.parser.data.examples import taught_example
from discorpus.trainers.parser.data.lessons import (
    ODDS,
    TAG_COLUMNS,
    TREE_COLUMNS,
    check_replaceable,
    read_lessons,
    write_lessons,
)
from discorpus.trainers.parser.data.treebanks import Paths, as_paths

TAG_TEACHER = "spacy"
TEXTS_AT_ONCE = 2000
# Added to every length, or one doubtful word would put a fragment above any sentence.
FRAGMENT_WORDS = 15


def teach(
    sources: Paths,
    out: str | Path,
    teachers: Sequence[str],
    device: str = "cpu",
    hardest: int | None = None,
    student: str = "default",
) -> None:
    """Add the teachers' columns to the texts in `sources`, keeping those of earlier teachers.

    With `hardest`, keep only about that many words: the texts that `student` is least sure how to segment.
    """
    out = Path(out).expanduser()
    check_replaceable(out)
    out.parent.mkdir(parents=True, exist_ok=True)
    lessons = read_lessons(as_paths(sources))
    parsers = [_load(name, device) for name in teachers if name != TAG_TEACHER]
    if hardest:
        lessons = _hardest(lessons, _load(student, device), hardest)
    if parsers:
        panel = Parser(Ensemble([parser.backend for parser in parsers]))
        lessons = _with_columns(
            lessons, TREE_COLUMNS, lambda texts: panel.analyse(texts, _tree_row, lambda _: ())
        )
    if TAG_TEACHER in teachers:
        tagger = SpacyTagger()
        lessons = _with_columns(
            lessons, TAG_COLUMNS, lambda texts: list(map(_tag_row, texts, tagger.tag(texts)))
        )
    write_lessons(lessons, out)


def _load(name: str, device: str) -> Parser:
    if name.startswith(PREFIX):
        raise DiscorpusError(
            f"Lessons are made of probabilities, and {name} gives none. To learn from its trees, "
            "build a corpus with it, export that as rs3, and give the files to `discorpus train parser`."
        )
    return load_parser(find_model(name), device)


class Ensemble:
    """Averages the scores of several parsers. They may differ in encoder, since all share their words."""

    def __init__(self, members: Sequence[Backend]) -> None:
        self._members = members
        self.batch_characters = min(member.batch_characters for member in members)

    def read(self, texts: Sequence[str]) -> Reading:
        readings = [member.read(texts) for member in self._members]

        def scorer(edu_words: list[np.ndarray]) -> SplitScorer:
            scorers = [reading.scorer(edu_words) for reading in readings]
            return lambda triples: np.mean(
                [score(triples)[:, : NODE_STATE.start] for score in scorers], axis=0
            )

        by_text = zip(*(reading.word_scores for reading in readings), strict=True)
        return readings[0]._replace(
            word_scores=[np.mean(scores, axis=0) for scores in by_text], scorer=scorer
        )


def _hardest(lessons: pa.Table, student: Parser, words: int) -> pa.Table:
    measured = _with_columns(
        lessons.select(["text"]),
        pa.schema({"words": pa.int64(), "doubt": pa.float64()}),
        lambda texts: student.analyse(texts, _words_and_doubt, lambda _: (), trees=False),
    )
    order = np.argsort(-measured["doubt"].to_numpy(), kind="stable")
    count = np.searchsorted(measured["words"].to_numpy()[order].cumsum(), words) + 1
    return lessons.take(np.sort(order[:count]))


def _words_and_doubt(analysis: Analysis) -> tuple[int, float]:
    """Doubt is the number of wrong boundaries that the parser itself expects in a word."""
    wrong = softmax(analysis.word_scores[1:, EDU_START], axis=1).min(axis=1).sum()
    words = len(analysis.encoding.text.split())
    return words, float(wrong) / (words + FRAGMENT_WORDS)


def _with_columns(
    lessons: pa.Table, schema: pa.Schema, rows_of: Callable[[list[str]], list[tuple]]
) -> pa.Table:
    batches = []
    with tqdm(total=len(lessons), unit=" texts") as progress:
        for start in range(0, len(lessons), TEXTS_AT_ONCE):
            rows = rows_of(lessons["text"][start : start + TEXTS_AT_ONCE].to_pylist())
            batches.append(
                pa.record_batch([list(column) for column in zip(*rows, strict=True)], schema=schema)
            )
            progress.update(len(rows))
    added = pa.Table.from_batches(batches, schema)
    columns = {name: table[name] for table in (lessons, added) for name in table.column_names}
    return pa.table(columns)


def _tree_row(analysis: Analysis) -> tuple:
    taught = taught_example(analysis)
    odds = taught.boundary_odds, taught.split_targets, taught.label_targets
    boundaries, splits, labels = ((np.asarray(each).ravel() * ODDS).round().astype(np.uint8) for each in odds)
    return taught.edu_starts, boundaries, taught.nodes.ravel(), splits, labels


def _tag_row(text: str, tagged: TaggedText) -> tuple:
    """Each of our words takes the labels of the spaCy token in which it starts."""
    labels = np.zeros((len(tagged.starts), 4), np.uint8)
    labels[tagged.sentences, 0] = 1
    labels[:, 1] = [WORD_TAGS.index(tag) for tag in tagged.tags]
    for column, spans in ((2, tagged.chunks), (3, tagged.entities)):
        for start, end in spans:
            labels[start:end, column] = CONTINUES
            labels[start, column] = BEGINS
    tokens = np.searchsorted(tagged.starts, [start for start, _ in word_spans(text)], side="right") - 1
    word_tags = labels[tokens]
    inside_token = np.diff(tokens, prepend=-1) == 0
    word_tags[inside_token, :2] = 0
    word_tags[inside_token, 2:] = np.where(word_tags[inside_token, 2:], CONTINUES, 0)
    forms = (text[start:end].lower() for start, end in zip(tagged.starts, tagged.ends, strict=True))
    lemmas = {
        f"{tag} {form} {lemma}"
        for tag, form, lemma in zip(tagged.tags, forms, tagged.lemmas, strict=True)
        if tag and form != lemma and form.isalpha()
    }
    return word_tags.ravel(), sorted(lemmas)
