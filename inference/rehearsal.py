"""Playing a stage many times over, under each posterior draw."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched, chain, islice
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from beliefs.rules import Array
from beliefs.simulate import Debates, Plan, Rules, simulate
from beliefs.update import Heard, Mind, Scale, apart
from inference import doubt
from inference.cast import Cast, name_number
from inference.compiling import compiled
from inference.design import Design
from inference.doubt import Doubt
from inference.stage import Stage
from inference.workers import in_threads

TILE = 8000
"""Debates are played in tiles of about this many seats, whose arrays stay in the processor's cache."""
CALL = 400_000
"""One compiled call plays several draws, up to about this many votes."""


class Set(NamedTuple):
    """A stage as the simulator takes it. Arrays end in the meeting."""

    plan: Plan
    role: Array
    easy: Array
    regressors: Array
    """``[feature, meeting]``"""


class Draw(NamedTuple):
    """One posterior draw, and its random numbers."""

    precision: Array
    emission: Array
    usual_peers: Array
    cast: Cast
    evidence: Array
    """``[direction, meeting]``"""
    unknown: Array | None
    """The sd of the evidence around that, for cases that were never debated."""
    key: Array
    noise: Array


def _tile(how: Rules, repeats: int, stage: Set, draw: Draw, novel: Doubt) -> Debates:
    """Debates whose last axes are ``[repeat, meeting]``."""

    def repeated(array: Array) -> Array:
        return jnp.tile(array, repeats)

    plan, number = jax.tree.map(repeated, stage.plan), np.arange(repeats, dtype=np.uint32)
    plan = plan._replace(debate=plan.debate + jnp.repeat(number * np.uint32(0x9E3779B1), len(stage.easy)))
    cast = jax.tree.map(lambda traits: traits[..., stage.role], draw.cast)
    evidence = draw.evidence[:, None]
    if cast.slope_offsets is not None:
        evidence += (cast.slope_offsets * stage.regressors[:, None]).sum(1)
    evidence, cast = repeated(evidence), jax.tree.map(repeated, cast._replace(slope_offsets=None))
    if draw.unknown is not None:
        key = jax.random.fold_in(jax.random.fold_in(draw.key, 2**20), plan.debate[0])
        evidence += draw.unknown * jax.random.normal(key, (len(evidence), 1, len(plan.debate)), jnp.float32)
    easy, strange = repeated(stage.easy), repeated(novel.role[stage.role])
    by_situation = apart(doubt.combined(novel.pattern, novel.size[:, None]).ravel())

    def adjust(mind: Mind, heard: Heard, round_: Array) -> tuple[Mind, Array]:
        pattern, count = doubt.pattern(heard, round_, easy), heard.count.astype(jnp.int16)
        situation = apart(pattern + doubt.PATTERNS * count)
        novelty = apart(
            doubt.combined(by_situation.at[situation].get(mode="clip", wrap_negative_indices=False), strange)
        )
        return doubt.shaken(mind, novelty, draw.noise), jnp.where(count > 0, situation, -1)

    scale = Scale(draw.precision, draw.emission if cast.emission is None else cast.emission, draw.usual_peers)
    debates = simulate(draw.key, scale, cast.mind, cast.voice, evidence, plan, how, adjust)
    return jax.tree.map(lambda array: array.reshape(*array.shape[:-1], repeats, -1), debates)


@compiled(0, 1)
def _play(how: Rules, repeats: int, stage: Set, draws: Draw, novel: Doubt) -> Debates:
    """As `_tile`, for the whole stage and a leading axis of draws."""
    seats, meetings = stage.role.shape
    tiles = math.ceil(meetings / math.ceil(TILE / seats / repeats))
    width = math.ceil(meetings / tiles)

    def split(array: Array) -> Array:
        wide = jnp.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, tiles * width - meetings)], "edge")
        return jnp.moveaxis(wide.reshape(*array.shape[:-1], tiles, width), -2, 0)

    def joined(array: Array) -> Array:
        return jnp.moveaxis(array, 0, -2).reshape(*array.shape[1:-1], -1)[..., :meetings]

    def under(draw: Draw) -> Debates:
        def one(part: tuple[Set, Array]) -> Debates:
            return _tile(how, repeats, apart(part[0]), apart(draw._replace(evidence=part[1])), novel)

        return jax.tree.map(joined, jax.lax.map(one, (parts, split(draw.evidence))))

    parts = jax.tree.map(split, stage)
    return jax.lax.map(under, draws)


def _missing_rates(design: Design, stage: Stage) -> np.ndarray:
    """The chance of an unreadable vote: the member's logged rate, times its case's shrunken excess."""
    member, lost = design.roster.member, design.history.label < 0
    rates = np.bincount(member, lost) / np.bincount(member)
    excess = (np.bincount(design.case, lost) + 1) / (np.bincount(design.case, rates[member]) + 1)
    per_role = np.append(rates[design.pooling.member], lost.mean())
    return np.minimum(per_role[np.minimum(stage.role, len(per_role) - 1)] * excess[stage.case], 0.99)


