"""The debates in transcript files, folders and Python objects, whichever program wrote them."""

import re
from collections.abc import Iterable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, NamedTuple

from beliefs.errors import HawkdoveError, listing
from beliefs.io.chats import are_shared, is_message
from beliefs.io.columns import column_key
from beliefs.io.files import decode, read_bytes
from beliefs.io.formats.records import json_values

type Keys = Mapping[str, str | None]

KEYS = {
    "meeting": ("meeting", "id"),
    "case": ("case", "question"),
    "truth": ("truth", "answer"),
    "arm": ("arm",),
    "chats": ("agent_responses", "agent_contexts", "chats", "messages", "chat_history", "message_thread"),
}
"""What a debate may say about itself, and the usual keys for each."""

_SUFFIX = re.compile(r"\.(?:json|jsonl|ndjson)(?:\.gz)?$", re.I)


class Batch(NamedTuple):
    """The debates of one file or list. ``arm`` is None where it is the only source."""

    where: str
    arm: str | None
    name: str | None
    """What sets its meetings apart from those of the other batches."""
    values: list[Any]


def batches(source: Any) -> Iterator[Batch]:
    """The debates of a path, of several paths, of a mapping from arms to paths, or of Python objects."""
    if _is_path(source) and not _is_folder(source):
        yield Batch(str(source), None, None, _in_file(source))
        return
    if _is_path(source):
        source = _files_in(source)
    elif isinstance(source := _dumped(source), Mapping):
        if source and all(map(_is_path, source.values())):
            yield from _in_arms({str(arm): Path(path) for arm, path in source.items()})
            return
        source = [source]
    if not isinstance(source, Iterable):
        raise HawkdoveError(f"Cannot read a {type(source).__name__} as transcripts. Give a path or a list.")
    items = sorted(source, key=str) if isinstance(source, set | frozenset) else list(source)
    if items and all(map(_is_path, items)):
        yield from _in_arms(_named(list(map(Path, items))))
    else:
        yield Batch("the transcripts", None, None, list(map(_dumped, items)))


def _is_path(value: Any) -> bool:
    return isinstance(value, str | PathLike)


def _is_folder(path: Any) -> bool:
    try:
        return Path(path).expanduser().is_dir()
    except OSError:  # reading it will say why
        return False


def _dumped(value: Any) -> Any:
    """AutoGen's results and messages, as they would be saved."""
    if isinstance(value, list):
        return [item.model_dump() if hasattr(item, "model_dump") else item for item in value]
    return value.model_dump(serialize_as_any=True) if hasattr(value, "model_dump") else value


def _files_in(folder: Any) -> list[Path]:
    """Its JSON files, with ``run2`` before ``run10``."""
    files = [path for path in Path(folder).expanduser().glob("[!.]*") if _SUFFIX.search(path.name)]
    if not files:
        raise HawkdoveError(f"{folder} has no .json or .jsonl file. List any folders in it that do.")
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), path.name))


def _named(paths: list[Path]) -> dict[str, Path]:
    """Each path by its stem, with as many folders as it takes to tell them apart."""
    full = [path.expanduser().absolute() for path in paths]
    if len({path.resolve() for path in full}) == len(full):
        for depth in range(1, max(len(path.parts) for path in full) + 1):
            names = [_SUFFIX.sub("", "/".join(path.parts[-depth:])) for path in full]
            if len({name.casefold() for name in names}) == len(names):
                return dict(zip(names, paths, strict=True))
    raise HawkdoveError(
        f"Two of {listing(paths)} are one file, or differ only in their ending. "
        "List each once, or name the arms yourself, as in {'control': path, 'treated': other_path}."
    )


def _in_arms(arms: Mapping[str, Path]) -> Iterator[Batch]:
    for arm, path in arms.items():
        if not _is_folder(path):
            yield Batch(str(path), arm, arm, _in_file(path))
            continue
        for name, file in _named(_files_in(path)).items():
            yield Batch(str(file), arm, f"{arm}/{name}", _in_file(file))


def _in_file(path: Any) -> list[Any]:
    values = [value for _, value in json_values(decode(read_bytes(path), str(path)), str(path))]
    if len(values) == 1 and isinstance(values[0], list) and not _is_chat_per_agent(values[0]):
        return values[0]
    return values


def _is_chat_per_agent(value: Any) -> bool:
    return (
        isinstance(value, list)
        and bool(value)
        and all(isinstance(chat, list) and not any(isinstance(item, list) for item in chat) for chat in value)
        and not are_shared(value)
    )


def debates_in(values: list[Any], keys: Keys) -> list[Any]:
    """The debates among a batch's values, which may also be the messages of a single one."""
    if values and all(is_message(value) and not _has_chats(value, keys) for value in values):
        return [values]
    return [debate for value in values for debate in _unpacked(value, keys)]


def _names(ours: str, keys: Keys) -> list[str]:
    return [column_key(name) for name in ([keys[ours]] if ours in keys else KEYS[ours]) if name]


def _has_chats(value: Any, keys: Keys) -> bool:
    return isinstance(value, Mapping) and not set(_names("chats", keys)).isdisjoint(map(column_key, value))


def _unpacked(value: Any, keys: Keys) -> list[Any]:
    """The debates in an AutoGen team's state or in a mapping by question, or else the value as one debate."""
    if not isinstance(value, Mapping) or _has_chats(value, keys):
        return [value]
    if isinstance(states := value.get("agent_states"), Mapping):
        return [state for state in states.values() if _has_chats(state, keys)] or [value]
    if isinstance(results := value.get("results", value), list):
        return results
    entries = results.items() if isinstance(results, Mapping) else ()
    debates = [_by_question(question, entry, keys) for question, entry in entries]
    return debates if debates and None not in debates else [value]


def _by_question(question: Any, entry: Any, keys: Keys) -> dict[str, Any] | None:
    """Du et al. (2023) save ``{question: [chats, answer]}``. Forks add items, or name them."""
    if _has_chats(entry, keys):
        return {"question" if " " in str(question) else "id": question, **entry}
    if isinstance(entry, list | tuple) and len(entry) > 1 and _is_chat_per_agent(entry[0]):
        return {"question": question, "chats": entry[0], "answer": entry[1]}
    return None


def fields(debate: Any, keys: Keys, at: str) -> dict[str, Any]:
    """What a debate says about itself, under our names."""
    if isinstance(debate, list):
        return {"chats": debate}
    if not isinstance(debate, Mapping):
        raise HawkdoveError(f"{at}: a debate is a JSON object or a list of chats, not {debate!r:.40}.")
    given = {column_key(key): value for key, value in debate.items()}
    found = {}
    for ours in KEYS:
        if present := [name for name in _names(ours, keys) if name in given]:
            found[ours] = given[present[0]]
        elif ours == "chats" or keys.get(ours):
            theirs = listing(f"{key!s:.40}" for key in debate) or "an empty object"
            raise HawkdoveError(
                f"{at} has no {keys.get(ours) or ours!r}, only {theirs}. Name yours with keys={{{ours!r}: ...}}."
            )
    return found | ({"truth": _truth(found["truth"], at)} if "truth" in found else {})


def _truth(answer: Any, at: str) -> Any:
    while isinstance(answer, list) and answer:  # [[letter, text]]
        letters = all(isinstance(item, str) and len(item) == 1 and item.isupper() for item in answer)
        if len(answer) > 1 and (letters or isinstance(answer[0], list)):
            raise HawkdoveError(f"{at} has several true answers. Pass keys={{'truth': None}} to ignore them.")
        answer = answer[0]
    return answer
