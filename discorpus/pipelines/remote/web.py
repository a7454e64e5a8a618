"""Web servers.

fsspec's own client does not check that a range is the one asked for, or that it is of the same file as the
last, and holds the whole file in memory when a server ignores ranges. A long read depends on all three.
"""

import base64
import hashlib
import html
import logging
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from urllib.parse import unquote, urljoin, urlsplit

import httpx

from discorpus.pipelines.remote.store import FOLDER, Chunks, Entry, Store, changed
from discorpus.pipelines.remote.urls import Url
from discorpus.schemas.errors import DiscorpusError

STALL_SECONDS = 60
_LARGEST_INDEX = 64 * 2**20
_LINK = re.compile(r"""<a\s(?:[^>]{0,500}?\s)?href=(?:"([^"]+)"|'([^']+)')""", re.IGNORECASE)
_RANGE = re.compile(r"bytes (\d+)-\d+/(\d+)")

logger = logging.getLogger(__name__)


class Web(Store):
    def __init__(self) -> None:
        self._redirects: dict[Url, httpx.URL] = {}

    def look(self, url: Url) -> Entry | None:
        response = self._describe(url)
        if "ETag" not in response.headers and _is_fresh(response):
            time.sleep(1)  # Dates are in whole seconds, so a second write in this one would not show.
            response = self._describe(url)
        if response.status_code in (404, 410):
            return None
        if response.status_code == 416:  # It has no first byte.
            return Entry(0, "empty")
        response.raise_for_status()
        if response.url.path.endswith("/") and "html" in response.headers.get("Content-Type", ""):
            return FOLDER
        size, version = _size(response), _version(response)
        if size is None or version is None or ("ETag" not in response.headers and _is_fresh(response)):
            return self._measure(url)
        return Entry(size, version)

    def list(self, url: Url) -> dict[str, Entry | None]:
        """The links on the folder's index page that lead one level down."""
        with self._request("GET", url, slash="/") as response:
            if response.status_code == 404:
                return {}
            page = bytearray()
            for chunk in response.raise_for_status().iter_bytes():
                page += chunk
                if len(page) > _LARGEST_INDEX:
                    raise DiscorpusError(f"{url}: is too large to be a list of files. Name the files.")
        here = urlsplit(str(response.url))
        folder, found = unquote(here.path).rstrip("/") + "/", dict[str, Entry | None]()
        for quoted in _LINK.findall(page.decode(errors="replace")):
            link = urlsplit(urljoin(str(response.url), html.unescape("".join(quoted))))
            name, slash, below = unquote(link.path).removeprefix(folder).partition("/")
            if name and not below and link.netloc == here.netloc:
                found[name] = FOLDER if slash else None
        return found

    def chunks(self, url: Url, entry: Entry, start: int, end: int) -> Chunks:
        with self._range(url, start, end) as response:
            if response.status_code == 416 or not self._is_same(response.raise_for_status(), entry):
                raise changed(url)
            given = _RANGE.fullmatch(response.headers.get("Content-Range", ""))
            surplus = start - (int(given[1]) if given else 0)
            if surplus < 0 or (response.status_code == 206 and not given):
                raise DiscorpusError(f"{url}: the server sent another part than was asked for. Download it.")
            for chunk in response.iter_raw():
                if surplus < len(chunk):
                    yield chunk[max(surplus, 0) :]
                surplus -= len(chunk)

    def has_ranges(self, url: Url) -> bool:
        with self._range(url, 0, 1) as response:
            return response.raise_for_status().status_code == 206

    def _is_same(self, response: httpx.Response, entry: Entry) -> bool:
        version = _version(response) or ""
        is_comparable = version.partition(" ")[0] == entry.version.partition(" ")[0]
        return _size(response) in (None, entry.st_size) and (version == entry.version or not is_comparable)

    def _address(self, url: Url) -> tuple[str, dict[str, str]]:
        """Where the file is, without the query, and the headers that sign us in."""
        login = base64.b64encode(f"{url.user}:{url.password}".encode()).decode()
        headers = {"Authorization": f"Basic {login}"} if url.user or url.password else {}
        return f"{url.scheme}://{url.path}", headers

    @contextmanager
    def _request(self, method: str, url: Url, slash: str = "", **headers: str) -> Iterator[httpx.Response]:
        """httpx keeps the Authorization header from any other host that we are sent on to."""
        address, login = self._address(url)
        address += slash + (f"?{url.query}" if url.query else "")
        with _client().stream(method, address, headers=login | headers) as response:
            yield response

    @contextmanager
    def _range(self, url: Url, start: int, end: int) -> Iterator[httpx.Response]:
        """A hub limits its requests, and sends each on to a store. That address serves until it expires."""
        wanted = f"bytes={start}-{end - 1}"
        if direct := self._redirects.pop(url, None):
            with _client().stream("GET", direct, headers={"Range": wanted}) as response:
                if response.is_success:
                    self._redirects[url] = direct
                    yield response
                    return
        with self._request("GET", url, Range=wanted) as response:
            if response.history and "Authorization" not in response.request.headers:
                self._redirects[url] = response.url
            yield response

    def _describe(self, url: Url) -> httpx.Response:
        with self._request("HEAD", url) as response:
            response.read()  # so that the connection is kept
        if response.status_code == 404 or (response.is_success and _size(response) is not None):
            return response
        # A signed link is good for one method only.
        with self._request("GET", url, Range="bytes=0-0") as response:
            return response

    def _measure(self, url: Url) -> Entry:
        logger.warning("%s: the server does not tell when it changes, so all of it is fetched to see", url)
        digest, size = hashlib.sha256(), 0
        with self._request("GET", url) as response:
            response.raise_for_status()
            if _size(response) is None and "Transfer-Encoding" not in response.headers:
                raise DiscorpusError(
                    f"{url}: the server does not say where the file ends, so a dropped connection would look "
                    "like its end. Download it, check it, and give its path."
                )
            for chunk in response.iter_raw():
                digest.update(chunk)
                size += len(chunk)
        return Entry(size, digest.hexdigest(), digest.hexdigest())


@cache
def _client() -> httpx.Client:
    return httpx.Client(follow_redirects=True, timeout=STALL_SECONDS, headers={"Accept-Encoding": "identity"})


def _size(response: httpx.Response) -> int | None:
    if response.status_code == 206:
        given = _RANGE.fullmatch(response.headers.get("Content-Range", ""))
        return int(given[2]) if given else None
    length = response.headers.get("Content-Length", "")
    return int(length) if length.isdecimal() else None


def _version(response: httpx.Response) -> str | None:
    names = (name for name in ("ETag", "Last-Modified") if name in response.headers)
    return next((f"{name} {response.headers[name].removeprefix('W/')}" for name in names), None)


def _is_fresh(response: httpx.Response) -> bool:
    return response.headers.get("Last-Modified", "never") == response.headers.get("Date")
