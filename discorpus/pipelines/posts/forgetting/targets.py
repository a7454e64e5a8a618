"""What a request names, however people write or paste it."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from discorpus.pipelines.posts.forgetting.forget_list import name_key
from discorpus.pipelines.posts.forgetting.matching import Entry
from discorpus.pipelines.posts.keys import author_hash, key, published_subreddit
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.reddit import read_link, subreddit_name

_PROFILE = re.compile(
    r"(?:(?:https?://)?(?:[\w-]+\.)?reddit\.com)?/?u(?:ser)?/([\w-]+)(?:/[a-z]+)?/?(?:[?#]\S*)?",
    re.IGNORECASE,
)
_MARKDOWN_LINK = re.compile(r"\[.*\]\((.+)\)")
_PLAIN = re.compile(r"[\w.~-]+")
_EXAMPLES = {
    "id": "an id such as t3_abc123, or the link to a post or comment. For a share link (/s/...), open it "
    "and give the address that it leads to",
    "author": "an account's name, u/name or the link to a profile",
    "subreddit": "a subreddit's name, r/name or its link",
}


@dataclass(frozen=True)
class Target:
    option: str
    typed: str
    kind: str
    keys: frozenset[int]
    is_plain: bool
    """Whether it looks like an id or name. One that does not must be found in the dataset."""
    spelling: int | None = None

    def __str__(self) -> str:
        return f"{self.option} {self.typed}"

    def entries(self) -> list[Entry]:
        entries = [Entry(kind, each) for each in self.keys for kind in (self.kind, "request")]
        return [*entries, Entry("name", self.spelling)] if self.spelling else entries

    def refusal(self) -> DiscorpusError:
        return _refusal(self.option, self.typed)


def post_target(typed: str) -> Target:
    name = _unwrapped(typed)
    if (link := read_link(re.sub(r"[?#].*", "", name))) and link.thread:
        name = f"t1_{link.comment}" if link.comment else f"t3_{link.thread}"
    if name.startswith(("T1_", "T3_")):
        name = name.lower()
    names = [name] if name.startswith(("t1_", "t3_")) else [f"t1_{name}", f"t3_{name}"]
    return Target("id", typed, "post", frozenset(map(key, names)), bool(_PLAIN.fullmatch(name)))


def author_target(typed: str, salt: bytes) -> Target:
    name = _unwrapped(typed)
    if name.lower() in ("[deleted]", "[removed]"):
        raise DiscorpusError(f"{name} is not an account. Forget those posts by --id.")
    name = profile[1] if (profile := _PROFILE.fullmatch(name)) else name.removeprefix("@")
    # Format 1 hashed a name with whatever prefix its source gave it.
    hashes = frozenset(key(author_hash(prefix + name, salt)) for prefix in ("", "u/", "/u/", "@"))
    return Target("author", typed, "author", hashes, bool(_PLAIN.fullmatch(name)), name_key(name, salt))


def subreddit_target(typed: str, salt: bytes) -> Target:
    name = _unwrapped(typed)
    if (link := read_link(name)) and (link.thread or "/s/" in name):
        raise _refusal("subreddit", typed)  # Whoever pastes one post's link hardly means all the others.
    name = subreddit_name(re.sub(r"[?#].*", "", name))
    hashes = frozenset([key(published_subreddit(name, salt))])
    return Target("subreddit", typed, "subreddit", hashes, bool(_PLAIN.fullmatch(name)))


def _unwrapped(typed: str) -> str:
    """Without what a message puts around or inside a name: brackets, Markdown and invisible characters."""
    name = "".join(filter(str.isprintable, typed)).strip().replace("\\_", "_")
    name = link[1] if (link := _MARKDOWN_LINK.fullmatch(name)) else name.strip("<>")
    return unquote(name).rstrip(".,") if "/" in name else name


def _refusal(option: str, typed: str) -> DiscorpusError:
    return DiscorpusError(
        f"--{option} {typed} is not understood, so nothing was changed. Give {_EXAMPLES[option]}. "
        "Repeat the option for each one."
    )
