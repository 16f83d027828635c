"""Whole debates, simulated side by side by stepping over a speaking schedule.

Arrays end in ``[seat, debate]``. A vote is a label's code, `MISSING` or `SILENT`.
"""

from collections.abc import Callable
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.random import threefry2x32_p

from beliefs import rules, update
from beliefs.rules import Array
from beliefs.update import Belief, Heard, Traits, Scale, barrier

MISSING = -1
SILENT = -2
FREE = -3
"""In a script: the model decides."""


class Agenda(NamedTuple):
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
    allowed: Array | None
    """``[label, debate]``"""


class Rules(NamedTuple):
    """What is fixed at compile time."""

    stop_at_unanimity: bool
    decision: rules.Decision
    ordered: bool
    heard_from: int
    """The first round whose votes peers hear."""
    blind_opening: bool
    """Whether all cast their opening votes at once, so that there is nothing to hear."""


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

    def after(self, vote: Array, speaks: Array, audible: Array) -> "_Floor":
        vote = barrier(vote)
        return self._replace(
            first=jnp.where(speaks & (self.first == SILENT), vote, self.first),
            last=jnp.where(speaks, vote, self.last),
            public=jnp.where(speaks & audible, vote, self.public),
            readable=jnp.where(speaks & (vote >= 0), vote, self.readable),
        )


type _Round = tuple[Array, Array, Array, Array]
"""The last votes, what was watched, whether the round was played, and whether all agreed."""
type Adjust = Callable[[Traits, Heard, Array], tuple[Traits, Array]]
"""From a mind, what it has heard and the round, to the mind that votes and a number to record."""


def _marks(votes: Array, labels: int) -> Array:
    return (jnp.arange(labels, dtype=votes.dtype)[:, None, None] == votes).astype(jnp.float32)


def _heard(floor: _Floor, voice: Array, labels: int, round_: Array) -> Heard:
    said, spoken = _marks(floor.public, labels) * voice, (floor.public >= 0).astype(jnp.float32)
    count, own = spoken.sum(0) - spoken, _marks(floor.last, labels)
    peers = jnp.where(count > 0, said.sum(1, keepdims=True) - said, 0)
    switch = jnp.where((floor.first >= 0) & (floor.last >= 0), _marks(floor.first, labels) - own, 0)
    return Heard(peers, count, own, round_ > 0, switch)


def _uniforms(key: Array, agenda: Agenda) -> Array:
    """A number in [0, 1) for each round, agent and debate, whoever else sits there. One hash serves two rounds."""
    keys = jax.vmap(partial(jax.random.fold_in, key))(jnp.arange((len(agenda.turn) + 1) // 2))
    words = threefry2x32_p.bind(*jnp.broadcast_arrays(*keys.T[..., None, None], agenda.agent, agenda.debate))
    bits = jnp.stack(words, 1).reshape(-1, *agenda.agent.shape)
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
    traits: Traits,
    voice: Array,
    evidence: Array,
    agenda: Agenda,
    how: Rules,
    adjust: Adjust,
) -> Debates:
    """Run every debate once. ``key`` is two 32-bit words, and ``voice`` each seat's weight with its peers."""
    labels, uniforms = scale.emission.shape[1], _uniforms(key, agenda)
    allowed = None if agenda.allowed is None else agenda.allowed[:, None]

    def cast(belief: Belief, round_: Array, uniform: Array) -> Array:
        chances = update.vote_probabilities(belief.stances(), scale.emission, allowed)
        script = agenda.script[round_]
        return jnp.where(script == FREE, _draw(chances, uniform, agenda.missing), script)

    def play_turn(round_: Array, uniform: Array, running: Array, turn: Array, floor: _Floor) -> _Floor:
        heard = _heard(floor, voice, labels, round_)
        voter, watched = adjust(traits, heard, round_)
        vote = cast(update.belief(scale, voter, evidence, heard, allowed), round_, uniform)
        speaks = running & (agenda.turn[round_] == turn)
        floor = floor.after(vote, speaks, round_ >= how.heard_from)
        return floor._replace(
            watched=jnp.where(speaks & (agenda.script[round_] == FREE), watched, floor.watched)
        )

    def close(round_: Array, floor: _Floor, running: Array) -> tuple[tuple[_Floor, Array], _Round]:
        played = running & (agenda.turn[round_] >= 0).any(0)
        agreed = rules.unanimous(_marks(floor.last, labels).sum(1), (floor.last == MISSING).sum(0))
        return (floor, running & ~(agreed & how.stop_at_unanimity)), (
            floor.last,
            floor.watched,
            played,
            agreed,
        )

    def play_round(carry: tuple[_Floor, Array], round_: Array) -> tuple[tuple[_Floor, Array], _Round]:
        (floor, running), turns = carry, agenda.turn[round_].max().astype(jnp.int32) + 1
        step = partial(play_turn, round_, uniforms[round_], running)
        floor = jax.lax.fori_loop(0, turns, step, floor._replace(watched=jnp.full_like(floor.watched, -1)))
        return close(round_, floor, running)

    silence = jnp.full(agenda.agent.shape, SILENT, jnp.int8)
    floor = _Floor(silence, silence, silence, silence, jnp.full(silence.shape, -1, jnp.int16))
    carry, record = (floor, jnp.ones(agenda.debate.shape, bool)), []
    if how.blind_opening:
        vote = cast(update.unaided(scale, traits, evidence, allowed), 0, uniforms[0])
        carry, opening = close(0, floor.after(vote, agenda.turn[0] == 0, how.heard_from == 0), carry[1])
        record.append(jax.tree.map(lambda part: part[None], opening))
    (floor, _), later = jax.lax.scan(play_round, carry, jnp.arange(len(record), len(agenda.turn)))
    votes, watched, played, agreed = map(jnp.concatenate, zip(*record, later, strict=True))
    final = _marks(floor.readable, labels)
    counts = barrier(final.sum(1))
    decision = rules.decide(counts, how.decision, how.ordered, (final * agenda.chair).sum(1))
    return Debates(votes, decision, agreed[-1], rules.tied(counts), played.sum(0), watched)
