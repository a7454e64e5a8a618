"""Which files a mirror has. It is a release like any other, which opens once it is downloaded."""

import re
from dataclasses import replace
from pathlib import Path

from discorpus.pipelines.mirrors.inventory import CARD_FILE, DOCUMENTS, SHARD, Sent
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import checksum
from discorpus.schemas.release.manifest import MANIFEST_FILE, Shard
from discorpus.schemas.release.reader import Release

_PATTERN_IN_CARD = re.compile(r"^    path: (\w+)/\*\.parquet$", re.MULTILINE)


def lay_out(
    release: Release, scratch: Path, by_contents: bool, lists_shards: bool
) -> dict[str, tuple[Path, Sent]]:
    """Each name at the destination, with its file here. Nothing else in the folder is ever sent.

    `by_contents` puts a shard's checksum in its name. `lists_shards` has the card name each of them.
    """
    files, shards = {}, list[Shard]()
    for shard, file in zip(release.manifest.shards, release.files(), strict=True):
        if not SHARD.fullmatch(shard.path):
            raise DiscorpusError(f"{release.path / MANIFEST_FILE} lists {shard.path!r}, which is no shard.")
        ending = f"-{shard.checksum[:16]}.parquet"
        if by_contents and not shard.path.endswith(ending):
            shard = replace(shard, path=shard.path.removesuffix(".parquet") + ending)
        files[shard.path] = file, Sent(shard.checksum, shard.bytes)
        shards.append(shard)

    documents = {name: release.path / name for name in DOCUMENTS if (release.path / name).is_file()}
    if shards != release.manifest.shards:
        documents[MANIFEST_FILE] = scratch / MANIFEST_FILE
        documents[MANIFEST_FILE].write_text(replace(release.manifest, shards=shards).to_json(), "utf-8")
    if lists_shards and CARD_FILE in documents:
        card = _PATTERN_IN_CARD.sub(
            lambda line: (
                "    path:" + "".join(f"\n    - {each.path}" for each in shards if each.split == line[1])
            ),
            documents[CARD_FILE].read_text("utf-8"),
        )
        documents[CARD_FILE] = scratch / CARD_FILE
        documents[CARD_FILE].write_text(card, "utf-8")
    return files | {
        name: (file, Sent(checksum(file), file.stat().st_size)) for name, file in documents.items()
    }
