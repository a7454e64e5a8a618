"""Where a dataset has been published, so that `forget` can name those places."""

import json

from discorpus.pipelines.storage.workspace import Workspace
from discorpus.schemas.atomic import write_text

_FILE = "mirrors.json"


def mirrors_of(workspace: Workspace) -> dict[str, str]:
    """Each place, with the kind of release that it was last sent."""
    file = workspace.private / _FILE
    return json.loads(file.read_bytes()) if file.exists() else {}


def note_mirror(workspace: Workspace, place: str, kind: str) -> None:
    """`place` has no credentials."""
    if (known := mirrors_of(workspace)).get(place) != kind:
        write_text(workspace.private / _FILE, json.dumps(known | {place: kind}))
