"""Repositories on the Hugging Face hub: listed through its fsspec file system, and read as from the web."""

from contextlib import suppress
from typing import Any

from huggingface_hub import HfFileSystem, hf_hub_url
from huggingface_hub.utils import build_hf_headers

from discorpus.pipelines.remote.store import FOLDER, Entry, list_folder, refuse_credentials
from discorpus.pipelines.remote.urls import Url
from discorpus.pipelines.remote.web import Web
from discorpus.schemas.errors import DiscorpusError


class Hub(Web):
    def __init__(self, url: Url) -> None:
        super().__init__()
        refuse_credentials(url)
        if not url.path.startswith("datasets/") or url.path.count("/") < 2:
            raise DiscorpusError(f"{url}: name a dataset on the hub as hf://datasets/OWNER/NAME/PATH.")
        self.files = HfFileSystem(skip_instance_cache=True)  # A shared one remembers old listings.

    def look(self, url: Url) -> Entry | None:
        if not self._resolve(url).path_in_repo:
            return FOLDER
        with suppress(FileNotFoundError):
            return _entry(self.files.info(url.path, refresh=True, expand_info=True))
        return None

    def list(self, url: Url) -> dict[str, Entry | None]:
        self._resolve(url)  # A repository that is closed to us is an error, not an empty folder.
        return {name: _entry(facts) for name, facts in list_folder(self.files, url.path).items()}

    def has_ranges(self, url: Url) -> bool:
        return True

    def _resolve(self, url: Url) -> Any:
        return self.files.resolve_path(url.path)

    def _address(self, url: Url) -> tuple[str, dict[str, str]]:
        file = self._resolve(url)
        address = hf_hub_url(file.repo_id, file.path_in_repo, repo_type="dataset", revision=file.revision)
        return address, build_hf_headers()


def _entry(facts: dict[str, Any]) -> Entry:
    if facts["type"] == "directory":
        return FOLDER
    return Entry(facts["size"], facts["blob_id"], facts["lfs"].sha256 if facts.get("lfs") else None)
