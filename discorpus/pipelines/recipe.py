"""A recipe: one validated TOML file that says what to build."""

# ruff: noqa: RUF012  (sections are pydantic models, which copy their defaults)

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, date, datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    ValidationError,
    ValidationInfo,
    field_serializer,
    field_validator,
    model_validator,
)

from discorpus.pipelines import sections
from discorpus.pipelines.lists import as_items, to_id, to_keyword
from discorpus.pipelines.recipe_file import read_settings, split_prefix
from discorpus.pipelines.sections import Names, Place, Positive, Section, Share, as_list, explain, table_of
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum, fingerprint
from discorpus.schemas.reddit import FIELDS, fold, is_personal, subreddit_name
from discorpus.trainers.connectives.settings import MASKED_MODELS, PAPER_BASELINES, ConnectiveSettings

_ANNOTATIONS = ("edus", "tree", "keyphrases", "connectives", "omitted")
_FOR_POSTS = {"min_confidence"}
_FOR_TREEBANKS = {
    "shares",
    "split",
    "seed",
    "validation_articles",
    "test_articles",
    "encoding",
    "skip_misaligned",
}
_SPELLINGS: dict[str, Callable[[str], str]] = {
    **dict.fromkeys(("subreddits", "exclude_subreddits"), subreddit_name),
    **dict.fromkeys(("keywords", "exclude_keywords"), to_keyword),
    **dict.fromkeys(("authors", "exclude_authors", "flairs", "kinds"), str.lower),
    "ids": to_id,
}
_MOST_SHOWN = 200
_CONSTANT_TYPES = {str: "string", int: "int", float: "float", bool: "bool"}


def _as_moment(value: object) -> object:
    if isinstance(value, str):
        with suppress(ValueError):
            value = datetime.fromisoformat(value)
    if not isinstance(value, date):
        raise ValueError("should be a date, such as 2018-10-31")
    moment = value if isinstance(value, datetime) else datetime(value.year, value.month, value.day)
    return moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)


Moment = Annotated[datetime, BeforeValidator(_as_moment)]
_ITEMS = BeforeValidator(lambda value, info: as_items(value, info.field_name))
Items = Annotated[list[str], _ITEMS]


class Columns(Section):
    rename: dict[str, str] = {}
    """Our field -> the sources' column."""
    keep: dict[str, Literal["string", "int", "float", "bool", "strings"]] = {}
    """Columns to pass through, with their types."""
    day_first: bool | None = None
    """Whether 01/02/2024 is in February, for a file whose other dates do not tell."""
    constants: dict[Annotated[str, Field(min_length=1)], dict[str, bool | int | float | str]] = {}
    """The end of a source's path -> the subreddit, or further columns, of its records."""

    @field_validator("keep", mode="before")
    @classmethod
    def _names_alone_are_strings(cls, value: object) -> object:
        return dict.fromkeys(map(str, value), "string") if isinstance(value, list) else value

    @property
    def constant_types(self) -> dict[str, str]:
        values = (item for table in self.constants.values() for item in table.items())
        return {name: _CONSTANT_TYPES[type(value)] for name, value in values if name != "subreddit"}

    @model_validator(mode="after")
    def _names_are_usable(self) -> Self:
        for field in self.rename.keys() - set(FIELDS):
            raise ValueError(f"rename has '{field}', which is not one of: {', '.join(FIELDS)}")
        for name in (*self.keep, *self.constant_types):
            if is_personal(name) or fold(name) == fold(self.rename.get("author", "author")):
                raise ValueError(f"keep has '{name}', which would publish authors' names or addresses")
            if name in (*FIELDS[: FIELDS.index("retrieved_utc")], "text", *_ANNOTATIONS) or name[:1] in "_":
                raise ValueError(f"keep has '{name}', a name that discorpus uses; rename it in the source")
        return self


