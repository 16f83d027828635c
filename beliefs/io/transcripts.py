"""Logs from chat transcripts, whose votes have to be read out of free text."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.build import build_log
from beliefs.io.cells import cell_text, name_key
from beliefs.io.columns import column_key
from beliefs.io.files import check_rows, decode, read_bytes
from beliefs.io.formats.records import json_values
from beliefs.io.labels import label_names
from beliefs.io.replies import read_vote
from beliefs.io.tables import read_table
from beliefs.log import DEFAULT_LABELS, Log

type Extractor = Callable[[str], object]

_KEYS = {
    "meeting": ("meeting", "id"),
    "case": ("case", "question"),
    "truth": ("truth", "answer"),
    "arm": ("arm",),
    "chats": ("agent_responses", "chats", "messages"),
}


def read_transcripts(
    source: str | Path | Iterable[Any],
    labels: Iterable[object] = DEFAULT_LABELS,
    ordered: bool | None = None,
    *,
    extract: Extractor | None = None,
    personas: Sequence[str] | Mapping[str, str] | None = None,
    keys: Mapping[str, str | None] | None = None,
) -> Log:
    """Read debates from chats. A reply without a readable label is a missing vote, counted in `Log.missing`.

    Args:
        source: A JSON Lines or JSON file, or a list, of debates. A debate holds a chat per agent,
            whose n-th ``assistant`` message is its reply in round n; or else one chat of named
            speakers.
        labels: The possible answers, from dovish to hawkish if they are ordered.
        ordered: By default, true unless the labels are single letters.
        extract: From a reply's text to its label, or to None. By default `read_vote`.
        personas: Each seat's persona, in order or by the agent's name.
        keys: Your names for ``meeting``, ``case``, ``truth``, ``arm`` and ``chats``; None ignores one.
    """
    names = label_names(labels)
    extract = extract or partial(read_vote, labels=names)
    for key in set(keys or ()) - set(_KEYS):
        raise unknown("key of a debate,", key, _KEYS)
    where = str(source) if isinstance(source, str | Path) else "the transcripts"
    rows, lines = [], []
    for number, (line, debate) in enumerate(_debates(source, where)):
        at = f"{where}, debate {line}"
        about = _fields(debate, keys or {}, at)
        for reply in _replies(about.pop("chats"), at):
            text = reply["justification"]
            rows.append({"meeting": number, **about, **reply, "label": extract(text) if text else None})
            lines.append(line)
        check_rows(len(rows), where)
    if not rows:
        raise HawkdoveError(f"{where} has no message with the role 'assistant' or with a speaker's name.")
    votes = read_table(pd.DataFrame(rows, index=lines, dtype=object)).rename_axis("debate")
    if personas is not None:
        votes["persona"] = votes["agent"].map(_personas(personas, votes["agent"].unique())).astype("str")
    if ordered is None:
        ordered = not all(len(name) == 1 and name.isalpha() for name in names)
    log = build_log(votes, where, names, ordered)
    if log.missing:
        warnings.warn(
            f"{log.missing:,} of {len(votes):,} replies in {where} have no readable label, and are missing "
            "votes. Their text is in the log's justification column; extract= takes another reader.",
            stacklevel=2,
        )
    return log


def _debates(source: str | Path | Iterable[Any], where: str) -> list[tuple[int, Any]]:
    if not isinstance(source, str | Path):
        return list(enumerate(source, 1))
    debates = [debate for _, debate in json_values(decode(read_bytes(source), where), where)]
    if len(debates) == 1 and isinstance(debates[0], list):
        items = debates[0]
        debates = (
            items if all(isinstance(item, dict) and "content" not in item for item in items) else debates
        )
    return list(enumerate(debates, 1))


def _fields(debate: Any, keys: Mapping[str, str | None], at: str) -> dict[str, Any]:
    """What a debate says about itself, under our names."""
    if isinstance(debate, list):
        return {"chats": debate}
    if not isinstance(debate, Mapping):
        raise HawkdoveError(f"{at}: a debate is a JSON object or a list of chats, not {debate!r:.40}.")
    given = {column_key(key): value for key, value in debate.items()}
    fields = {}
    for ours, usual in _KEYS.items():
        candidates = [column_key(name) for name in ([keys[ours]] if ours in keys else usual) if name]
        if found := [name for name in candidates if name in given]:
            fields[ours] = given[found[0]]
        elif ours == "chats" or keys.get(ours):
            raise HawkdoveError(
                f"{at} has no {keys.get(ours) or usual[0]!r}, only {listing(debate)}. "
                f"Name yours with keys={{{ours!r}: ...}}."
            )
    while isinstance(truth := fields.get("truth"), list) and truth:  # [[letter, text]]
        if len(truth) > 1 and isinstance(truth[0], list):
            raise HawkdoveError(f"{at} has several true answers. Pass keys={{'truth': None}} to ignore them.")
        fields["truth"] = truth[0]
    return fields


def _replies(chats: Any, at: str) -> Iterator[dict[str, Any]]:
    if isinstance(chats, list) and all(isinstance(item, Mapping) for item in chats):
        yield from _group_chat(chats, at)
        return
    seats = {f"a{i}": chat for i, chat in enumerate(chats)} if isinstance(chats, list) else chats
    if not isinstance(seats, Mapping) or not all(isinstance(chat, list) for chat in seats.values()):
        raise HawkdoveError(f"{at}: the chats must be a list of messages for each agent.")
    for agent, chat in seats.items():
        own = [message for message in chat if not isinstance(message, Mapping) or _is_reply(message)]
        for number, message in enumerate(own):
            if message is not None:  # null is silence
                yield {"round": number, "agent": agent, "justification": _text(message)}


def _group_chat(messages: list[Mapping[str, Any]], at: str) -> Iterator[dict[str, Any]]:
    """Named speakers take turns, and a new round begins when one of them speaks again."""
    number, spoken = 0, set[str]()
    for turn, message in enumerate(messages):
        agent = cell_text(message.get("name") or message.get("speaker") or message.get("agent"))
        if agent is None and _is_reply(message):
            raise HawkdoveError(f"{at}: message {turn + 1} has no 'name' to say which agent speaks.")
        if agent is None or not _is_reply({**message, "role": _speaking_role(message)}):
            continue
        if agent in spoken:
            number, spoken = number + 1, set()
        spoken.add(agent)
        yield {"round": number, "turn": turn, "agent": agent, "justification": _text(message)}


def _speaking_role(message: Mapping[str, Any]) -> Any:
    """In a group chat, the other agents' replies are stored as a user's."""
    return "assistant" if message.get("role", "user") == "user" else message["role"]


def _is_reply(message: Mapping[str, Any]) -> bool:
    """Whether an agent speaks, as opposed to being prompted or calling a tool."""
    return name_key(message.get("role")) in ("assistant", "model", "ai") and not message.get("tool_calls")


def _text(message: Any) -> str:
    if isinstance(message, Mapping):
        return _text(message.get("content", message.get("text")))
    return "\n".join(map(_text, message)) if isinstance(message, list) else cell_text(message) or ""


def _personas(personas: Sequence[str] | Mapping[str, str], agents: Sequence[str]) -> Mapping[str, str]:
    if isinstance(personas, Mapping):
        for agent in set(personas) - set(agents):
            raise unknown("agent", agent, agents)
        return personas
    if isinstance(personas, str) or len(personas) != len(agents):
        raise HawkdoveError(f"personas= needs one name for each of the agents {listing(agents)}.")
    seats = [f"a{i}" for i in range(len(agents))]
    return dict(zip(seats if set(seats) == set(agents) else agents, personas, strict=True))
