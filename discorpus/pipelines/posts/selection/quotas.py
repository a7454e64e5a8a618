"""A sample's quotas: so many published rows from each subreddit, and from each month.

The rows take turns in a random order that depends only on their texts and the seed, after those that are
published already. A row is taken if its subreddit and its month both have room, and its tree is wanted.
"""

import math
from collections import Counter

import polars as pl

from discorpus.pipelines.posts.keys import draws
from discorpus.pipelines.posts.selection.funnel import Funnel
from discorpus.pipelines.recipe import Sample
from discorpus.pipelines.storage.grouping import Frames, Grouper, Stored
from discorpus.schemas.release.reader import Release

# After these, each round parses twice as many spare rows, or a strict min_confidence would take hundreds.
_EXACT_ROUNDS = 6


def is_same_sample(sample: Sample, previous: Release | None) -> bool:
    before = previous.manifest.recipe.get("sample", {}) if previous else {}
    return (before.get("seed"), before.get("share")) == (sample.seed, sample.share)


class Quotas:
    """Its methods take the candidates twice: as stored, and `judged`, saying of each whether it `fails`."""

    def __init__(self, sample: Sample, previous: Release | None) -> None:
        self._sample = sample
        before = previous.manifest.recipe.get("sample", {}) if previous else {}
        # Rows that were published without any quota are no random choice from today's candidates.
        had_quota = bool(before.get("per_subreddit") or before.get("per_month"))
        self._keeps_published = had_quota and before.get("seed") == sample.seed

    def __bool__(self) -> bool:
        return bool(self._sample.per_subreddit or self._sample.per_month)

    def draw(self, rows: Stored, judged: Frames, grouper: Grouper, number: int = 0) -> Stored:
        """The rows to parse in the round of this `number`."""
        if not self:
            return rows
        is_drawn = self._gets_turn(
            judged, spare=2 ** (number - _EXACT_ROUNDS + 1) * (number >= _EXACT_ROUNDS)
        )
        return grouper.store(frame.filter(is_drawn) for frame in rows)

    def settle(self, rows: Stored, judged: Frames, grouper: Grouper, funnel: Funnel) -> Stored:
        """The rows whose turn comes, those that then fail included. The others are dropped."""
        if not self:
            return rows
        is_drawn = self._gets_turn(judged, spare=0)
        return grouper.store(funnel.drop(frame, "filtered", ~is_drawn) for frame in rows)

    def _gets_turn(self, judged: Frames, spare: int) -> pl.Expr:
        quotas = self._sample.per_subreddit, self._sample.per_month
        most = [quota + spare if quota else math.inf for quota in quotas]
        subreddits, months, reached = Counter[int](), Counter[int](), []
        for at, subreddit, month, fails in self._first_in_line(judged, min(most)).iter_rows():
            if subreddits[subreddit] < most[0] and months[month] < most[1]:
                reached.append(at)
                subreddits[subreddit] += not fails
                months[month] += not fails
        return pl.col("at").is_in(pl.Series(reached, dtype=pl.Int64).implode())

    def _first_in_line(self, judged: Frames, most: float) -> pl.DataFrame:
        """In order, all whose turn can come. Only these are held in memory."""
        sample, line = self._sample, list[pl.DataFrame]()
        is_usable = ~pl.col("fails")
        for frame in judged:
            frame = frame.select(
                "at",
                "fails",
                subreddit=pl.col("subreddit") if sample.per_subreddit else None,
                month=pl.from_epoch("created", "s").dt.truncate("1mo").dt.epoch()
                if sample.per_month
                else None,
                turn=pl.Series(draws(frame["text_key"].to_numpy(), f"quota {sample.seed}"))
                - (frame["is_published"] & self._keeps_published),
            )
            ahead = (is_usable.cum_sum() - is_usable).over("subreddit", "month")
            line = [pl.concat([*line, frame]).sort("turn", "at").filter(ahead < most)]
        return line[0].select("at", "subreddit", "month", "fails")