def _easy(design: Design) -> np.ndarray:
    """Per case, whether its opening votes mostly agree."""
    rows = design.readable[design.log.votes["round"].to_numpy()[design.readable] == 0]
    counts = np.zeros((len(design.log.labels), len(design.regressors)))
    np.add.at(counts, (design.history.label[rows], design.case[rows]), 1)
    return counts.max(0) >= doubt.EASY * counts.sum(0)


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """One committee, ready to be simulated."""

    design: Design
    stage: Stage
    terms: dict[str, np.ndarray]
    """Posterior draws, on the first axis."""
    cast: Cast
    evidence: pd.DataFrame | None
    """A row per case of the log, or per unseen meeting."""
    usual_peers: float
    repeats: int
    seed: int
    unseen: tuple[str, ...] = ()
    """The meetings' names, if they were never debated and only borrow the stage's committee."""

    def __len__(self) -> int:
        return len(self.terms["precision"])

    @cached_property
    def regressors(self) -> np.ndarray:
        """``[meeting, feature]``"""
        every = self.design.features.of(self.evidence, len(self.design.regressors))
        return every if self.unseen else every[self.stage.case]

    @cached_property
    def _set(self) -> Set:
        stage = self.stage
        meetings = self.unseen or stage.log.meetings[stage.meetings]
        plan = Plan(
            turn=stage.turn.astype(np.int16),
            script=stage.script,
            agent=np.array([*map(name_number, stage.names), 0], np.uint32)[stage.agent],
            debate=np.array([name_number(name) for name in meetings], np.uint32),
            chair=stage.chair(),
            missing=_missing_rates(self.design, stage).astype(np.float32),
            allowed=None if self.design.allowed is None or self.unseen else stage.allowed,
        )
        regressors, easy = self.regressors.T.astype(np.float32), _easy(self.design)[stage.case]
        return jax.device_put(Set(plan, stage.role.astype(np.int32), easy, regressors))

    @cached_property
    def _rules(self) -> Rules:
        stage, protocol = self.stage, self.stage.protocol
        heard_from = int(protocol.private_opening) if stage.peers else len(stage.turn)
        return Rules(
            protocol.stop == "unanimity",
            protocol.decision,
            stage.log.ordered,
            heard_from,
            blind_opening=bool(stage.turn[0].max() <= 0),
        )

    @cached_property
    def _evidence(self) -> Callable[[np.ndarray], np.ndarray]:
        terms, case = self.terms, self.stage.case
        if self.unseen:
            return lambda i: terms["intercept"][i][..., None] + terms["slopes"][i] @ self.regressors.T
        change = (self.regressors - self.design.regressors[case]).T
        return lambda i: terms["evidence"][i][..., case] + terms["slopes"][i] @ change

    @cached_property
    def no_doubt(self) -> Doubt:
        """Nothing is new."""
        sizes = doubt.PATTERNS, len(self.stage.agent) + 1, self.cast.voice.shape[1]
        return Doubt(*(np.zeros(size, np.float32) for size in sizes))

    def play(self, numbers: Sequence[int], novel: Doubt | None = None) -> list[Debates]:
        """Every repeat of every meeting under each of these draws. Past the last, they recur with new luck."""
        rngs, i = [np.random.default_rng([self.seed, n]) for n in numbers], np.array(numbers) % len(self)
        draws = Draw(
            self.terms["precision"][i],
            self.terms["emission"][i],
            np.full(len(i), self.usual_peers, np.float32),
            jax.tree.map(lambda traits: traits[i], self.cast),
            self._evidence(i).astype(np.float32),
            self.terms["case_spread"][i] if self.unseen else None,
            np.array([rng.integers(2**32, size=2, dtype=np.uint32) for rng in rngs]),
            np.array([rng.standard_normal(2, np.float32) for rng in rngs]),
        )
        played = _play(self._rules, self.repeats, self._set, draws, novel or self.no_doubt)
        return [Debates(*parts) for parts in zip(*map(np.asarray, played), strict=True)]

    def each[T](self, work: Callable[[Sequence[int]], Iterable[T]], numbers: Sequence[int]) -> Iterator[T]:
        """One result for each of these draws, from ``work`` on as many at a time as are best played together."""
        size = min(math.ceil(CALL / self.stage.turn.size / self.repeats), 16)
        blocks = batched([*numbers, *[numbers[-1]] * (-len(numbers) % size)], size)
        return islice(chain.from_iterable(in_threads(lambda some: list(work(some)), blocks)), len(numbers))
