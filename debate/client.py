"""Calls to OpenAI-compatible servers. The ``openai`` client retries; what cannot clear stops the run."""

import os
import re
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import Any
from urllib.parse import parse_qsl, urlsplit

import httpx2
import openai
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from beliefs.errors import HawkdoveError
from debate.arms import openai_url
from debate.journal import Answer
from debate.questions import Question, Unreadable, count_tokens
from debate.study import Model

_NO_CREDIT = re.compile(r"insufficient_quota|billing_not_active|billing_hard_limit")
_TOO_LONG = re.compile(r"context[_ ](length|size|window)|(prompt|input|messages?)( is| are)? too long", re.I)
_FILTERED = re.compile(r"content_filter|content_policy|invalid_prompt")
_CONTEXT_SIZES = [2**power for power in range(10, 18)]


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: Any = Field(default=None, validation_alias=AliasChoices("reasoning", "reasoning_content"))


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None


class _Details(BaseModel):
    cached_tokens: int | None = None
    reasoning_tokens: int | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None


class _Completion(BaseModel):
    """The parts of a chat completion that a run needs."""

    choices: list[_Choice] = Field(min_length=1)
    model: str | None = None
    usage: _Usage | None = None


@dataclass(frozen=True)
class Reply:
    """What a server sent, and what it charged for."""

    text: str
    problem: str | None = None
    """Why the text is no answer, whatever it says."""
    fatal: str | None = None
    """Why asking again cannot help."""
    served: str | None = None
    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0

    def read(self, question: Question) -> tuple[Answer | None, str | None]:
        """The answer, or why there is none."""
        if self.problem:
            return None, self.problem
        try:
            return question.read(self.text), None
        except Unreadable as error:
            return None, str(error)


def _key(model: Model) -> str | None:
    """The key for a model's server. OpenAI's goes to no other server unless the user names it."""
    name = model.api_key_env
    if name is None and model.base_url.rstrip("/") == openai_url().rstrip("/"):
        name = "OPENAI_API_KEY" if "OPENAI_API_KEY" in os.environ else None
    if name is None and urlsplit(model.base_url).hostname == "api.openai.com":
        name = "OPENAI_API_KEY"
    if name is None:
        return None
    key = os.environ.get(name, "").strip()
    # Someone may have given the key itself in place of its variable's name.
    variable = name if re.fullmatch(r"[A-Z][A-Z0-9_]*", name) else "that api_key_env names"
    if not key:
        raise HawkdoveError(
            f"{model.server} needs a key: set the environment variable {variable}, "
            "or name another server with --base-url."
        )
    if not (key.isascii() and key.isprintable()):
        raise HawkdoveError(f"The environment variable {variable} holds characters that no key has.")
    return key


