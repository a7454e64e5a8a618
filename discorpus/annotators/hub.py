"""Getting pretrained models and tokenisers, so that a failure is one line with a remedy."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from discorpus.schemas.errors import DiscorpusError

if TYPE_CHECKING:
    from tokenizers import Tokenizer


@contextmanager
def loading(what: str, remedy: str, failure: type[Exception] = DiscorpusError) -> Iterator[None]:
    """Wrap calls of `from_pretrained` and its like."""
    try:
        yield
    except DiscorpusError, MemoryError:
        raise
    except Exception as error:  # The hub, safetensors and tokenizers share no class of errors.
        raise failure(f"Cannot load {what} ({_cause(error)}). {remedy}") from error


def download(name: str, fetch: Callable[[str], str], unknown: str) -> Path:
    """Where `fetch` puts the repository `name`. `unknown` tells the user what else to give."""
    if name.count("/") != 1 or name.startswith((".", "/", "~")) or name.endswith(".pt"):
        raise DiscorpusError(unknown)
    try:
        return Path(fetch(name))
    except Exception as error:
        raise DiscorpusError(f"{unknown} The hub said: {_cause(error)}.") from error


def load_tokenizer(name: str, file: Path | None, remedy: str) -> Tokenizer:
    """From `file` if there is one, and otherwise from the hub. It neither pads nor truncates."""
    from tokenizers import Tokenizer

    with loading(f"the tokeniser '{name}'", remedy):
        tokenizer = Tokenizer.from_file(str(file)) if file else Tokenizer.from_pretrained(name)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def _cause(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
