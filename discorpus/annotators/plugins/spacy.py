"""The spaCy component `discorpus`. spaCy imports this module for every pipeline, so it must stay light."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.util import minibatch

from discorpus.schemas.annotation import Annotation

_KEY = "discorpus"


class DiscourseComponent:
    """Sets `doc._.discourse` to an `Annotation`, and the span groups `edus`, `keyphrases` and `connectives`.

    The last holds the explicit connectives, each labelled with its sense. A span grows to whole tokens
    where spaCy's tokens and our offsets disagree.
    """

    def __init__(self, parser: str, tagger: str, device: str) -> None:
        from discorpus.annotators.annotator import Annotator

        self.annotator = Annotator(parser, tagger, device, workers=1)  # spaCy has its own `n_process`.
        self.annotator.describe()  # A wrong name fails in `add_pipe`.

    def __reduce__(self) -> tuple[Any, ...]:
        """Loaded models cannot be pickled, so each process of `nlp.pipe` loads its own."""
        return type(self), (self.annotator.parser, self.annotator.tagger, self.annotator.device)

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], batch_size: int = 256) -> Iterator[Doc]:
        for batch in minibatch(docs, batch_size):
            for doc, annotation in zip(batch, self.annotator.annotate([d.text for d in batch]), strict=True):
                # As plain values, which survive `DocBin` and the way back from another process.
                doc.user_data[_KEY] = annotation.to_dict()
                doc.spans["edus"] = [_span(doc, *edu, "EDU") for edu in annotation.edus]
                phrases = annotation.keyphrases
                doc.spans["keyphrases"] = [_span(doc, each.start, each.end, "KEYPHRASE") for each in phrases]
                doc.spans["keyphrases"].attrs["scores"] = [each.score for each in phrases]
                explicit = [each for each in annotation.connectives if each.is_explicit]
                doc.spans["connectives"] = [_span(doc, *each[:3]) for each in explicit]
                yield doc


@Language.factory(
    "discorpus",
    default_config={"parser": "default", "tagger": "default", "device": "cpu"},
    assigns=["doc.spans", "doc._.discourse"],
)
def make_component(nlp: Language, name: str, parser: str, tagger: str, device: str) -> DiscourseComponent:
    return DiscourseComponent(parser, tagger, device)


def _span(doc: Doc, start: int, end: int, label: str) -> Span:
    return doc.char_span(start, end, label, alignment_mode="expand")


def _discourse(doc: Doc) -> Annotation | None:
    return Annotation.from_dict(doc.user_data[_KEY]) if _KEY in doc.user_data else None


if not Doc.has_extension("discourse"):
    Doc.set_extension("discourse", getter=_discourse)
