"""Opening a standoff form. It comes from a stranger, so nothing in it is used before it has been checked."""

import re
from dataclasses import asdict, dataclass
from pathlib import Path

import msgspec
import pyarrow as pa
import pyarrow.parquet as pq

from discorpus.pipelines.recipe import Columns
from discorpus.pipelines.standoff import form
from discorpus.pipelines.standoff.faults import first_fault
from discorpus.pipelines.storage.shards import is_intact
from discorpus.schemas.cleaning import Cleaning
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.columns import EXTRA_TYPES, POST_COLUMNS, RECORD_COLUMNS, THREAD_COLUMNS, TREE
from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS, Manifest, Shard, read_manifest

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
        if fault := first_fault(table):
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
        msgspec.convert(asdict(manifest), Manifest)  # Each value has its type.
        paths = [shard.path for shard in manifest.shards]
        for shard in manifest.shards:
            if not (match := _SHARD.fullmatch(shard.path)) or match[1] != shard.split:
                raise ValueError(f"{shard.path!r:.200} is not the path of a shard")
            if not 0 <= shard.rows <= _MOST_ROWS:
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
        if each.name not in THREAD_COLUMNS.names or {each.name, each.name + form.CHECKSUM} & {*stored.names}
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
