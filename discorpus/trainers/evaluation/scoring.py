"""Every metric that needs only the texts, for any system."""

from collections.abc import Callable, Sequence
from typing import Any

from discorpus.schemas.errors import DiscorpusError
from discorpus.trainers.evaluation.metrics import control, overlap
from discorpus.trainers.evaluation.metrics.focus import Focus
from discorpus.trainers.evaluation.metrics.overlap import Redundancy
from discorpus.trainers.evaluation.outputs import (
    NotComputed,
    Output,
    Parsed,
    Reader,
    Result,
    judged_sentences,
    means,
)
from discorpus.trainers.evaluation.settings import Scoring
from discorpus.trainers.harness.runs import Run

GRUEN_PARTS = ("grammar", "redundancy", "focus", "coherence")
NEEDS_MODEL: Result = {"not_computed": "it needs the model, not just its outputs"}


class Scorer:
    """Loads each model once, however many systems it scores."""

    def __init__(self, scoring: Scoring | None = None, device: str = "cpu") -> None:
        self.scoring, self._device = scoring or Scoring(), device
        if self.scoring.order_head:
            Run.load(self.scoring.order_head, "order-head")
        self.reader = Reader(self.scoring.parser, device)
        self._judges: dict[str, Any] = {}

    def score(self, outputs: Sequence[Output], perplexity: Result | None = None) -> dict[str, Result]:
        """A result for each of `METRICS`. Only the model that wrote the texts can give `perplexity`."""
        texts = self.reader.read(outputs)
        tested = [each for each in texts if each.output.experiment == "test"]
        if not tested:
            raise DiscorpusError('There is no output to score. Give at least one whose "experiment" is test.')
        parser = self.reader.settings
        results = {
            "perplexity": self._try("perplexity", lambda: perplexity or NEEDS_MODEL),
            "edit_distance": self._try("edit_distance", control.edit_distance, texts, parser),
            "relation_recall": self._try("relation_recall", control.relation_recall, texts, parser),
            "length_control": self._try("length_control", control.length_control, texts, parser),
            "keyphrase_coverage": self._try("keyphrase_coverage", control.keyphrase_coverage, tested, parser),
        }
        return results | self._gruen(tested) | self._overlap(tested)

    def _try(self, name: str, metric: Callable[..., Result], *arguments: Any) -> Result:
        try:
            if name in self.scoring.skip:
                raise NotComputed("it was skipped")
            return metric(*arguments)
        except NotComputed as reason:
            return {"not_computed": str(reason)}

    def _gruen(self, tested: Sequence[Parsed]) -> dict[str, Result]:
        texts = [judged_sentences(each.sentences) for each in tested]
        values: dict[str, list[float | None]] = {}

        def part(name: str) -> Result:
            judge = self._judge(name)
            values[name] = judge(texts)
            if not (known := [value for value in values[name] if value is not None]):
                raise NotComputed("no text has two sentences")
            return means({name: known}, judge.settings | self.reader.sentence_settings)

        def total() -> Result:
            if missing := [name for name in GRUEN_PARTS if "not_computed" in results[name]]:
                raise NotComputed(f"it needs {' and '.join(missing)}")
            sums = [sum(filter(None, parts)) for parts in zip(*values.values(), strict=True)]
            settings = {name: results[name]["settings"] for name in GRUEN_PARTS}
            return means({"gruen": [min(max(each, 0), 1) for each in sums]}, settings)

        results = {name: self._try(name, part, name) for name in GRUEN_PARTS}
        return results | {"gruen": self._try("gruen", total)}

    def _overlap(self, tested: Sequence[Parsed]) -> dict[str, Result]:
        outputs = [overlap.words(each.sentences) for each in tested]
        given = {number: each.output.reference for number, each in enumerate(tested) if each.output.reference}
        references = list(map(overlap.words, self.reader.sentences(list(given.values()))))
        settings = overlap.SETTINGS | self.reader.sentence_settings

        def compared(metric: Callable[..., Result]) -> Result:
            if not references:
                raise NotComputed('no output has a "reference"')
            return metric([outputs[number] for number in given], references, settings)

        return {
            "bleu": self._try("bleu", compared, overlap.bleu),
            "meteor": self._try("meteor", compared, overlap.meteor),
            "distinct": self._try("distinct", overlap.distinct, outputs, references, settings),
            "ms_jaccard": self._try("ms_jaccard", compared, overlap.ms_jaccard),
        }

    def _judge(self, name: str) -> Any:
        if name not in self._judges:
            try:
                self._judges[name] = self._load_judge(name)
            except NotComputed as reason:
                self._judges[name] = reason
        if isinstance(self._judges[name], NotComputed):
            raise self._judges[name]
        return self._judges[name]

    def _load_judge(self, name: str) -> Any:
        scoring = self.scoring
        if name == "redundancy":
            return Redundancy()
        if name == "focus":
            return Focus(scoring.vectors, scoring.focus, scoring.focus_threshold)
        if name == "coherence" and not scoring.order_head:
            raise NotComputed(
                "it needs a trained head: run discorpus train order-head, and give --order-head"
            )
        from discorpus.trainers.evaluation.metrics.judges import Coherence, Grammar

        if name == "grammar":
            return Grammar(scoring.likelihood_model, scoring.acceptability_model, self._device)
        return Coherence(str(scoring.order_head), self._device)
