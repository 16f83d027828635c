"""What a server's error means: whether to try again, to leave one meeting, or to stop the run."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from beliefs.errors import HawkdoveError
from debate.config.models import LLM
from debate.runtime.questions import Question, count_tokens

_NO_CREDIT = re.compile(r"insufficient_quota|billing_not_active|billing_hard_limit|credit balance is too low")
_BAD_KEY = re.compile(r"API_KEY_INVALID|API key not valid|pass a valid API key")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|(prompt|input|messages?)( is| are)? too long", re.I)
_CONTEXT_FULL = re.compile(r"context size has been exceeded|space in the KV cache", re.I)
_FILTERED = re.compile(
    r"content.?(filter|policy|management|exists risk)|invalid_prompt|moderation|flagged|prohibited.content"
    r"|\bsafety\b|usage polic|data_inspection_failed",
    re.I,
)


class Transient(HawkdoveError):
    """A failure of the server, which may pass."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after
        """The seconds for which the server asked us to wait."""


class RateLimited(Transient):
    """Too many requests or tokens in the server's window."""


class ServerFault(Transient):
    """The server is up, and failed on a request. If that persists, the prompt may be the cause."""


class Adapted(Transient):
    """The client has changed how it asks, so the question should be sent again at once."""


class Rejected(HawkdoveError):
    """The server will not take this prompt. It may take others."""


@dataclass(frozen=True)
class ServerError:
    """An error as a server stated it."""

    status: int
    body: str
    details: dict[str, Any]
    """The body's ``error`` object."""
    retry_after: float | None = None

    @classmethod
    def of(cls, response: httpx2.Response, body: str) -> "ServerError":
        """From a failed response and its text. Gemini wraps its error in a list."""
        details: Any = None
        with suppress(ValueError, RecursionError):
            details = json.loads(body)
        details = details[0] if isinstance(details, list) and details else details
        details = details.get("error", details) if isinstance(details, dict) else None
        details = details if isinstance(details, dict) else {"message": details}
        return cls(response.status_code, body, details, _retry_after(response.headers))

    @classmethod
    def within(cls, response: httpx2.Response, error: Any) -> "ServerError":
        """From the error inside a 200 response, which gateways send once they have begun to answer."""
        details = error if isinstance(error, dict) else {"message": error}
        status = next((status for status in range(400, 600) if status == details.get("code")), 502)
        return cls(status, json.dumps(error), details, _retry_after(response.headers))

    @property
    def said(self) -> str:
        """The message, short and on one line."""
        return " ".join(str(self.details.get("message") or self.body).split())[:300]

    @property
    def invalid_request(self) -> bool:
        """Whether the server found fault with the request's body."""
        return self.status in (400, 422)

    @property
    def filtered(self) -> bool:
        """Whether a content filter turned the prompt down."""
        return self.status in (400, 403, 422, 451) and _FILTERED.search(self.body) is not None

    @property
    def context_full(self) -> bool:
        """Whether the calls in flight have together filled a context that they share, as llama.cpp's do."""
        return _CONTEXT_FULL.search(self.body) is not None

    def explain(self, model: LLM, question: Question, key_sent: bool) -> HawkdoveError:
        """The error for the user. Its class says what the run does next."""
        status, server, said = self.status, model.server, self.said
        if status == 402 or _NO_CREDIT.search(self.body):
            return HawkdoveError(f"The quota or credit at {server} is exhausted. Add credit.")
        if status == 401 or _BAD_KEY.search(self.body):
            advice = "Check the key." if key_sent else "Name the variable that holds it with --api-key-env."
            return HawkdoveError(f"{server} {'rejected the' if key_sent else 'needs an'} API key. {advice}")
        if status == 404 or "model_not_found" in self.body:
            return HawkdoveError(
                f"{server} does not know the model {model.name!r}, or --base-url is wrong: {said}"
            )
        if status == 429:
            advice = "Lower --concurrency, or resume later"
            return RateLimited(f"{server} keeps limiting the rate. {advice}: {said}", self.retry_after)
        if self.context_full:
            advice = "Give the server a larger context, or lower --max-tokens"
            return ServerFault(
                f"One call alone fills the context of {server}. {advice}: {said}", self.retry_after
            )
        if status == 413 or _TOO_LONG.search(self.body):
            return Rejected(
                f"The {question.step} prompt (about {count_tokens(question.prompt):,} tokens) is too long "
                f"for {model.name}. Give the server a larger context. It said: {said}"
            )
        message = f"{server} answered {status} for {model.name}: {said}"
        if status in (408, 409) or status >= 498:
            return ServerFault(message, self.retry_after)
        if self.invalid_request and "temperature" in self.body:
            return HawkdoveError(f"{message} To send no temperature, pass --temperature default.")
        return Rejected(message) if self.invalid_request else HawkdoveError(message)


def _retry_after(headers: httpx2.Headers) -> float | None:
    for name, per_second in (("retry-after-ms", 1000), ("retry-after", 1)):
        with suppress(ValueError):
            if (seconds := float(headers.get(name, "")) / per_second) >= 0:
                return seconds
    return None
