"""Polite downloads, each kept on disk once it has been understood."""

import hashlib
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import httpx2

from beliefs.errors import HawkdoveError

_ATTEMPTS = 5
_LONGEST_WAIT = 120


class Unusable(HawkdoveError):
    """A page that is absent, or that does not hold what it should."""


def write(path: Path, content: bytes) -> None:
    """Write a file whole or not at all."""
    partial = path.with_name(f".{path.name}.partial")
    partial.write_bytes(content)
    partial.replace(path)


def client() -> httpx2.Client:
    """A client that says who is asking."""
    agent = f"hawkdove/{version('hawkdove')}"
    return httpx2.Client(headers={"User-Agent": agent}, timeout=60, follow_redirects=True)


class Site:
    """One web site, asked for one page at a time."""

    def __init__(self, base: str, http: httpx2.Client, cache: Path, pause: float) -> None:
        if urlsplit(base).scheme not in ("http", "https") or not urlsplit(base).hostname:
            raise HawkdoveError(f"{base!r} is not a web address. It must start with https:// or http://.")
        self._base, self._http, self._cache, self._pause = base.rstrip("/"), http, cache, pause
        self._asked = -float("inf")

    def get[T](self, link: str, parse: Callable[[Path], T], fresh: bool = False) -> T:
        """Parse the page at ``link``, whose host is ignored. ``fresh`` is for pages that still change."""
        parts = urlsplit(link)
        url = f"{self._base}/{parts.path.lstrip('/')}{'?' if parts.query else ''}{parts.query}"
        path = self._cache / (hashlib.sha256(url.encode()).hexdigest()[:24] + Path(parts.path).suffix)
        if fresh or not path.exists():
            write(path, self._download(url))
        try:
            return parse(path)
        except ValueError as error:
            path.unlink()
            raise Unusable(f"{url} could not be read: {str(error).replace(str(path), 'it')}") from None

    def _download(self, url: str) -> bytes:
        wait = self._pause
        for attempt in range(_ATTEMPTS):
            time.sleep(max(0, self._asked + wait - time.monotonic()))
            wait = self._pause * 2 ** (attempt + 1)
            try:
                reply = self._http.get(url)
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                problem = str(error) or type(error).__name__
                continue
            finally:
                self._asked = time.monotonic()
            if reply.is_success:
                return reply.content
            problem = f"HTTP {reply.status_code}"
            if reply.status_code in (404, 410):
                raise Unusable(f"{url} is not there ({problem}).")
            if (after := reply.headers.get("Retry-After", "")).isdigit():
                wait = max(wait, int(after))
            if wait > _LONGEST_WAIT or not (reply.is_server_error or reply.status_code in (408, 429)):
                break
        raise HawkdoveError(
            f"Could not download {url}: {problem}. What has arrived is kept, so run the same command later."
        )
