"""Meetings laid out as seats and a speaking schedule, as logged and after a change of committee."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Self

import numpy as np
import pandas as pd

from beliefs.committee import Script
from beliefs.errors import HawkdoveError, unknown
from beliefs.hearing import MISSING, SILENT
from beliefs.io.dates import iso_if_dates
from beliefs.log import Log
from beliefs.rules import Protocol
from beliefs.simulate import FREE
from inference.counterfactual import network
from inference.model.design import Design

MOST_CELLS = 2e8
MOST_SEATS = 1000


def find_meetings(meetings: pd.Index, names: list[object]) -> np.ndarray:
    """Each name's place among the meetings, however a date is spelt; −1 where it is not there."""
    texts = pd.Series([str(name) for name in names], dtype="str")
    found = meetings.get_indexer(texts)
    if (found < 0).any():
        found[found < 0] = meetings.get_indexer(iso_if_dates(texts[found < 0]))
    return found


def label_code(log: Log, label: object) -> int:
    """A label's code, in any letter case; `MISSING` for an empty one."""
    if pd.isna(label):
        return MISSING
    text = str(label).strip() if not isinstance(label, float) else f"{label:g}"
    for spell in (str, str.casefold):
        if spell(text) in (known := [spell(name) for name in log.labels]):
            return known.index(spell(text))
    raise unknown("label", label, log.labels)


