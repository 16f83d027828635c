"""The language models of a run: which, where, and how they are sampled."""

import os
from typing import Any
from urllib.parse import urlsplit

from pydantic import Field, field_serializer

from beliefs.errors import HawkdoveError, listing
from debate.config.settings import Frozen, ModelSettings, Price

_REQUEST_KEYS = {"model", "messages", "response_format", "stream", "n"}
LIMIT_KEYS = ("max_tokens", "max_completion_tokens")
"""The API's two names for the limit on a reply's length."""
_OTHER_LIMIT_KEYS = ("max_output_tokens", "max_new_tokens", "n_predict", "num_predict")


class LLM(Frozen):
    """A language model, where it is served and how it is sampled."""

    name: str
    base_url: str
    api_key_env: str | None = Field(default=None, exclude=True)
    temperature: float | None
    max_tokens: int
    limit_chosen: bool = Field(default=True, exclude=True)
    """Whether the user set the limit. If not, it is raised for a model whose thinking uses it up."""
    extra: dict[str, Any] = Field(default_factory=dict)
    price: Price | None = None
    """The user's price, which overrides the provider's list."""

    @field_serializer("base_url")
    def _without_secrets(self, _: str) -> str:
        return self.server

    @property
    def server(self) -> str:
        """The server's scheme, host and port, without any password or key that its address holds."""
        parts = urlsplit(self.base_url)
        return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"

    @property
    def host(self) -> str:
        """The server's host name."""
        return urlsplit(self.base_url).hostname or ""

    @property
    def longest_reply(self) -> int | None:
        """The most tokens that a request allows, under any name in ``extra``. None if it lifts the limit."""
        limits = [self.extra[key] for key in (*LIMIT_KEYS, *_OTHER_LIMIT_KEYS) if key in self.extra]
        limits += [] if self.extra.keys() & LIMIT_KEYS else [self.max_tokens]
        return max(limits) if all(isinstance(limit, int) and limit > 0 for limit in limits) else None

    @property
    def key(self) -> str:
        """Equal for two seats only if the same server is asked in the same way."""
        return f"{self.name} {self.base_url} {self.temperature} {self.max_tokens} {self.limit_chosen} {self.extra}"


class Defaults(Frozen):
    """The choices that go out of date. A journal stores its own, and resumes with them in any release."""

    model: str
    extra: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """The keys that a model's requests get unless the user's ``extra`` sets them."""


DEFAULTS = Defaults(model="gpt-6-luna", extra={"gpt-6-luna": {"reasoning_effort": "none"}})
"""With reasoning off, this model takes a temperature, and its whole limit is left for the answer."""


def openai_url() -> str:
    """Where the ``openai`` client goes unless told otherwise."""
    return os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"


def resolve_model(defaults: Defaults, *levels: ModelSettings) -> LLM:
    """The model that the last level describes. A key stays with its server, and a price with its model."""
    chosen: dict[str, Any] = {"model": defaults.model, "base_url": openai_url(), "temperature": 1.0}
    for level in levels:
        given = {
            key: value for key in ModelSettings.model_fields if (value := getattr(level, key)) is not None
        }
        for key, tied in (("base_url", "api_key_env"), ("model", "price")):
            if given.get(key, chosen[key]) != chosen[key]:
                chosen.pop(tied, None)
        chosen |= given
    name, temperature, extra = chosen.pop("model"), chosen.pop("temperature"), chosen.pop("extra", {})
    model = LLM(
        name=name,
        temperature=None if temperature == "default" else temperature,
        limit_chosen="max_tokens" in chosen or any(key in extra for key in LIMIT_KEYS),
        max_tokens=chosen.pop("max_tokens", 1024),
        extra=defaults.extra.get(name, {}) | extra,
        **chosen,
    )
    _check(model)
    return model


def _check(model: LLM) -> None:
    try:
        parts = urlsplit(model.base_url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    if not usable:
        raise HawkdoveError(f"The base_url of {model.name} must look like http://127.0.0.1:8080/v1.")
    if taken := _REQUEST_KEYS & model.extra.keys():
        raise HawkdoveError(f"extra cannot set {listing(sorted(taken))}: the run does.")
