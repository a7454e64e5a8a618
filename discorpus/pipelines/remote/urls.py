"""URLs, taken apart so that their credentials are never shown or stored."""

import logging
import re
from dataclasses import dataclass, field, replace
from typing import Self
from urllib.parse import quote, unquote

WEB = ("http", "https")

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+://"
# People paste secrets without escaping them, so a password may hold a slash. A port is no password.
_PARTS = re.compile(r"(?:([^/]*|[^/:\[]*:(?!\d+/)[^@]*)@)?(.*)", re.DOTALL)
_SIGNING = re.compile(
    r"x-(?:amz|goog)-.*|.*(?:signature|token)|sig|expires|policy|key-pair-id|awsaccesskeyid|googleaccessid"
    r"|api_?key|s[eptvr]|spr|sk\w+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Url:
    scheme: str
    path: str
    """From the host or bucket on, spelt as it was given."""
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)
    query: str = field(default="", repr=False)

    @classmethod
    def parse(cls, text: str) -> Self:
        scheme, _, rest = text.strip().partition("://")
        scheme = scheme.lower()
        login, rest = _PARTS.findall(rest)[0]
        user, _, password = login.partition(":")
        if scheme in WEB:
            path, _, query = rest.partition("#")[0].partition("?")
        else:  # Here a question mark is a wildcard, unless a setting follows it.
            path, query = [*re.split(r"\?(?=[\w-]+=)", rest, maxsplit=1), ""][:2]
        return cls(scheme, path.rstrip("/"), unquote(user), unquote(password), query)

    def __str__(self) -> str:
        return f"{self.scheme}://{unquote(self.path) if self.scheme in WEB else self.path}"

    @property
    def place(self) -> tuple[str, ...]:
        """Which file this is, however it was signed. Other parts of a query can choose the file."""
        choosing = (each for each in self.query.split("&") if not _SIGNING.fullmatch(each.partition("=")[0]))
        return str(self), *filter(None, choosing)

    @property
    def name(self) -> str:
        return str(self).rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return replace(self, path=self.path.rpartition("/")[0] or self.path)

    def __truediv__(self, name: str) -> Self:
        return replace(self, path=f"{self.path}/{quote(name) if self.scheme in WEB else name}")


def is_url(text: object) -> bool:
    return isinstance(text, str) and re.match(rf"\s*{_SCHEME}", text) is not None


def local_path(text: str) -> str:
    """The path in a file:// URL. Anything else stays as it is."""
    return unquote(text.removeprefix("file://")) if text.startswith("file://") else text


def without_credentials(text: str) -> str:
    """Every URL in the text loses its user, its password and its query."""
    if is_url(text):
        return str(Url.parse(text))
    return re.sub(rf"""{_SCHEME}[^\s'"]+""", lambda match: str(Url.parse(match[0])), text)


def _screen(record: logging.LogRecord) -> bool:
    if "?" in (message := record.getMessage()):
        record.msg, record.args = without_credentials(message), ()
    return True


def screen_library_logs() -> None:
    """These loggers print whole URLs, signatures included."""
    for name in ("httpx", "httpx2", "huggingface_hub.utils._http"):
        logging.getLogger(name).addFilter(_screen)
