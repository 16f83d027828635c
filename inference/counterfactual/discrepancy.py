"""How far a scenario leaves the ground that the log covers, and the doubt about the mechanism that follows.

Models that fit a log equally well disagree about situations that it rarely shows. So wherever a simulated
member meets such a situation, its response is shaken by an amount that each posterior draw fixes anew.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from beliefs.hearing import Heard
from beliefs.update import Traits

SHAKE = 1.0
"""The sd, in a wholly new situation, of the log of how much more or less an agent yields than was fitted."""
OPPOSITIONS = 4
"""How many peers differ from an agent's own vote: none, up to half, most, or all."""
PATTERNS = 2 * 2 * OPPOSITIONS
"""Those, in the first round of talk or a later one, on a contested case or an easy one."""
EASY = 0.8
"""A case is easy if this share of its logged opening votes agree."""


class Novelty(NamedTuple):
    """How new each situation is, from 0 to 1."""

    pattern: Array | np.ndarray
    """``[pattern]``"""
    size: Array | np.ndarray
    """``[peers heard]``"""
    role: Array | np.ndarray
    """``[role]``: how likely its lean lies outside those fitted."""


def pattern(heard: Heard, round_: Array, easy: Array) -> Array:
    """Number each vote's situation."""
    total = heard.peers.sum(0)
    against = jnp.where(heard.own.any(0), 1 - (heard.peers * heard.own).sum(0) / jnp.maximum(total, 1e-9), 0)
    opposition = (against > 1e-4).astype(jnp.int16) + (against > 0.5001) + (against > 0.9999)
    return opposition + jnp.int16(OPPOSITIONS) * ((round_ > 1) + jnp.int16(2) * easy)


def perturbed(traits: Traits, novelty: Array, noise: Array) -> Traits:
    """A mind that yields more or less to its peers, by ``noise[0]``, and to the evidence, by ``noise[1]``.

    The shake grows with the square of the novelty, as the error of a smooth extrapolation does.
    """
    size = SHAKE * novelty**2
    more = jnp.exp(size * noise[0])
    odds = traits.adoption * more**2
    return traits._replace(
        openness=traits.openness * more,
        adoption=odds / (odds + 1 - traits.adoption),
        evidence_weight=traits.evidence_weight * jnp.exp(size * noise[1] / 2),
    )


def combined(*novelties: Array | np.ndarray) -> Array:
    """The chance that a situation is new in any of these ways."""
    return 1 - jax.tree.reduce(jnp.multiply, [1 - novelty for novelty in novelties])


def new_patterns(baseline: np.ndarray, scenario: np.ndarray) -> np.ndarray:
    """Per pattern, the share of the scenario's votes there in excess of the logged committee's frequency."""
    before, after = (counts / max(counts.sum(), 1) for counts in (baseline, scenario))
    return np.maximum(after - before, 0) / np.maximum(after, 1e-12)


def new_sizes(heard: np.ndarray, most: int) -> np.ndarray:
    """Per number of peers up to ``most``, its relative distance from the nearest that the log commonly has."""
    counts, sizes = np.bincount(heard[heard > 0], minlength=1), np.arange(most + 1)[:, None]
    common = np.flatnonzero(counts > 0.02 * counts.sum())
    if not len(common):
        return np.ones(most + 1)
    return (np.abs(sizes - common) / np.maximum(sizes, common)).min(1)
