"""Whole debates, simulated side by side by stepping over a speaking schedule.

Arrays end in ``[seat, debate]``. A vote is a label's code, `MISSING` or `SILENT`.
"""

from collections.abc import Callable
from itertools import accumulate
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.random import threefry2x32_p

from beliefs import rules, update
from beliefs.rules import Array
from beliefs.update import Heard, Mind, Scale

MISSING = -1
SILENT = -2
FREE = -3
"""In a script: the model decides."""


class Plan(NamedTuple):
    """Who speaks when, and what is settled in advance."""

    turn: Array
    """``[round, seat, debate]``: the order of speaking from 0, or −1 for silence."""
    script: Array
    """``[round, seat, debate]``"""
    agent: Array
    """A number that names the seat's agent. With ``debate`` and the round, it picks the random number."""
    debate: Array
    chair: Array
    missing: Array
    """The chance that a vote is unreadable."""
    audible: Array
    """``[round]``: whether peers hear that round's votes."""
    allowed: Array | None
    """``[label, debate]``"""


class Rules(NamedTuple):
    """What is fixed at compile time."""

    stop_at_unanimity: bool
    decision: rules.Decision
    ordered: bool


class Debates(NamedTuple):
    """How each debate went."""

    votes: Array
    """``[round, seat, debate]``: each member's last vote as of that round."""
    decision: Array
    """``[label, debate]``"""
    unanimous: Array
    tied: Array
    rounds: Array
    watched: Array
    """``[round, seat, debate]``: the number that the ``adjust`` hook gave each freely cast vote, else −1."""


class _Floor(NamedTuple):
    first: Array
    last: Array
    public: Array
    readable: Array
    watched: Array


type Adjust = Callable[[Mind, Heard, Array], tuple[Mind, Array]]
"""From a mind, what it has heard and the round, to the mind that votes and a number to record."""


def _marks(votes: Array, labels: int) -> Array:
    return (jnp.arange(labels, dtype=votes.dtype)[:, None, None] == votes).astype(jnp.float32)


def _uniform(key: Array, plan: Plan) -> Array:
    """One number in [0, 1) for each agent and debate, whoever else sits there."""
    bits, _ = threefry2x32_p.bind(*jnp.broadcast_arrays(key[0], key[1], plan.agent, plan.debate))
    return (bits >> 8).astype(jnp.float32) / 2**24


def _draw(chances: Array, uniform: Array, missing: Array) -> Array:
    """By the inverse distribution function, so that nearby beliefs mostly give the same vote."""
    level, label = (uniform - missing) / (1 - missing), jnp.zeros(uniform.shape, jnp.int8)
    for chance, later in zip(chances[:-1], [*accumulate(chances[:0:-1])][::-1], strict=True):
        level -= chance
        label += (level >= 0) & (later > 0)
    return jnp.where(uniform < missing, jnp.int8(MISSING), label)


def simulate(
    key: Array,
    scale: Scale,
    mind: Mind,
    voice: Array,
    evidence: Array,
    plan: Plan,
    how: Rules,
    adjust: Adjust,
) -> Debates:
    """Run every debate once. ``key`` is two 32-bit words, and ``voice`` each seat's weight with its peers."""
    labels = scale.emission.shape[1]
    allowed = None if plan.allowed is None else plan.allowed[:, None]

    def play_round(
        carry: tuple[_Floor, Array], round_: Array
    ) -> tuple[tuple[_Floor, Array], tuple[Array, ...]]:
        floor, running = carry
        uniform, script = _uniform(jax.random.fold_in(key, round_), plan), plan.script[round_]

        def play_turn(turn: Array, floor: _Floor) -> _Floor:
            said, spoken = _marks(floor.public, labels) * voice, (floor.public >= 0).astype(jnp.float32)
            count = spoken.sum(0) - spoken
            peers = jnp.where(count > 0, said.sum(1, keepdims=True) - said, 0)
            own = _marks(floor.last, labels)
            switch = jnp.where((floor.first >= 0) & (floor.last >= 0), _marks(floor.first, labels) - own, 0)
            heard = Heard(peers, count, own, round_ > 0, switch)
            voter, watched = adjust(mind, heard, round_)
            stances = update.belief(scale, voter, evidence, heard, allowed).stances()
            drawn = _draw(update.vote_probabilities(stances, scale.emission, allowed), uniform, plan.missing)
            vote, speaks = jnp.where(script == FREE, drawn, script), running & (plan.turn[round_] == turn)
            return _Floor(
                jnp.where(speaks & (floor.first == SILENT), vote, floor.first),
                jnp.where(speaks, vote, floor.last),
                jnp.where(speaks & plan.audible[round_], vote, floor.public),
                jnp.where(speaks & (vote >= 0), vote, floor.readable),
                jnp.where(speaks & (script == FREE), watched, floor.watched),
            )

        floor = floor._replace(watched=jnp.full_like(floor.watched, -1))
        floor = jax.lax.fori_loop(0, plan.turn[round_].max().astype(jnp.int32) + 1, play_turn, floor)
        played = running & (plan.turn[round_] >= 0).any(0)
        agreed = rules.unanimous(_marks(floor.last, labels).sum(1), (floor.last == MISSING).sum(0))
        return (floor, running & ~(agreed & how.stop_at_unanimity)), (
            floor.last,
            floor.watched,
            played,
            agreed,
        )

    silence = jnp.full(plan.agent.shape, SILENT, jnp.int8)
    start = (
        _Floor(silence, silence, silence, silence, silence.astype(jnp.int16)),
        jnp.ones(plan.debate.shape, bool),
    )
    (floor, _), (votes, watched, played, agreed) = jax.lax.scan(play_round, start, jnp.arange(len(plan.turn)))
    final = _marks(floor.readable, labels)
    counts = final.sum(1).astype(jnp.int32)
    decision = rules.decide(counts, how.decision, how.ordered, (final * plan.chair).sum(1))
    return Debates(votes, decision, agreed[-1], rules.tied(counts), played.sum(0), watched)
