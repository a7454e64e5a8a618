"""The filters that act while a source is read, so that what they rule out is never cleaned or stored.

Of a record that is ruled out, only an outline is kept: its id, its parent's and its thread's. From those,
`context.py` works out which are needed after all, and a second pass over the source fetches them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property
from pathlib import Path

import numpy as np
import polars as pl

from discorpus.annotators import cleaning
from discorpus.pipelines.posts.keys import draws
from discorpus.pipelines.posts.records.codes import CodeSet, codes, full_name_code, is_post, reddit_code
from discorpus.pipelines.posts.records.keywords import Keywords
from discorpus.pipelines.recipe import Filters, Recipe
from discorpus.pipelines.sources import Record
from discorpus.pipelines.sources.values import to_account
from discorpus.pipelines.storage.parquet import read_parquet
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.formats.characters import encodable

HAS_KEYWORD, HAS_FLAIR = 1, 2
"""The marks that one record can earn for its whole thread."""

OUTLINE = pl.Schema(
    {
        "id": pl.UInt64,
        "thread": pl.UInt64,  # null if the record names only its parent
        "parent": pl.UInt64,
        "has_title": pl.Boolean,
        "marks": pl.UInt8,
        "is_waiting": pl.Boolean,  # whether only its thread's marks stand between it and being chosen
    }
)
_LATER = {"subreddits", "min_words", "max_words", "min_thread_size", "exclude_nsfw", "min_confidence"}
_DELETED = "[deleted]"


def is_in_share(threads: pl.Series, share: float, seed: int) -> pl.Series:
    return pl.Series(draws(threads.fill_null(0).to_numpy(), f"share {seed}") < share)


@dataclass(frozen=True)
class Sieve:
    filters: Filters = field(default_factory=Filters)
    share: float | None = None
    seed: int = 0
    cleaning: Cleaning = field(default_factory=Cleaning)
    wanted: Path | None = None
    """In the second pass: a table of the `id` of each record to fetch, and whether it `needs_text`."""

    @classmethod
    def of(cls, recipe: Recipe) -> Sieve | None:
        filters = Filters.model_construct(**recipe.filters.model_dump(exclude=_LATER))
        share = recipe.sample.share if recipe.sample.share != 1 else None
        if not share and filters.model_dump() == Filters(keywords_in=filters.keywords_in).model_dump():
            return None
        return cls(filters, share, recipe.sample.seed if share else 0, recipe.cleaning)

    def __getstate__(self) -> dict[str, object]:
        return {each.name: getattr(self, each.name) for each in fields(self)}  # An automaton has no pickle.

    @property
    def identity(self) -> list[object]:
        return [self.filters.model_dump(), self.share, self.seed]

    @property
    def marks(self) -> int:
        """Those that a thread must have."""
        by_keyword = bool(self.filters.keywords) and self.filters.keywords_in == "thread"
        return HAS_KEYWORD * by_keyword + HAS_FLAIR * bool(self.filters.flairs)

    @property
    def fields(self) -> list[str]:
        """What `glance` needs of each record, beside its ids and title."""
        filters = self.filters
        needs = {
            "subreddit": filters.exclude_subreddits,
            "author": filters.authors or filters.exclude_authors,
            "created_utc": filters.since or filters.before,
            "score": filters.min_score is not None,
            "flair": filters.flairs,
            "text": filters.keywords,
        }
        return [name for name, is_needed in needs.items() if is_needed and not self.wanted]

    def glance(self, rows: pl.DataFrame) -> tuple[np.ndarray, pl.DataFrame]:
        """Which of a dump's rows must be read in full, and the outlines of the others.

        `rows` has the fields as the dump gives them, and says of each row whether it `is_plain`.
        """
        rows = rows.with_columns(
            id=reddit_code(pl.col("id"), pl.col("parent_id").is_null()),
            thread=full_name_code(pl.col("thread_id")),
            parent=full_name_code(pl.col("parent_id")),
        ).with_columns(thread=pl.when(pl.col("parent_id").is_null()).then("id").otherwise("thread"))
        is_unsure = ~pl.col("is_plain") | pl.col("id").is_null() | ~is_post(pl.col("thread"))
        is_unsure = (is_unsure | pl.col("parent").is_null() & pl.col("parent_id").is_not_null()).fill_null(
            True
        )
        if self.wanted:
            is_needed = rows.select(is_unsure | self._wanted[0].has(pl.col("id"))).to_series()
            return is_needed.to_numpy(), pl.DataFrame(schema=OUTLINE)
        rows = self._judged(rows, None)
        is_needed = rows.select(is_unsure | self._is_taken | (pl.col("marks") > 0)).to_series()
        return is_needed.to_numpy(), _outlines(rows.filter(~is_needed))

    def sift(self, records: Sequence[Record]) -> tuple[list[Record], list[Record], pl.DataFrame]:
        """The records to store; and in the first pass, the others and their outlines."""
        rows = self._judged(_frame(records), records)
        if self.wanted:
            wanted, with_text = (each.has(pl.col("id")) for each in self._wanted)
            rows = rows.with_columns(is_taken=wanted & ~self._is_taken, needs_text=with_text)
        else:
            rows = rows.with_columns(is_taken=self._is_taken, needs_text=False)
        taken, left = [], []
        verdicts = rows.select("is_taken", "passes", "marks", "needs_text").iter_rows()
        for record, (is_taken, passes, marks, needs_text) in zip(records, verdicts, strict=True):
            if not is_taken:
                left.append(record)
                continue
            record.is_chosen, record.marks = passes, marks
            if not (passes or needs_text):
                record.removed, record.text = record.removed or cleaning.is_removed(record.text), ""
            taken.append(record)
        return taken, left, _outlines(rows.filter(~pl.col("is_taken")))

    @property
    def _is_taken(self) -> pl.Expr:
        """In the first pass. A record whose thread is not known yet cannot wait for its marks."""
        return pl.col("passes") & (pl.col("thread").is_null() | (not self.marks))

    def _judged(self, rows: pl.DataFrame, records: Sequence[Record] | None) -> pl.DataFrame:
        """Add the `marks` of each row, and whether it `passes` by itself.

        Without the `records`, a text that may hold a keyword counts as holding it.
        """
        filters, in_reach = self.filters, pl.lit(True)
        if filters.exclude_subreddits:
            subreddit = pl.col("subreddit").str.to_lowercase().fill_null("")
            in_reach &= ~subreddit.is_in(filters.exclude_subreddits)
        if self.share:
            in_reach &= pl.col("thread").is_null() | is_in_share(rows["thread"], self.share, self.seed)
        rows = rows.with_columns(
            in_reach=in_reach,
            passes=pl.all_horizontal(in_reach, *self._conditions()).fill_null(False),
            marks=pl.lit(0, pl.UInt8),
        )
        passes, marks = pl.col("passes"), pl.col("marks")
        if self.marks & HAS_KEYWORD:
            found = self._find(self._keywords, rows, "in_reach", records, any_title=True)
            rows = rows.with_columns(marks=marks + found.cast(pl.UInt8) * HAS_KEYWORD)
        elif filters.keywords:
            rows = rows.with_columns(passes=self._find(self._keywords, rows, "passes", records))
        if filters.exclude_keywords and records:
            rows = rows.with_columns(passes & ~self._find(self._excluded, rows, "passes", records))
        if filters.flairs:
            wanted = {flair.casefold() for flair in filters.flairs}
            given = rows["flair"].drop_nulls().unique()
            named = [each for each in given if (cleaning.published_title(each) or "").casefold() in wanted]
            has_flair = pl.col("in_reach") & pl.col("flair").is_in(named).fill_null(False)
            rows = rows.with_columns(marks=marks + has_flair.cast(pl.UInt8) * HAS_FLAIR)
        return rows

    def _conditions(self) -> Iterator[pl.Expr]:
        """An unknown value fails a bound."""
        filters, author = self.filters, pl.col("author").str.to_lowercase().fill_null(_DELETED)
        if filters.since:
            yield pl.col("created_utc") >= filters.since.timestamp()
        if filters.before:
            yield pl.col("created_utc") < filters.before.timestamp()
        if filters.min_score is not None:
            yield pl.col("score") >= filters.min_score
        if filters.authors:
            yield self._authors[0].has(author.hash())
        if filters.exclude_authors:
            yield ~self._authors[1].has(author.hash())
        if filters.ids:
            yield self._ids.has(pl.col("id"))
        if filters.kinds:
            # A parent that stands in for the thread may yet turn out to be the post.
            may_be_top_level = pl.col("thread").is_null() & ("top_level" in filters.kinds)
            yield is_of_kind(filters.kinds, pl.col("id"), pl.col("parent")) | may_be_top_level

    def _find(
        self,
        keywords: Keywords,
        rows: pl.DataFrame,
        among: str,
        records: Sequence[Record] | None,
        any_title: bool = False,
    ) -> pl.Series:
        """A comment's title is its thread's, so it counts only for the thread."""
        found, places = np.zeros(len(rows), bool), rows[among].arg_true().to_numpy()
        rows = rows.filter(among).select("text", pl.when(is_post(pl.col("id")) | any_title).then("title"))
        in_text, in_title = keywords.may_be_in(rows["text"]), np.zeros(len(rows), bool)
        if len(titled := rows["title"].is_not_null().arg_true().to_numpy()):
            in_title[titled] = keywords.may_be_in(rows["title"].drop_nulls())
        for number in np.flatnonzero(in_text | in_title) if records else ():
            record = records[places[number]]  # type: ignore[index]
            in_title[number] = in_title[number] and keywords.are_in(cleaning.published_title(record.title))
            in_text[number] = in_text[number] and keywords.are_in(self._cleaned(record))
        found[places] = in_text | in_title
        return pl.Series(found)

    def _cleaned(self, record: Record) -> str | None:
        if record.removed or cleaning.is_too_long(record.text) or cleaning.is_removed(record.text):
            return None
        return cleaning.clean_with_gaps(record.text, self.cleaning).text

    @cached_property
    def _keywords(self) -> Keywords:
        return Keywords(self.filters.keywords)

    @cached_property
    def _excluded(self) -> Keywords:
        return Keywords(self.filters.exclude_keywords)

    @cached_property
    def _authors(self) -> list[CodeSet]:
        """Polars' hashes, which hold within one process."""
        lists = self.filters.authors, self.filters.exclude_authors
        names = ([to_account(name).lower() or _DELETED for name in each] for each in lists)
        return [CodeSet(pl.Series(each, dtype=pl.String).hash()) for each in names]

    @cached_property
    def _ids(self) -> CodeSet:
        names = [
            prefix + name
            for name in self.filters.ids
            for prefix in ([""] if name.startswith(("t1_", "t3_")) else ["t1_", "t3_"])
        ]
        return CodeSet(codes(pl.Series(names)))

    @cached_property
    def _wanted(self) -> tuple[CodeSet, CodeSet]:
        wanted = pl.DataFrame(read_parquet(self.wanted))  # type: ignore[arg-type]
        return CodeSet(wanted["id"]), CodeSet(wanted.filter("needs_text")["id"])


