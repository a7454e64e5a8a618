"""Whether the ids, offsets and trees in a shard of a standoff form make sense."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.standoff import form
from discorpus.schemas.relations import FINE_LABELS
from discorpus.schemas.tree import NUCLEARITIES, RELATIONS


def first_fault(table: pa.Table) -> str | None:
    return next(_faults(table), None)


def _faults(table: pa.Table) -> Iterator[str]:
    """Each check relies on those before it having passed."""
    columns = {name: table[name].combine_chunks() for name in table.column_names}
    lists = {name: column for name, column in columns.items() if pa.types.is_list(column.type)}
    lists = {name: column for name, column in lists.items() if not name.startswith(form.EXTRA)}
    for name in ("id", "thread_id", "text_checksum", "characters", "thread_deleted", *lists):
        if columns[name].null_count:
            yield f"{name} has a null"
    if not all(pc.all(form.are_plain(columns[name]), min_count=0).as_py() for name in form.IDS):
        yield "an id is neither Reddit's nor a hash"

    items = {name: form.item_fields(column) for name, column in lists.items()}
    rows = {name: pc.list_parent_indices(column).to_numpy() for name, column in lists.items()}
    numbers: dict[str, dict[str, np.ndarray]] = {name: {} for name in lists}
    for name, fields in items.items():
        for field, values in fields.items():
            if pa.types.is_integer(values.type):
                if values.null_count or (values.to_numpy() < 0).any():
                    yield f"{name} has a null or negative {field}"
                numbers[name][field] = values.to_numpy()

    characters, sizes = columns["characters"].to_numpy(), pc.list_value_length(lists["edus"]).to_numpy()
    for name, offsets in numbers.items():
        for field in offsets.keys() - {"first", "split", "last", "edu"}:
            start = offsets.get(field.replace("end", "start"), 0)
            if ((offsets[field] < start) | (offsets[field] > characters[rows[name]])).any():
                yield f"{name} has a range that does not lie in the text"
    starts, ends = numbers["edus"]["start"], numbers["edus"]["end"]
    if (starts == ends).any() or ((starts[1:] < ends[:-1]) & (np.diff(rows["edus"]) == 0)).any():
        yield "its EDUs are empty, overlap or are out of order"
    if (numbers["keyphrases"]["edu"] >= sizes[rows["keyphrases"]]).any():
        yield "a keyphrase is in an EDU that the text lacks"
    if (pc.list_value_length(lists["tree"]).to_numpy() != sizes - 1).any() or not _are_trees(
        numbers["tree"], items["tree"]["path"], rows["tree"], sizes
    ):
        yield "a tree does not fit its EDUs"
    for field, known in {
        "relation": RELATIONS,
        "nuclearity": NUCLEARITIES,
        "label": (*FINE_LABELS, None),
    }.items():
        if field in items["tree"] and not set(items["tree"][field].unique().to_pylist()) <= set(known):
            yield f"a tree has an unknown {field}"


def _are_trees(nodes: dict[str, np.ndarray], paths: pa.Array, rows: np.ndarray, sizes: np.ndarray) -> bool:
    """In pre-order, a node's left child follows it, and its right child follows the left one's subtree."""
    first, split, last = nodes["first"], nodes["split"], nodes["last"]
    if paths.null_count or not ((first <= split) & (split < last) & (last < sizes[rows])).all():
        return False

    def are_at(
        places: np.ndarray, firsts: np.ndarray | int, lasts: np.ndarray, steps: pa.Array | str
    ) -> bool:
        return bool(
            (places < len(first)).all()
            and ((first[places] == firsts) & (last[places] == lasts)).all()
            and pc.all(pc.equal(paths.take(places), steps), min_count=0).as_py()
        )

    def below(parents: np.ndarray, step: str) -> pa.Array:
        return pc.binary_join_element_wise(paths.take(parents), step, "")

    roots = np.flatnonzero(np.diff(rows, prepend=-1))
    left, right = np.flatnonzero(first < split), np.flatnonzero(split + 1 < last)
    return (
        are_at(roots, 0, sizes[rows[roots]] - 1, "")
        and are_at(left + 1, first[left], split[left], below(left, "L"))
        and are_at(right + 1 + (split - first)[right], split[right] + 1, last[right], below(right, "R"))
    )
