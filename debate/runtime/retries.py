"""Retrying a request: truncated exponential back-off with jitter, longer for a rate limit."""

import asyncio
import random
from collections.abc import Awaitable, Callable
from contextlib import suppress

import tenacity

from debate.runtime.failures import Adapted, RateLimited, Rejected, Transient

# Shorter waits notice sooner that a server is back, or that it is down for good; longer ones load it less.
_FIRST_WAIT, _LONGEST_WAIT = 0.5, 8.0
_FIRST_RATE_WAIT, _LONGEST_RATE_WAIT = 1.25, 60.0
"""With these, the default six retries span more than a minute, the usual window of a rate limit."""
_TRUSTED_HINTS = 2
"""How often a rate limit's Retry-After is taken at its word before it becomes only a floor."""
_LONGEST_HINT = 120.0
"""A longer Retry-After is a daily quota, for which a run stops rather than seem to hang."""


async def pause(seconds: float, stopping: asyncio.Event) -> None:
    """Sleep, unless the run stops first."""
    with suppress(TimeoutError):
        await asyncio.wait_for(stopping.wait(), seconds)


class Backoff:
    """The retries of one request.

    A rate limit uses up retries only while the server answers nobody. Otherwise the request has merely lost
    its place to others, and waits for the next.
    """

    def __init__(self, retries: int, answers: Callable[[], int]) -> None:
        """``answers`` counts the server's answers to all requests so far."""
        self._retries, self._answers = retries, answers
        self._seen, self._failures, self._limits = answers(), 0, 0
        self._others_answered = False
        self._wait = 0.0

    async def run[T](
        self, attempt: Callable[[], Awaitable[T]], stopping: asyncio.Event, on_retry: Callable[[], None]
    ) -> T:
        """The first attempt that does not fail in a `Transient` way."""
        retrying = tenacity.AsyncRetrying(
            retry=tenacity.retry_if_exception(self._goes_on),
            wait=lambda _: self._wait,
            sleep=lambda seconds: pause(seconds, stopping),
            before_sleep=lambda _: on_retry(),
        )
        try:
            return await retrying(attempt)
        except Transient as failure:
            # A server that still answers others fails on this prompt alone.
            raise (
                Rejected(str(failure)) if self._others_answered and self._failures > 1 else failure
            ) from None

    def _goes_on(self, failure: BaseException) -> bool:
        """Count a failure, and choose the wait before the next attempt."""
        self._others_answered, self._seen = self._answers() > self._seen, self._answers()
        self._wait = 0.0
        if isinstance(failure, Adapted) or not isinstance(failure, Transient):
            return isinstance(failure, Adapted)
        hint = failure.retry_after
        if hint is not None and hint > _LONGEST_HINT:
            return False
        if isinstance(failure, RateLimited):
            self._limits = 1 if self._others_answered else self._limits + 1
            usual = _doubled(_FIRST_RATE_WAIT, _LONGEST_RATE_WAIT, self._limits)
            self._wait = hint if hint and self._limits <= _TRUSTED_HINTS else max(hint or 0, usual)
            return self._limits <= self._retries
        self._failures += 1
        self._wait = _doubled(_FIRST_WAIT, _LONGEST_WAIT, self._failures) if hint is None else hint
        return self._failures <= self._retries


def _doubled(first: float, longest: float, count: int) -> float:
    return min(first * 2.0 ** (count - 1), longest) * random.uniform(0.85, 1)
