"""What a statement and its minutes say: the target, who voted how, and what each dissenter preferred."""

import re
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from debate.fomc.download.html_text import paragraphs_in, read_html

_NUMBER = r"(?:\d+[- ]\d/\d|\d/\d|\d*\.\d+|\d+)"
_LEVEL = rf"({_NUMBER})(?:(?: percent)? to ({_NUMBER}))? percent\b"
_SIZE = rf"({_NUMBER})[ -](basis|percentage)[ -]point"
_LIST_END = r"Absent|(?<=[a-z]{2})\.|$"
_NAME = r"(?:[A-Z]\. )?[A-Z][\w'’-]+(?: [A-Z]\.)*(?: [A-Z][\w'’-]+)+(?:,? (?:Jr\.?|Sr\.?|III?\b))?"
_NAMES = rf"{_NAME}(?:(?:[,;]|[,;]? and) {_NAME})*"
_OFFICE = r", (?:Vice |Acting )?Chair\w*(?: pro tempore)?"
_WISH = r"\bprefer(?:red|s)\b(?: at this meeting)? "
_MOVES = {
    1: rf"{_WISH}(?:to (?:raise|increase) the target|an? (?:[\w/-]+ ){{0,3}}increase\b)",
    -1: rf"{_WISH}(?:to (?:lower|reduce|cut) the target|an? (?:[\w/-]+ ){{0,3}}(?:reduction|decrease|cut)\b)",
    0: rf"{_WISH}(?:no change|to (?:maintain|keep|leave) the (?:\w+ )?(?:target|federal funds))",
}
_SOME_MOVE = (
    r"(?:basis|percentage|quarter|half)[ -]point|\b(?:favor|want|support|prefer|vot)\w* (?:\S+ ){0,3}"
    r"(?:rais|increas|hik|lower|reduc|cut)\w* (?:in |of )?(?:the )?(?:target|federal funds|policy rate|rate)"
)


@dataclass(frozen=True)
class RecordedVote:
    """One member's recorded vote."""

    member: str
    reason: str | None = None
    """What the statement says of a dissenter. None for an assent."""


def parse_statement(path: Path) -> str:
    """The text of a statement."""
    return _article(path, "#article .heading", "Committee", "a statement of the Committee")


def parse_minutes(path: Path) -> str:
    """The text of a meeting's minutes, without the marks of footnotes."""
    return _article(path, "sup", "Voting for", "minutes with a roll call")


def _article(path: Path, unwanted: str, needed: str, kind: str) -> str:
    page = read_html(path)
    for other in page.select(unwanted):
        other.decompose()
    text = "\n".join(paragraphs_in(page.select_one("#article") or page))
    if needed not in text:
        raise ValueError(f"it is not {kind}")
    return text


def _plain(text: str) -> str:
    return re.sub("[\u2010-\u2014\u2212]", "-", text).replace("\xa0", " ")


def _value(number: str) -> float:
    return float(sum(map(Fraction, re.split("[- ]", number))))


def _surnames(names: str) -> list[str]:
    full = re.findall(_NAME, re.sub(_OFFICE, "", names))
    return [re.sub(r",? (?:Jr\.?|Sr\.?|III?)$", "", name).split()[-1] for name in full]


def target(text: str) -> tuple[float, float] | None:
    """The lower and upper end of the target that a statement sets."""
    decision = _plain(text).partition("Voting ")[0]
    found = re.search(rf"federal funds rate [^.]{{0,40}}?\b(?:at|to|of) {_LEVEL}", decision)
    found = found or re.search(rf"current {_LEVEL} target range for the federal funds rate", decision)
    return (_value(found[1]), _value(found[2] or found[1])) if found else None


def stated_change_bp(text: str) -> float | None:
    """The move in basis points, where a statement gives it in so many words."""
    decision = _plain(text).partition("Voting ")[0]
    aim = r"(?:its|the) target (?:range )?for the federal funds rate"
    if moved := re.search(rf"\bto (raise|lower) {aim} (?:by )?{_SIZE}", decision):
        return (1 if moved[1] == "raise" else -1) * _basis_points(moved[2], moved[3])
    return (
        0 if re.search(rf"(?:\bto (?:maintain|keep)|made no change(?: today)? in) {aim}", decision) else None
    )


