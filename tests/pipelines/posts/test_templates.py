import pyarrow as pa
import pytest

from discorpus.pipelines.posts.selection.templates import templated
from discorpus.pipelines.storage import grouping
from discorpus.pipelines.storage.parquet import write_parquet

SCHEMA = pa.schema([("author", pa.string()), ("_id_key", pa.uint64()), ("_template", pa.uint64())])
BOTS = [
    *[("opens alike", number, 2**63 + number) for number in (1, 2, 3)],
    ("opens alike", 4, 8),
    *[("closes alike", number, number << 32) for number in (40, 41, 42)],
]
PEOPLE = [
    *[("habit", number, 7) for number in (5, 6, 7)],
    *[("habit", number, number << 32 | number) for number in range(10, 15)],
    *[("in three dumps", 20, 9)] * 3,
    *[("plain name", number, None) for number in range(30, 35)],
]


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("group_rows", [4, 1000])
def test_only_repeated_templates_are_dropped_in_any_order(tmp_path, monkeypatch, order, group_rows):
    monkeypatch.setattr(grouping, "GROUP_ROWS", group_rows)
    rows = (BOTS + PEOPLE)[::order]
    chunks = [rows[0::2], [], rows[1::2]]
    parts = [tmp_path / f"{number}.parquet" for number in range(3)]
    for part, chunk in zip(parts, chunks, strict=True):
        write_parquet(
            part, pa.Table.from_pylist([dict(zip(SCHEMA.names, row, strict=True)) for row in chunk], SCHEMA)
        )
    dropped = [chunks[at // grouping.FILE_ROWS][at % grouping.FILE_ROWS] for at in templated(parts, tmp_path)]
    assert sorted(dropped) == sorted(BOTS)
