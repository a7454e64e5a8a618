"""Which of a source's columns holds which field: one table of the names that tools and scripts use."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

from discorpus.pipelines.sources.record import ReadOptions
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.reddit import AUTHOR_COLUMNS, FIELDS, fold

# Field -> its columns. The first that has a value counts. Most may also have one of the prefixes below.
_NAMES = {
    "id": "id",
    "thread_id": "link_id thread_id conversation_id",
    "parent_id": "parent_id reply_to parent parent_comment_id in_reply_to",
    "subreddit": "subreddit subreddit_name subreddit_name_prefixed community_name",
    "title": "title",
    "author": " ".join(AUTHOR_COLUMNS) + " commenter",
    "created_utc": "created_utc timestamp created created_at created_time created_date created_on date_unix "
    "creation_date creation_time datetime date_utc date_created date_posted publish_date date time utc",
    "score": "score ups upvotes votes points",
    "retrieved_utc": "retrieved_on retrieved_utc",
    "text": "body selftext text content body_text text_content",
    "over_18": "over_18 nsfw is_nsfw subreddit_nsfw",
    "permalink": "permalink full_link link url",
    "flair": "link_flair_text flair link_flair flair_text",
    "name": "name fullname",
    "kind": "type kind data_type",
    "position": "structure",
    "thread_title": "link_title",
    "thread_author": "link_author",
    "crosspost_of": "crosspost_parent",
    "crossposts": "crosspost_parent_list",
    "distinguished": "distinguished",
    "removed_by_category": "removed_by_category",
    "_meta": "_meta",
    "was_deleted_later": "_meta.was_deleted_later",
    "was_initially_deleted": "_meta.was_initially_deleted",
}
_COMMENT, _POST = ("comment", "comm", "reply"), ("post", "submission", "thread")
_PREFIXED = {*FIELDS, "distinguished"}
_SHARED = ("subreddit", "over_18", "permalink", "retrieved_utc")  # the same for a post and its comments
_OF_POSTS = frozenset({"numcomments", "commsnum", "totalcomments", "isself", "upvoteratio"})
_OF_REDDIT = _OF_POSTS | {"subreddit", "linkid", "selftext", "createdutc", "permalink", "ups", "commentid"}
_NESTED = re.compile(r"(?:top|toplevel|all|post|child)?(?:comments|replies|children|responses)(?:list|data)?")
_NO_LINK = re.compile(r"parent|crosspost|author|user|media|thumbnail|flair|id$")
_COLUMN_NAME = re.compile(r"(?:[^\W\d][\w.:()-]{0,29}(?: [\w.()-]{1,15}){0,2})?")

DUMP_NAMES = frozenset(
    {"id", "linkid", "threadid", "conversationid", "parentid", "replyto", "title", "body", "selftext", "text"}
    | {"author", "authorname", "speaker", "createdutc", "timestamp", "created", "score", "ups", "over18"}
)
"""Names that leave no doubt. A value under another, such as `date`, may be no time at all."""

Columns = dict[str, list[str]]


@dataclass
class Layout:
    """How to read rows that have one set of columns."""

    columns: Columns
    """Field -> its columns, in order of preference."""
    names: dict[str, str]
    """Each of the row's columns, by its folded name."""
    passthrough: dict[str, str | None]
    """The recipe's name -> column."""
    of_comments: bool = False
    post: Layout | None = None
    """In a table of comments, how to read the post whose columns stand beside a comment's."""

    @property
    def has_text(self) -> bool:
        return "text" in self.columns

    @cached_property
    def body(self) -> str | None:
        """The column that only comments fill, unless they have a title."""
        return self.names.get("body")

    @cached_property
    def of_posts(self) -> bool:
        """Whether a row with a title is surely a post."""
        only_posts_text = all(_is_of_post(column) for column in self.columns.get("text", ()))
        return not self.of_comments and (only_posts_text or not _OF_POSTS.isdisjoint(self.names))

    @cached_property
    def is_reddits(self) -> bool:
        """Whether its rows look like Reddit's, so that short ids are taken for Reddit's too."""
        return "subreddit" in self.columns or not _OF_REDDIT.isdisjoint(self.names)

    @property
    def is_dumps(self) -> bool:
        """Whether even `c13` is Reddit's id here, as it was in 2005."""
        return "linkid" in self.names or "selftext" in self.names

    @property
    def is_from_r(self) -> bool:
        """Whether RedditExtractoR wrote it."""
        return "golds" in self.names or "dateutc" in self.names

    @cached_property
    def is_plain(self) -> bool:
        """Whether it names ids and texts as the dumps do."""
        used = (self.columns.get(field, ()) for field in ("id", "thread_id", "parent_id", "title", "text"))
        return (
            not self.of_comments
            and self.columns.keys().isdisjoint(("post_id", "kind", "thread_title", "position"))
            and self.names.keys().isdisjoint(("commsnum", "parent"))
            and not self.is_from_r
            and all(fold(column) in DUMP_NAMES for column in self.columns.get("author", ()))
            and all(fold(column) in DUMP_NAMES for columns in used for column in columns)
        )

    @cached_property
    def nested(self) -> list[str]:
        """The columns that may hold replies."""
        texts = self.columns.get("text", ())
        return [
            column for name, column in self.names.items() if _NESTED.fullmatch(name) and column not in texts
        ]

    @cached_property
    def used(self) -> list[str]:
        """The columns that give a field or are passed through."""
        used = [column for columns in self.columns.values() for column in columns]
        used += [*filter(None, self.passthrough.values()), *(self.post.used if self.post else ())]
        return list(dict.fromkeys(used))

    @cached_property
    def links(self) -> list[str]:
        """The columns that may hold a link to the record, the likeliest first."""
        used = set(self.used) - set(self.passthrough.values())
        others = [
            column for name, column in self.names.items() if not (column in used or _NO_LINK.search(name))
        ]
        return self.columns.get("permalink", []) + others

    @cached_property
    def permalinks(self) -> list[str]:
        """Those that lead to the record itself. A post's `url` may lead to any other thread."""
        beside_url = "url" in self.names and "structure" not in self.names
        return [
            column
            for column in self.columns.get("permalink", ())
            if fold(column).endswith(("permalink", "fulllink")) or (fold(column) == "link" and beside_url)
        ]


