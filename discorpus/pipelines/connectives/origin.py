"""The tie between a corpus and the examples that were made from it, along which `forget` passes.

Each folder notes where the other is, both from itself and from the root. So either can be moved, and a copy
of the corpus does not reach the original's examples.
"""

import json
import logging
import os
from collections.abc import Sequence
from pathlib import Path

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import replacing, write_text
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.release.reader import Release, is_dataset
from discorpus.trainers.harness.runs import dataset_folder

_CORPUS_FILE, _EXAMPLES_FILE = "corpus.json", "examples.json"

Places = list[str]


def is_made_from_corpus(workspace: Workspace) -> bool:
    return (workspace.private / _CORPUS_FILE).exists()


def corpus_of(examples: Workspace) -> Workspace | None:
    """None if it is no longer where it was."""
    note = _note(examples)
    found = _datasets(examples, note["places"])
    return next((each for each in found if each.private_state().get("salt") == note["salt"]), None)


def has_corpus_salt(examples: Workspace) -> bool:
    """Without it, authors' names cannot be matched to the corpus's hashes."""
    return _note(examples)["salt"] == examples.private_state().get("salt")


def examples_of(corpus: Workspace) -> tuple[list[Workspace], list[str]]:
    """The datasets that are made from this corpus, and the last known places of those that were."""
    reached, lost = {}, []
    for places in _listed(corpus):
        if examples := next((each for each in _datasets(corpus, places) if _follows(each, corpus)), None):
            reached[examples.root] = examples
        else:
            lost.append(places[-1])
    return list(reached.values()), lost


def tie(examples: Workspace, corpus: Release) -> Workspace | None:
    """Call with `examples` locked. Returns the corpus's folder, if we may read its private files."""
    salt, source = corpus.manifest.private.get("salt"), Workspace(dataset_folder(corpus))
    is_new = not examples.names() and not (examples.private / "forgotten.parquet").exists()
    if not is_new and not (is_made_from_corpus(examples) and _note(examples)["salt"] == salt):
        raise DiscorpusError(
            f"{examples.root} was not made from the corpus in {source.root}, or has lost its private folder. "
            "Give another folder for these examples."
        )
    is_open = os.access(source.private / "salt", os.R_OK)
    if is_open:
        source.require_private_state()
    if is_open and is_new:
        with replacing(examples.private / "salt") as partial:
            partial.write_bytes(source.salt())
    examples.salt()
    write_text(
        examples.private / _CORPUS_FILE, json.dumps({"salt": salt, "places": _places(examples, source)})
    )
    if not (is_open and os.access(source.private, os.W_OK)):
        logging.getLogger(__name__).warning(
            "We cannot write to %s, so `forget` on that corpus will not reach these examples", source.private
        )
    elif (places := _places(source, examples)) not in _listed(source):
        with source.locked():
            others = [each for each in _listed(source) if set(each).isdisjoint(places)]
            write_text(source.private / _EXAMPLES_FILE, json.dumps([*others, places]))
    return source if is_open else None


def _follows(examples: Workspace, corpus: Workspace) -> bool:
    if not is_made_from_corpus(examples) or _note(examples)["salt"] != corpus.private_state().get("salt"):
        return False
    return os.access(examples.private, os.W_OK) and (corpus_of(examples) or corpus).root.samefile(corpus.root)


def _note(examples: Workspace) -> dict:
    return json.loads((examples.private / _CORPUS_FILE).read_bytes())


def _listed(corpus: Workspace) -> list[Places]:
    file = corpus.private / _EXAMPLES_FILE
    return json.loads(file.read_bytes()) if file.exists() else []


def _places(start: Workspace, other: Workspace) -> Places:
    return [os.path.relpath(other.root.resolve(), start.root.resolve()), str(other.root.resolve())]


def _datasets(start: Workspace, places: Sequence[str]) -> list[Workspace]:
    folders = (Path(start.root.resolve(), place).resolve() for place in places)
    return [Workspace(each) for each in folders if is_dataset(each) and os.access(each / "private", os.R_OK)]
