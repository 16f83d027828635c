"""What a protocol asks, and how a reply is read. A protocol is a coroutine over an `Ask`.

The runner answers from a server, a resumed run first from its journal, and a dry run with placeholders.
"""

import asyncio
import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from pydantic_core import from_json

from debate.journal import Answer, Call
from debate.study import Model

type Form = Mapping[str, Sequence[str] | Sequence[float] | None]
"""A reply's keys in order, each with its allowed values, or None for free text."""

_TOKEN = re.compile(r"[A-Za-z]{1,9}|\S")


def count_tokens(text: str) -> int:
    """An estimate for any tokenizer: one per digit or sign, and one per nine letters of a word."""
    return len(_TOKEN.findall(text))


def clip(text: str, tokens: int) -> str:
    """The start of a text, on one line, within so many estimated tokens."""
    text = " ".join(text.split())
    starts = [match.start() for match in _TOKEN.finditer(text)]
    return text if len(starts) <= tokens else text[: starts[max(tokens - 1, 0)]].rstrip() + "…"


class Unreadable(Exception):
    """A reply that does not fill its form."""


def _label(answer: Answer) -> dict[str, Any]:
    return {"label": answer.get("label")}


@dataclass(frozen=True)
class Question:
    """One prompt for one agent. Step, agent and round name it within its meeting."""

    step: str
    agent: str
    model: Model | None
    prompt: str
    form: Form
    round: int = 0
    turn: int = 0
    vote: bool = False
    max_characters: int | None = None
    scripted: Answer | None = None
    """The answer, where no model is asked."""
    required: bool = False
    """Whether the meeting cannot go on without an answer."""
    reusable: bool = False
    """Whether an earlier journal's answer to the same request may stand in."""
    keep_prompt: bool = False
    notes: Mapping[str, Any] = field(default_factory=dict)
    judge: Callable[[Answer], dict[str, Any]] = _label
    """An answer's ``label``, and any notes to record beside it."""

    @property
    def key(self) -> tuple[str, str, int]:
        """As `Call.key`."""
        return self.step, self.agent, self.round

    def schema(self) -> dict[str, Any]:
        """The form as a strict JSON schema."""
        text = {"type": "string"} | ({"maxLength": self.max_characters} if self.max_characters else {})
        properties = {
            key: text
            if values is None
            else {"type": "string" if isinstance(values[0], str) else "number", "enum": list(values)}
            for key, values in self.form.items()
        }
        return {
            "type": "object",
            "properties": properties,
            "required": list(self.form),
            "additionalProperties": False,
        }

    @cached_property
    def digest(self) -> str:
        """Equal for two questions only if the same model is sent the same request."""
        sampling = self.model and self.model.model_dump(
            include={"name", "temperature", "max_tokens", "extra"}
        )
        request = json.dumps([self.prompt, self.schema(), sampling], sort_keys=True, default=str)
        return hashlib.sha256(request.encode()).hexdigest()[:16]

    def read(self, reply: str) -> Answer:
        """The one JSON object in a reply, which may follow the model's thinking or sit in a code fence."""
        text = reply if reply.lstrip().startswith("{") else reply.rpartition("</think>")[2]
        try:
            given = from_json(text[max(text.find("{"), 0) : text.rfind("}") + 1])
        except ValueError:
            raise Unreadable("not a JSON object") from None
        given = {key.casefold(): value for key, value in given.items()}
        return {key: _value(key, given.get(key.casefold()), values) for key, values in self.form.items()}


def _value(key: str, given: object, allowed: Sequence[str] | Sequence[float] | None) -> str | float:
    if given is None:
        raise Unreadable(f"no {key}")
    if allowed is None:
        if not isinstance(given, str):
            raise Unreadable(f"{key} is not text")
        return given
    for value in allowed:
        if not isinstance(given, bool) and (given == value or _plain(given) == _plain(value)):
            return value
    raise Unreadable(f"{key} is not one of those offered")


def _plain(value: object) -> str:
    return str(value).strip().casefold()


type Ask = Callable[[Question], Awaitable[Call]]


async def together[T](tasks: Iterable[Awaitable[T]]) -> list[T]:
    """Await all at once. If one fails the others still finish, so that what is paid for gets recorded."""
    results = []
    for result in await asyncio.gather(*tasks, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results


@dataclass(frozen=True)
class Job:
    """A meeting or an audit: questions that share a name in the journal."""

    name: str
    case: str
    arm: str | None
    repeat: int
    hold: Callable[[Ask], Awaitable[None]]

    def record(self, question: Question, answer: Answer | None, **fields: Any) -> Call:
        """The journal's record of an answer."""
        notes = {**question.notes, **(question.judge(answer) if answer else {})}
        return Call(
            type="call",
            meeting=self.name,
            case=self.case,
            arm=self.arm,
            repeat=self.repeat,
            step=question.step,
            agent=question.agent,
            round=question.round,
            turn=question.turn,
            vote=question.vote,
            model=question.model.name if question.model else None,
            request=question.digest if question.model else None,
            prompt=question.prompt if question.keep_prompt else None,
            answer=answer,
            label=notes.pop("label", None),
            notes=notes,
            **fields,
        )