def find_layout(columns: Iterable[str], options: ReadOptions) -> Layout:
    """Match columns to fields. Where a source lacks the recipe's column, the usual names apply."""
    if unknown := sorted(set(options.columns) - set(FIELDS)):
        raise DiscorpusError(
            f"A column is mapped to '{unknown[0]}', which is not one of: {', '.join(FIELDS)}."
        )
    exact = [column for column in columns if isinstance(column, str)]
    names: dict[str, str] = {}
    for column in exact:
        names.setdefault(fold(column), column)

    def find(name: str) -> str | None:
        return name if name in exact else names.get(fold(name))

    mapped = {field: [given] for field, name in options.columns.items() if (given := find(name)) is not None}
    free = {name: column for name, column in names.items() if [column] not in mapped.values()}
    plain, comment, post = _by_prefix(free)
    if text := mapped.get("text"):  # No other text is read, and its name tells whose it is.
        for each in (plain, comment, post):
            each.pop("text", None)
        (comment if fold(text[0]).startswith("comment") else plain)["text"] = text
    passthrough = {name: find(name) for name in options.passthrough}
    is_joined = "text" in post and "text" in plain and not _is_of_post(plain["text"][0])
    is_joined |= "text" in post and "text" in plain and "id" in comment
    if not ("text" in comment or is_joined or ("id" in comment and not (text and _is_of_post(text[0])))):
        return Layout(_one_kind(plain, post) | mapped, names, passthrough)
    own, posts = _two_kinds(plain, comment, post)
    return Layout(own | mapped, names, passthrough, True, Layout(posts, names, passthrough))


