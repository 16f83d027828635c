"""Playing a schedule many times over, under each posterior draw."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import batched, chain, islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from beliefs.rules import Array
from beliefs.simulate import FREE, Agenda, Debates, Rules, simulate, uniforms
from beliefs.update import Scale, barrier
from inference.compiling import compiled
from inference.counterfactual.endings import Ending
from inference.counterfactual.newcomers import Lineup, name_number
from inference.counterfactual.schedule import Schedule
from inference.counterfactual.situations import easy_cases, situation
from inference.model.design import Design
from inference.workers import in_threads

TILE = 8000
"""Debates are played in tiles of about this many seats, whose arrays stay in the processor's cache."""
CALL = 400_000
"""One compiled call plays several draws, up to about this many votes."""
TRIALS = 24
"""How many draws a trial takes. More would measure novelty and sensitivities better, and cost every scenario."""
TRIAL_VOTES = 4_000_000
"""Large logs take fewer, down to 4, to keep draws times votes near this."""


class Twins(NamedTuple):
    """The fitted members that newcomers may copy. Arrays are ``[twin, debate]``."""

    agent: Array
    """As in `Agenda`."""
    opening: Array
    """Its logged opening vote where that still stands, else `FREE`."""


class Tiles(NamedTuple):
    """A schedule as the simulator takes it. Arrays end in the debate: one repeat of one meeting."""

    agenda: Agenda
    role: Array
    easy: Array
    regressors: Array
    """``[feature, debate]``"""
    twins: Twins | None


class DrawBatch(NamedTuple):
    """One posterior draw."""

    precision: Array
    emission: Array
    usual_peers: Array
    lineup: Lineup
    evidence: Array
    """``[direction, debate]``"""
    unknown: Array | None
    """The sd of the evidence around that, for cases that were never debated."""
    number: Array
    """Picks its random numbers."""


def _copying(key: Array, agenda: Agenda, twins: Twins, lineup: Lineup) -> Agenda:
    """At the rate of its likeness, a newcomer takes its twin's opening vote and its twin's luck."""
    copies = uniforms(key, 1, agenda.agent, agenda.debate)[0] < lineup.likeness
    agent, opening = (jnp.take_along_axis(part, lineup.twin, 0) for part in twins)
    opening = jnp.where(copies & (agenda.script[0] == FREE), opening, agenda.script[0])
    return agenda._replace(
        agent=jnp.where(copies, agent, agenda.agent), script=agenda.script.at[0].set(opening)
    )


def _tile(how: Rules, schedule: Tiles, draw: DrawBatch, seed: Array) -> Debates:
    key, own, cases = jax.random.split(jax.random.fold_in(seed, draw.number), 3)
    lineup, evidence = (
        jax.tree.map(lambda traits: traits[..., schedule.role], draw.lineup),
        draw.evidence[:, None],
    )
    if lineup.slope_offsets is not None:
        evidence += (lineup.slope_offsets * schedule.regressors[:, None]).sum(1)
    if draw.unknown is not None:
        shape = len(evidence), 1, len(schedule.easy)
        evidence += draw.unknown * jax.random.normal(
            jax.random.fold_in(cases, schedule.agenda.debate[0]), shape, jnp.float32
        )
    agenda = schedule.agenda
    if schedule.twins is not None:
        agenda = barrier(_copying(own, agenda, schedule.twins, lineup))
    scale = Scale(
        draw.precision, draw.emission if lineup.emission is None else lineup.emission, draw.usual_peers
    )
    return simulate(
        key, scale, lineup.traits, lineup.voice, evidence, agenda, how, partial(situation, schedule.easy)
    )


