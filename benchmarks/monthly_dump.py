"""A made-up month of comments, with the fields of a comment of 2024 and a 2 GiB window.

python benchmarks/monthly_dump.py TEXTS RC_2024-02.zst [--records 3000000]

Each text is drawn word by word from the records of TEXTS, so no two are alike, and Markdown, links and
entities are as common as there.
"""

import argparse
import json
import random
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from numpy import base_repr
from xopen import zstd

from discorpus.pipelines.sources import ReadOptions, Record, find_sources

START, SECONDS = 1_706_745_600, 29 * 86_400
SUBREDDITS, AUTHORS, OPEN_THREADS = 5_000, 500_000, 20_000

_NULLS = """approved_at_utc approved_by associated_award author_flair_background_color author_flair_css_class
    author_flair_template_id author_flair_text author_flair_text_color banned_at_utc banned_by
    collapsed_because_crowd_control collapsed_reason collapsed_reason_code comment_type distinguished likes
    mod_note mod_reason_by mod_reason_title removal_reason top_awarded_type unrepliable_reason"""
_FALSE = """archived author_is_blocked author_patreon_flair author_premium can_gild can_mod_post collapsed
    edited is_submitter locked saved score_hidden stickied"""
_LISTS = "all_awardings author_flair_richtext awarders mod_reports report_reasons treatment_tags user_reports"
_ZEROS = "controversiality downs gilded num_reports total_awards_received"
_FIELDS = {
    **dict.fromkeys(_NULLS.split(), "null"),
    **dict.fromkeys(_FALSE.split(), "false"),
    **dict.fromkeys(_LISTS.split(), "[]"),
    **dict.fromkeys(_ZEROS.split(), "0"),
    **dict.fromkeys(("no_follow", "send_replies"), "true"),
    **dict.fromkeys(("created", "created_utc"), "%(time)d"),
    **dict.fromkeys(("retrieved_on", "updated_on"), "%(retrieved)d"),
    **dict.fromkeys(("score", "ups"), "%(score)d"),
    "_meta": '{"retrieved_2nd_on":%(again)d}',
    "author": '"user_%(author)x"',
    "author_flair_type": '"text"',
    "author_fullname": '"t2_%(author)x"',
    "body": "%(body)s",
    "gildings": "{}",
    "id": '"%(id)s"',
    "link_id": '"t3_%(thread)s"',
    "name": '"t1_%(id)s"',
    "parent_id": '"%(parent)s"',
    "permalink": '"/r/sub%(subreddit)d/comments/%(thread)s/%(slug)s/%(id)s/"',
    "replies": '""',
    "subreddit": '"sub%(subreddit)d"',
    "subreddit_id": '"t5_%(subreddit)x"',
    "subreddit_name_prefixed": '"r/sub%(subreddit)d"',
    "subreddit_type": '"public"',
}
_LINE = "{" + ",".join(f'"{name}":{value}' for name, value in sorted(_FIELDS.items())) + "}\n"


def lines(words: list[str], records: int) -> Iterator[bytes]:
    draw, plain = random.Random(0), [word.lower() for word in words if word.isascii() and word.isalpha()]
    threads: deque[tuple[str, int, str, list[str]]] = deque(maxlen=OPEN_THREADS)
    for number in range(records):
        if not threads or draw.random() < 0.07:
            name, slug = base_repr(36**6 + number, 36).lower(), "_".join(draw.choices(plain, k=7))
            threads.appendleft((name, draw.randrange(SUBREDDITS), slug, []))
        thread, subreddit, slug, comments = threads[int(len(threads) * draw.random() ** 3)]
        name, time = base_repr(20 * 36**6 + number, 36).lower(), START + number * SECONDS // records
        is_reply = comments and draw.random() < 0.6
        text = " ".join(draw.choices(words, k=1 + min(int(draw.lognormvariate(3.1, 1)), 1500)))
        values = {
            "id": name,
            "thread": thread,
            "parent": f"t1_{draw.choice(comments)}" if is_reply else f"t3_{thread}",
            "subreddit": subreddit,
            "slug": slug,
            "author": draw.randrange(AUTHORS) * 7919,
            "time": time,
            "retrieved": time + draw.randrange(30),
            "again": time + 129_600 + draw.randrange(30),
            "score": int(draw.paretovariate(1)),
            "body": json.dumps("[deleted]" if draw.random() < 0.05 else text),
        }
        comments.append(name)
        yield (_LINE % values).encode()


def write_dump(texts: Path, target: Path, records: int) -> None:
    (source,) = find_sources([texts], texts.parent)
    said = (item.text for item in source.read(ReadOptions()) if isinstance(item, Record))
    words = [word for text in said for word in text.split(" ")]
    with zstd.open(target, "wb", options={zstd.CompressionParameter.window_log: 31}) as file:
        file.writelines(lines(words, records))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("texts", type=Path, metavar="TEXTS")
    parser.add_argument("target", type=Path, metavar="DUMP")
    parser.add_argument("--records", type=int, default=3_000_000)
    write_dump(**vars(parser.parse_args()))