def is_of_kind(kinds: Sequence[str], own: pl.Expr, parent: pl.Expr) -> pl.Expr:
    """A comment whose parent is unknown is kept only if both kinds of comment are."""
    top_level, reply = "top_level" in kinds, "reply" in kinds
    return (
        pl.when(is_post(own))
        .then("post" in kinds)
        .when(parent.is_null())
        .then(top_level and reply)
        .when(is_post(parent))
        .then(top_level)
        .otherwise(reply)
    )


def _frame(records: Sequence[Record]) -> pl.DataFrame:
    def strings(name: str) -> pl.Series:
        values = [getattr(record, name) for record in records]
        return pl.Series(name, [value and encodable(value) for value in values], pl.String)

    rows = pl.DataFrame(
        [
            *map(strings, ("subreddit", "author", "title", "text", "flair")),
            codes(strings("id")),
            codes(strings("thread_id")).alias("thread"),
            codes(strings("parent_id")).alias("parent"),
            pl.Series("created_utc", [record.created_utc for record in records], pl.Int64),
            pl.Series("score", [record.score for record in records], pl.Int64),
        ]
    )
    is_loose = (pl.col("thread") == pl.col("id")) & pl.col("parent").is_not_null()
    return rows.with_columns(pl.when(~is_loose).then("thread"))


def _outlines(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(has_title=pl.col("title").is_not_null(), is_waiting="passes").select(
        OUTLINE.names()
    )
