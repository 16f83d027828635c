"""The agents' replies in one debate's messages, apart from prompts, thinking and the use of tools.

Messages may be in the form of OpenAI, Anthropic, Gemini, LangChain or AutoGen.
"""

import json
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any, NamedTuple

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import cell_text, name_key

type Votes = Callable[[str], bool]

_ROLES = {
    **dict.fromkeys(["assistant", "model", "ai", "bot", "chatbot", "agent", "assistantmessage"], "assistant"),
    **dict.fromkeys(["user", "human", "usermessage"], "user"),
    **dict.fromkeys(["", "textmessage", "multimodalmessage", "structuredmessage", "message"], ""),
}
_SILENT_ROLES = {"system", "developer", "tool", "function", "ipython", "observation", "thought"}
_TEXT_KEYS = ("content", "text", "parts")
_USERS = re.compile(r"(?:user|human|user[ _]?proxy(?:[ _]?agent)?|admin|system|task|chat[ _]manager)")
_COMMAND = r"(?:^|[.!?:,] )(?:please |now |then |and )?"
_FORM = r"(?:reply|respond|answer|end|finish) (?:with|in)|(?:end|give|state|put|write) your|your task"
_SETS_FORM = re.compile(rf"{_COMMAND}(?:{_FORM})\b", re.I | re.M)
_INSTRUCTS = re.compile(
    rf"{_COMMAND}(?:{_FORM}|discuss|debate|decide|answer the|(?:cast|explain) your|vote (?:on|by|with)"
    r"|(?:choose|pick) (?:one|between)|you are (?:an?|the|members))\b",
    re.I | re.M,
)
_OFFERS = re.compile(r"\b(?:vote|choose|answer):? \w+(?:, \w+)*,? or \w+", re.I)


class Utterance(NamedTuple):
    """What an agent said. Only a shared chat has turns."""

    agent: str
    round: int
    turn: int | None
    text: str


@dataclass(frozen=True)
class _Message:
    speaker: str | None
    role: str | None
    """``assistant``, ``user``, empty if not given, or None for what is not speech."""
    text: str
    generated: bool
    """Whether AutoGen counted a model's tokens for it."""
    round: int | None


def is_message(value: Any) -> bool:
    """Whether this is one message, as opposed to a debate or a chat."""
    if not isinstance(value, Mapping):
        return False
    keys = set(_unwrapped(value))
    return bool(keys & set(_TEXT_KEYS) and keys & {"role", "source", "type", "name", "speaker", "agent"})


def are_shared(chats: Sequence[Any]) -> bool:
    """Whether each of these chats is a debate among named speakers, and not one agent's side of the same one."""
    if not all(isinstance(chat, list) and all(map(is_message, chat)) for chat in chats):
        return False
    read = [[message for message in map(_message, chat) if _is_speech(message)] for chat in chats]
    owners = [frozenset(m.speaker for m in chat if m.role == "assistant") for chat in read]
    one_each = all(len(names) == 1 for names in owners) and len(set(owners)) == len(owners) > 1
    return not one_each and all(len({m.speaker for m in chat} - {None}) > 1 for chat in read)


def replies(chats: Any, at: str, votes: Votes, agents: Collection[str] | None = None) -> list[Utterance]:
    """The replies in a chat per agent, or in one chat of named speakers.

    Args:
        chats: A list or mapping of chats, or one list of messages.
        at: What error messages call the debate.
        votes: Whether a text holds a vote, which helps to tell a task from a reply.
        agents: The speakers who vote. By default, all but users and whoever only sets the task.
    """
    if isinstance(chats, list) and all(isinstance(item, Mapping) for item in chats):
        return list(_in_turns(_shared(list(map(_message, chats)), at, votes, agents)))
    seats = {f"a{i}": chat for i, chat in enumerate(chats)} if isinstance(chats, list) else chats
    if not isinstance(seats, Mapping) or not all(isinstance(chat, list) for chat in seats.values()):
        raise HawkdoveError(f"{at}: the chats must be a list of messages for each agent.")
    return [
        Utterance(str(agent), number, None, text)
        for agent, chat in seats.items()
        if (not _is_user(agent) if agents is None else str(agent) in agents)
        for number, text in enumerate(_own_texts(str(agent), chat, at, votes))
        if text is not None
    ]


def _own_texts(agent: str, chat: list[Any], at: str, votes: Votes) -> Iterator[str | None]:
    """One agent's replies, with None where it was silent."""
    items = [_message(item) if isinstance(item, Mapping) else item for item in chat]
    names = {item.speaker for item in items if isinstance(item, _Message) and _is_output(item)} - {None}
    if len(names) > 1 and agent not in names:
        raise HawkdoveError(
            f"{at}: the chat of {agent!r} has replies by {listing(sorted(map(str, names)))}. "
            "Key each chat by its agent's name, or give the debate as one list of messages."
        )
    unmarked = [item.speaker for item in items if isinstance(item, _Message) and item.role == ""]
    if (
        unmarked
        and agent not in unmarked
        and not any(isinstance(item, _Message) and _is_output(item) for item in items)
    ):
        raise HawkdoveError(
            f"{at}: no message in the chat of {agent!r} has that name or the role 'assistant', "
            "so its replies cannot be told from its prompts."
        )
    for position, item in enumerate(items):
        if not isinstance(item, _Message):
            yield None if item is None else _text(item)
        elif _is_output(item) or (item.role == "" and item.speaker == agent):
            peers = len(names) > 1 and item.speaker not in (agent, None)
            sets_task = position == 0 and item.speaker and _is_task(item.text, votes)
            if not (peers or sets_task):
                yield item.text


