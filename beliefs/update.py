"""How a belief is formed and becomes a vote. The likelihood, `Fit.beliefs` and the simulator all come here.

Stances and labels are leading axes. ``...`` stands for any batch of votes, and broadcasts.
"""

from collections.abc import Callable
from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from beliefs.hearing import Heard

barrier = jax.lax.optimization_barrier
"""Keeps XLA from fusing a value into its uses, where it is often computed again or not vectorised."""

type Expectation = Callable[[Array], Array]
"""From a value for each stance, ``[stance, ...]``, to its mean under a belief."""


class Traits(NamedTuple):
    """What one member brings to a vote. Fields are ``[...]`` unless they say otherwise."""

    lean: Array
    """a, ``[direction, ...]``: P(θ|φ) ∝ exp κ(a·s − s²/2). One direction if ordered, else one per label."""
    openness: Array
    """λ, the power on P(z_j|θ) for each peer's vote."""
    stubbornness: Array
    """ρ, the power on P(z_i|θ) for its own last vote."""
    evidence_weight: Array
    """g, how much of the opening score still counts in later rounds."""
    persona_weight: Array
    """h, a further factor on the lean in later rounds."""
    adoption: Array
    """ω, the chance of simply taking over a peer's view."""
    crowding: Array
    """γ: peers' weight is scaled by (m/m̄)^−γ, so that they add up at 0 and average out at 1."""
    anchoring: Array
    """η, how much of the power ρ stays with its opening vote once it has moved away from that."""
    fading: Array
    """φ: in round t, peers' weight and the odds of adoption are scaled by t^−φ."""

    def heeding(self, factor: Array | float) -> "Traits":
        """With peers' weight, and the odds of adopting their view, multiplied by a factor."""
        odds = self.adoption * factor
        return self._replace(openness=self.openness * factor, adoption=odds / (odds + 1 - self.adoption))


class Scale(NamedTuple):
    """What all members share."""

    precision: Array
    """κ, how tightly lean and evidence fix the stance."""
    emission: Array
    """P(z|θ), ``[stance, label]``, or ``[stance, label, ...]`` where it differs between votes."""
    usual_peers: Array
    """m̄, the mean number of peers heard in the fitted log."""


def stance_positions(stances: int) -> Array:
    """s, evenly from the strongest dove at −1 to the strongest hawk at 1."""
    return jnp.linspace(-1.0, 1.0, stances, dtype=jnp.float32)


def _per_stance(table: Array, counts: Array) -> Array:
    """Σ_z table[θ, z] · counts[z]."""
    return jnp.tensordot(table, counts, 1) if table.ndim == 2 else (table * counts).sum(1)


class Belief(NamedTuple):
    """P(θ) = kept·softmax(scores) + adopted."""

    scores: Array
    """``[stance, ...]``"""
    kept: Array
    adopted: Array
    """``[stance, ...]``, summing to 1 − kept."""

    def stances(self) -> Array:
        """P(θ), ``[stance, ...]``."""
        scores = barrier(self.scores)
        weights = barrier(jnp.exp(scores - barrier(jax.lax.stop_gradient(reduce(jnp.maximum, scores)))))
        return barrier(barrier(self.kept / sum(weights)) * weights + self.adopted)

    def expectation(self) -> Expectation:
        """Means under this belief."""
        stances = self.stances()
        return lambda values: (stances * values).sum(0)


def update(scores: Array, heard: Heard, emission: Array, traits: Traits) -> Belief:
    """P(θ | inputs, votes heard), from prior log scores and weighted counts of votes.

    (1 − ω)·softmax(scores + λ·Σ_j log P(z_j|θ) + (ρ − η)·log P(z_i|θ) + η·log P(z_i⁰|θ)) + ω·mean_j P(θ|z_j)
    """
    peers, own = heard.peers, traits.stubbornness * heard.own + traits.anchoring * heard.switch
    testimony = _per_stance(jnp.log(emission), traits.openness * peers + own)
    total = peers.sum(0)
    adoption = jnp.where(total > 0, traits.adoption, 0)
    adopted = _per_stance(emission / emission.sum(0), peers * (adoption / jnp.where(total > 0, total, 1)))
    return Belief(scores + testimony, 1 - adoption, adopted)


def _positions(scale: Scale, like: Array) -> Array:
    return stance_positions(len(scale.emission)).reshape((-1,) + (1,) * (like.ndim - 1))


def pull_scores(scale: Scale, weight: Array | float, pull: Array) -> Array:
    """weight·κ·pull·s, ``[stance, ...]``: what a lean or evidence, ``[direction, ...]``, adds to the scores."""
    return weight * scale.precision * (pull if len(pull) > 1 else pull * _positions(scale, pull))


def prior_scores(
    scale: Scale, pull: Array, weight: Array | float = 1.0, allowed: Array | None = None
) -> Array:
    """weight·log P(θ|φ)·P(x,v|θ) up to a constant, ``[stance, ...]``. ``pull`` is lean plus evidence."""
    scores = pull_scores(scale, weight, pull)
    if len(pull) > 1:
        return scores if allowed is None else jnp.where(allowed, scores, -1e9)
    return scores - weight * scale.precision * _positions(scale, pull) ** 2 / 2


def unaided(scale: Scale, lean: Array, evidence: Array, allowed: Array | None = None) -> Belief:
    """`belief` for an opening vote with nothing heard."""
    return Belief(prior_scores(scale, lean + evidence, allowed=allowed), jnp.float32(1), jnp.float32(0))


def belief(
    scale: Scale, traits: Traits, evidence: Array, heard: Heard, allowed: Array | None = None
) -> Belief:
    """The belief behind a vote. ``evidence`` is u, ``[direction, ...]``, and ``allowed`` is ``[label, ...]``."""
    pull = jnp.where(heard.talking, traits.persona_weight, 1) * traits.lean + evidence
    scores = prior_scores(scale, pull, jnp.where(heard.talking, traits.evidence_weight, 1), allowed)
    crowd = jnp.exp(-traits.crowding * jnp.log(jnp.maximum(heard.count, 1) / scale.usual_peers))
    heeded = traits.heeding(jnp.exp(-traits.fading * heard.elapsed))
    return update(scores, heard, scale.emission, heeded._replace(openness=heeded.openness * crowd))


def vote_likelihood(emission: Array, label: Array) -> Array:
    """P(z|θ), ``[stance, ...]``, for the votes that ``label``, ``[label, ...]``, marks."""
    return _per_stance(emission, label)


def vote_probability(mean: Expectation, emission: Array, label: Array, allowed: Array | None = None) -> Array:
    """P(z) = Σ_θ P(θ)·P(z|θ) for the marked votes, given that they are among the allowed."""
    chance = mean(vote_likelihood(emission, label))
    return (
        chance if allowed is None else chance / mean(vote_likelihood(emission, allowed.astype(label.dtype)))
    )


def vote_probabilities(stances: Array, emission: Array, allowed: Array | None = None) -> Array:
    """P(z) for every label, ``[label, ...]``."""
    chances = _per_stance(emission.swapaxes(0, 1), stances)
    if allowed is None:
        return chances
    return chances * allowed / (chances * allowed).sum(0)
