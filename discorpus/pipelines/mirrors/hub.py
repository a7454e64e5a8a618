"""A dataset on the Hugging Face hub, which takes a whole change as one commit."""

import re
from dataclasses import replace
from urllib.parse import unquote

from huggingface_hub import CommitOperation, CommitOperationAdd, CommitOperationDelete, HfApi
from huggingface_hub.errors import RepositoryNotFoundError

from discorpus.pipelines.mirrors.destinations import Change, Destination
from discorpus.pipelines.mirrors.inventory import INVENTORY_FILE
from discorpus.pipelines.remote.attempts import attempt
from discorpus.pipelines.remote.path import RemotePath
from discorpus.pipelines.remote.store import refuse_credentials
from discorpus.pipelines.remote.urls import Url, screen_library_logs
from discorpus.schemas.errors import DiscorpusError

_ADDRESS = re.compile(r"datasets/(\w[\w.-]*/\w[\w.-]*)(?:@([^/]+))?(?:/(.+))?")


class HubDataset(Destination):
    has_commits = True

    def __init__(self, url: Url) -> None:
        refuse_credentials(url)
        if not (address := _ADDRESS.fullmatch(url.path)):
            raise DiscorpusError(f"{url}: name a dataset on the hub as hf://datasets/OWNER/NAME.")
        screen_library_logs()
        self.url, self.name, self._api = url, str(url), HfApi()
        self.repository, self.branch = address[1], unquote(address[2] or "main")
        self._prefix = f"{address[3]}/" if address[3] else ""
        self._head: str | None = None
        self._is_new = False
        attempt(url, self._look)

    def folder(self) -> RemotePath | None:
        """At the commit that ours will follow."""
        path = f"datasets/{self.repository}@{self._head}/{self._prefix}".rstrip("/")
        return RemotePath(replace(self.url, path=path)) if self._head else None

    def apply(self, change: Change) -> None:
        if self._head is None:
            self._create()
        send = change.send | {INVENTORY_FILE: change.inventory_file(change.after)}
        operations: list[CommitOperation] = [
            *(CommitOperationAdd(self._prefix + name, file) for name, file in send.items()),
            *(CommitOperationDelete(self._prefix + name) for name in change.remove),
        ]
        self._head = attempt(
            self.url,
            lambda: self._api.create_commit(
                self.repository,
                operations,
                commit_message=f"Publish release {change.after.release}",
                repo_type="dataset",
                revision=self.branch,
                parent_commit=self._head,
            ),
        ).oid
        for name in change.send.keys() - self.sizes().keys():
            raise DiscorpusError(
                f"{self.url} left out {name}. Take it off its .gitignore, and publish again."
            )

    def remarks(self, change: Change) -> list[str]:
        remarks = ["The repository is new, and private."] if self._is_new else []
        if old := len(change.remove) + len(change.send.keys() & change.before.files.keys()):
            remarks.append(
                f"The hub's history still holds the {old:,} files that were replaced or removed, with any "
                "posts that have since been deleted or forgotten, and whoever can read the repository can "
                "read them. To erase them, delete the repository on the hub and publish again."
            )
        if change.after.has_held_text and change.after.kind == "standoff":
            remarks.append("Its history holds the posts' full text. Do not make this repository public.")
        return remarks

    def _look(self) -> None:
        try:
            facts = self._api.dataset_info(self.repository, revision=self.branch)
        except RepositoryNotFoundError:
            return
        self._head, self.is_public = facts.sha, not facts.private

    def _create(self) -> None:
        """Without `exist_ok`, so that the repository is never one that we have not looked at."""
        if self.branch != "main":
            raise DiscorpusError(
                f"{self.url}: there is no such repository. A new one has only the branch main."
            )
        attempt(
            self.url, lambda: self._api.create_repo(self.repository, repo_type="dataset", private=True), ()
        )
        attempt(self.url, self._look)
        if self.is_public or not self._head:
            raise DiscorpusError(f"{self.url}: the hub did not make it private, so nothing was sent.")
        self._is_new = True
