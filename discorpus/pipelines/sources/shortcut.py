"""Reading a row that needs no repair, as nearly all of a dump's do, in less time.

It must give what `Normaliser` gives by its general way, which a test checks on random rows.
"""

from collections.abc import Callable
from functools import lru_cache

from discorpus.pipelines.sources.dates import Dates
from discorpus.pipelines.sources.fields import Layout
from discorpus.pipelines.sources.ids import FULL_NAME, Ids, Row, full_names
from discorpus.pipelines.sources.record import Record
from discorpus.pipelines.sources.values import (
    BYTES_STARTS,
    NO_ACCOUNT,
    PLACEHOLDERS,
    is_removed,
    to_account,
    to_flag,
    to_nested,
    to_score,
    to_subreddit,
)
from discorpus.schemas.json_lines import MAX_RECORD_BYTES
from discorpus.schemas.reddit import read_link

_STRINGS = ("id", "thread_id", "parent_id", "name", "subreddit", "title", "author", "flair", "text")
_OTHERS = (
    "created_utc",
    "score",
    "retrieved_utc",
    "over_18",
    "distinguished",
    "removed_by_category",
    "_meta",
)
_FIELDS = (*_STRINGS, *_OTHERS)
_ABSENT = "\0"  # a name that no column has
_REPAIRED = PLACEHOLDERS | (NO_ACCOUNT - {"[deleted]"}) | {0}
UNUSUAL = (ValueError, TypeError, AttributeError)
_BLANKS = PLACEHOLDERS | {None, ""}
_subreddit = lru_cache(maxsize=100_000, typed=True)(to_subreddit)


def shortcut(layout: Layout, ids: Ids, dates: Dates) -> Callable[[Row], Record | None]:
    """A function that gives a row's record, or None if anything about the row needs a closer look.

    At a value of an unusual type, it may raise one of UNUSUAL instead.
    """
    columns = layout.columns
    strings, others = ([columns.get(field, [_ABSENT])[0] for field in each] for each in (_STRINGS, _OTHERS))
    preferred = [columns[field][0] for field in _FIELDS if len(columns.get(field, ())) > 1]
    rare = layout.nested + [columns[field][0] for field in columns.keys() - {*_FIELDS, "permalink"}]
    links, body, of_posts = layout.links, layout.body or _ABSENT, layout.of_posts
    permalinks, is_reddits, to_time = layout.permalinks, ids.is_reddits, dates.to_time

    def read(row: Row) -> Record | None:
        get = row.get
        own, thread, parent, name, subreddit, title, author, flair, text = map(get, strings)
        created, score, retrieved, over_18, distinguished, removal, meta = map(get, others)
        if (rare and any(map(get, rare))) or (preferred and not _BLANKS.isdisjoint(map(get, preferred))):
            return None
        if type(text) is not str or not (
            4 < len(text) < MAX_RECORD_BYTES or (len(text) < 5 and text not in PLACEHOLDERS)
        ):
            return None
        if text.startswith(BYTES_STARTS) or (title and title.startswith(BYTES_STARTS)):
            return None
        if not _REPAIRED.isdisjoint((own, thread, parent, subreddit, title, author, flair)):
            return None
        if author == "[deleted]" or not author:
            author = None
        elif not author.isidentifier() and to_account(author) != author:
            return None
        if (title is not None and type(title) is not str) or (name and name[3:] != own):
            return None
        own, thread, parent = own and own.strip(), thread and thread.strip(), parent and parent.strip()
        if parent and (parent == own or "/" in parent):
            return None
        is_own = bool(own) and not is_reddits(own or "", layout) and not (name and name.startswith(FULL_NAME))
        subreddit = subreddit and _subreddit(subreddit)
        if links and not (thread and subreddit and own and not is_own):
            is_post = (
                own and (not is_own or (permalinks and own.isdecimal())) and of_posts and title and not parent
            )
            for column in links:
                if type(link := row[column]) is str and "/" in link:
                    _, is_its, slug = link.partition(f"/comments/{own}/")
                    if is_post and is_its and "/" not in slug[:-1]:
                        subreddit = subreddit or read_link(link).subreddit  # type: ignore[union-attr]
                        is_own = False
                        break
                    if column in permalinks or read_link(link):
                        return None
        if type(created) is not int or not 0 <= created < 2**32:
            created = to_time(created)
            if created is None and others[0] in preferred:
                return None
        if type(score) is not int or not -(2**32) < score < 2**32:
            score = to_score(score)
            if score is None and others[1] in preferred:
                return None
        is_comment = parent and parent[:3] in FULL_NAME and not (name and name[:3] == "t3_")
        if is_comment and thread and thread[:3] == "t3_" and own and own.isalnum():
            full, root = "t1_" + own, thread
        elif own and not (thread or parent) and own.isalnum() and (not name or name[:3] in FULL_NAME):
            full = root = name or ("t3_" if title or get(body) is None else "t1_") + own
            parent = None
        else:
            found = {
                "id": own or None,
                "thread_id": thread or None,
                "parent_id": parent or None,
                "name": name,
                "text": text,
            }
            if title:
                found["title"] = title
            full, root, parent = full_names(found, row, get(body) is not None)
        record = Record(
            id=full,
            thread_id=root,
            parent_id=parent,
            text=text,
            subreddit=subreddit or None,
            title=title or None,
            author=author,
            created_utc=created,
            score=score,
            bot=distinguished == "moderator" and full.startswith("t1_"),
        )
        if retrieved is not None:
            record.retrieved_utc = to_time(retrieved)
        if over_18 is not None:
            record.over_18 = over_18 if type(over_18) is bool else to_flag(over_18)
        if flair is not None:
            record.flair = flair.strip() or None
        if is_own:
            record.own_id = True
        if root == full:
            record.own_thread = is_own
        elif thread and not thread.startswith(FULL_NAME):
            record.own_thread = not is_reddits(thread, layout)
        if meta or removal:
            marks = {"removed_by_category": removal, **dict(to_nested(meta) or {})}
            record.removed = is_removed(marks)
            record.retrieved_utc = to_time(marks.get("retrieved_2nd_on")) or record.retrieved_utc
        return record

    return read if layout.is_plain and layout.has_text else lambda row: None
