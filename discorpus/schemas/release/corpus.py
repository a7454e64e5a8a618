"""Reading a corpus of posts."""

from collections.abc import Iterator
from pathlib import Path

from discorpus.schemas.post import Post
from discorpus.schemas.release.columns import recipe_columns
from discorpus.schemas.release.reader import Release, open_release


class Corpus(Release):
    """A release of posts: `frame()` and `scan()` give Polars frames, `posts()` typed posts with trees."""

    def __len__(self) -> int:
        return self.manifest.rows()

    def __iter__(self) -> Iterator[Post]:
        return self.posts()

    def __repr__(self) -> str:
        return f"<Corpus of {len(self):,} posts in {self.path}>"

    def posts(self, split: str | None = None) -> Iterator[Post]:
        added = recipe_columns(self.schema)
        return (Post.from_row(row, added) for row in self.rows(split))


def open_corpus(path: str | Path) -> Corpus:
    """Open the latest release in a `discorpus build` folder, or the folder of one release."""
    release = open_release(path, "posts")
    return Corpus(release.path, release.manifest)