def _basis_points(number: str, unit: str) -> float:
    return _value(number) * (1 if unit == "basis" else 100)


def vote_count(text: str) -> tuple[int, int] | None:
    """The votes for and against, where a statement counts them as "by a 9 - 3 vote"."""
    count = r"(\d\d?) ?(?:-|to|-to-) ?(\d\d?)"
    found = re.search(rf"\bby an? (?:{count} vote|vote of {count})\b", _plain(text).partition("Voting ")[0])
    return (int(found[1] or found[3]), int(found[2] or found[4])) if found else None


def assenting_votes(text: str) -> list[RecordedVote]:
    """Those whom a statement names as voting for the decision."""
    favour = _plain(text).replace(";\n", "; ").partition("Voting against")[0]
    names = re.search(rf"Voting for [^.:]*?\bwere:? (.*?)(?={_LIST_END})", favour, re.MULTILINE)
    return [RecordedVote(name) for name in _surnames(names[1])] if names else []


def dissenting_votes(text: str) -> list[RecordedVote] | None:
    """Those whom a statement names as voting against, or None if it has dissents that cannot be read."""
    against = _plain(text).replace(";\n", "; ").partition("Voting against")[2]
    if not against or re.match(r"[^.]*: none\b", against, re.IGNORECASE):
        return []
    return _dissents(against) or None


def assenting_votes_in_minutes(
    text: str, dissents: list[RecordedVote], count: int | None
) -> list[RecordedVote]:
    """Those in favour, at the one roll call that has the statement's dissenters and its ``count`` in favour."""
    dissenters, fitting = {vote.member for vote in dissents}, {}
    for passage in re.split(r"Voting for [^.:\n]*:\s*", _plain(text))[1:]:
        favour, *rest = re.split(r"Voting against [^.:\n]*:\s*", passage)
        names = _surnames(re.split(_LIST_END, favour, flags=re.MULTILINE)[0])
        against = rest[0].partition("\n")[0] if rest else "None"
        opposed = set() if against.casefold().startswith("none") else set(_surnames(against))
        if opposed == dissenters and not dissenters & set(names) and count in (None, len(names)):
            fitting[frozenset(names)] = names
    return [RecordedVote(name) for names in fitting.values() for name in names] if len(fitting) == 1 else []


def _dissents(against: str) -> list[RecordedVote]:
    """Each group of names in "... were A, who ...; and B and C, who ..." with its own clause."""
    passage = re.match(r"[^.:]*?\b(?:was|were):? (.*(?:\n+(?:Governor|President).*)?)", against)
    words = " ".join(passage[1].split()) if passage else ""
    later = rf"(?:(?<=[;,] )|(?<= and )){_NAMES}(?=,? (?:who|each of))"
    groups = list(re.finditer(rf"^{_NAMES}|{later}", words))
    ends = [*(group.start() for group in groups), len(words)][1:]
    return [
        RecordedVote(name, re.sub(r"(?:[;,]|[;,]? and) $", "", words[group.start() : end]))
        for group, end in zip(groups, ends, strict=True)
        for name in _surnames(group[0])
    ]


def preferred_move(reason: str, before: float, change_bp: float) -> tuple[float, float]:
    """The sign and the size in basis points of the move that a dissenter wanted, or NaN where it is not said.

    ``before`` is the upper end of the target going into the meeting.
    """
    wishes = {sign: found for sign, wish in _MOVES.items() if (found := re.search(wish, reason))}
    if len(wishes) != 1:
        # Against a Hold, a dissent that names no move is about guidance or the balance sheet.
        about_words = not wishes and change_bp == 0 and not re.search(_SOME_MOVE, reason)
        return (0, 0) if about_words else (np.nan, np.nan)
    ((sign, found),) = wishes.items()
    wish = re.split(r"\.(?: |$)", reason[found.start() :])[0]
    if sign == 0:
        return 0, 0
    if size := re.search(_SIZE, wish):
        return sign, sign * _basis_points(size[1], size[2])
    if level := re.search(rf"\bto {_LEVEL}", wish):
        return sign, 100 * (_value(level[2] or level[1]) - before)
    return sign, np.nan
