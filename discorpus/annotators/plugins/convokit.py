"""A ConvoKit `Transformer`."""

from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from discorpus.annotators import cleaning
from discorpus.annotators.annotator import Annotator, check_text
from discorpus.schemas.annotation import Annotation
from discorpus.schemas.errors import require_extra

require_extra("convokit", "convokit")

from convokit import Corpus, Speaker, Transformer, Utterance  # noqa: E402

_BATCH_TEXTS = 4096


class DiscourseAnnotator(Transformer):
    """Adds `edus`, `tree`, `keyphrases` and `connectives` to each utterance's metadata, as in a release.

    Offsets index the utterance's text. With `clean`, Reddit's Markdown is cleaned first, as a build does,
    and they index the further field `clean_text`. Each field's name starts with `prefix`.
    """

    def __init__(
        self,
        parser: str = "default",
        tagger: str = "default",
        device: str = "cpu",
        *,
        clean: bool = False,
        prefix: str = "",
        workers: int | None = None,
    ) -> None:
        self.annotator = Annotator(parser, tagger, device, workers=workers)
        self.clean, self.prefix = clean, prefix

    def transform(
        self, corpus: Corpus, selector: Callable[[Utterance], bool] = lambda _: True, **_: Any
    ) -> Corpus:
        self._annotate(list(corpus.iter_utterances(selector)))
        return corpus

    def transform_utterance(self, utterance: Utterance | str) -> Utterance:
        if isinstance(utterance, str):
            utterance = Utterance(text=utterance, speaker=Speaker(id="speaker"))
        self._annotate([utterance])
        return utterance

    def annotation(self, utterance: Utterance) -> Annotation:
        """What an utterance's metadata holds, as an object that can be printed, drawn and written."""
        meta = utterance.meta
        text = meta[f"{self.prefix}clean_text"] if self.clean else utterance.text or ""
        stored = {name: meta[self.prefix + name] for name in ("edus", "tree", "keyphrases")}
        return Annotation.from_dict(
            stored | {"text": text, "connectives": meta.get(f"{self.prefix}connectives")}
        )

    def _annotate(self, utterances: list[Utterance]) -> None:
        for utterance in utterances:  # Before any is changed, and before hours of parsing.
            check_text(utterance.text or "", f"The text of utterance {utterance.id!r}")
        with tqdm(total=len(utterances), unit=" utterances", delay=2, disable=None) as progress:
            for start in range(0, len(utterances), _BATCH_TEXTS):
                batch = utterances[start : start + _BATCH_TEXTS]
                texts = [utterance.text or "" for utterance in batch]
                texts = list(map(cleaning.clean, texts)) if self.clean else texts
                for utterance, annotation in zip(batch, self.annotator.annotate(texts), strict=True):
                    fields = annotation.to_dict()
                    text = fields.pop("text")
                    for name, value in (fields | ({"clean_text": text} if self.clean else {})).items():
                        utterance.add_meta(self.prefix + name, value)
                progress.update(len(batch))
