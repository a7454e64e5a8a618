"""Keeping posts' text out of Prefect, which stores the message and traceback of whatever fails.

An exception from a library or from a user's step can quote anything, and `forget` cannot reach a server's
database. So flows and tasks raise a `Withheld` in its place, and the caller outside gets the real one back.
"""

import functools
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from discorpus.schemas.errors import DiscorpusError

_OMISSION = "[left out, since it may quote a post]"
_QUOTED_WORDS = re.compile(r"""(?<!\w)b?(['"])(?:(?!\1).)*\s.*""", re.DOTALL)
_SUMMARY = "discorpus_summary"
_is_awaited: ContextVar[bool] = ContextVar("is_awaited", default=False)


class Withheld(DiscorpusError):
    """Stands in for `error`, with a message that quotes no post."""

    error: Exception | None = None


class _Unstored(Withheld):
    """Prefect pickles a failed flow's exception to disk."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Withheld, self.args


def without_quotations(message: str) -> str:
    """Cut at the first quotation of several words. Where it ends is unknown, since values are cut short."""
    return _QUOTED_WORDS.sub(_OMISSION, message)


def summary(error: BaseException) -> str:
    """Our own message without what it took from its cause; for any other error, its type and place."""
    if known := vars(error).get(_SUMMARY):
        return known
    message = str(error)
    if isinstance(error, Withheld):
        return message
    if _is_from_system(error):
        return message
    if not isinstance(error, DiscorpusError):
        frames = traceback.extract_tb(error.__traceback__)[-1:]
        place = "".join(f" in {frame.filename}, line {frame.lineno}" for frame in frames)
        return f"{type(error).__name__}{place}: {_OMISSION}"
    if (cause := error.__cause__ or error.__context__) and not _is_from_system(cause):
        told = str(cause).strip()
        first_line = told.partition("\n")[0].rstrip(".")
        if told and told in message:
            return without_quotations(message.replace(told, _OMISSION))
        if first_line and first_line in message:
            message = message[: message.index(first_line)] + _OMISSION
    return without_quotations(message)


def summarising[Result](job: Callable[[], Result]) -> Result:
    """Summarise a failure where it happens: an exception that leaves a worker loses its cause."""
    try:
        return job()
    except Exception as error:
        vars(error)[_SUMMARY] = summary(error)
        raise


def withholding[Result](job: Callable[[], Result], stand_in: type[Withheld] = Withheld) -> Result:
    """Run the body of a task."""
    try:
        return summarising(job)
    except Exception as error:
        withheld = stand_in(summary(error))
        withheld.error = error.error if isinstance(error, Withheld) else error
    raise withheld  # Out here it has no context for a traceback to show.


def discreet[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """For a flow's body. Where no caller of ours awaits the real error, it goes to standard error."""

    @functools.wraps(function)
    def run(*arguments: Arguments.args, **options: Arguments.kwargs) -> Result:
        # Dask is sent this closure with all that it names, so the work is in a function of the module.
        return _run_flow(functools.partial(function, *arguments, **options))

    return run


def _run_flow[Result](body: Callable[[], Result]) -> Result:
    is_last, token = not _is_awaited.get(), _is_awaited.set(True)
    try:
        return withholding(body, _Unstored)
    except Withheld as withheld:
        if is_last and (error := withheld.error) and str(error) != str(withheld):
            is_ours = isinstance(error, DiscorpusError)
            sys.stderr.writelines([f"Error: {error}\n"] if is_ours else traceback.format_exception(error))
        raise
    finally:
        _is_awaited.reset(token)


@contextmanager
def revealing() -> Iterator[None]:
    """Raise the real error of a flow or task that fails in here."""
    token = _is_awaited.set(True)
    try:
        yield
        return
    except Withheld as withheld:
        error = withheld.error or withheld
    finally:
        _is_awaited.reset(token)
    raise error from error.__cause__


def _is_from_system(error: BaseException) -> bool:
    """Such as a full disk or a missing file. A file name with spaces may be a post."""
    return isinstance(error, OSError) and bool(error.errno) and " " not in str(error.filename)
