"""Trying again after a failure of the network, and telling of the last one without credentials."""

import time
from collections.abc import Callable, Sequence
from http.client import responses

from discorpus.pipelines.remote.urls import WEB, Url, without_credentials
from discorpus.schemas.errors import DiscorpusError

# Seconds between attempts. A mistyped host should fail soon, but hours of reading are worth a minute's wait.
BRIEF = [0.2, 1.0]
PATIENT = [0.0, 0.5, 1.0, 2.0, 4.0, 8.0, 15.0, 30.0]
_LONGEST_PAUSE = 300

_SIGN_IN = {
    "s3": "Set AWS_PROFILE, or AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. "
    "To read a public bucket without an account, set FSSPEC_S3_ANON=true.",
    "gs": "Run `gcloud auth application-default login`, or set GOOGLE_APPLICATION_CREDENTIALS.",
    "hf": "Check the name, and run `hf auth login` or set HF_TOKEN.",
    **dict.fromkeys(WEB, "Check the user and password, or whether the link has expired."),
}


def attempt[Result](url: Url, request: Callable[[], Result], pauses: Sequence[float] = BRIEF) -> Result:
    """Only a DiscorpusError comes out, and it has no cause: the libraries' errors quote whole URLs."""
    for pause in (*pauses, None):
        try:
            return request()
        except DiscorpusError, MemoryError:
            raise
        except Exception as raised:  # each library has error classes of its own
            error = (raised.__cause__ or raised) if type(raised) is RuntimeError else raised  # an upload's
            remedy, cause = _remedy(url, error), _cause(url, error)
            asked = getattr(getattr(error, "response", None), "headers", {}).get("Retry-After", "")
        if remedy or pause is None:
            break
        time.sleep(min(int(asked), _LONGEST_PAUSE) if asked.isdecimal() else pause)
    remedy = remedy or "Check the address and the connection, and run the command again."
    raise DiscorpusError(f"{url}: {cause}. {remedy}")


def _status(error: BaseException) -> int:
    status = getattr(getattr(error, "response", None), "status_code", None) or getattr(error, "code", 0)
    return status if isinstance(status, int) else 0


def _remedy(url: Url, error: BaseException) -> str | None:
    """None for a failure that may pass."""
    status = _status(error)
    if status in (401, 403) or isinstance(error, PermissionError) or "Credential" in type(error).__name__:
        return _SIGN_IN.get(url.scheme, "Check its permissions.")
    if status in (409, 412):
        return "Something else changed it meanwhile. Run the command again."
    if isinstance(error, FileNotFoundError) or (400 <= status < 500 and status not in (408, 429)):
        return _SIGN_IN["hf"] if url.scheme == "hf" and status < 405 else "Check the address."
    return None


def _cause(url: Url, error: BaseException) -> str:
    if status := _status(error):
        told = f"the server answered {status} {responses.get(status, '')}"
        if explanation := getattr(error, "server_message", None):
            told += f" ({explanation})"
    elif isinstance(error, FileNotFoundError):
        told = f"not found ({error})"
    else:
        told = f"the request failed ({str(error).strip() or type(error).__name__})"
    told = without_credentials(" ".join(told.split()))
    for secret in filter(None, (url.query, url.password or url.user)):
        told = told.replace(secret, "...")
    return told
