"""What a statement says: the target, who voted how, and what each dissenter preferred."""

import re
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

_NUMBER = r"(?:\d+[- ]\d/\d|\d/\d|\d*\.\d+|\d+)"
_LEVEL = rf"({_NUMBER})(?:(?: percent)? to ({_NUMBER}))? percent\b"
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
class Ballot:
    """One member's recorded vote."""

    member: str
    reason: str | None = None
    """What the statement says of a dissenter. None for an assent."""


def _plain(text: str) -> str:
    return re.sub("[\u2010\u2011\u2013]", "-", text).replace("\xa0", " ")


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


def roll_call(text: str) -> list[Ballot]:
    """Who voted for and against. Empty unless the statement names both sides."""
    favour, _, against = _plain(text).replace(";\n", "; ").partition("Voting against")
    names = re.search(r"Voting for [^.:]*?\bwere:? (.*?)(?=Absent|(?<=[a-z]{2})\.|$)", favour, re.MULTILINE)
    if names is None:
        return []
    ballots = [Ballot(name) for name in _surnames(names[1])]
    if not against or re.match(r"[^.]*: none\b", against, re.IGNORECASE):
        return ballots
    dissents = _dissents(against)
    return ballots + dissents if dissents else []


def _dissents(against: str) -> list[Ballot]:
    """Each group of names in "... were A, who ...; and B and C, who ..." with its own clause."""
    passage = re.match(r"[^.:]*?\b(?:was|were):? (.*(?:\n+(?:Governor|President).*)?)", against)
    words = " ".join(passage[1].split()) if passage else ""
    later = rf"(?:(?<=[;,] )|(?<=[;,] and )){_NAMES}(?=,? (?:who|each of))"
    groups = list(re.finditer(rf"^{_NAMES}|{later}", words))
    ends = [*(group.start() for group in groups), len(words)][1:]
    return [
        Ballot(name, re.sub(r"[;,]( and)? $", "", words[group.start() : end]))
        for group, end in zip(groups, ends, strict=True)
        for name in _surnames(group[0])
    ]


def preference(reason: str, before: float, change_bp: float) -> tuple[float, float]:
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
    if size := re.search(rf"({_NUMBER})[ -](basis|percentage)[ -]point", wish):
        return sign, sign * _value(size[1]) * (1 if size[2] == "basis" else 100)
    if level := re.search(rf"\bto {_LEVEL}", wish):
        return sign, 100 * (_value(level[2] or level[1]) - before)
    return sign, np.nan