def _by_prefix(free: Mapping[str, str]) -> tuple[Columns, Columns, Columns]:
    """The columns that have no prefix, those that are named as a comment's, and those named as a post's."""
    plain, comment, post = (
        {
            field: found
            for field, names in table.items()
            if (found := [free[name] for name in names if name in free])
        }
        for table in _TABLES
    )
    # Beside `text` alone, `comment` is as likely to be a remark on it.
    is_remark = not comment and not {"title"} & plain.keys() and {"text", "body"} & free.keys()
    if "comment" in free and "text" not in comment and not is_remark:
        comment["text"] = [free["comment"]]
    if "post" in free and not any("text" in each for each in (plain, post)):
        post["text"] = [free["post"]]
    if "comments" in free and len(free.keys() - {"", "unnamed:0"}) == 1:
        comment["text"] = [free["comments"]]
    if "submission" in free and "id" not in post:  # Bulk Downloader
        post["id"] = [free["submission"]]
    if "structure" in free and "user" in free and "author" in free:  # RedditExtractoR 2 and vosonSML
        comment["author"], post["author"] = [free["user"]], [free["author"]]
        plain["permalink"] = plain.get("permalink", [])[::-1]
    return plain, comment, post


def _one_kind(plain: Columns, post: Columns) -> Columns:
    """A row is a post or a comment. What is named as a post's is then its own, or else its thread's."""
    own = dict(plain)
    for field, columns in post.items():
        if field == "id":
            own["post_id"] = columns
        elif field == "author" and ("author" in plain or fold(columns[0]).startswith("thread")):
            own["thread_author"] = columns
        elif field == "title" and not all(map(_is_of_post, plain.get("text", ()))):
            own["thread_title"] = columns
        else:
            own[field] = own.get(field, []) + columns
    return own


def _two_kinds(plain: Columns, comment: Columns, post: Columns) -> tuple[Columns, Columns]:
    """Share the columns between a comment and its post. Those with no prefix go to the side without."""
    own, posts = dict(comment), dict(post)
    texts = plain.pop("text", [])
    if "text" not in own:
        own["text"] = [each for each in texts if not _is_of_post(each)] or texts or posts.pop("text", [])
    is_posts_row = "text" in comment and "text" not in post and bool(texts)
    if posts_text := posts.get("text") or [column for column in texts if column not in own["text"]]:
        posts["text"] = posts_text
    if not own["text"]:
        del own["text"]
    of_comments = {"thread_id", "parent_id", "kind", *(("position", "id") if "position" in plain else ())}
    for field, columns in plain.items():
        if field in _SHARED:
            own[field], posts[field] = own.get(field, []) + columns, posts.get(field, []) + columns
        elif field in ("title", "flair"):
            posts.setdefault(field, columns)
        elif field in of_comments or field in post:
            own.setdefault(field, columns)
        elif is_posts_row or field in comment or (field == "id" and "title" in plain):
            posts[field] = columns
        else:
            own[field] = columns
    for field in _SHARED:
        if field in posts:
            own[field] = list(dict.fromkeys(own.get(field, []) + posts[field]))
    for field, name in (("id", "post_id"), ("title", "thread_title"), ("author", "thread_author")):
        if field in posts:
            own[name] = posts[field]
    if "id" not in posts and "thread_id" in own:
        posts["id"] = own["thread_id"]
    return own, posts


def _is_of_post(column: str) -> bool:
    return fold(column).startswith((*_POST, "selftext"))


def _table(prefixes: tuple[str, ...]) -> dict[str, list[str]]:
    table = {
        field: [fold(prefix + name) for prefix in prefixes for name in names.split()]
        for field, names in _NAMES.items()
        if field in _PREFIXED or not prefixes[0]
    }
    if prefixes == _POST:
        table["id"].remove("threadid")
        table["permalink"].append("linkpermalink")
    return table


_TABLES = [_table(prefixes) for prefixes in (("",), _COMMENT, _POST)]
TEXT_NAMES = frozenset(name for table in _TABLES for name in table["text"]) | {"comment"}


def no_text_column(columns: Iterable[object], options: ReadOptions) -> str:
    """The cause and the remedy when nothing holds the text."""
    expected = options.columns.get("text", "body, selftext or text")
    names = [str(column) for column in columns]
    if not all(map(_COLUMN_NAME.fullmatch, names)):  # They may be a post's words.
        return (
            f"no column is named {expected}; add a header that names the text column, or map it in the recipe"
        )
    found = ", ".join(names[:20]) or "nothing"
    return f"no column is named {expected} (found {found}); rename the text column or map it in the recipe"
