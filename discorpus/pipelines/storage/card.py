"""A release's `README.md`: the dataset card, whose header tells Hugging Face `datasets` about the splits."""

import json
from pathlib import Path

import jinja2

from discorpus.schemas.release.manifest import SPLITS
from discorpus.schemas.release.reader import Release


def dataset_card(release: Release) -> str:
    """Render `cards/KIND.md.jinja`, which extends the card that all kinds share."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).with_name("cards")),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["number"] = "{:,}".format
    environment.filters["code"] = _code
    environment.filters["json"] = lambda value: json.dumps(value, indent=2, default=str)
    manifest = release.manifest
    return environment.select_template([f"{manifest.kind}.md.jinja", "release.md.jinja"]).render(
        manifest=manifest,
        splits={split: manifest.rows(split) for split in SPLITS if release.files(split)},
        columns=release.schema.names,
    )


def _code(name: str) -> str:
    """A user's file or column name as a code span that cannot break out of a table's cell."""
    return "`" + " ".join(name.replace("`", "'").replace("|", "\\|").split()) + "`"
