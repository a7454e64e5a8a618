"""The list, kept at a destination, of the files that we wrote there. No others are replaced or removed."""

import re
from typing import Any

import msgspec

from discorpus.schemas.errors import DiscorpusError, check_format
from discorpus.schemas.release.manifest import MANIFEST_FILE, SPLITS

INVENTORY_FILE = ".discorpus-mirror.json"
FORMAT_VERSION = 1
CARD_FILE = "README.md"
# All that is sent besides the shards, in order. The last two tell readers which shards to open.
DOCUMENTS = ("statistics.json", "posts.csv.gz", "report.html", CARD_FILE, MANIFEST_FILE)
SHARD = re.compile(rf"(?:{'|'.join(SPLITS)})/\w[\w.-]*\.parquet")


class Sent(msgspec.Struct, frozen=True):
    checksum: str
    """Empty while the file is on its way."""
    bytes: int


class Inventory(msgspec.Struct, kw_only=True):
    format_version: int = FORMAT_VERSION
    dataset: str | None = None
    """The fingerprint of its salt, as in its manifests."""
    kind: str = ""
    release: str = "0"
    forgotten: int = 0
    """The length of the forget list that the release has had applied."""
    has_held_text: bool = False
    source: str = ""
    """The checksum of the release's own manifest. Empty until all is sent and the old files are removed."""
    files: dict[str, Sent] = {}

    def encoded(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def read_inventory(file: Any) -> Inventory:
    """`file` is a Path or a RemotePath."""
    if not file.is_file():
        return Inventory()
    try:
        with file.open("rb") as stream:
            stored = msgspec.json.decode(stream.read(), type=dict)
        check_format(file, stored, FORMAT_VERSION)
        inventory = msgspec.convert(stored, Inventory)
        int(inventory.release)
        for name in inventory.files:
            if name not in DOCUMENTS and not SHARD.fullmatch(name):
                raise ValueError(f"it lists {name!r}, which is no file of a release")
    except (ValueError, KeyError) as error:
        raise DiscorpusError(
            f"{file} is damaged ({error}). Remove it and the published files beside it, and publish again."
        ) from error
    return inventory
