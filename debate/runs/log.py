"""A journal's finished meetings as a `Log`."""

import warnings
from collections.abc import Callable, Collection, Iterator
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd

from beliefs.errors import HawkdoveError, unknown
from beliefs.io.read import read_log
from beliefs.log import Log
from debate.config.study import Meeting, Study
from debate.config.templates import Templates
from debate.protocols.interface import Results
from debate.protocols.registry import protocol_named
from debate.runtime.journal import Call, End, read_calls, read_records, read_study

type Row = dict[str, Any]
type Arms = str | Collection[str] | None

_VOTE_COLUMNS = ("meeting", "agent", "round", "turn", "label", "case", "arm", "model", "step")
_ADVICE = "Repeat the run's command to finish it."


def journal_log(path: str | Path, arm: Arms = None) -> Log:
    """The finished meetings of a journal or of some arms. Unfinished ones are left out, with a warning."""
    results = read_results(path, arm)
    if results.unfinished:
        warnings.warn(unfinished_in_words(path, results), stacklevel=2)
    return results.log


def unfinished_in_words(path: str | Path, results: Results) -> str:
    """How many meetings the log lacks."""
    planned = results.unfinished + len(results.log.meetings)
    return f"{results.unfinished} of {planned} meetings in {path} are unfinished and left out. {_ADVICE}"


def read_results(path: str | Path, arm: Arms = None) -> Results:
    """A journal's study, and the log of all its arms or of some."""
    study = read_study(path)
    protocol, known = protocol_named(study.protocol), {each.name: each for each in study.arms}
    names = [arm] if isinstance(arm, str) else list(arm or known)
    for name in names:
        if name not in known:
            raise unknown("arm", name, known)
    planned = [meeting for meeting in study.meetings() if meeting.arm.name in names]
    votes = _finished_votes(path)
    held = [meeting for meeting in planned if meeting.name in votes]
    unfinished = sum(meeting.arm.name in names and meeting.name not in votes for meeting in study.wanted())
    if not held:
        raise HawkdoveError(f"{path} has no finished meeting yet. {_ADVICE}")
    frame = _frame(study, [row for meeting in held for row in _rows(meeting, votes.pop(meeting.name))])
    evidence = pd.DataFrame(
        list({m.case.case: m.case.evidence | {"case": m.case.case} for m in held}.values())
    )
    log = read_log(
        frame,
        study.labels,
        study.ordered,
        evidence if evidence.shape[1] > 1 else None,
        protocol=protocol.rules(study, [known[name] for name in names]),
    )
    return Results(study, log, unfinished, partial(read_calls, path))


def _finished_votes(path: str | Path) -> dict[str, list[Row]]:
    """The votes of each meeting that has ended."""
    votes: dict[str, list[Row]] = {}
    ended = set()
    for record in read_records(path):
        if isinstance(record, End):
            ended.add(record.meeting)
        elif isinstance(record, Call) and record.vote and record.status == "final":
            said = (record.answer or {}).get("justification")
            row = {name: getattr(record, name) for name in _VOTE_COLUMNS}
            votes.setdefault(record.meeting, []).append(row | {"justification": said})
    return {meeting: rows for meeting, rows in votes.items() if meeting in ended}


def _rows(meeting: Meeting, votes: list[Row]) -> Iterator[Row]:
    """A meeting's votes in the order of speaking, and then of the seats."""
    place = {seat.name: i for i, seat in enumerate(meeting.arm.seats)}
    shared = {"truth": meeting.case.truth, "repeat": meeting.repeat}
    options = {"options": "|".join(meeting.case.options)} if meeting.case.options else {}
    for row in sorted(votes, key=lambda row: (row["round"], row["turn"], place[row["agent"]])):
        yield row | {"persona": meeting.arm.seats[place[row["agent"]]].logged_persona} | shared | options


def _frame(study: Study, rows: list[Row]) -> pd.DataFrame:
    """The table of votes, with ``heard`` only if some vote did not hear everyone who had spoken."""
    protocol, templates = protocol_named(study.protocol), Templates(study.templates)
    seats = {(arm.name, seat.name): (arm, seat) for arm in study.arms for seat in arm.seats}

    @cache
    def hears(arm: str, agent: str, step: str) -> Collection[str] | None:
        return protocol.hears(templates, *seats[arm, agent], step)

    frame = pd.DataFrame(rows).drop(columns=["step"] if protocol.in_turns else ["step", "turn"])
    # Categories mark the order as settled, so that a journal opens even where a new run would be refused.
    frame["label"] = pd.Categorical(frame["label"], study.labels, study.ordered)
    if all(hears(row["arm"], row["agent"], row["step"]) is None for row in rows):
        return frame
    heard, whole = zip(*_heard(rows, hears, protocol.private_opening), strict=True)
    return frame if all(whole) else frame.assign(heard=heard)


def _heard(
    rows: list[Row], hears: Callable[[str, str, str], Collection[str] | None], private_opening: bool
) -> Iterator[tuple[str, bool]]:
    """For each vote, the peers whose latest votes it saw, and whether those were all that could be read."""
    for _, meeting in groupby(rows, lambda row: row["meeting"]):
        readable: dict[str, bool] = {}
        for (number, _), simultaneous in groupby(meeting, lambda row: (row["round"], row["turn"])):
            votes = list(simultaneous)
            for row in votes:
                shown = hears(row["arm"], row["agent"], row["step"])
                spoke = [peer for peer, read in readable.items() if read and peer != row["agent"]]
                seen = spoke if shown is None else [peer for peer in spoke if peer in shown]
                yield "|".join(seen), len(seen) == len(spoke)
            if number or not private_opening:
                readable |= {row["agent"]: row["label"] is not None for row in votes}
