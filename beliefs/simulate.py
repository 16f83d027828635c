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
from beliefs.hearing import MISSING, SILENT, Heard, Memory, hear, one_hot
from beliefs.rules import Array
from beliefs.update import Belief, Scale, Traits, barrier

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
    hears: Array | None
    """``[round, listener, speaker, debate]``, or None if everyone hears everyone."""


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
    final: Array
    """``[seat, debate]``: each member's latest readable vote."""
    decision: Array
    """``[label, debate]``"""
    unanimous: Array
    """Whether the members' latest readable votes agree."""
    tied: Array
    rounds: Array
    watched: Array
    """``[round, seat, debate]``: the number that the ``watch`` hook gave each freely cast vote, else −1."""


class _State(NamedTuple):
    memory: Memory
    readable: Array
    """Each seat's latest readable vote."""
    watched: Array

    def after(self, vote: Array, speaks: Array, audible: Array) -> "_State":
        vote = barrier(vote)
        return self._replace(
            memory=self.memory.after(vote, speaks, audible),
            readable=jnp.where(speaks & (vote >= 0), vote, self.readable),
        )


type _Round = tuple[Array, Array, Array]
"""The last votes, what was watched, and whether the round was played."""
type Watch = Callable[[Heard, Array], Array]
"""From what members have heard and the round, to a number to record for each vote."""


def _heard(memory: Memory, voice: Array, hears: Array | None, labels: int, round_: Array) -> Heard:
    def among_peers(values: Array) -> Array:
        if hears is None:
            return values.sum(-2, keepdims=True) - values
        return (hears[round_] * values[..., None, :, :]).sum(-2)

    count = among_peers((memory.public >= 0).astype(jnp.float32))
    peers = jnp.where(count > 0, among_peers(one_hot(memory.public, labels) * voice), 0)
    return hear(memory, peers, count, round_, labels)


def uniforms(key: Array, rounds: int, agent: Array, debate: Array) -> Array:
    """A number in [0, 1) for each round, agent and debate, whoever else sits there. One hash serves two rounds.

    These are common random numbers: two committees that share a member give it the same luck.
    """
    keys = jax.vmap(partial(jax.random.fold_in, key))(jnp.arange((rounds + 1) // 2))
    words = threefry2x32_p.bind(*jnp.broadcast_arrays(*keys.T[..., None, None], agent, debate))
    bits = jnp.stack(words, 1).reshape(-1, *agent.shape)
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
    watch: Watch,
) -> Debates:
    """Run every debate once. ``key`` is two 32-bit words, and ``voice`` each seat's weight with its peers."""
    labels, luck = scale.emission.shape[1], uniforms(key, len(agenda.turn), agenda.agent, agenda.debate)
    allowed = None if agenda.allowed is None else agenda.allowed[:, None]

    def cast(belief: Belief, round_: Array, uniform: Array) -> Array:
        chances = update.vote_probabilities(belief.stances(), scale.emission, allowed)
        script = agenda.script[round_]
        return jnp.where(script == FREE, _draw(chances, uniform, agenda.missing), script)

    def play_turn(round_: Array, uniform: Array, running: Array, turn: Array, state: _State) -> _State:
        heard = _heard(state.memory, voice, agenda.hears, labels, round_)
        vote = cast(update.belief(scale, traits, evidence, heard, allowed), round_, uniform)
        speaks = running & (agenda.turn[round_] == turn)
        state = state.after(vote, speaks, round_ >= how.heard_from)
        return state._replace(
            watched=jnp.where(speaks & (agenda.script[round_] == FREE), watch(heard, round_), state.watched)
        )

    def close(round_: Array, state: _State, running: Array) -> tuple[tuple[_State, Array], _Round]:
        played = running & (agenda.turn[round_] >= 0).any(0)
        last = state.memory.last
        agreed = rules.unanimous(one_hot(last, labels).sum(1), (last == MISSING).sum(0))
        return (state, running & ~(agreed & how.stop_at_unanimity)), (last, state.watched, played)

    def play_round(carry: tuple[_State, Array], round_: Array) -> tuple[tuple[_State, Array], _Round]:
        (state, running), turns = carry, agenda.turn[round_].max().astype(jnp.int32) + 1
        step = partial(play_turn, round_, luck[round_], running)
        state = jax.lax.fori_loop(0, turns, step, state._replace(watched=jnp.full_like(state.watched, -1)))
        return close(round_, state, running)

    silence = jnp.full(agenda.agent.shape, SILENT, jnp.int8)
    state = _State(Memory(silence, silence, silence), silence, jnp.full(silence.shape, -1, jnp.int16))
    carry, record = (state, jnp.ones(agenda.debate.shape, bool)), []
    if how.blind_opening:
        vote = cast(update.unaided(scale, traits.lean, evidence, allowed), 0, luck[0])
        carry, opening = close(0, state.after(vote, agenda.turn[0] == 0, how.heard_from == 0), carry[1])
        record.append(jax.tree.map(lambda part: part[None], opening))
    (state, _), later = jax.lax.scan(play_round, carry, jnp.arange(len(record), len(agenda.turn)))
    votes, watched, played = map(jnp.concatenate, zip(*record, later, strict=True))
    final = one_hot(state.readable, labels)
    counts = barrier(final.sum(1))
    decision = rules.decide(counts, how.decision, how.ordered, (final * agenda.chair).sum(1))
    agreed, tied = rules.unanimous(counts), rules.tied(counts)
    return Debates(votes, state.readable, decision, agreed, tied, played.sum(0), watched)
