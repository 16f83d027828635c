"""Playing a stage many times over, under one posterior draw at a time."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from beliefs.rules import Array
from beliefs.simulate import Debates, Plan, Rules, simulate
from beliefs.update import Heard, Mind, Scale
from inference import doubt
from inference.cast import Cast, name_number
from inference.compiling import compiled
from inference.design import Design
from inference.doubt import Doubt
from inference.stage import Stage


class Set(NamedTuple):
    """A stage as the simulator takes it. Arrays end in the meeting."""

    plan: Plan
    role: Array
    easy: Array
    regressors: Array
    """``[feature, meeting]``"""
    usual_peers: Array
    repeats: Array
    """``[repeat]``: the numbers of the repeats to play."""


class Draw(NamedTuple):
    """One posterior draw, and its random numbers."""

    precision: Array
    emission: Array
    cast: Cast
    evidence: Array
    """``[direction, meeting]``"""
    unknown: Array | None
    """The sd of the evidence around that, for cases that were never debated."""
    key: Array
    noise: Array


@compiled(0)
def _play(how: Rules, stage: Set, draw: Draw, novel: Doubt) -> Debates:
    """Debates whose last axes are ``[repeat, meeting]``."""
    repeats = len(stage.repeats)

    def repeated(array: Array) -> Array:
        return jnp.tile(array, repeats)

    plan = jax.tree.map(repeated, stage.plan._replace(audible=None))._replace(audible=stage.plan.audible)
    plan = plan._replace(
        debate=plan.debate + jnp.repeat(stage.repeats, len(stage.easy)) * jnp.uint32(0x9E3779B1)
    )
    cast = jax.tree.map(lambda traits: traits[..., stage.role], draw.cast)
    evidence = draw.evidence[:, None]
    if cast.slope_offsets is not None:
        evidence += (cast.slope_offsets * stage.regressors[:, None]).sum(1)
    evidence, cast = repeated(evidence), jax.tree.map(repeated, cast._replace(slope_offsets=None))
    if draw.unknown is not None:
        residual = jax.random.normal(
            jax.random.fold_in(draw.key, 2**20), (len(evidence), 1, len(plan.debate)), jnp.float32
        )
        evidence += draw.unknown * residual
    easy, strange = repeated(stage.easy), repeated(novel.role[stage.role])

    def adjust(mind: Mind, heard: Heard, round_: Array) -> tuple[Mind, Array]:
        pattern, count = doubt.pattern(heard, round_, easy), heard.count.astype(jnp.int16)
        novelty = doubt.combined(novel.pattern[pattern], novel.size[count], strange)
        return doubt.shaken(mind, novelty, draw.noise), jnp.where(
            count > 0, pattern + doubt.PATTERNS * count, -1
        )

    scale = Scale(
        draw.precision, draw.emission if cast.emission is None else cast.emission, stage.usual_peers
    )
    debates = simulate(draw.key, scale, cast.mind, cast.voice, evidence, plan, how, adjust)
    return jax.tree.map(lambda array: array.reshape(*array.shape[:-1], repeats, -1), debates)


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
        stage, rounds = self.stage, np.arange(len(self.stage.turn))
        meetings = self.unseen or stage.log.meetings[stage.meetings]
        plan = Plan(
            turn=stage.turn.astype(np.int16),
            script=stage.script,
            agent=np.array([*map(name_number, stage.names), 0], np.uint32)[stage.agent],
            debate=np.array([name_number(name) for name in meetings], np.uint32),
            chair=stage.chair(),
            missing=_missing_rates(self.design, stage).astype(np.float32),
            audible=stage.peers & ((rounds > 0) | (not stage.protocol.private_opening)),
            allowed=None if self.design.allowed is None or self.unseen else stage.allowed,
        )
        regressors, repeats = self.regressors.T.astype(np.float32), np.arange(self.repeats, dtype=np.uint32)
        easy = _easy(self.design)[stage.case]
        return jax.device_put(
            Set(plan, stage.role.astype(np.int32), easy, regressors, np.float32(self.usual_peers), repeats)
        )

    @cached_property
    def _evidence(self) -> Callable[[int], np.ndarray]:
        terms, case = self.terms, self.stage.case
        if self.unseen:
            return lambda i: terms["intercept"][i][:, None] + terms["slopes"][i] @ self.regressors.T
        change = (self.regressors - self.design.regressors[case]).T
        return lambda i: terms["evidence"][i][:, case] + terms["slopes"][i] @ change

    def no_doubt(self) -> Doubt:
        """Nothing is new."""
        sizes = doubt.PATTERNS, len(self.stage.agent) + 1, self.cast.voice.shape[1]
        return Doubt(*(np.zeros(size, np.float32) for size in sizes))

    def play(self, i: int, novel: Doubt) -> Debates:
        """Every repeat of every meeting under draw ``i``. Past the last draw, they recur with new luck."""
        rng, i, protocol = np.random.default_rng([self.seed, i]), i % len(self), self.stage.protocol
        draw = Draw(
            self.terms["precision"][i],
            self.terms["emission"][i],
            jax.tree.map(lambda traits: traits[i], self.cast),
            self._evidence(i).astype(np.float32),
            self.terms["case_spread"][i] if self.unseen else None,
            rng.integers(2**32, size=2, dtype=np.uint32),
            rng.standard_normal(2, np.float32),
        )
        how = Rules(protocol.stop == "unanimity", protocol.decision, self.stage.log.ordered)
        return Debates(*map(np.asarray, _play(how, self._set, draw, novel)))