@dataclass(frozen=True, eq=False)
class Schedule:
    """Arrays end in ``[seat, meeting]``. A seat keeps its place through changes, so two schedules line up."""

    log: Log
    meetings: np.ndarray
    """Places in the log's meetings. They repeat only to lend a committee to new meetings."""
    names: tuple[str, ...]
    agent: np.ndarray
    """Places in ``names``, or −1 for an empty seat."""
    role: np.ndarray
    """Whose traits the seat has: a spell of the roster, or past those, a newcomer in one arm."""
    turn: np.ndarray
    """``[round, seat, meeting]``: the order of speaking, or −1 for silence."""
    script: np.ndarray
    """``[round, seat, meeting]``"""
    opening: np.ndarray
    """The logged opening votes; `SILENT` where there is none."""
    member: np.ndarray
    """The fitted member who had the seat in the log, or −1."""
    scripted: np.ndarray
    """Whether the user has set any of the seat's votes."""
    reused: np.ndarray
    """Whether the logged opening vote still stands for what that member would say."""
    protocol: Protocol
    peers: bool = True
    """Whether members hear each other."""
    hears: np.ndarray | None = None
    """``[round, listener, speaker, meeting]``, or None if everyone hears everyone."""

    @classmethod
    def of(cls, design: Design, meetings: np.ndarray, protocol: Protocol) -> Self:
        """The logged committees. A debate that runs longer than it did repeats its last round's schedule."""
        distinct, back = np.unique(meetings, return_inverse=True)
        votes, place = design.log.votes, pd.factorize(design.log.votes["meeting"])[0]
        rows = np.flatnonzero(np.isin(place, distinct))
        column, (agent, names) = np.searchsorted(distinct, place[rows]), pd.factorize(votes["agent"])
        agent, rounds = agent[rows], votes["round"].to_numpy()[rows]
        seat = pd.Series(agent).groupby(column).rank("dense").to_numpy(int) - 1
        shape = (max(rounds.max() + 1, protocol.rounds), seat.max() + 1, len(distinct))
        if shape[1] > MOST_SEATS:
            raise HawkdoveError(
                f"A scenario can seat at most {MOST_SEATS:,} agents, and a meeting has {shape[1]:,}."
            )
        if shape[0] * shape[1] ** (1 + ("heard" in votes)) * len(meetings) > MOST_CELLS:
            raise HawkdoveError("This scenario is too large. Name fewer meetings=, or allow fewer rounds=.")
        agents, roles, opening = (
            np.full(shape[1:], -1),
            np.zeros(shape[1:], int),
            np.full(shape[1:], SILENT, np.int8),
        )
        agents[seat, column], roles[seat, column] = agent, design.roster.spell[rows]
        first = rounds == 0
        opening[seat[first], column[first]] = design.history.label[rows[first]]
        turn = np.full(shape, -1, np.int16)
        turn[rounds, seat, column] = 0
        if "turn" in votes:
            turn[rounds, seat, column] = votes["turn"].iloc[rows].groupby([column, rounds]).rank("dense") - 1
        if design.log.protocol.stop == "unknown":
            # Whatever ended these debates may have cut a round short, so silence there says nothing.
            turn = np.where(
                (turn < 0) & (agents >= 0), (turn.max(1, keepdims=True) + ("turn" in votes)).clip(0), turn
            )
        lengths = pd.Series(rounds).groupby(column).max().to_numpy() + 1
        source = np.minimum(np.arange(protocol.rounds)[:, None, None], lengths - 1)
        turn = np.take_along_axis(turn, source, 0)[..., back]
        script, hears = np.full(turn.shape, FREE, np.int8), None
        if "heard" in votes:
            hears = network.logged_network(design.log, rows, (rounds, seat, column), agents, shape[0])
            hears = hears[: protocol.rounds, ..., back]
            hears = hears if (network.audible(agents[:, back], turn) & ~hears).any() else None
        return cls(
            design.log,
            meetings,
            tuple(names),
            agents[:, back],
            roles[:, back],
            turn,
            script,
            opening[:, back],
            np.where(agents >= 0, design.pooling.member[roles], -1)[:, back],
            scripted=np.zeros(turn.shape[1:], bool),
            reused=np.zeros(turn.shape[1:], bool),
            protocol=protocol,
            hears=hears,
        )

    def seats_of(self, name: str) -> np.ndarray:
        """Where an agent sits."""
        if name not in self.names:
            raise unknown("agent", name, self.names)
        seats = self.agent == self.names.index(name)
        if not seats.any():
            raise HawkdoveError(f"{name!r} does not sit at any of these meetings.")
        return seats

    def widened(self, seats: int) -> Self:
        """With empty seats added, up to this many."""

        def wide(array: np.ndarray, empty: int) -> np.ndarray:
            margins = [(0, 0)] * (array.ndim - 2) + [(0, seats - len(self.agent)), (0, 0)]
            return np.pad(array, margins, constant_values=empty)

        empties = {"agent": -1, "role": 0, "turn": -1, "script": FREE, "opening": SILENT, "member": -1}
        empties |= {"scripted": False, "reused": False}
        fields: dict[str, Any] = {name: wide(getattr(self, name), empty) for name, empty in empties.items()}
        if self.hears is not None:
            fields["hears"] = wide(wide(self.hears, 0).swapaxes(1, 2), 0).swapaxes(1, 2)
        return replace(self, **fields)

    def without(self, name: str) -> Self:
        """With an agent's seats empty."""
        seats = self.seats_of(name)
        return replace(self, agent=np.where(seats, -1, self.agent), turn=np.where(seats, -1, self.turn))

    def seating(self, name: str, role: np.ndarray, replacing: str | None = None) -> Self:
        """With a newcomer, whose ``role`` is per meeting. It takes over a seat and its turns, or speaks last."""
        if replacing is None:
            schedule = self.widened(len(self.agent) + 1)
            seats, last = (
                np.arange(len(schedule.agent))[:, None] == len(self.agent),
                self.turn.max(1, keepdims=True),
            )
            in_turns = (self.turn > 0).any(1, keepdims=True)
            hears = None if schedule.hears is None else network.joined(schedule.hears, len(self.agent))
            schedule = replace(schedule, turn=np.where(seats, last + in_turns, schedule.turn), hears=hears)
        else:
            schedule, seats = self, self.seats_of(replacing)
            chair = tuple(name if other == replacing else other for other in self.protocol.chair)
            schedule = replace(schedule, protocol=replace(self.protocol, chair=chair))
        if name in self.names and name != replacing and (self.agent == self.names.index(name)).any():
            raise HawkdoveError(f"{name!r} already sits on the committee. Give the new agent another name.")
        names = self.names if name in self.names else (*self.names, name)
        agent = np.where(seats, names.index(name), schedule.agent)
        return replace(schedule, names=names, agent=agent, role=np.where(seats, role, schedule.role))

    def _written(self, script: Script) -> np.ndarray:
        """A script as codes, ``[round, meeting]``."""
        if not isinstance(script, Mapping):
            return np.full((len(self.turn), len(self.meetings)), label_code(self.log, script), np.int8)
        meetings = self.log.meetings
        keys = [key if isinstance(key, tuple) and len(key) == 2 else (key, None) for key in script]
        places = find_meetings(meetings, [meeting for meeting, _ in keys])
        written = np.full((len(self.turn), len(meetings)), FREE, np.int8)
        entries = zip(keys, places, script.values(), strict=True)
        for (meeting, round_), place, label in sorted(entries, key=lambda entry: entry[0][1] is not None):
            if place < 0:
                raise unknown("meeting", meeting, meetings)
            if round_ is not None and not (isinstance(round_, Integral) and int(round_) >= 0):
                raise HawkdoveError(f"A script's rounds count from 0, so {round_!r} is not one.")
            written[slice(None) if round_ is None else slice(round_, round_ + 1), place] = label_code(
                self.log, label
            )
        return written[:, self.meetings]

    def scripting(self, name: str, script: Script, complete: bool = False) -> Self:
        """With an agent's votes set. A ``complete`` script repeats its last round, and must cover every meeting."""
        seats, written = self.seats_of(name), self._written(script)
        if complete:
            latest = np.maximum.accumulate(np.where(written != FREE, np.arange(len(written))[:, None], 0))
            written = np.take_along_axis(written, latest, 0)
            if (gaps := (written[0] == FREE) & seats.any(0)).any():
                raise HawkdoveError(
                    f"The script of {name!r} has no opening vote for {self.log.meetings[self.meetings[gaps][0]]!r}. "
                    "Add one, name the meetings=, or give the agent a persona= to fall back on."
                )
        if (
            (written >= 0) & seats.any(0) & ~self.allowed[written.clip(0), np.arange(len(self.meetings))]
        ).any():
            raise HawkdoveError(f"The script of {name!r} has a label that its case does not allow.")
        given = seats & (written[:, None] != FREE)
        return replace(
            self, script=np.where(given, written[:, None], self.script), scripted=self.scripted | given.any(0)
        )

    @property
    def case(self) -> np.ndarray:
        """Each meeting's case."""
        return pd.factorize(self.log.votes.drop_duplicates("meeting")["case"])[0][self.meetings]

    @property
    def allowed(self) -> np.ndarray:
        """``[label, meeting]``"""
        return self.log.allowed()[:, self.case]

    def links(self) -> np.ndarray:
        """``[round, listener, speaker, meeting]``: whose vote reaches whom."""
        return (
            network.audible(self.agent, self.turn) & (True if self.hears is None else self.hears) & self.peers
        )

    def chair(self) -> np.ndarray:
        """The seat with the casting vote, if any."""
        seats = np.zeros(self.agent.shape, bool)
        for name in self.protocol.chair:
            if name in self.names:
                seats |= (self.agent == self.names.index(name)) & ~seats.any(0)
        return seats

    def keeping(self, reused: np.ndarray, stays: np.ndarray | bool = True) -> Self:
        """With the ``reused`` opening votes as the script of those whose seat ``stays``, unless they have another."""
        script = self.script.copy()
        script[0] = np.where(reused & stays & (script[0] == FREE), self.opening, script[0])
        return replace(self, script=script, reused=reused)

    @property
    def opens_unaided(self) -> bool:
        """Whether nobody hears a vote before casting its first."""
        unheard = self.hears is not None and not self.hears[0].any()
        return bool(self.turn[0].max() <= 0 or self.protocol.private_opening or not self.peers or unheard)


def undisturbed(before: Schedule, after: Schedule) -> np.ndarray:
    """The seats whose logged opening vote came after nothing that differs between the schedules."""
    logged = before.opening != SILENT
    if before.protocol.private_opening:
        return logged
    differs = (
        (before.agent != after.agent) | (before.role != after.role) | (before.script[0] != after.script[0])
    )
    if before.hears is not None or after.hears is not None:
        rewired = (before.links()[0] != after.links()[0]).any(1)
        logged &= ~rewired
        differs |= rewired
    turns = np.maximum(before.turn[0], after.turn[0])
    first_change = np.where((differs | (before.peers != after.peers)) & (turns >= 0), turns, turns.max()).min(
        0
    )
    return logged & (turns <= first_change)


def seats_on(schedule: Schedule) -> pd.DataFrame:
    """A row per occupied seat: its ``column`` of the schedule, ``seat``, ``agent`` and ``role``."""
    column, seat = np.nonzero(schedule.agent.T >= 0)
    names = np.array(schedule.names, object)[schedule.agent[seat, column]]
    return pd.DataFrame({"column": column, "seat": seat, "agent": names, "role": schedule.role[seat, column]})
