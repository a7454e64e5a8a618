"""Tree files by the name of their format."""

from collections.abc import Callable
from pathlib import Path

from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.formats.dis import read_dis, write_dis
from discorpus.schemas.formats.rs3 import read_rs3, write_rs3
from discorpus.schemas.formats.rsd import read_rsd, write_rsd
from discorpus.schemas.formats.svg import write_svg
from discorpus.schemas.tree import Discourse

READERS: dict[str, Callable[[Path], Discourse]] = {
    ".rs4": lambda path: read_rs3(path.read_bytes()),
    ".rs3": lambda path: read_rs3(path.read_bytes()),
    ".dis": lambda path: read_dis(path.read_text("utf-8-sig")),
    ".rsd": lambda path: read_rsd(path.read_text("utf-8-sig")),
}
WRITERS: dict[str, Callable[[Discourse], str]] = {
    "rs3": write_rs3,
    "dis": write_dis,
    "rsd": write_rsd,
    "svg": write_svg,
}


def read_tree(path: Path | str) -> Discourse:
    """Read a tree file, binarised to the right. Each node's `relation` is the file's own label."""
    path = Path(path)
    reader = READERS.get(path.suffix.lower())
    if reader is None:
        raise DiscorpusError(f"{path} is not a tree file: its name must end in {', '.join(READERS)}.")
    try:
        return reader(path)
    except UnicodeDecodeError as error:
        raise DiscorpusError(f"{path} is not UTF-8 (byte {error.start}). Save it as UTF-8.") from error
    except DiscorpusError as error:
        raise type(error)(f"{path} has no usable tree: {error}. Mend the file or leave it out.") from error


def write_tree(discourse: Discourse, path: Path | str) -> None:
    """Write a tree in the format that the file's name ends in."""
    path = Path(path)
    writer = WRITERS.get(path.suffix.lower().removeprefix("."))
    if writer is None:
        raise DiscorpusError(f"Cannot write {path}: its name must end in .{', .'.join(WRITERS)}.")
    path.write_bytes(writer(discourse).encode())
