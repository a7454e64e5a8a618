"""The standoff form: what stands in for each column of a release, and for each of its settings.

Text is left out unless it is listed here as harmless, so a column or a setting that is added later is safe.
"""

import hashlib
import re
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.posts.keys import key
from discorpus.pipelines.posts.records.ids import without_scope
from discorpus.schemas.reddit import CORPUS_NAME
from discorpus.schemas.release.columns import KEYPHRASES
from discorpus.schemas.release.manifest import Manifest, SourceEntry

KIND = "standoff"
IDS = ("id", "thread_id", "parent_id")
EXTRA, CHECKSUM = "extra_", "_checksum"
"""They mark a column that a recipe added, and one that stands for a text."""
ADDED = pa.schema([("split", pa.string()), ("characters", pa.int32()), ("thread_deleted", pa.bool_())])
SPANS = pa.list_(pa.struct([field for field in KEYPHRASES.value_type if field.name != "text"]))
WITHHELD = "(withheld)"

_NOT_WORDS = (*IDS, "subreddit", "author")
# Reddit's own ids, numbers, and hashes. Any other id is a user's, and can be a name or a title.
_PLAIN_ID = r"^t[13]_([0-9a-z]{1,8}|\d+|#?[0-9a-f]{16})(~\d+)?$"
_SUBREDDIT = re.compile(r"u_[0-9a-f]{16}|(?![uU]_)[A-Za-z0-9][\w.:-]{0,29}", re.ASCII)
_MONTHLY_DUMP = re.compile(r"R[CS]_(v2_)?\d{4}-\d\d(\.(jsonl|ndjson|json|zst|bz2|xz|gz))*")
_SUBREDDITS_DUMP = re.compile(r"(?:r_)?(\w+)_(?:comments|submissions|posts)(?:\.(?:jsonl|ndjson|zst))*")
_HARMLESS_SETTING = re.compile(
    r"parser|tagger|cleaning\.\w+|filters\.(since|before|kinds|keywords_in)|splits\.column"
    r"|columns\.(rename|keep)\..+|task\.name"
)


def standoff_schema(release: pa.Schema, extras: Collection[str]) -> pa.Schema:
    """Column for column, and then `ADDED`."""

    def stand_in(field: pa.Field) -> pa.Field:
        if field.name in extras:
            return field.with_name(EXTRA + field.name)
        if field.name == "keyphrases":
            return field.with_type(SPANS)
        if holds_words(field.type) and field.name not in _NOT_WORDS:
            return pa.field(field.name + CHECKSUM, pa.string())
        return field

    return pa.schema([*map(stand_in, release), *ADDED])


def holds_words(kind: pa.DataType) -> bool:
    return kind in (pa.string(), pa.list_(pa.string()))


def text_checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def with_items(lists: pa.ListArray, fields: dict[str, pa.Array], kind: pa.ListType) -> pa.ListArray:
    """Lists of the same lengths, whose items are made of the `fields` that `kind` names."""
    items = pa.StructArray.from_arrays(
        [fields[field.name] for field in kind.value_type], fields=list(kind.value_type)
    )
    return pa.ListArray.from_arrays(pc.subtract(lists.offsets, lists.offsets[0]), items, kind)


def item_fields(lists: pa.ListArray) -> dict[str, pa.Array]:
    items = lists.flatten()
    return dict(zip((field.name for field in items.type), items.flatten(), strict=True))


def are_plain(ids: pa.Array) -> pa.Array:
    return pc.match_substring_regex(ids, _PLAIN_ID).fill_null(True)


def public_ids(ids: pa.Array) -> pa.Array:
    """`t3_letter-to-bob~2` becomes `t3_#`, its key in hexadecimal, and `~2`."""
    own = pc.invert(are_plain(ids))
    hidden = [
        f"{'t1' if name[:2] == 't1' else 't3'}_#{id_key(name):016x}{scope_of(name)}"
        for name in ids.filter(own).to_pylist()
    ]
    return pc.replace_with_mask(ids, own, pa.array(hidden, pa.string()))


def id_key(name: str) -> int:
    """By this a reader's record is found. A source's suffix depends on the others, and so is no part."""
    if "~" in name:
        name = without_scope(name)
    return int(name[4:], 16) if is_hidden(name) else key(name)


def id_keys(ids: pa.Array) -> np.ndarray:
    """0 for a null."""
    distinct = ids.dictionary_encode()
    keys = pa.array(map(id_key, distinct.dictionary.to_pylist()), pa.uint64())
    return keys.take(distinct.indices).fill_null(0).to_numpy()


def is_hidden(name: str) -> bool:
    return name[3:4] == "#" and re.match(_PLAIN_ID, name) is not None


def scope_of(name: str) -> str:
    return name[len(without_scope(name)) :]


def public_subreddits(names: pa.Array) -> pa.Array:
    """Null for a profile whose account is not hashed, as format 1 could leave it, and for free text."""
    public = [name for name in names.unique().drop_null().to_pylist() if _SUBREDDIT.fullmatch(name)]
    return pc.if_else(pc.is_in(names, pa.array(public, pa.string())), names, None)


def public_manifest(manifest: Manifest, subreddits: Collection[str]) -> Manifest:
    """Without what people can name after an account, or fill with words. `subreddits` are the rows'."""
    known = {name.lower() for name in subreddits}
    models = {
        role: {"name": model.get("name")} if role in ("parser", "tagger") else {}
        for role, model in manifest.models.items()
    }
    return replace(
        manifest,
        previous=None,
        recipe=_public_setting("", manifest.recipe),
        models={
            role: models[role] | {"fingerprint": manifest.models[role]["fingerprint"]} for role in models
        },
        sources=[_public_source(number, each, known) for number, each in enumerate(manifest.sources, 1)],
        former_fingerprints=[],
    )


def _public_setting(place: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _public_setting(f"{place}.{name}".lstrip("."), each) for name, each in value.items()}
    if isinstance(value, list):
        return [_public_setting(place, each) for each in value]
    if not isinstance(value, str) or _HARMLESS_SETTING.fullmatch(place):
        return value
    return value if place.endswith("subreddits") and _SUBREDDIT.fullmatch(value) else WITHHELD


def _public_source(number: int, source: SourceEntry, subreddits: set[str]) -> SourceEntry:
    """A name stays only if it tells readers which public file to get."""
    name = source.name
    if CORPUS_NAME.fullmatch(name.removesuffix(".zip")):
        subreddit = name.removesuffix(".zip").partition("-")[2]
    else:
        subreddit = dump[1] if (dump := _SUBREDDITS_DUMP.fullmatch(name)) else ""
    is_public = _MONTHLY_DUMP.fullmatch(name) or subreddit.lower() in subreddits
    return source if is_public else replace(source, name=f"source {number}")
