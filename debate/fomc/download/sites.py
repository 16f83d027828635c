"""Polite downloads, each kept on disk once it has been understood."""

import hashlib
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import tenacity
from tqdm.auto import tqdm

from beliefs.errors import HawkdoveError

_ATTEMPTS = 5
"""More would outlast a longer outage, and keep a user waiting longer for a site that is down."""
_LONGEST_WAIT = 120
"""In seconds. That outlasts a per-minute limit; a site that asks for more is better tried another time."""
_TIMEOUT = 60
"""In seconds. Less would give up sooner on a site that hangs, and lose long series on slow lines."""


class UnusablePage(HawkdoveError):
    """A page that is absent, or that does not hold what it should."""


class SiteError(HawkdoveError):
    """A site that is down or refuses to answer."""

    def __init__(self, message: str, transient: bool = False, retry_after: int = 0) -> None:
        super().__init__(message)
        self.transient, self.retry_after = transient, retry_after


def http_client() -> httpx2.Client:
    """A client that says who is asking."""
    return httpx2.Client(headers={"User-Agent": f"hawkdove/{version('hawkdove')}"}, timeout=_TIMEOUT)


class Site:
    """One web site, asked for one page at a time, and no more once it has failed.

    ``api_key`` is added to a request only as it is sent, so no address, cache name or message holds it.
    """

    def __init__(self, base: str, http: httpx2.Client, cache: Path, pause: float, api_key: str = "") -> None:
        if urlsplit(base).scheme not in ("http", "https") or not urlsplit(base).hostname:
            raise HawkdoveError(f"{base!r} is not a web address. It must start with https:// or http://.")
        self._base, self._http, self._cache, self._pause = base.rstrip("/"), http, cache, pause
        self._api_key, self._asked = api_key, -float("inf")
        self.failure: SiteError | None = None

    def get[T](self, link: str, parse: Callable[[Path], T], fresh: bool = False) -> T:
        """Parse the page at ``link``, whose host is ignored. ``fresh`` is for pages that still change.

        A download replaces the cached copy only once it has been parsed.
        """
        url, kept = self._url(link), self.cache_path(link)
        path = kept
        if fresh or not kept.exists():
            path = kept.with_name(f".partial-{kept.name}")
            path.write_bytes(self._download(url))
        try:
            parsed = parse(path)
        except ValueError as error:
            path.unlink()
            raise UnusablePage(f"{url} could not be read: {str(error).replace(str(path), 'it')}") from None
        path.replace(kept)
        return parsed

    def cache_path(self, link: str) -> Path:
        """Where the page is kept, once it has been downloaded."""
        name = hashlib.sha256(self._url(link).encode()).hexdigest()[:24]
        return self._cache / (name + Path(urlsplit(link).path).suffix)

    def evict(self, link: str) -> None:
        """Have the next build download again a page that proved incomplete."""
        self.cache_path(link).unlink(missing_ok=True)

    def _url(self, link: str) -> str:
        parts = urlsplit(link)
        return f"{self._base}/{parts.path.lstrip('/')}{'?' if parts.query else ''}{parts.query}"

    def _download(self, url: str) -> bytes:
        backoff = tenacity.wait_exponential(multiplier=2 * self._pause, max=_LONGEST_WAIT)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: isinstance(error, SiteError) and error.transient),
            wait=lambda state: max(backoff(state), _retry_after(state)),
            stop=tenacity.stop_after_attempt(_ATTEMPTS),
            reraise=True,
        )
        if self.failure is None:
            try:
                return retrying(self._request, url)
            except SiteError as error:
                self.failure = error
        raise self.failure

    def _request(self, url: str) -> bytes:
        time.sleep(max(0, self._asked + self._pause - time.monotonic()))
        try:
            with _redacted_logs(self._redact):
                keyed = f"{url}&api_key={self._api_key}" if self._api_key else url
                reply = self._http.get(keyed, follow_redirects=not self._api_key)
        except (httpx2.HTTPError, httpx2.InvalidURL) as error:
            problem = self._redact(str(error)).rstrip(".") or type(error).__name__
            raise SiteError(f"Could not download {url}: {problem}.", transient=True) from None
        finally:
            self._asked = time.monotonic()
        if reply.is_success:
            return self._redact(reply.text).encode() if self._api_key else reply.content
        if reply.status_code in (404, 410):
            raise UnusablePage(f"{url} is not there (HTTP {reply.status_code}).")
        wait = int(after) if (after := reply.headers.get("Retry-After", "")).isdecimal() else 0
        transient = (reply.is_server_error or reply.status_code in (408, 429)) and wait <= _LONGEST_WAIT
        raise SiteError(f"Could not download {url}: HTTP {reply.status_code}.", transient, wait)

    def _redact(self, text: str) -> str:
        return text.replace(self._api_key, "[key]") if self._api_key else text


def _retry_after(state: tenacity.RetryCallState) -> int:
    error = state.outcome.exception() if state.outcome else None
    return error.retry_after if isinstance(error, SiteError) else 0


@contextmanager
def _redacted_logs(redact: Callable[[str], str]) -> Iterator[None]:
    """The HTTP library logs each address and header, and FRED takes its key only in the address."""

    def rewrite(record: logging.LogRecord) -> bool:
        record.msg, record.args = redact(record.getMessage()), ()
        return True

    names = [name for name in list(logging.root.manager.loggerDict) if name.startswith(("httpx", "httpcore"))]
    for name in names:
        logging.getLogger(name).addFilter(rewrite)
    try:
        yield
    finally:
        for name in names:
            logging.getLogger(name).removeFilter(rewrite)


@dataclass
class Progress:
    """How a build is going: its progress bars, and what it could not find."""

    shown: bool
    gaps: list[str] = field(default_factory=list)

    def bar[T](self, items: list[T], name: str) -> Iterable[T]:
        """Go through ``items`` with a progress bar."""
        return tqdm(items, name, disable=None if self.shown else True, leave=False)

    def optional[T](self, site: Site, link: str, parse: Callable[[Path], T]) -> T | None:
        """A page that the build can do without. If it is absent or unreadable, that is a gap."""
        try:
            return site.get(link, parse)
        except UnusablePage as error:
            self.gaps.append(str(error))
            return None