class Filters(Section):
    subreddits: Items = []
    exclude_subreddits: Items = []
    keywords: Items = []
    exclude_keywords: Items = []
    keywords_in: Literal["record", "thread"] = "record"
    kinds: Annotated[list[Literal["post", "top_level", "reply"]], _ITEMS] = []
    flairs: Items = []
    authors: Items = Field(default=[], repr=False)
    exclude_authors: Items = Field(default=[], repr=False)
    ids: Items = []
    since: Moment | None = None
    before: Moment | None = None
    min_score: int | None = None
    min_words: Positive | None = None
    max_words: Positive | None = None
    min_thread_size: Positive | None = None
    exclude_nsfw: bool = False
    min_confidence: Share | None = None

    @field_validator(*_SPELLINGS)
    @classmethod
    def _one_spelling(cls, items: list[str], info: ValidationInfo) -> list[str]:
        return sorted(set(map(_SPELLINGS[str(info.field_name)], items)))

    # JSON is what manifests and Prefect get, and neither may learn an account's name.
    @field_serializer("authors", "exclude_authors", "ids", when_used="json")
    def _only_counted(self, items: list[str]) -> dict[str, int] | list[str]:
        return {"count": len(items)} if items else []

    @field_serializer("subreddits", "exclude_subreddits", when_used="json")
    def _without_profiles(self, names: list[str]) -> list[str]:
        return ["u_[user]" if name.startswith("u_") else name for name in names]

    @field_serializer("keywords", "exclude_keywords", when_used="json")
    def _shortened(self, items: list[str]) -> dict[str, object] | list[str]:
        return {"count": len(items), "fingerprint": fingerprint(items)} if len(items) > _MOST_SHOWN else items

    @model_validator(mode="after")
    def _ranges_are_not_empty(self) -> Self:
        if self.since and self.before and self.since >= self.before:
            raise ValueError("since must be earlier than before")
        if self.min_words and self.max_words and self.min_words > self.max_words:
            raise ValueError("min_words must not be above max_words")
        return self


class Sample(Section):
    share: float | None = None
    """Of the threads."""
    per_subreddit: Positive | None = None
    per_month: Positive | None = None
    """The most rows to publish from each."""
    seed: int = 0

    @field_validator("share")
    @classmethod
    def _is_share(cls, share: float | None) -> float | None:
        if share is not None and not 0 < share <= 1:
            raise ValueError(
                "should be above 0 and at most 1, such as 0.01. For a number of rows, set per_subreddit or "
                "per_month under [sample] in a recipe"
            )
        return share


class Splits(Section):
    train: Share = 0.6
    validation: Share = 0.2
    test: Share = 0.2
    seed: int = 0
    column: str | None = None
    """A column of the sources that names each record's split, in place of the shares."""

    @model_validator(mode="after")
    def _shares_make_a_whole(self) -> Self:
        if abs((total := self.train + self.validation + self.test) - 1) > 1e-6:
            raise ValueError(f"train, validation and test must add up to 1, not {total:g}")
        return self


class Duplicates(Section):
    near: bool = True
    threshold: float = Field(default=0.7, ge=0.6, le=1)


class Extension(Section):
    """A user's own source, filter or annotator."""

    use: str
    settings: dict[str, Any] = {}
    files: Names = []
    folder: Path = Path()
    """Where its module and its files are sought."""

    @field_validator("use")
    @classmethod
    def _is_import_path(cls, use: str) -> str:
        module, _, name = use.partition(":")
        if not all(part.isidentifier() for part in (*module.split("."), name)):
            raise ValueError(f"'{use}' should be module:Class, as in my_steps:Questions for my_steps.py")
        return use


class Connectives(table_of(ConnectiveSettings(), without=("seed",))):  # type: ignore[misc]
    min_confidence: Share = 0.25
    shares: tuple[Positive, Positive, Positive] = (70, 15, 15)
    """Of train, validation and test, in proportion."""
    split: Literal["hash", "paper"] = "hash"
    seed: int = 0
    validation_articles: Names = []
    test_articles: Names = []
    """Names or patterns, such as wsj_23*, that fix a split."""
    encoding: Literal["utf-8", "latin-1"] | None = None
    skip_misaligned: bool = False
    max_tokens: Positive = 1024
    tokenizer: str = ConnectiveSettings.model
    variants: Names = ["full-order-connective", "none-order-connective"]
    baselines: Names = list(PAPER_BASELINES)
    bert: str = MASKED_MODELS["bert"]
    bart: str = MASKED_MODELS["bart"]
    training_seed: Annotated[int, Field(ge=0, lt=2**32)] = ConnectiveSettings.seed

    def deciding(self, from_posts: bool) -> dict[str, Any]:
        """The settings that decide the rows. One that is for the other kind of source is refused."""
        own, foreign = (_FOR_POSTS, _FOR_TREEBANKS) if from_posts else (_FOR_TREEBANKS, _FOR_POSTS)
        for key in self.model_dump(include=foreign, exclude_defaults=True):
            source = "a treebank, and posts keep their corpus's splits" if from_posts else "a corpus of posts"
            raise DiscorpusError(f"connectives.{key} applies only to {source}. Remove it.")
        settings = self.model_dump(mode="json", include={*own, "max_tokens", "tokenizer"})
        if Path(self.tokenizer).is_file():
            settings["tokenizer"] = checksum(Path(self.tokenizer))
        return {key: value for key, value in settings.items() if value != []}


