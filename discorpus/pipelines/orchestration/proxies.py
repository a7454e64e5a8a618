"""Reaching a Prefect server on this machine, whatever proxies the environment names."""

import functools
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

LOOPBACK = ("127.0.0.1", "localhost", "::1")


def reach_loopback_directly() -> None:
    """Downloads and other servers still go through the user's proxy."""
    # Prefect's websockets heed this variable.
    hosts = os.environ.get("no_proxy") or os.environ.get("NO_PROXY", "")
    if hosts != "*" and "127.0.0.1" not in hosts.split(","):
        os.environ["no_proxy"] = f"{hosts},127.0.0.1".lstrip(",")
    _patch_clients()


@functools.cache
def _patch_clients() -> None:
    """httpx sets up every proxy before it looks at `no_proxy`, and fails on a kind that it does not know.

    Prefect makes its clients itself, and has no setting for this.
    """
    from prefect.client.base import PrefectHttpxAsyncClient, PrefectHttpxSyncClient

    for client in (PrefectHttpxAsyncClient, PrefectHttpxSyncClient):
        client.__init__ = _direct_on_loopback(client.__init__)  # type: ignore[method-assign]


def _direct_on_loopback(create: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(create)
    def direct(*arguments: Any, **settings: Any) -> None:
        if urlsplit(str(settings.get("base_url", ""))).hostname in LOOPBACK:
            settings.setdefault("trust_env", False)
        create(*arguments, **settings)

    return direct
