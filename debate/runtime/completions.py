"""Reading a chat completion, in each of the shapes that servers give it."""

from dataclasses import dataclass
from typing import Any

from pydantic import BaseModel, Field

from beliefs.errors import HawkdoveError
from beliefs.io.replies import without_thinking
from debate.runtime.journal import Answer
from debate.runtime.prices import Usage
from debate.runtime.questions import Question, Unreadable, count_tokens

CUT_OFF, CUT_OFF_THINKING, FILTERED, REFUSED = "cut off", "cut off while thinking", "filtered", "refused"
_CUT_OFF_REASONS = ("length", "model_length", "max_tokens")
_FILTER_REASONS = ("content_filter", "safety", "refusal")
_FAILURE_REASONS = ("error", "abort", "insufficient_system_resource")
_CONTEXT_SIZES = [2**power for power in range(10, 18)]
_CONTEXT_SLACK = 16
"""Tokens by which a server's count of a truncated prompt may differ from its context's size."""


@dataclass(frozen=True)
class Reply:
    """What a server sent, and what it charged for."""

    text: str = ""
    problem: str | None = None
    """Why the text is no answer, whatever it says."""
    halt: HawkdoveError | None = None
    """What to raise once the call is recorded. Such a call is paid for, but is no attempt at an answer."""
    served: str | None = None
    usage: Usage = Usage()  # noqa: RUF009 (frozen)
    cost: float | None = None
    changes: tuple[str, ...] = ()
    """As `Dialect.changes`."""

    def read(self, question: Question) -> tuple[Answer | None, str | None]:
        """The answer, or why there is none."""
        if self.problem:
            return None, self.problem
        try:
            return question.read(self.text), None
        except Unreadable as error:
            return None, str(error)


class _Chunk(BaseModel):
    type: str = "text"
    text: str | None = None


class _ChoiceMessage(BaseModel):
    content: str | list[_Chunk] | None = None
    refusal: str | None = None
    reasoning: Any = None
    reasoning_content: Any = None

    @property
    def thinking(self) -> str:
        chunks = self.content if isinstance(self.content, list) else []
        hidden = "…" * any(chunk.type != "text" for chunk in chunks)
        return str(self.reasoning or self.reasoning_content or hidden).strip()

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "".join(chunk.text or "" for chunk in self.content if chunk.type == "text")
        return self.content or self.refusal or ""


class _Choice(BaseModel):
    message: _ChoiceMessage | None = None
    finish_reason: str | None = None
    error: Any = None


class _Details(BaseModel):
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    upstream_inference_cost: float | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    prompt_tokens_details: _Details | None = None
    completion_tokens_details: _Details | None = None
    cost: Any = None
    is_byok: bool | None = None
    cost_details: _Details | None = None


class Completion(BaseModel):
    """The parts of a chat completion that a run needs."""

    choices: list[_Choice] | None = None
    error: Any = None
    model: str | None = None
    reported: _Usage | None = Field(default=None, alias="usage")

    @property
    def _choice(self) -> _Choice:
        return self.choices[0] if self.choices else _Choice()

    @property
    def _message(self) -> _ChoiceMessage:
        return self._choice.message or _ChoiceMessage()

    @property
    def _usage(self) -> _Usage:
        return self.reported or _Usage()

    @property
    def _reason(self) -> str:
        return (self._choice.finish_reason or "").casefold()

    @property
    def failure(self) -> Any:
        """The server's own error, if it sent one in place of a whole answer."""
        unfinished = f"The reply ended with {self._reason!r}." if self._reason in _FAILURE_REASONS else None
        return self.error or self._choice.error or unfinished

    @property
    def text(self) -> str:
        """What the model said. A server may file a reply that a schema constrained under its thinking."""
        text, thinking = self._message.text, self._message.thinking
        misfiled = not text.strip() and thinking.startswith("{") and thinking.endswith("}")
        return thinking if misfiled else text

    @property
    def problem(self) -> str | None:
        """Why the text is no answer, whatever it says."""
        if self._message.refusal:
            return REFUSED
        if self._reason in _CUT_OFF_REASONS:
            text = self._message.text
            thought = self._message.thinking or self._thinking_tokens or without_thinking(text) != text
            return CUT_OFF_THINKING if thought or not text.strip() else CUT_OFF
        return FILTERED if self._reason.startswith(_FILTER_REASONS) else None

    @property
    def _thinking_tokens(self) -> int:
        """Gemini counts them only in the total."""
        usage = self._usage
        parts = (usage.prompt_tokens or 0) + (usage.completion_tokens or 0)
        unlisted = (usage.total_tokens or 0) - parts if usage.prompt_tokens else 0
        return max((usage.completion_tokens_details or _Details()).reasoning_tokens or 0, unlisted)

    @property
    def spoken_tokens(self) -> int:
        """The output that every server counts against the limit."""
        return (self._usage.completion_tokens or 0) - self._thinking_tokens

    def usage(self, prompt: str) -> Usage:
        """The tokens as the server counted them, or else estimated."""
        usage, cache = self._usage, self._usage.prompt_tokens_details or _Details()
        sent = usage.prompt_tokens or count_tokens(prompt)
        received = usage.completion_tokens
        if received is None:
            received = count_tokens(f"{self._message.thinking} {self._message.text}")
        if self._thinking_tokens > received:  # so they are not part of it
            received += self._thinking_tokens
        if usage.prompt_tokens and usage.total_tokens:
            received = max(received, usage.total_tokens - usage.prompt_tokens)
        read = min(cache.cached_tokens or 0, sent)
        return Usage(sent, received, read, min(cache.cache_write_tokens or 0, sent - read))

    @property
    def charged(self) -> float | None:
        """The dollars that the server says it charged, as OpenRouter does."""
        usage = self._usage
        if not isinstance(usage.cost, int | float) or not 0 <= usage.cost < float("inf"):
            return None
        upstream = (usage.cost_details or _Details()).upstream_inference_cost if usage.is_byok else None
        return usage.cost + (upstream or 0.0)

    def truncated(self, prompt: str) -> bool:
        """Whether the server cut the prompt silently, as Ollama does.

        It then counts fewer tokens than the prompt has words, or just a usual size of context for a prompt that
        is clearly longer. No context is smaller than 1,024 tokens.
        """
        counted = self._usage.prompt_tokens or 0
        if counted < _CONTEXT_SIZES[0] - _CONTEXT_SLACK:
            return False
        at_limit = any(abs(counted - size) <= _CONTEXT_SLACK for size in _CONTEXT_SIZES)
        return counted < len(prompt.split()) or (at_limit and counted < 0.75 * count_tokens(prompt))
