"""The hashes that stand for ids, texts and authors. They are stored, so they must never change."""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
import pyarrow as pa
from rensa import RMinHash

BANDS, BAND_BYTES = 24, 5
SIGNATURE_BYTES = BANDS * BAND_BYTES
SIGNATURE = pa.binary(SIGNATURE_BYTES)
SIGNATURE_VERSION = f"1.{RMinHash.ALGORITHM_VERSION}"
# Unrelated texts have about 0.01, and a sentence with a fifth of its words changed about 0.3.
EDITED_SIMILARITY = 0.25

_WORD = re.compile(r"\w+")
_SIGNED_AT_ONCE = 256


def key(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest())


def keys(texts: Iterable[str | None]) -> pa.Array:
    """The key of each text, and null for a missing or empty one."""
    return pa.array([key(text) if text else None for text in texts], pa.uint64())


def draws(numbers: np.ndarray, seed: str) -> np.ndarray:
    """For each, a fraction that is as good as random, and always the same."""
    # SplitMix64's finaliser. Polars' own hashes change between its versions.
    mixed = numbers ^ np.uint64(key(seed))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return (mixed >> np.uint64(11)) / 2**53


def author_hash(name: str, salt: bytes) -> str:
    """Reddit's account names are the same in any case."""
    return blake2b(name.lower().encode(errors="surrogatepass"), digest_size=8, key=salt).hexdigest()


def published_subreddit(name: str, salt: bytes) -> str:
    """Posts on a profile are in a subreddit that is named after the account."""
    return f"u_{author_hash(name[2:], salt)}" if name.startswith("u_") else name


def signatures(texts: Sequence[str | None]) -> np.ndarray:
    """A row for each text: the low byte of each MinHash of its word trigrams (Li and König's b-bit MinHash).

    The share of equal bytes in two rows estimates the Jaccard similarity of the texts.
    """
    rows = np.empty((len(texts), SIGNATURE_BYTES), np.uint8)
    for start in range(0, len(texts), _SIGNED_AT_ONCE):
        trigrams = [_trigrams(text or "") for text in texts[start : start + _SIGNED_AT_ONCE]]
        hashes = RMinHash.digests_from_token_sets(trigrams, SIGNATURE_BYTES, 1)
        rows[start : start + _SIGNED_AT_ONCE] = np.array(hashes, np.uint32).astype(np.uint8)
    return rows


def band_keys(rows: np.ndarray, band: int) -> np.ndarray:
    """Similar texts very likely agree in some band: 99% do at a similarity of 0.7."""
    padded = np.zeros((len(rows), 8), np.uint8)
    padded[:, :BAND_BYTES] = rows[:, band * BAND_BYTES : (band + 1) * BAND_BYTES]
    return padded.view("<u8").ravel()


def similarity(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return (left == right).sum(axis=1) / SIGNATURE_BYTES


def signature_column(rows: np.ndarray) -> pa.Array:
    return pa.Array.from_buffers(SIGNATURE, len(rows), [None, pa.py_buffer(np.ascontiguousarray(rows))])


def signature_rows(column: pa.ChunkedArray) -> np.ndarray:
    data = b"".join(column.to_pylist())
    return np.frombuffer(data, np.uint8).reshape(-1, SIGNATURE_BYTES)


def _trigrams(text: str) -> list[str]:
    words = _WORD.findall(text.lower())
    return list(map(" ".join, zip(words, words[1:], words[2:], strict=False))) or [" ".join(words)]