def _shared(
    messages: list[_Message], at: str, votes: Votes, agents: Collection[str] | None
) -> list[_Message]:
    """What the agents say in a shared chat."""
    for number, message in enumerate(messages, 1):
        if message.speaker is None and message.role == "assistant":
            raise HawkdoveError(f"{at}: message {number} has no 'name' to say which agent speaks.")
    spoken = [message for message in messages if message.role is not None]
    if any(message.generated for message in spoken):
        return _after_task(spoken, agents)
    said = _speeches(spoken, agents)
    if not said or said[0] is not spoken[0]:
        return said
    if agents is None:
        return _without_task(said, votes)
    return said[1:] if _is_task(said[0].text, votes) else said


def _speeches(spoken: list[_Message], agents: Collection[str] | None) -> list[_Message]:
    if agents is not None:
        return [message for message in spoken if message.speaker in agents]
    said = [message for message in spoken if message.speaker and _is_speech(message)]
    # One agent's record gives its peers the role "user". In a record of several, that role is the user's.
    several = len({message.speaker for message in said if message.role == "assistant"}) > 1
    return [message for message in said if not (several and message.role == "user")]


def _after_task(spoken: list[_Message], agents: Collection[str] | None) -> list[_Message]:
    """In AutoGen, whatever comes before a model first speaks is the task, unless its author is an agent."""
    models = {message.speaker for message in spoken if message.generated}
    task = list(takewhile(lambda message: not message.generated, spoken))
    if agents is not None:
        people = [message for message in task if message.speaker not in models]
        return _speeches(people + spoken[len(task) :], agents)
    prompters = {message.speaker for message in task} - models
    return [message for message in _speeches(spoken[len(task) :], None) if message.speaker not in prompters]


def _without_task(said: list[_Message], votes: Votes) -> list[_Message]:
    """The chat without its opening if that sets the task, and without its author if they only ever prompt."""
    opening, *rest = said
    others = [message for message in rest if message.speaker != opening.speaker]
    again = [message.text for message in rest if message.speaker == opening.speaker]
    sits_out = not again and len(others) > len({message.speaker for message in others})
    debates = any(votes(text) and not _INSTRUCTS.search(text) for text in again)
    if _is_task(opening.text, votes):
        return rest if debates else others
    if votes(opening.text):
        prompts = _INSTRUCTS.search(opening.text) or (opening.role and sits_out)
        return others if prompts and not debates else said
    return others if sits_out or (opening.role and not again) else said


def _is_task(text: str, votes: Votes) -> bool:
    """Whether an opening asks for votes. One that holds a vote must be showing what form they should take."""
    if votes(text):
        return _SETS_FORM.search(text) is not None
    return "?" in text or bool(_INSTRUCTS.search(text) or _OFFERS.search(text))


def _in_turns(said: list[_Message]) -> Iterator[Utterance]:
    """Speakers take turns. Unless every message gives its round, one begins when someone speaks again."""
    numbered = all(message.round is not None for message in said)
    number, spoken = 0, set[str]()
    for turn, message in enumerate(said):
        if name_key(message.speaker) in spoken:
            number, spoken = number + 1, set()
        spoken.add(name_key(message.speaker))
        yield Utterance(
            str(message.speaker), (message.round or 0) if numbered else number, turn, message.text
        )


def _is_user(name: object) -> bool:
    return _USERS.fullmatch(name_key(name)) is not None


def _is_speech(message: _Message) -> bool:
    return message.role is not None and (message.generated or not _is_user(message.speaker))


def _is_output(message: _Message) -> bool:
    return message.role == "assistant" or (message.role == "" and message.generated)


def _unwrapped(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """LangChain's ``messages_to_dict`` keeps a message's fields under ``data``."""
    return {**inner, **message} if isinstance(inner := message.get("data"), Mapping) else message


def _message(given: Mapping[str, Any]) -> _Message:
    given = _unwrapped(given)
    kind = name_key(given.get("role") or given.get("type")).partition("[")[0]
    speaker = next(
        filter(None, (cell_text(given.get(key)) for key in ("name", "speaker", "agent", "source"))), None
    )
    content = next((given[key] for key in _TEXT_KEYS if key in given), None)
    role, text = _ROLES.get(kind), _text(content)
    if role is None and given.get("role") and kind not in _SILENT_ROLES:  # a part, such as "Hawk"
        role, speaker = "", speaker or cell_text(given["role"])
    if _calls_tool(given, content) or text.strip() == "TERMINATE":
        role = None
    number = cell_text(given.get("round")) or ""
    round_ = int(number) if re.fullmatch("[0-9]{1,9}", number) else None
    return _Message(speaker, role, text, bool(given.get("models_usage")), round_)


def _calls_tool(message: Mapping[str, Any], content: Any) -> bool:
    parts = [part for part in content if isinstance(part, Mapping)] if isinstance(content, list) else []
    in_parts = any(
        part.get("type") == "tool_use" or "arguments" in part or "functionCall" in part for part in parts
    )
    return in_parts or bool(message.get("tool_calls") or message.get("function_call"))


def _text(content: Any) -> str:
    """A message's words. Structured content is given as JSON."""
    if isinstance(content, list):
        return "\n".join(map(_part_text, content))
    if isinstance(content, Mapping) and content.get("type") != "text":
        return json.dumps(dict(content), ensure_ascii=False, default=str)
    return _part_text(content)


def _part_text(part: Any) -> str:
    if isinstance(part, Mapping):
        thinks = part.get("thought") or part.get("type") in ("thinking", "reasoning", "reasoning_text")
        part = None if thinks else part.get("text")
    return (
        part if isinstance(part, str) else "" if isinstance(part, list | Mapping) else cell_text(part) or ""
    )
