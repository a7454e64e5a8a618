"""Made-up posts that any sensible parser splits into several EDUs, and that resemble no other."""

import json
import random

NOUNS = [
    "garden",
    "river",
    "teacher",
    "window",
    "market",
    "engine",
    "letter",
    "doctor",
    "kitchen",
    "bridge",
    "farmer",
    "camera",
    "island",
    "ticket",
    "museum",
    "bottle",
    "street",
    "winter",
    "coffee",
    "pencil",
    "forest",
    "driver",
    "mirror",
    "castle",
    "basket",
    "singer",
    "jacket",
    "harbour",
]
VERBS = [
    "found",
    "painted",
    "moved",
    "watched",
    "opened",
    "cleaned",
    "bought",
    "visited",
    "noticed",
    "repaired",
    "sold",
    "described",
]
ADJECTIVES = [
    "old",
    "quiet",
    "bright",
    "small",
    "heavy",
    "strange",
    "cheap",
    "famous",
    "broken",
    "narrow",
    "warm",
    "empty",
]
JANUARY, DAY = 1_704_067_200, 86_400


def text(seed, sentences=3):
    pick = random.Random(seed).choice

    def clause():
        return f"{pick(ADJECTIVES)} {pick(NOUNS)} {pick(VERBS)} the {pick(ADJECTIVES)} {pick(NOUNS)}"

    return " ".join(f"The {clause()}, because the {clause()}." for _ in range(sentences))


def post(number, **fields):
    return {
        "id": f"p{number}",
        "subreddit": "garden",
        "author": f"writer_{number}",
        "created_utc": JANUARY + number * 60,
        "score": number,
        "title": f"Question number {number}",
        "selftext": text(f"p{number}"),
    } | fields


def comment(number, thread, **fields):
    return {
        "id": f"c{number}",
        "link_id": f"t3_p{thread}",
        "parent_id": f"t3_p{thread}",
        "subreddit": "garden",
        "author": f"reader_{number}",
        "created_utc": JANUARY + DAY + number * 60,
        "score": number,
        "body": text(f"c{number}"),
    } | fields


def threads(count, start=0, **fields):
    """A post and a comment for each."""
    numbers = range(start, start + count)
    return [post(n, **fields) for n in numbers] + [comment(n, n, **fields) for n in numbers]


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (record if isinstance(record, str) else json.dumps(record) for record in records)
    path.write_text("".join(line + "\n" for line in lines))
    return path


def rows(release):
    """Every row by id, with its split."""
    splits = ("train", "validation", "test")
    return {row["id"]: row | {"split": split} for split in splits for row in release.rows(split)}


def dropped(release):
    counts = release.manifest.counts
    assert counts.read == counts.kept + sum(counts.dropped.values())
    assert counts.kept == release.manifest.rows()
    return {reason: count for reason, count in counts.dropped.items() if count}
