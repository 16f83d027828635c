"""How to ask one model on one server. "OpenAI-compatible" servers differ, so this is learnt from their errors.

Nothing here depends on a provider's name, so a proxy or a new provider with the same habit is served too.
"""

import json
import re
from dataclasses import dataclass, replace
from typing import Any

from debate.config.models import LIMIT_KEYS, LLM
from debate.runtime.failures import ServerError
from debate.runtime.questions import Question

_FORMATS = ("json_schema", "json_object", "text")
"""From the strictest to what every server takes."""
_ABOUT_FORMAT = re.compile(r"response.?format|schema|json.?(object|mode)|structured.?output", re.I)
_ABOUT_LIMIT = re.compile(r"max.?(completion.|output.)?tokens", re.I)
_UNKNOWN_KEY = re.compile(
    r"support|extra|unknown|unrecogni|unexpected|not (permitted|allowed)|both|same time", re.I
)
_OPENAI_HOST = re.compile(r"api\.openai\.com|.*\.azure\.com")
_GROWTH = 4
"""A larger step pays for fewer cut-off replies, and sets more of a budget aside."""
THINKING_LIMIT = 16_384
"""The most tokens that thinking gets unasked. A model that needs more is taken to be going in circles."""


@dataclass(frozen=True)
class Dialect:
    """The form of a model's requests. Each change moves one way only, so adapting comes to an end."""

    model: LLM
    limit: Any
    """The longest reply."""
    limit_keys: tuple[str, ...]
    refused_keys: tuple[tuple[str, ...], ...] = ()
    may_grow: bool = False
    format: str = _FORMATS[0]
    temperature: bool = True

    @classmethod
    def first(cls, model: LLM) -> "Dialect":
        """OpenAI has retired ``max_tokens``. Others may ignore its successor silently, so they get the old name."""
        given = tuple(key for key in LIMIT_KEYS if key in model.extra)
        usual = LIMIT_KEYS[1:] if _OPENAI_HOST.fullmatch(model.host) else LIMIT_KEYS[:1]
        limit = model.extra[given[0]] if given else model.max_tokens
        return cls(model, limit, given or usual, may_grow=not model.limit_chosen)

    @property
    def changes(self) -> list[str]:
        """How requests differ from what the study says, as far as a reply can depend on it."""
        return [
            *[self.format] * (self.format != _FORMATS[0]),
            *[f"max_tokens={self.limit}"] * self._grown,
        ]

    @property
    def _grown(self) -> bool:
        return not self.model.limit_chosen and self.limit > self.model.max_tokens

    def body(self, question: Question) -> dict[str, Any]:
        """The request."""
        schema = {"name": question.step, "strict": True, "schema": question.schema()}
        formats = {
            "json_schema": {"type": "json_schema", "json_schema": schema},
            "json_object": {"type": "json_object"},
        }
        body = {
            "model": self.model.name,
            "messages": [{"role": "user", "content": sent_prompt(question.prompt, question, self.changes)}],
            "response_format": formats.get(self.format),
            "temperature": self.model.temperature if self.temperature else None,
        }
        extra = {key: value for key, value in self.model.extra.items() if key not in LIMIT_KEYS}
        limits = {key: self.model.extra.get(key, self.limit) for key in self.limit_keys}
        return {key: value for key, value in body.items() if value is not None} | limits | extra

    def after_error(self, error: ServerError) -> "Dialect | None":
        """A dialect without what the server has just refused, if the study can do without it."""
        if not error.invalid_request:
            return None
        # Some servers quote the whole request beside their message.
        said = f"{error.said} {error.details.get('param')}"
        if _ABOUT_LIMIT.search(said) and _UNKNOWN_KEY.search(said):
            refused = (*self.refused_keys, self.limit_keys)
            if left := [(key,) for key in LIMIT_KEYS if (key,) not in refused]:
                return replace(self, limit_keys=left[0], refused_keys=refused)
        if _ABOUT_LIMIT.search(said) and self._grown:
            return replace(self, limit=self.limit // _GROWTH, may_grow=False)
        if "temperature" in said and self.temperature and self.model.temperature == 1:
            return replace(self, temperature=False)  # a model that takes no temperature samples at 1
        if _ABOUT_FORMAT.search(said) and self.format != _FORMATS[-1]:
            return replace(self, format=_FORMATS[_FORMATS.index(self.format) + 1])
        return None

    def after_overrun(self, tokens: int) -> "Dialect":
        """With the limit under both its names, if a reply of so many tokens shows that one was ignored."""
        ignored = isinstance(self.limit, int) and 0 < self.limit < tokens and not self.refused_keys
        return replace(self, limit_keys=LIMIT_KEYS) if ignored else self

    def with_room_to_think(self) -> "Dialect | None":
        """With a larger limit, unless the user chose this one."""
        return (
            replace(self, limit=self.limit * _GROWTH)
            if self.may_grow and self.limit < THINKING_LIMIT
            else None
        )


def sent_prompt(prompt: str, question: Question, changes: list[str]) -> str:
    """A prompt as it is sent. Where the server takes no schema, the prompt ends with it."""
    if not set(changes) & set(_FORMATS):
        return prompt
    schema = json.dumps(question.schema(), ensure_ascii=False)
    return f"{prompt}\n\nReply with one JSON object that follows this schema: {schema}"
