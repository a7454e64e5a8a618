"""How Reddit's things are named: in links, in recipes and in the columns of people's files."""

import re
from functools import lru_cache
from typing import NamedTuple

FIELDS = (
    *("id", "thread_id", "parent_id", "subreddit", "title", "author", "created_utc", "score"),
    *("retrieved_utc", "text", "over_18", "permalink", "flair"),
)
"""What a recipe can map to a source's column."""
AUTHOR_COLUMNS = ("author", "author_name", "speaker", "username", "user", "redditor", "author_username")
CORPUS_NAME = re.compile(r"subreddit-[A-Za-z0-9][A-Za-z0-9_.]{0,40}|reddit-corpus-small")
"""ConvoKit's Reddit corpora."""

_SEPARATORS = re.compile(r"^data\.|[\s_.()-]+")
_SITE = r"(?:https?://)?(?:[\w-]+\.)?reddit\.com"
_LINK = re.compile(
    rf"(?:{_SITE}|(?=/?r/|/u(?:ser)?/|/comments/))"
    r"(?:/?r/(?P<subreddit>[\w.:-]+)|/u(?:ser)?/(?P<profile>[\w-]+)(?=/comments/))?"
    r"(?:/(?:comments|gallery)/(?P<thread>[a-z0-9]+)(?:/(?P<slug>[^/?#\s]*)(?:/(?P<comment>[a-z0-9]+)\b)?)?)?"
    r"(?:[/?#.]\S*)?|(?:https?://)?redd\.it/(?P<short>[a-z0-9]+)/?",
    re.IGNORECASE,
)
_PLACE = re.compile(rf"(?:{_SITE})?/?(r|u|user)/([^/]*).*", re.IGNORECASE)
_PERSONAL = re.compile(
    rf"(?:comment|post|submission|thread|link|parent|crosspost)?"
    rf"(?:{'|'.join(AUTHOR_COLUMNS).replace('_', '')}|authorfullname|commenter)|ip(?:address)?"
)


class Link(NamedTuple):
    """What a link to Reddit names. Ids have no prefix, and `slug` is made from the thread's title."""

    subreddit: str | None
    thread: str | None
    comment: str | None
    slug: str | None


def read_link(text: str) -> Link | None:
    """None unless all of `text` is one link to a subreddit, a post or a comment."""
    if not (match := _LINK.fullmatch(text.strip())):
        return None
    subreddit, profile, thread, slug, comment, short = match.groups()
    if not (subreddit or thread or short):
        return None
    thread = thread or short
    return Link(
        f"u_{profile}" if profile else subreddit, thread and thread.lower(), comment and comment.lower(), slug
    )


@lru_cache(maxsize=4096)
def fold(column: str) -> str:
    """One spelling for `created_utc`, `Created (UTC)`, `createdUtc` and pandas' `data.created_utc`."""
    return _SEPARATORS.sub("", column).lower()


def is_personal(column: str) -> bool:
    """Whether a column of this name holds accounts' names or IP addresses."""
    return bool(_PERSONAL.fullmatch(fold(column)))


def bare_subreddit(name: str) -> str:
    """Without `r/`. The posts on the profile `u/name` are in the subreddit `u_name`."""
    name = name.strip()
    if "/" not in name:
        return name
    if place := _PLACE.fullmatch(name):
        return place[2] if place[1].lower() == "r" else f"u_{place[2]}"
    return name.strip("/")


def subreddit_name(name: str) -> str:
    """One spelling for each way in which people type it."""
    return bare_subreddit(name.lower())
