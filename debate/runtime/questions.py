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

from beliefs.io.replies import read_vote, structured, without_thinking
from debate.config.models import LLM
from debate.runtime.journal import Answer, Call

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
    model: LLM | None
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
        """The answer in a reply. Raises `Unreadable` rather than guess.

        A form with one choice among labels is a vote, which may also be given in prose. Its justification is
        then all that was said. Any other form needs a JSON object with each of its keys.
        """
        given = {str(key).casefold(): value for key, value in (structured(reply) or {}).items()}
        [(first, labels), *others] = self.form.items()
        if labels and isinstance(labels[0], str) and all(values is None for _, values in others):
            vote = _offered(given.get(first), labels) if first != "label" else None
            if (vote := vote or read_vote(reply, labels)) is None:
                raise Unreadable(
                    f"{first} is not one of those offered" if first in given else "no clear vote"
                )
            said = without_thinking(reply).strip()
            return {first: vote} | {key: _words(given, key, first, said) for key, _ in others}
        if not given:
            raise Unreadable("not a JSON object")
        return {key: _value(key, given.get(key.casefold()), values) for key, values in self.form.items()}


def _words(given: dict[str, Any], key: str, vote_key: str, said: str) -> str:
    """The text under ``key``, or else whatever the reply says beside its vote."""
    if isinstance(given.get(key), str):
        return given[key]
    return said if given.keys() != {vote_key} else ""


def _value(key: str, given: object, allowed: Sequence[str] | Sequence[float] | None) -> str | float:
    if given is None:
        raise Unreadable(f"no {key}")
    if allowed is None:
        if not isinstance(given, str):
            raise Unreadable(f"{key} is not text")
        return given
    if (value := _offered(given, allowed)) is None:
        raise Unreadable(f"{key} is not one of those offered")
    return value


def _offered(given: object, allowed: Sequence[str] | Sequence[float]) -> str | float | None:
    if given is None or isinstance(given, bool):
        return None
    return next((value for value in allowed if given == value or _plain(given) == _plain(value)), None)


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
            max_tokens=question.model.max_tokens if question.model else None,
            prompt=question.prompt if question.keep_prompt else None,
            answer=answer,
            label=notes.pop("label", None),
            notes=notes,
            **fields,
        )
