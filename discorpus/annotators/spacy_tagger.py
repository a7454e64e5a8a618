"""Sentences, tags, lemmas, noun chunks and entities from spaCy's `en_core_web_sm`."""

import re
import sys
import tempfile
from collections.abc import Sequence
from functools import cached_property
from importlib import metadata
from itertools import accumulate
from pathlib import Path
from typing import Any

from discorpus.annotators.tags import CONTENT_TAGS, TaggedText
from discorpus.schemas.errors import DiscorpusError
from discorpus.schemas.fingerprint import fingerprint
from discorpus.schemas.formats.characters import encodable

VERSION = 1
MODEL = "en_core_web_sm"
DOWNLOADED_VERSION = "3.8.0"
CHANNEL = "conda-forge"
DOWNLOAD_SECONDS = 600
# spaCy peels punctuation off a word in quadratic time, so a run this long stays one word.
LONG_RUN = re.compile(r"\S{200}")


class SpacyTagger:
    """The tagger of the RSTGen paper. The model is loaded, and if need be downloaded, on first use."""

    @cached_property
    def name(self) -> str:
        return f"{MODEL}-{installed_version() or DOWNLOADED_VERSION}"

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint("spacy", VERSION, self.name)

    @cached_property
    def nlp(self) -> Any:
        import spacy

        nlp = spacy.load(MODEL if installed_version() else downloaded_model())
        nlp.tokenizer.token_match = LONG_RUN.match
        return nlp

    def tag(self, texts: Sequence[str]) -> list[TaggedText]:
        # The zone frees new words afterwards; otherwise the vocabulary grows with the corpus.
        with self.nlp.memory_zone():
            # One at a time, because rounding in a batch's matrix products depends on its shape.
            return [tagged_text(self.nlp(encodable(text))) for text in texts]


def tagged_text(doc: Any) -> TaggedText:
    words = [token for token in doc if not token.is_space]
    words_before = [0, *accumulate(int(not token.is_space) for token in doc)]

    def ranges(spans: Any) -> list[tuple[int, int]]:
        renumbered = ((words_before[span.start], words_before[span.end]) for span in spans)
        return [(start, end) for start, end in renumbered if start < end]

    return TaggedText(
        starts=[word.idx for word in words],
        ends=[word.idx + len(word) for word in words],
        tags=[word.pos_ if word.pos_ in CONTENT_TAGS else "" for word in words],
        lemmas=[word.lemma_.lower() for word in words],
        sentences=[start for start, _ in ranges(doc.sents)],
        chunks=ranges(doc.noun_chunks) if words else [],
        entities=ranges(doc.ents),
    )


def installed_version() -> str | None:
    try:
        return metadata.version(MODEL)
    except metadata.PackageNotFoundError:
        return None


def downloaded_model() -> Path:
    """The model's folder in the user's cache. It appears by one rename, so it is never half-written."""
    import asyncio
    from concurrent.futures import ThreadPoolExecutor

    from filelock import FileLock
    from platformdirs import user_cache_path

    cache = user_cache_path("discorpus", ensure_exists=True)
    folder = cache / f"{MODEL}-{DOWNLOADED_VERSION}"
    if folder.is_dir():
        return folder
    with FileLock(cache / f"{MODEL}.lock"):
        if not folder.is_dir():
            print(f"Downloading spaCy's {MODEL} from {CHANNEL} to {folder}", file=sys.stderr)
            # On a thread of its own, because a notebook's thread already runs an event loop.
            with tempfile.TemporaryDirectory(dir=cache) as scratch, ThreadPoolExecutor(1) as thread:
                try:
                    download = asyncio.wait_for(download_package(Path(scratch)), DOWNLOAD_SECONDS)
                    thread.submit(asyncio.run, download).result().rename(folder)
                except Exception as error:  # py-rattler's errors share no base class
                    raise DiscorpusError(
                        f"Could not download spaCy's {MODEL} from {CHANNEL} ({str(error) or 'timed out'}). "
                        f"Check the network, or install it with: python -m spacy download {MODEL}"
                    ) from error
    return folder


async def download_package(scratch: Path) -> Path:
    """Unpack the conda package under `scratch`, checking its checksum, and return the model inside it."""
    from rattler import Client, Gateway
    from rattler.package_streaming import download_and_extract

    wanted = f"spacy-model-{MODEL} =={DOWNLOADED_VERSION}"
    found = await Gateway(scratch / "index").query([CHANNEL], ["noarch"], [wanted], recursive=False)
    records = [record for subdir in found for record in subdir]
    if not records:
        raise LookupError(f"it has no {wanted}")
    record = max(records, key=lambda record: record.build_number)
    await download_and_extract(Client(), record.url, scratch / "package", record.sha256)
    return scratch / "package" / "site-packages" / MODEL / f"{MODEL}-{DOWNLOADED_VERSION}"
