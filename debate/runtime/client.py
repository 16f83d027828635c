"""Calls to OpenAI-compatible servers."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

import httpx2
import openai
from pydantic import ValidationError

from beliefs.errors import HawkdoveError
from debate.config.models import LLM
from debate.runtime import credentials, prices
from debate.runtime.completions import CUT_OFF, CUT_OFF_THINKING, FILTERED, Completion, Reply
from debate.runtime.dialect import THINKING_LIMIT, Dialect, sent_prompt
from debate.runtime.failures import Adapted, ServerError, Transient
from debate.runtime.questions import Question, count_tokens
from debate.runtime.retries import Backoff


class _Connection:
    """The connection pool for one server and key, and how many calls the server has room for."""

    def __init__(self, model: LLM, timeout: float) -> None:
        self.key = credentials.api_key(model)
        address, _, query = model.base_url.partition("?")
        self.api = openai.AsyncOpenAI(
            base_url=address,
            api_key=self.key or "none",
            default_headers=credentials.header_overrides(model, self.key),  # type: ignore[arg-type]
            default_query=dict(parse_qsl(query)),
            timeout=httpx2.Timeout(timeout, connect=min(timeout, 10)),
            max_retries=0,
        )
        self.capacity, self._active, self._freed = math.inf, 0, asyncio.Event()

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[float]:
        """Wait for room. Gives the capacity under which the call is sent."""
        while self._active >= self.capacity:
            self._freed.clear()
            await self._freed.wait()
        self._active += 1
        try:
            yield self.capacity
        finally:
            self._active -= 1
            self._freed.set()

    def halve(self, capacity: float) -> None:
        """Multiplicative decrease, once for all the calls that failed under the same capacity."""
        if capacity == self.capacity:
            self.capacity = max(min(self._active, capacity) // 2, 1)


class Client(AsyncExitStack):
    """Sends questions, and learns how each server wants to be asked."""

    def __init__(self, models: list[LLM], timeout: float, retries: int) -> None:
        super().__init__()
        self.stopping = asyncio.Event()
        """Set to end every wait for a retry."""
        self.retried = 0
        self.on_retry: Callable[[], None] = lambda: None
        self._retries = retries
        self._dialects = {model.key: Dialect.first(model) for model in models}
        self._answers = dict.fromkeys(self._dialects, 0)
        self._fitted: set[str] = set()
        """The models of which a reply has fitted in the limit."""
        self._connections: dict[tuple[str, str | None], _Connection] = {}
        self._secrets: set[str] = set()
        for server, model in {(model.base_url, model.api_key_env): model for model in models}.items():
            self._connections[server] = connection = _Connection(model, timeout)
            self._secrets |= credentials.secrets(model, connection.key)
            self.push_async_callback(connection.api.close)

    def dialect(self, model: LLM) -> Dialect:
        """How the model is asked at present."""
        return self._dialects[model.key]

    async def complete(self, question: Question) -> Reply:
        """One reply, with retries, for a caller that keeps no accounts."""
        model = question.model
        assert model is not None

        async def attempt() -> Reply:
            reply = await self.send(question, self.dialect(model))
            if reply.halt:
                raise reply.halt
            return reply

        return await self.retry(model, attempt)

    async def retry[T](self, model: LLM, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeat an attempt on this model for as long as its failure may pass."""
        backoff = Backoff(self._retries, lambda: self._answers[model.key])
        return await backoff.run(attempt, self.stopping, self._count_retry)

    def _count_retry(self) -> None:
        self.retried += 1
        self.on_retry()

    async def send(self, question: Question, dialect: Dialect) -> Reply:
        """Make one request. A failure that cost nothing is raised, and one that was billed is a reply's ``halt``."""
        model = dialect.model
        assert question.model is not None
        connection = self._connections[question.model.base_url, question.model.api_key_env]
        async with connection.slot() as capacity:
            response = await _post(connection.api, model, dialect.body(question))
            error = None if response.is_success else ServerError.of(response, self._scrub(response.text))
            if error and error.context_full and capacity > 1:
                connection.halve(capacity)
                raise Adapted(error.said)
        reply = (
            self._failed(question, dialect, error) if error else self._succeeded(question, dialect, response)
        )
        reply = self._cut_off_thinking(dialect, reply) if reply.problem == CUT_OFF_THINKING else reply
        cost = prices.cost(question.model, reply.usage) if reply.cost is None else reply.cost
        return replace(reply, cost=cost, changes=tuple(dialect.changes))

    def _succeeded(self, question: Question, dialect: Dialect, response: httpx2.Response) -> Reply:
        model, prompt = dialect.model, sent_prompt(question.prompt, question, dialect.changes)
        completion = self._parse(model, response)
        served = completion.model and self._scrub(completion.model)
        text = self._scrub(completion.text)
        reply = Reply(text, completion.problem, None, served, completion.usage(prompt), completion.charged)
        if completion.failure:
            try:
                return self._failed(question, dialect, ServerError.within(response, completion.failure))
            except HawkdoveError as failure:
                if completion.reported is None:
                    raise
                return replace(reply, problem="server error", halt=failure)
        self._answers[model.key] += 1
        if completion.truncated(prompt):
            said = (
                f"The prompt is too long: {model.server} read only {reply.usage.input_tokens} tokens of it."
            )
            halt = HawkdoveError(
                f"{said} Give the server a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH)."
            )
            return replace(reply, problem="prompt truncated", halt=halt)
        if reply.problem is None:
            self._fitted.add(model.key)
        self._adapt(dialect, dialect.after_overrun(completion.spoken_tokens))
        return reply

    def _parse(self, model: LLM, response: httpx2.Response) -> Completion:
        try:
            completion = Completion.model_validate_json(self._scrub(response.text))
        except ValidationError:
            completion = Completion()
        if not (completion.choices or completion.error):
            error = ServerError.of(response, self._scrub(response.text))
            message = f"{model.server} keeps sending something other than a chat completion: {error.said}"
            raise Transient(message, error.retry_after)
        return completion

    def _failed(self, question: Question, dialect: Dialect, error: ServerError) -> Reply:
        """The reply behind an error that is about the model's own words. Any other error is raised."""
        model = question.model
        assert model is not None
        if error.details.get("code") == "json_validate_failed":
            return _failed_generation(question, dialect, error)
        if error.filtered:
            return Reply(problem=FILTERED)
        if changed := dialect.after_error(error):
            self._adapt(dialect, changed)
            raise Adapted(error.said)
        key = self._connections[model.base_url, model.api_key_env].key
        raise error.explain(model, question, key is not None)

    def _cut_off_thinking(self, dialect: Dialect, reply: Reply) -> Reply:
        model = dialect.model
        if roomier := dialect.with_room_to_think():
            self._adapt(dialect, roomier)
            return replace(reply, halt=Adapted(CUT_OFF_THINKING))
        if model.key not in self._fitted:
            said = f"{model.name} spent all {dialect.limit} tokens before it could answer."
            return replace(
                reply, halt=HawkdoveError(f"{said} A reasoning model needs a larger --max-tokens.")
            )
        endless = isinstance(dialect.limit, int) and dialect.limit >= THINKING_LIMIT
        return replace(reply, problem=CUT_OFF) if endless else reply

    def _adapt(self, sent: Dialect, changed: Dialect) -> None:
        """Take up a change, unless another call has made one since this one was sent."""
        if self._dialects[sent.model.key] is sent:
            self._dialects[sent.model.key] = changed

    def _scrub(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, "[key]")
        return text


async def _post(api: openai.AsyncOpenAI, model: LLM, body: dict[str, Any]) -> httpx2.Response:
    try:
        return await api.post("/chat/completions", body=body, cast_to=httpx2.Response)
    except openai.APIStatusError as error:
        return error.response
    except openai.APITimeoutError:
        advice = "Check that it is up, raise --timeout or lower --concurrency."
        raise Transient(f"{model.server} does not answer in time. {advice}") from None
    except openai.APIConnectionError:
        raise Transient(f"Cannot reach {model.server}. Check --base-url and the server.") from None


def _failed_generation(question: Question, dialect: Dialect, error: ServerError) -> Reply:
    """Groq checks a reply against the schema afterwards, and returns one that fails inside an error.

    It gives no usage, so the tokens are estimated. A reply with no text at all was cut off while thinking.
    """
    text, sent = error.details.get("failed_generation"), count_tokens(question.prompt)
    if text == "" or "max completion tokens" in error.body:
        limit = dialect.limit if isinstance(dialect.limit, int) else 0
        return Reply(str(text or ""), CUT_OFF_THINKING, usage=prices.Usage(sent, max(limit, 0)))
    text = str(text or "")
    return Reply(text, usage=prices.Usage(sent, count_tokens(text)))