@compiled(0)
def _play(how: Rules, tiles: Tiles, draws: DrawBatch, seed: Array) -> Debates:
    """The debates of a schedule that leads with an axis of tiles, under draws that lead with one of their own."""

    def under(draw: DrawBatch) -> Debates:
        def one(tile: tuple[Tiles, Array]) -> Debates:
            return _tile(how, barrier(tile[0]), barrier(draw._replace(evidence=tile[1])), seed)

        evidence = draw.evidence.reshape(len(draw.evidence), *tiles.easy.shape).swapaxes(0, 1)
        played = jax.lax.map(one, (tiles, evidence))
        return jax.tree.map(lambda part: jnp.moveaxis(part, 0, -2).reshape(*part.shape[1:-1], -1), played)

    return jax.lax.map(under, draws)


def _missing_rates(design: Design, schedule: Schedule) -> np.ndarray:
    """The chance of an unreadable vote: the member's logged rate, times its case's shrunken excess."""
    member, lost = design.roster.member, design.history.label < 0
    rates = np.bincount(member, lost) / np.bincount(member)
    excess = (np.bincount(design.case, lost) + 1) / (np.bincount(design.case, rates[member]) + 1)
    per_role = np.append(rates[design.pooling.member], lost.mean())
    return np.minimum(per_role[np.minimum(schedule.role, len(per_role) - 1)] * excess[schedule.case], 0.99)