class Client(AsyncExitStack):
    """One connection pool for each server and key."""

    def __init__(self, models: list[Model], timeout: float, retries: int) -> None:
        super().__init__()
        self.stopping = False
        """Set to let calls in flight finish without further retries."""
        self.retried = 0
        self.on_retry: Callable[[], None] = lambda: None
        self._answered: set[str] = set()
        self._timeout, self._retries = timeout, retries
        self._keys = {(model.base_url, model.api_key_env): _key(model) for model in models}
        self._clients: dict[tuple[str, str | None], openai.AsyncOpenAI] = {}
        in_address = [urlsplit(model.base_url).password for model in models]
        in_address += [value for model in models for _, value in parse_qsl(urlsplit(model.base_url).query)]
        self._secrets = {secret for secret in [*self._keys.values(), *in_address] if len(secret or "") >= 8}

    def _client(self, model: Model) -> openai.AsyncOpenAI:
        server = model.base_url, model.api_key_env
        if server not in self._clients:
            address, _, query = model.base_url.partition("?")
            self._clients[server] = client = openai.AsyncOpenAI(
                base_url=address,
                api_key=self._keys[server] or "none",
                default_query=dict(parse_qsl(query)),
                timeout=httpx2.Timeout(self._timeout, connect=min(self._timeout, 10)),
                max_retries=self._retries,
                on_retry=self._count_retry,
                http_client=openai.DefaultAsyncHttpxClient(event_hooks={"response": [self._triage]}),
            )
            self.push_async_callback(client.close)
        return self._clients[server]

    def _count_retry(self, _: object) -> None:
        self.retried += 1
        self.on_retry()

    async def _triage(self, response: httpx2.Response) -> None:
        """Steer the retries: repeat a success that holds no completion, but never a lack of credit."""
        await response.aread()
        if response.is_success:
            try:
                response.extensions["completion"] = _Completion.model_validate_json(response.content)
                return
            except ValidationError:
                response.status_code = 502
                response.extensions["garbled"] = True
        if (
            self.stopping
            or _NO_CREDIT.search(response.text)
            or (response.status_code != 429 and _TOO_LONG.search(response.text))
        ):
            response.headers["x-should-retry"] = "false"

    def _scrub(self, text: str) -> str:
        for secret in filter(None, self._secrets):
            text = text.replace(secret, "[key]")
        return text

    async def complete(self, model: Model, question: Question) -> Reply:
        """Ask once. Raises `HawkdoveError` if the server cannot answer."""
        try:
            response = await self._client(model).post(
                "/chat/completions", body=_body(model, question), cast_to=httpx2.Response
            )
        except openai.APIStatusError as error:
            if error.status_code == 400 and _FILTERED.search(error.response.text):
                return Reply("", problem="filtered")
            raise HawkdoveError(self._explain(model, question, error)) from None
        except openai.APITimeoutError:
            raise HawkdoveError(
                f"{model.server} did not answer in time, {self._retries + 1} times over. "
                "Check that it is up, raise --timeout or lower --concurrency."
            ) from None
        except openai.APIConnectionError:
            raise HawkdoveError(f"Cannot reach {model.server}. Check --base-url and the server.") from None
        return self._reply(model, question, response.extensions["completion"])

    def _reply(self, model: Model, question: Question, completion: _Completion) -> Reply:
        choice, usage = completion.choices[0], completion.usage or _Usage()
        text = self._scrub(choice.message.content or choice.message.refusal or "")
        problem = {"length": "cut off", "content_filter": "filtered"}.get(choice.finish_reason or "")
        fatal = None
        thought = choice.message.reasoning or (usage.completion_tokens_details or _Details()).reasoning_tokens
        if problem is None:
            self._answered.add(model.name)
        elif problem == "cut off" and thought and model.name not in self._answered:
            fatal = f"{model.name} spent all {model.max_tokens} tokens before it could answer."
            fatal += " A reasoning model needs a larger --max-tokens, in a new journal."
        if _was_truncated(question.prompt, usage.prompt_tokens or 0):
            problem = "prompt truncated"
            fatal = f"The prompt is too long: {model.server} read only {usage.prompt_tokens} tokens of it."
            fatal += " Give the server a larger context."
        return Reply(
            text,
            "refused" if choice.message.refusal else problem,
            fatal,
            completion.model and self._scrub(completion.model),
            usage.prompt_tokens or count_tokens(question.prompt),
            count_tokens(text) if usage.completion_tokens is None else usage.completion_tokens,
            (usage.prompt_tokens_details or _Details()).cached_tokens or 0,
        )

    def _explain(self, model: Model, question: Question, error: openai.APIStatusError) -> str:
        status, body, server = error.status_code, error.response.text, model.server
        said = error.body.get("message", body) if isinstance(error.body, dict) else body
        said = " ".join(self._scrub(str(said)).split())[:300]
        if status == 402 or _NO_CREDIT.search(body):
            return f"The quota or credit at {server} is exhausted. Add credit."
        if status == 401:
            sent = self._keys[model.base_url, model.api_key_env]
            advice = "Check the key." if sent else "Name the variable that holds it with --api-key-env."
            return f"{server} {'rejected the' if sent else 'needs an'} API key. {advice}"
        if status == 404 or "model_not_found" in body:
            return f"{server} does not know the model {model.name!r}, or --base-url is wrong: {said}"
        if status == 413 or (status != 429 and _TOO_LONG.search(body)):
            return (
                f"The {question.step} prompt (about {count_tokens(question.prompt):,} tokens) is too long "
                f"for {model.name}. Give the server a larger context. It said: {said}"
            )
        if error.response.extensions.get("garbled"):
            return f"{server} keeps sending something other than a chat completion: {said}"
        if status == 429:
            return f"{server} keeps limiting the rate. Lower --concurrency or raise --retries: {said}"
        return f"{server} answered {status} for {model.name}: {said}"


def _body(model: Model, question: Question) -> dict[str, Any]:
    schema = {"name": question.step, "strict": True, "schema": question.schema()}
    body = {
        "model": model.name,
        "messages": [{"role": "user", "content": question.prompt}],
        "response_format": {"type": "json_schema", "json_schema": schema},
        "temperature": model.temperature,
        # Servers that know only the older name are given it through `extra`.
        "max_completion_tokens": None if "max_tokens" in model.extra else model.max_tokens,
    }
    return {key: value for key, value in body.items() if value is not None} | model.extra


def _was_truncated(prompt: str, counted: int) -> bool:
    """Whether a server cut the prompt silently: it counted just its context size, and less than the words."""
    at_limit = any(size - 16 <= counted <= size + 16 for size in _CONTEXT_SIZES)
    return at_limit and counted < max(len(prompt.split()), 0.75 * count_tokens(prompt))
