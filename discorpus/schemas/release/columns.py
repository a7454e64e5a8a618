"""The columns of a corpus of posts."""

from collections.abc import Mapping

import pyarrow as pa

EDUS = pa.list_(pa.struct([("start", pa.int32()), ("end", pa.int32())]))
TREE = pa.list_(
    pa.struct(
        [
            ("first", pa.int32()),
            ("split", pa.int32()),
            ("last", pa.int32()),
            ("path", pa.string()),
            ("relation", pa.string()),
            ("nuclearity", pa.string()),
            ("confidence", pa.float32()),
            ("label", pa.string()),
        ]
    )
)
KEYPHRASES = pa.list_(
    pa.struct(
        [
            ("text", pa.string()),
            ("start", pa.int32()),
            ("end", pa.int32()),
            ("score", pa.float32()),
            ("edu", pa.int32()),
        ]
    )
)
CONNECTIVES = pa.list_(
    pa.struct(
        [
            ("start", pa.int32()),
            ("end", pa.int32()),
            ("sense", pa.string()),
            ("arg1_start", pa.int32()),
            ("arg1_end", pa.int32()),
            ("arg2_start", pa.int32()),
            ("arg2_end", pa.int32()),
            ("confidence", pa.float32()),
        ]
    )
)
OMITTED = pa.list_(pa.struct([("at", pa.int32()), ("kind", pa.string())]))

RECORD_COLUMNS = pa.schema(
    [
        ("id", pa.string()),
        ("thread_id", pa.string()),
        ("parent_id", pa.string()),
        ("subreddit", pa.string()),
        ("title", pa.string()),
        ("author", pa.string()),
        ("created_utc", pa.timestamp("us", "UTC")),
        ("score", pa.int64()),
        ("text", pa.string()),
    ]
)
ANNOTATION_COLUMNS = pa.schema(
    [("edus", EDUS), ("tree", TREE), ("keyphrases", KEYPHRASES), ("connectives", CONNECTIVES)]
)
THREAD_COLUMNS = pa.schema([("flair", pa.string()), ("depth", pa.int32()), ("parent_text", pa.string())])
CONTEXT_COLUMNS = pa.schema([("omitted", OMITTED)])
POST_COLUMNS = pa.schema([*RECORD_COLUMNS, *ANNOTATION_COLUMNS, *THREAD_COLUMNS, *CONTEXT_COLUMNS])

EXTRA_TYPES = {
    "string": pa.string(),
    "int": pa.int64(),
    "float": pa.float64(),
    "bool": pa.bool_(),
    "strings": pa.list_(pa.string()),
}


def extra_columns(types: Mapping[str, str]) -> pa.Schema:
    """Columns that a recipe passes through from the sources, given their names and `EXTRA_TYPES` keys."""
    return pa.schema([(name, EXTRA_TYPES[kind]) for name, kind in types.items()])


def release_columns(types: Mapping[str, str]) -> pa.Schema:
    """Ours, and then the recipe's. One of those with a name from THREAD_COLUMNS replaces ours."""
    return pa.schema(
        [*(column for column in POST_COLUMNS if column.name not in types), *extra_columns(types)]
    )


def recipe_columns(schema: pa.Schema) -> list[str]:
    """Those that the recipe added, which come last. One can have a name that is now ours."""
    is_format_1 = schema.field("tree").type.value_type.get_field_index("label") < 0
    return schema.names[schema.names.index("keyphrases" if is_format_1 else "omitted") + 1 :]
