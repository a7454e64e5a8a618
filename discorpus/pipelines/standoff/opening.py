"""Opening a standoff form. It comes from a stranger, so nothing in it is used before it has been checked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from discorpus.pipelines.recipe import Columns
from discorpus.pipelines.standoff import form
from discorpus.pipelines.storage.shards import is_intact
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.relations import FINE_LABELS
from discorpus.schemas.release.columns import CONTEXT_COLUMNS, EXTRA_TYPES, POST_COLUMNS, RECORD_COLUMNS, TREE
from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS, Manifest, Shard, read_manifest
from discorpus.schemas.tree import NUCLEARITIES, RELATIONS

_SHARD = re.compile(rf"({'|'.join(SPLITS)})/\w[\w.-]{{0,150}}\.parquet", re.ASCII)
_MOST_ROWS = 1_000_000
_OURS_SINCE_FORMAT_2 = ("connectives", "omitted")
_UNLABELLED_TREE = pa.list_(pa.struct([field for field in TREE.value_type if field.name != "label"]))
_FORMAT_1 = pa.schema(
    [
        *RECORD_COLUMNS,
        POST_COLUMNS.field("edus"),
        ("tree", _UNLABELLED_TREE),
        POST_COLUMNS.field("keyphrases"),
    ]
)


@dataclass(frozen=True)
class Standoff:
    path: Path
    manifest: Manifest
    schema: pa.Schema
    """Of the release that it was made from."""
    extras: list[str]
    # All that is taken from its recipe. Its sources, models, tokenizer and extensions are never sought.
    cleaning: Cleaning
    columns: Columns
    has_constants: bool
    is_task: bool
    has_openings: bool
    """Whether long texts were cut."""

    @property
    def release_format(self) -> int:
        return self.manifest.versions["release"]

    def read(self, shard: Shard) -> pa.Table:
        file = self.path / shard.path
        _require_intact(self.path, shard)
        try:
            with pq.ParquetFile(file) as opened:
                if opened.metadata.num_rows != shard.rows:
                    raise _unsound(file, "it has another number of rows than the manifest gives")
                table = opened.read(use_threads=False)
            table.validate(full=True)
        except (pa.ArrowException, OSError) as error:
            raise _unsound(file, str(error)) from error
        if table.schema != form.standoff_schema(self.schema, self.extras):
            raise _unsound(file, "its columns are not those of a standoff form")
        return table

    def check(self, shard: Shard) -> pa.Table:
        """Read a shard whose ids, offsets and trees are sound."""
        table = self.read(shard)
        if fault := next(_faults(table), None):
            raise _unsound(self.path / shard.path, fault)
        return table


def open_standoff(path: str | Path) -> Standoff:
    folder = Path(path).expanduser().resolve()
    if not (file := folder / MANIFEST_FILE).is_file():
        raise DiscorpusError(
            f"{path} has no {MANIFEST_FILE}. First give a folder that `export --format standoff` wrote, "
            "and then your sources."
        )
    manifest = read_manifest(file)
    if manifest.kind != form.KIND:
        raise DiscorpusError(f"{path} is a release that has its text, so it needs no rehydrating.")
    try:
        paths = [shard.path for shard in manifest.shards]
        for shard in manifest.shards:
            if not (match := _SHARD.fullmatch(shard.path)) or match[1] != shard.split:
                raise ValueError(f"{shard.path!r:.200} is not the path of a shard")
            if type(shard.rows) is not int or not 0 <= shard.rows <= _MOST_ROWS:
                raise ValueError(f"{shard.path} must have up to {_MOST_ROWS:,} rows")
        if not paths or len(set(paths)) < len(paths):
            raise ValueError("it lists no shard, or one twice")
        _require_intact(folder, manifest.shards[0])
        recipe, task = manifest.recipe, manifest.recipe.get("task") or {}
        schema, extras = _release_schema(pq.read_schema(folder / paths[0]), manifest.versions["release"])
        form.public_manifest(manifest, ())  # It goes through each value that the new manifest will have.
        texts = [name for name in extras if form.holds_words(schema.field(name).type)]
        kept = {
            name: kind
            for name, kind in recipe["columns"]["keep"].items()
            if name in texts and name not in _OURS_SINCE_FORMAT_2
        }
        day_first = recipe["columns"].get("day_first")
        columns = Columns(rename=recipe["columns"]["rename"], keep=kept, day_first=day_first)
        cleaning = Cleaning.model_validate(recipe.get("cleaning", {}))
        has_constants, has_openings = bool(recipe["columns"].get("constants")), bool(task.get("max_tokens"))
    except (ValueError, KeyError, TypeError, AttributeError, pa.ArrowException) as error:
        raise _unsound(file, " ".join(str(error).split())[:300]) from error
    return Standoff(
        folder, manifest, schema, extras, cleaning, columns, has_constants, bool(task), has_openings
    )


def _release_schema(stored: pa.Schema, release_format: int) -> tuple[pa.Schema, list[str]]:
    """Our own types for our own columns, whatever the file says. `read` compares them."""
    extras = [
        each.with_name(each.name[len(form.EXTRA) :]) for each in stored if each.name.startswith(form.EXTRA)
    ]
    own = [
        each
        for each in {1: _FORMAT_1, 2: POST_COLUMNS}[release_format]
        # A recipe's column can take the place of one of these.
        if each.name not in CONTEXT_COLUMNS.names or {each.name, each.name + form.CHECKSUM} & {*stored.names}
    ]
    schema = pa.schema([*own, *extras])
    if len(set(schema.names)) < len(schema) or any(
        each.type not in EXTRA_TYPES.values() or each.name[:1] in "_" for each in extras
    ):
        raise ValueError("it has a further column that no recipe can add")
    return schema, [each.name for each in extras]


def _require_intact(folder: Path, shard: Shard) -> None:
    if not is_intact(folder, shard):
        raise DiscorpusError(
            f"{folder / shard.path} is missing or does not match its checksum. Download the folder again."
        )


def _unsound(file: Path, cause: str) -> DiscorpusError:
    return DiscorpusError(f"{file} cannot be used: {cause}. Ask its publisher to export it again.")


def _faults(table: pa.Table) -> Iterator[str]:
    """Each check relies on those before it, so take only the first fault."""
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
