"""Cutting posts, and their plans, to the limits (text, tree and keyphrases stay aligned)."""

import random
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import partial

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.post import Post
from discorpus.schemas.release.columns import EXTRA_TYPES, recipe_columns
from discorpus.schemas.release.reader import Release
from discorpus.schemas.subtrees import maximal_spans, subtree
from discorpus.schemas.tree import Discourse
from discorpus.trainers.generator.data.vocabulary import Vocabulary
from discorpus.trainers.generator.plans.plan import Phrase, Plan, PlannedText
from discorpus.trainers.generator.settings import Columns, Limits, Parts

_WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Cutter:
    vocabulary: Vocabulary
    parts: Parts
    limits: Limits
    columns: Columns

    def examples(self, post: Post, chance: random.Random | None = None) -> list[PlannedText]:
        """The post's largest subtrees that fit, in text order. Lone EDUs have no tree, and are left out."""
        spans = maximal_spans(post, partial(self.fits, post))
        return self.pieces(post, [(first, last) for first, last in spans if first < last], chance)

    def fits(self, post: Post, first: int, last: int) -> bool:
        text = post.text[post.edus[first].start : post.edus[last].end]
        return last - first < self.limits.edus and self.vocabulary.fits(text, self.limits.text_tokens)

    def pieces(
        self, post: Post, spans: Sequence[tuple[int, int]], chance: random.Random | None = None
    ) -> list[PlannedText]:
        """The subtrees with these first and last EDUs, each with its plan."""
        phrases = self._phrases(post)
        title = (post.title or "") if self.parts.title else ""
        claim = self._claim(post, chance or random.Random(post.id)) if self.parts.claim else ""
        examples = []
        for first, last in spans:
            piece = subtree(post, first, last)
            own = [Phrase(text, edu - first) for text, edu in phrases if first <= edu <= last]
            plan = self.fitted(Plan(tuple(piece.tree), own, title, claim))
            examples.append(PlannedText(post.id, plan, piece.text, piece.edus))
        return examples

    def fitted(self, plan: Plan) -> Plan:
        """The plan without its last keyphrases and the ends of its title and claim, where they do not fit."""
        phrases, room = [], self.limits.keyphrase_tokens
        for phrase in plan.keyphrases:
            room -= 1 + len(self.vocabulary.phrase(phrase.text))
            if room < 0:
                break
            phrases.append(phrase)
        title, claim = (
            text and self.vocabulary.shortened(text, self.limits.title_tokens)
            for text in (plan.title, plan.claim)
        )
        return replace(plan, keyphrases=tuple(phrases), title=title, claim=claim)

    def _phrases(self, post: Post) -> list[tuple[str, int]]:
        if not self.parts.keyphrases:
            return []
        if self.columns.keyphrases == "keyphrases":
            return [(phrase.text, phrase.edu) for phrase in post.keyphrases]
        return place_phrases(_strings(post.extra[self.columns.keyphrases]), post)

    def _claim(self, post: Post, chance: random.Random) -> str:
        return chance.choice(_strings(post.extra[self.columns.claim]) or [""])


def place_phrases(phrases: Iterable[str], discourse: Discourse) -> list[tuple[str, int]]:
    """Each phrase with the EDU that shares its longest run of words, the leftmost on a tie, if any does."""
    edus = [
        SequenceMatcher(None, (), _WORD.findall(discourse.text[start:end].lower()), autojunk=False)
        for start, end in discourse.edus
    ]
    placed = []
    for phrase in dict.fromkeys(phrases):
        words = _WORD.findall(phrase.lower())
        for edu in edus:
            edu.set_seq1(words)
        runs = [edu.find_longest_match().size for edu in edus]
        if any(runs):
            placed.append((phrase, runs.index(max(runs))))
    return placed


def _strings(value: str | Sequence[str | None] | None) -> list[str]:
    return [text for text in ([value] if isinstance(value, str) else value or ()) if text]


def check_columns(release: Release, parts: Parts, columns: Columns) -> None:
    schema = release.schema
    read = [columns.claim] * parts.claim + [columns.keyphrases] * (columns.keyphrases != "keyphrases")
    usable = [
        name
        for name in recipe_columns(schema)
        if schema.field(name).type in (EXTRA_TYPES["string"], EXTRA_TYPES["strings"])
    ]
    for name in read:
        if name not in usable:
            raise DiscorpusError(
                f"{release.path} has no extra column of strings called '{name}' (it has: "
                f"{', '.join(usable) or 'none'}). Pass the column through in the recipe, and build again."
            )
