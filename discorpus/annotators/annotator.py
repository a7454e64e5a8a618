"""Text in; EDUs, tree, connectives and keyphrases out."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import accumulate, groupby
from typing import TYPE_CHECKING, NamedTuple, cast

from discorpus.annotators import textrank
from discorpus.annotators.dipo.model import DipoModel, find_parser, load_any_parser
from discorpus.annotators.given_edus import Segments, joined, place_edus
from discorpus.annotators.parser.loading import Model, find_model, load_parser
from discorpus.annotators.spacy_tagger import SpacyTagger
from discorpus.annotators.tags import TaggedText
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.formats.characters import encodable
from discorpus.schemas.tree import Discourse, Edu
from discorpus.schemas.units import with_texts

if TYPE_CHECKING:
    from discorpus.annotators.dipo.parser import DipoParser
    from discorpus.annotators.parser.parser import Parser

VERSION = 1
MAX_CHARACTERS = 200_000
# Starting a process takes about as long as parsing half of this.
CHARACTERS_WORTH_A_WORKER = 75_000
_JOB_CHARACTERS = 15_000


class _Text(NamedTuple):
    text: str
    tree: Discourse | None
    edus: list[Edu] | None


class Annotator:
    """Parses texts exactly as given and finds their keyphrases. Models are loaded on first use.

    `parser` is "default", "fast", "accurate", a folder, a hub name or "dipo:NAME". `tagger` gives TextRank
    its tags: "default" is the parser's own tagging heads, or the default parser's if it has none. "spacy" is
    the RSTGen paper's method, and any other value names a model with such heads.

    Many texts are shared among up to `workers` processes, each with `threads` threads. By default, an int8
    parser on a CPU takes every core, and any other parser stays in this process.
    """

    def __init__(
        self,
        parser: str = "default",
        tagger: str = "default",
        device: str = "cpu",
        threads: int = 1,
        workers: int | None = None,
    ) -> None:
        if workers is not None and workers < 1:
            raise DiscorpusError(f"workers is {workers}. Give 1 or more, or leave it out to use every core.")
        self.parser, self.tagger, self.device, self.threads = str(parser), str(tagger), device, threads
        self.workers = workers

    @cached_property
    def most_workers(self) -> int:
        model = self._parser_model
        if self.workers or self.device != "cpu" or not (isinstance(model, Model) and model.is_quantised):
            return self.workers or 1
        from joblib import cpu_count

        return max(cpu_count() // self.threads, 1)

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        """What the `tree` and the `keyphrases` of a text depend on, found without loading a model."""
        tree = fingerprint(VERSION, self._parser_model.fingerprint)
        return {
            "tree": tree,
            "keyphrases": fingerprint(tree, self._tagger_model.fingerprint, textrank.VERSION),
        }

    def describe(self) -> dict[str, dict[str, str]]:
        """The name and fingerprint of each model, for a manifest."""
        models = {"parser": self._parser_model, "tagger": self._tagger_model}
        return {
            role: {"name": model.name, "fingerprint": model.fingerprint} for role, model in models.items()
        }

    def annotate(
        self,
        texts: Sequence[str],
        known_trees: Sequence[Discourse | None] | None = None,
        edus: Sequence[Segments | None] | None = None,
    ) -> list[Annotation]:
        """One annotation for each text.

        A text that has its tree in `known_trees` is not parsed again, and keeps that tree's connectives.
        One that has a segmentation in `edus` gets a tree over those EDUs.
        """
        if isinstance(texts, str):
            raise TypeError("annotate() takes a list of texts; for one text, use discorpus.parse(text)")
        texts = list(texts)
        trees = [None] * len(texts) if known_trees is None else list(known_trees)
        work = []
        for number, (text, tree, segments) in enumerate(
            zip(texts, trees, [None] * len(texts) if edus is None else edus, strict=True)
        ):
            check_text(text, f"Text {number + 1}")
            if tree is not None and tree.text != text:
                raise ValueError(f"Known tree {number + 1} belongs to another text")
            given = None if segments is None else place_edus(text, segments, f"Text {number + 1}")
            work.append(_Text(text, tree, given))
        worth = sum(map(len, texts)) // CHARACTERS_WORTH_A_WORKER
        workers = min(worth, len(texts), self.most_workers) if worth > 1 else 1
        annotations = self._annotate_in_workers(work, workers) if workers > 1 else self._annotate(work)
        return list(map(with_texts, annotations))

    def _annotate_in_workers(self, work: list[_Text], workers: int) -> list[Annotation]:
        from joblib import Parallel, delayed

        # joblib keeps its processes, so they may have another working folder, or an older model of this name.
        parser, tagger = (
            str(model.folder) if isinstance(model, Model) else name
            for model, name in ((self._parser_model, self.parser), (self._tagger_model, self.tagger))
        )
        settings = self.fingerprints["keyphrases"], parser, tagger, self.device, self.threads
        placed = zip(accumulate(len(each.text) for each in work), work, strict=True)
        jobs = (
            [each for _, each in job] for _, job in groupby(placed, lambda pair: pair[0] // _JOB_CHARACTERS)
        )
        results = Parallel(workers, batch_size=1)(delayed(_annotate_job)(settings, job) for job in jobs)
        return [annotation for result in results for annotation in result]

    def _annotate(self, work: list[_Text]) -> list[Annotation]:
        texts = [each.text for each in work]
        readable = {number: encodable(text) for number, text in enumerate(texts) if text.strip()}
        unparsed = {number: work[number].edus for number in readable if work[number].tree is None}
        parsed, tagged = self._run_models(readable, unparsed)
        annotations = [Annotation(text, [], [], []) for text in texts]
        for number in readable:
            found = work[number].tree or parsed[number]
            annotations[number] = Annotation(
                texts[number], found.edus, found.tree, [], connectives=found.connectives
            )
        with_words = [annotations[number] for number in readable]
        ranked = textrank.keyphrases(with_words, [tagged[number] for number in readable])
        for annotation, keyphrases in zip(with_words, ranked, strict=True):
            annotation.keyphrases = keyphrases
        return annotations

    def _run_models(
        self, texts: dict[int, str], unparsed: dict[int, list[Edu] | None]
    ) -> tuple[dict[int, Discourse], dict[int, TaggedText]]:
        """Parse the texts numbered in `unparsed` and tag them all, loading only the models that it takes."""
        parsed: dict[int, Discourse] = {}
        tagged: dict[int, TaggedText] = {}
        work = [texts[number] for number in unparsed], list(unparsed.values())
        if unparsed and self._one_pass:
            results = self._tagging_parser.parse_and_tag(*work)
            for number, result in zip(unparsed, results, strict=True):
                parsed[number], tagged[number] = result
        elif unparsed:
            parsed.update(zip(unparsed, self.loaded_parser.parse(*work), strict=True))
        if untagged := [number for number in texts if number not in tagged]:
            tagged.update(
                zip(untagged, self._tagger.tag([texts[number] for number in untagged]), strict=True)
            )
        return parsed, tagged

    @cached_property
    def _parser_model(self) -> Model | DipoModel:
        return find_parser(self.parser)

    @cached_property
    def _tagger_model(self) -> Model | SpacyTagger:
        if self.tagger == "spacy":
            return SpacyTagger()
        if (
            self.tagger == "default"
            and isinstance(self._parser_model, Model)
            and self._parser_model.has_tagger
        ):
            return self._parser_model
        model = self._parser_model if self.tagger == self.parser else find_model(self.tagger)
        if isinstance(model, DipoModel) or not model.has_tagger:
            raise DiscorpusError(
                f"The model {self.tagger!r} has no tagging heads, so it cannot be the tagger. "
                "Choose 'default' or 'spacy'."
            )
        return model

    @property
    def _one_pass(self) -> bool:
        return self._tagger_model.fingerprint == self._parser_model.fingerprint

    @cached_property
    def loaded_parser(self) -> Parser | DipoParser:
        """Its `parse(texts)` gives trees without keyphrases."""
        if self._one_pass:
            return self._tagging_parser
        return load_any_parser(self._parser_model, self.device, self.threads)

    @cached_property
    def _tagger(self) -> Parser | SpacyTagger:
        return self._tagger_model if isinstance(self._tagger_model, SpacyTagger) else self._tagging_parser

    @cached_property
    def _tagging_parser(self) -> Parser:
        return load_parser(cast(Model, self._tagger_model), self.device, self.threads)


def _annotate_job(settings: tuple[str, str, str, str, int], work: list[_Text]) -> list[Annotation]:
    return _resident_annotator(*settings)._annotate(work)


@lru_cache(maxsize=1)
def _resident_annotator(_fingerprint: str, parser: str, tagger: str, device: str, threads: int) -> Annotator:
    return Annotator(parser, tagger, device, threads)


# Keeps models loaded between calls of `parse`.
_shared_annotator = lru_cache(maxsize=2)(Annotator)


def parse(
    text: str | None = None,
    parser: str = "default",
    tagger: str = "default",
    device: str = "cpu",
    *,
    edus: Segments | None = None,
) -> Annotation:
    """The EDUs, RST tree, connectives and keyphrases of one text. For many texts, use an `Annotator`.

    Give `edus` to keep your own segmentation. If they are strings, the text can be left out.
    """
    if text is None and edus is not None:
        text = joined(edus, "The call").strip()
    if isinstance(text, list | tuple):
        raise TypeError("parse() takes one text; for several, use discorpus.Annotator().annotate(texts)")
    return _shared_annotator(parser, tagger, device).annotate([cast(str, text)], edus=[edus])[0]


def check_text(text: object, place: str) -> None:
    if not isinstance(text, str):
        raise DiscorpusError(f"{place} is {text!r:.40}, not a string. Leave it out or make it a string.")
    if len(text) > MAX_CHARACTERS:
        raise DiscorpusError(
            f"{place} is longer than the limit of {MAX_CHARACTERS:,} characters. Split it into shorter texts."
        )
