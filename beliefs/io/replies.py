"""The vote in a model's reply. The runner and `read_transcripts` both read replies here.

Thinking is dropped first. A JSON object that names a vote settles the matter, and any other reply is read as
prose. Where the reply leaves doubt there is no vote, because a misread one looks like a change of mind.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import json_repair

from beliefs.io.cells import cell_text
from beliefs.io.prose import phrases
from beliefs.io.prose.mentions import Vocabulary, vocabulary_of
from beliefs.io.prose.vote import contradicts, introduces_own, prose_vote

# json-repair takes more than linear time, so it gets few objects, and none that is long or deeply nested.
_MOST_OBJECTS = 20
_LONGEST_REPAIR = 20_000
_MOST_BRACKETS = 60

_THOUGHT = r"(?:\w{1,9}:)?(?:think(?:ing)?|thoughts?|reasoning|scratchpad|analysis|inner_monologue)"
_THINKING = re.compile(
    rf"(?P<opens><{_THOUGHT}(?: [^<>]{{0,80}})?>|\[think\]|◁think▷|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|<\|channel\|?>(?:analysis|thought))"
    rf"|</{_THOUGHT} ?>|\[/think\]|◁/think▷|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
    r"|<\|channel\|>final[^\n]{0,40}?<\|message\|>|assistantfinal",
    re.I,
)
_OBJECT = re.compile(r"""\{\s*+(?:["'“][^"'”\n]{1,80}["'”]\s*+:|(?<![\w}]\{)[^\W\d]\w{0,40}:|//)""")
_BRACE_OR_STRING = re.compile(r'[{}]|"(?:[^"\\]|\\.)*+"?', re.S)
_CUT_NUMBER = re.compile(r"""(?<=["']:) ?[-+\d.]{1,30}\Z""")
_KEY_WORD = re.compile(r"[A-Z]?[a-z]+(?![^\W\d_A-Z])|[^\W_]+")
_VOTE_KEYS = [
    re.compile(rf"(?:my )?(?:final|updated|revised|new) (?:{phrases.NOUN})|final"),
    re.compile(rf"(?:(?:{phrases.QUALITY}|my) )*(?:{phrases.NOUN})(?: (?:{phrases.NOUN}|letter))?"),
    re.compile(r"option|action|result|response|output|content|text|message"),
]
_WRAPPER = re.compile(r"response|result|output|data|arguments|parameters|properties|reply")


@dataclass(frozen=True)
class _Object:
    fields: dict[str, Any]
    start: int
    end: int


def read_vote(text: str, labels: Iterable[object]) -> str | None:
    """The label that a reply votes for, spelt as in ``labels``, or None if it leaves any doubt.

    Args:
        text: The whole reply, with any thinking.
        labels: Those that the case allows.
    """
    scale = vocabulary_of(labels)
    text = without_thinking(text)
    objects = _objects(text)
    if objects is None:
        return None
    voting = [(found, votes) for found in _own(objects, text) if (votes := _votes(found.fields, scale))]
    if not voting:
        return prose_vote(_outside(objects, text), scale)
    vote, *others = set().union(*(votes for _, votes in voting))
    after = _outside(objects, text, voting[-1][0].end)
    return None if others or vote is None or contradicts(after, vote, scale) else vote


def structured(text: str) -> dict[str, Any] | None:
    """The reply's JSON object, repaired if need be, or None if it has none or several that differ.

    Thinking, code fences and words around the object are dropped. A text that was cut off ends in "…", so
    that it cannot pass for a shorter label, and any other value that was cut off is left out. A key that is
    given twice with different values holds None.
    """
    text = without_thinking(text)
    objects = [found.fields for found in _own(_objects(text) or [], text)]
    return objects[0] if objects and all(fields == objects[0] for fields in objects) else None


def without_thinking(text: str) -> str:
    """What is said aloud. Thinking may lack its opening mark, and without a closing one it never ends."""
    if _parsed(text) is not None:  # any mark is inside a string
        return text
    aloud: list[str] = []
    start, depth = 0, 0
    for mark in _THINKING.finditer(text):
        if not depth and mark["opens"]:
            aloud.append(text[start : mark.start()])
        elif not depth:
            aloud.clear()
        start, depth = mark.end(), depth + 1 if mark["opens"] else max(depth - 1, 0)
    return "\n".join(aloud if depth else [*aloud, text[start:]])


def _objects(text: str) -> list[_Object] | None:
    """The outermost JSON objects, or None if they are too many or beyond repair."""
    objects: list[_Object] = []
    while opening := _OBJECT.search(text, objects[-1].end if objects else 0):
        end = _closing(text, opening.start())
        source = text[opening.start() : end]
        fields = _parsed(source) or _repaired(source, closed=end is not None)
        if fields is None or len(objects) == _MOST_OBJECTS:
            return None
        objects.append(_Object(fields, opening.start(), end or len(text)))
    return objects


def _closing(text: str, start: int) -> int | None:
    depth = 0
    for token in _BRACE_OR_STRING.finditer(text, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    return None


def _parsed(source: str) -> dict[str, Any] | None:
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(source, strict=False, object_pairs_hook=_fields), dict):
            return fields
    return None


def _fields(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    for key, value in pairs:
        fields[key] = value if fields.get(key, value) == value else None
    return fields


def _repaired(source: str, closed: bool) -> dict[str, Any] | None:
    closed = closed and len(source) <= _LONGEST_REPAIR
    source = source[:_LONGEST_REPAIR].rstrip("` \n")
    if source.count("{") + source.count("[") > _MOST_BRACKETS:
        return None
    if not closed and not source.endswith(tuple("\"'”,]}")):
        source = _CUT_NUMBER.sub("", source) + "…"
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json_repair.loads(source), dict):
            return {key: value for key, value in fields.items() if closed or value not in ("", "…")}
    return None


def _own(objects: list[_Object], text: str) -> Iterator[_Object]:
    """Those that the reply does not introduce as an example or as someone else's."""
    start = 0
    for found in objects:
        if introduces_own(text[start : found.start]):
            yield found
        start = found.end


def _outside(objects: list[_Object], text: str, start: int = 0) -> str:
    pieces = []
    for found in objects:
        pieces.append(text[start : found.start])
        start = max(start, found.end)
    return " … \n".join([*pieces, text[start:]])


def _votes(fields: dict[str, Any], scale: Vocabulary, depth: int = 3) -> set[str | None]:
    """What the keys that best name a vote hold. The set is empty if there is no such key."""
    named = [(" ".join(_KEY_WORD.findall(key)).lower(), value) for key, value in fields.items()]
    for pattern in _VOTE_KEYS:
        if values := [value for key, value in named if pattern.fullmatch(key)]:
            return {_value_vote(value, scale, depth) for value in values}
    inner = [value for key, value in named if _WRAPPER.fullmatch(key) and isinstance(value, dict)]
    return {_value_vote(value, scale, depth) for value in inner}


def _value_vote(value: Any, scale: Vocabulary, depth: int) -> str | None:
    if isinstance(value, list) and len(value) == 1:
        value = value[0]
    if isinstance(value, dict):
        votes = _votes(value, scale, depth - 1) if depth else set()
        return votes.pop() if len(votes) == 1 else None
    if isinstance(value, bool):
        return scale.exactly(str(value)) or scale.exactly("yes" if value else "no")
    if value is None or isinstance(value, list):
        return None
    text = cell_text(value) or ""
    return prose_vote(text, scale) or prose_vote(f"Answer: {text}", scale)