class Schedule(Section):
    cron: str = "0 3 * * 1"
    timezone: str = "UTC"
    min_new_rows: int = Field(default=0, ge=0)
    """Training rows that a release must add to those of the last model, for a new one to be trained."""


class Publish(Section):
    to: Place = Field(min_length=1, repr=False)
    standoff: bool = False
    """Whether to send the form without the posts' words."""
    allow_public: bool = False
    """Whether text may go to a repository that is already public."""


class Recipe(Section):
    sources: Annotated[list[Place], BeforeValidator(as_list)] = Field(default=[], repr=False)
    out: Path | None = None
    workers: Positive | None = None
    shard_rows: int = Field(default=20_000, ge=1, le=1_000_000)
    parser: str = "default"
    tagger: str = "default"
    device: str = Field(default="cpu", pattern=r"^(cpu|mps|cuda(:\d+)?)$")
    dask_scheduler: str | None = Field(default=None, pattern=r"^((tcp|tls)://)?[^\s/]+:\d+$")
    schedule: Schedule = Schedule()
    publish: Publish | None = None
    columns: Columns = Columns()
    cleaning: Cleaning = Cleaning()
    filters: Filters = Filters()
    sample: Sample = Sample()
    parent_text: bool = False
    splits: Splits = Splits()
    duplicates: Duplicates = Duplicates()
    extensions: list[Extension] = []
    connectives: Connectives | None = None
    task: sections.Task | None = None
    training: sections.Training = sections.Training()
    base: sections.Base | None = None
    tree_predictor: sections.TreePredictor | None = None
    order_head: sections.OrderHead | None = None
    evaluation: sections.EvaluationTable = sections.EvaluationTable()

    @property
    def has_sources(self) -> bool:
        return bool(self.sources) or any(extension.files for extension in self.extensions)

    @field_validator("out", mode="before")
    @classmethod
    def _out_is_local(cls, out: object) -> object:
        if re.match(r"\w\w+:/", str(out)):  # A Path has lost the second slash.
            raise ValueError("must be a folder on this machine. Send releases on with `discorpus publish`")
        return out

    @model_validator(mode="after")
    def _confidence_is_known(self) -> Self:
        if self.filters.min_confidence and self.parser.startswith("dipo:"):
            raise ValueError("filters.min_confidence needs a confidence, and dipo's parsers give none")
        return self

    @property
    def kept_columns(self) -> dict[str, str]:
        """The further columns that come from the sources, with their types."""
        constants = self.columns.constant_types.items()
        added = {
            name: kind for name, kind in constants if name not in (*self.columns.keep, self.splits.column)
        }
        return {**self.columns.keep, **added}

    def folder(self) -> Path:
        if self.out is None:
            raise DiscorpusError("The dataset needs a folder. Give --out DIR, or set out in the recipe.")
        return self.out

    def model_names(self) -> dict[str, str]:
        """As they were given, but for a folder's place on this machine."""
        given = {"parser": self.parser, "tagger": self.tagger}
        for role, (prefix, name) in {role: split_prefix(name) for role, name in given.items()}.items():
            if (path := Path(name).expanduser()).is_dir() or (prefix and path.is_file()):
                given[role] = prefix + path.resolve().name
        return given

    def data_settings(self) -> dict[str, Any]:
        """What decides a corpus's rows beyond its sources and models, which are known by their contents."""
        tables = {
            "shard_rows",
            "columns",
            "cleaning",
            "filters",
            "sample",
            "parent_text",
            "splits",
            "duplicates",
        }
        task = {"task": self.task.model_dump(exclude={"tokenizer"})} if self.task else {}
        settings = self.model_dump(mode="json", include=tables) | task
        settings["columns"]["constants"] = list(self.columns.constants.values())  # Paths are not published.
        return settings


def load_recipe(config: str | Path | Recipe | None = None, **overrides: Any) -> Recipe:
    """Read a recipe, and replace its settings by those `overrides` that are not None.

    A dictionary is merged into the table of its name. Paths in a file start from the file's folder.
    """
    if isinstance(config, Recipe):
        settings = config.model_dump(exclude_unset=True)
    else:
        settings = {} if config is None else read_settings(Path(config).expanduser())
    for key, value in overrides.items():
        if isinstance(value, dict) and isinstance(settings.get(key), dict):
            settings[key] |= value
        elif value is not None:
            settings[key] = value
    try:
        return Recipe.model_validate(settings)
    except ValidationError as error:
        place = f"{config}: " if isinstance(config, str | Path) else ""
        raise DiscorpusError(place + " ".join(explain(each, Recipe) for each in error.errors())) from error