@dataclass(frozen=True, eq=False)
class Simulation:
    """One committee, ready to be simulated."""

    design: Design
    schedule: Schedule
    terms: dict[str, np.ndarray]
    """Posterior draws, on the first axis."""
    lineup: Lineup
    evidence: pd.DataFrame | None
    """A row per case of the log, or per unseen meeting."""
    usual_peers: float
    repeats: int
    seed: int
    unseen: tuple[str, ...] = ()
    """The meetings' names, if they were never debated and only borrow the schedule's committee."""
    options: np.ndarray | None = None
    """``[label, meeting]``: what those allow, if not what the meeting that lends the committee did."""

    def __len__(self) -> int:
        return len(self.terms["precision"])

    @cached_property
    def regressors(self) -> np.ndarray:
        """``[meeting, feature]``"""
        every = self.design.features.of(self.evidence, len(self.design.regressors))
        return every if self.unseen else every[self.schedule.case]

    @cached_property
    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """Each debate's repeat and meeting, ``[tile, debate]``. Where it costs little, spare ones make a round number.

        Scenarios on any number of meetings then share compiled code.
        """
        seats, meetings = self.schedule.role.shape
        size = meetings * self.repeats
        size = 1 << (size - 1).bit_length() if self.repeats >= 8 else size
        tiles = math.ceil(size / math.ceil(TILE / seats))
        return np.divmod(np.arange(tiles * math.ceil(size / tiles)).reshape(tiles, -1), meetings)

    @cached_property
    def _copied(self) -> np.ndarray:
        """The fitted members that any newcomer may copy."""
        return np.unique(self.lineup.twin[self.lineup.likeness > 0])

    @cached_property
    def _twins(self) -> Twins | None:
        if not len(self._copied):
            return None
        schedule, names = self.schedule, self.design.roster.members["agent"].iloc[self._copied]
        stands = schedule.reused & (schedule.opening >= 0) & schedule.opens_unaided
        logged = np.where(stands, schedule.opening, FREE)
        opening = np.array([np.where(schedule.member == each, logged, FREE).max(0) for each in self._copied])
        agent = np.array([*map(name_number, names)], np.uint32)
        return Twins(np.broadcast_to(agent[:, None], opening.shape), opening.astype(np.int8))

    @cached_property
    def _tiles(self) -> Tiles:
        schedule = self.schedule
        meetings = self.unseen or schedule.log.meetings[schedule.meetings]
        allowed = schedule.allowed if self.options is None else self.options
        agenda = Agenda(
            turn=schedule.turn.astype(np.int16),
            script=schedule.script,
            agent=np.array([*map(name_number, schedule.names), 0], np.uint32)[schedule.agent],
            debate=np.array([name_number(name) for name in meetings], np.uint32),
            chair=schedule.chair(),
            missing=_missing_rates(self.design, schedule).astype(np.float32),
            allowed=None if allowed.all() and self.design.allowed is None else allowed,
            hears=schedule.hears,
        )
        regressors, easy = self.regressors.T.astype(np.float32), easy_cases(self.design)[schedule.case]
        whole, (repeat, meeting) = (
            Tiles(agenda, schedule.role.astype(np.int32), easy, regressors, self._twins),
            self._places,
        )
        tiles = jax.tree.map(lambda part: np.moveaxis(part[..., meeting], -2, 0), whole)
        debate = tiles.agenda.debate + repeat.astype(np.uint32) * np.uint32(0x9E3779B1)
        return jax.device_put(tiles._replace(agenda=tiles.agenda._replace(debate=debate)))

    @cached_property
    def _rules(self) -> Rules:
        schedule, protocol = self.schedule, self.schedule.protocol
        heard_from = int(protocol.private_opening) if schedule.peers else len(schedule.turn)
        return Rules(
            protocol.stop == "unanimity",
            protocol.decision,
            schedule.log.ordered,
            heard_from,
            blind_opening=bool(schedule.turn[0].max() <= 0),
        )

    @cached_property
    def _evidence(self) -> Callable[[np.ndarray], np.ndarray]:
        terms, case = self.terms, self.schedule.case
        if self.unseen:
            return lambda i: terms["intercept"][i][..., None] + terms["slopes"][i] @ self.regressors.T
        change = (self.regressors - self.design.regressors[case]).T
        return lambda i: terms["evidence"][i][..., case] + terms["slopes"][i] @ change

    @property
    def trial_draws(self) -> range:
        """A few draws, evenly spread."""
        trials = min(max(TRIAL_VOTES // len(self.design.case), 4), TRIALS)
        return range(0, len(self), max(len(self) // trials, 1))

    def play(self, numbers: Sequence[int]) -> list[Debates]:
        """Debates ``[..., repeat, meeting]`` for each of these draws. Past the last, draws recur with new luck."""
        i, meetings = np.array(numbers) % len(self), len(self.schedule.meetings)
        lineup = jax.tree.map(lambda traits: traits[i], self.lineup)
        twin = np.searchsorted(self._copied[:-1], lineup.twin).astype(np.int32)
        draws = DrawBatch(
            self.terms["precision"][i],
            self.terms["emission"][i],
            np.full(len(i), self.usual_peers, np.float32),
            lineup._replace(twin=twin),
            self._evidence(i).astype(np.float32).take(self._places[1].ravel(), -1),
            self.terms["case_spread"][i] if self.unseen else None,
            np.array(numbers, np.uint32),
        )
        seed = np.random.default_rng(self.seed).integers(2**32, size=2, dtype=np.uint32)
        played = _play(self._rules, self._tiles, draws, seed)
        parts = (np.asarray(part)[..., : self.repeats * meetings] for part in played)
        shaped = (part.reshape(*part.shape[:-1], self.repeats, meetings) for part in parts)
        return [Debates(*each) for each in zip(*shaped, strict=True)]

    def ending(self, debates: Debates) -> Ending:
        """How its debates ended."""
        return Ending.simulated(debates, self.schedule.scripted)

    def described[T](self, describe: Callable[[Debates], T], numbers: Sequence[int]) -> Iterator[T]:
        """Something about the debates of each of these draws."""
        return self.each(lambda some: map(describe, self.play(some)), numbers)

    def each[T](self, work: Callable[[Sequence[int]], Iterable[T]], numbers: Sequence[int]) -> Iterator[T]:
        """One result for each of these draws, from ``work`` on as many at a time as are best played together."""
        size = min(math.ceil(CALL / self.schedule.turn[..., 0].size / self._places[0].size), 16)
        blocks = batched([*numbers, *[numbers[-1]] * (-len(numbers) % size)], size)
        return islice(chain.from_iterable(in_threads(lambda some: list(work(some)), blocks)), len(numbers))
