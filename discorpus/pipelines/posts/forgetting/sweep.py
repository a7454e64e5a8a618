"""Rewriting a dataset's folder without what is on its forget list.

Every step can be repeated. A note stays until the last one, so that whoever comes next finishes the job.
"""

import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from discorpus.pipelines.posts.forgetting.forget_list import ForgetList
from discorpus.pipelines.posts.records import keys
from discorpus.pipelines.storage.history.runs import quoting_files
from discorpus.pipelines.storage.parquet import open_parquet, read_parquet, write_parquet
from discorpus.pipelines.storage.publishing import revise
from discorpus.pipelines.storage.shards import distinct_files, link_shard, write_shard
from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text
from discorpus.schemas.release.manifest import Shard
from discorpus.schemas.release.reader import Release

_NOTE = "forgetting.json"
_NAMING = ("id", "thread_id", "author", "subreddit", "title", "text", "_text_key", "_signature")


def begin_forgetting(workspace: Workspace, forgotten: ForgetList) -> None:
    if not (workspace.private / _NOTE).exists():
        write_text(workspace.private / _NOTE, "{}")
    forgotten.save(workspace.private)


def finish_forgetting(workspace: Workspace) -> dict[str, int]:
    """Does nothing unless a request is unfinished. Returns the rows that each changed release lost."""
    note = workspace.private / _NOTE
    if not note.exists():
        return {}
    releases = [workspace.release(name) for name in workspace.names()]
    forgotten = _with_copies(ForgetList.load(workspace.private).copy(), workspace, releases)
    forgotten.save(workspace.private)  # Before any text goes, since the hashes are made from it.
    _clear_private_files(workspace, forgotten)

    lost: dict[str, int] = json.loads(note.read_bytes())
    revised: dict[tuple[str, str], tuple[Path, Shard] | None] = {}
    for release in releases:
        staging = workspace.scratch()
        shards = list(_stage(release, staging, forgotten, revised, workspace))
        if shards == release.manifest.shards:
            revise(workspace, staging, release.manifest)  # Its report tells what the previous one held.
            continue
        old, kept = release.manifest, sum(shard.rows for shard in shards)
        lost[old.name] = old.counts.kept - kept
        write_text(note, json.dumps(lost))
        dropped = old.counts.dropped | {"forgotten": old.counts.dropped.get("forgotten", 0) + lost[old.name]}
        manifest = replace(
            old,
            shards=shards,
            counts=replace(old.counts, kept=kept, dropped=dropped),
            former_fingerprints=[*old.former_fingerprints, old.fingerprint],
        )
        revise(workspace, staging, manifest)
    lost = {name: count for name, count in lost.items() if name in workspace.names()}
    for file in quoting_files(workspace, [workspace.release(name).manifest for name in lost]):
        file.unlink()
    note.unlink()
    return lost


def _with_copies(forgotten: ForgetList, workspace: Workspace, releases: list[Release]) -> ForgetList:
    """Add the ids and texts of the named posts, and then the texts and threads of their duplicates."""
    files = [*workspace.private.rglob("*/*.parquet"), *distinct_files(releases)]
    for table in map(_naming_columns, files):
        named = table.filter(forgotten.names(table))
        forgotten.add("id", named["id"].to_pylist())
        if "text" in named.column_names:
            texts = named["text"].drop_null().to_pylist()
            forgotten.add("text", texts)
            forgotten.signatures.update(row.tobytes() for row in keys.signatures(texts))
        else:
            forgotten.hashes["text"].update(named["_text_key"].to_pylist())
    for table in map(_naming_columns, files):
        if "text" in table.column_names:
            copies = table.filter(forgotten.covers(table))
            forgotten.add("text", copies["text"].to_pylist())
            forgotten.add(
                "thread", copies["id"].filter(pc.equal(copies["id"], copies["thread_id"])).to_pylist()
            )
    return forgotten


def _clear_private_files(workspace: Workspace, forgotten: ForgetList) -> None:
    def rewrite(pattern: str, screen: Callable[[pa.Table], pa.Table]) -> None:
        for file in workspace.private.glob(pattern):
            if _is_touched(_naming_columns(file), forgotten):
                write_parquet(file, screen(read_parquet(file)))

    rewrite("records/*.parquet", forgotten.screen_records)
    rewrite("rejects/*.parquet", lambda table: _without(table, forgotten))
    rewrite("annotations/**/*.parquet", lambda table: table.filter(~forgotten.covers(table)))
    for file in workspace.private.glob("rejects/*.jsonl"):
        rejects, salt = map(json.loads, file.read_bytes().splitlines()), workspace.salt()
        write_text(file, "".join(json.dumps(forgotten.screen_reject(each, salt)) + "\n" for each in rejects))


def _stage(
    release: Release,
    staging: Path,
    forgotten: ForgetList,
    revised: dict[tuple[str, str], tuple[Path, Shard] | None],
    workspace: Workspace,
) -> Iterator[Shard]:
    """Link the release's shards into `staging`, rewriting once each that `revised` has not seen."""
    left = 0
    for number, (shard, file) in enumerate(zip(release.manifest.shards, release.files(), strict=True), 1):
        identity = shard.path, shard.checksum
        if identity not in revised:
            revised[identity] = None
            if _is_touched(_naming_columns(file), forgotten):
                folder = workspace.scratch()
                revised[identity] = (
                    folder,
                    write_shard(folder, shard.path, _without(read_parquet(file), forgotten)),
                )
        folder, new = revised[identity] or (release.path, shard)
        left += new.rows
        # A release that loses every row keeps one empty shard, for its columns.
        if new.rows or (not left and number == len(release.manifest.shards)):
            link_shard(folder, staging, new)
            yield new


def _naming_columns(file: Path) -> pa.Table:
    with open_parquet(file) as opened:
        return opened.read([name for name in opened.schema_arrow.names if name in _NAMING])


def _is_touched(table: pa.Table, forgotten: ForgetList) -> bool:
    has_titles = "title" in table.column_names
    return bool(np.any(forgotten.covers(table)) or (has_titles and np.any(forgotten.loses_title(table))))


def _without(table: pa.Table, forgotten: ForgetList) -> pa.Table:
    table = table.filter(~forgotten.covers(table))
    titles = pc.if_else(forgotten.loses_title(table), pa.scalar(None, pa.string()), table["title"])
    return table.set_column(table.schema.get_field_index("title"), "title", titles)
