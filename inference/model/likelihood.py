"""The likelihood, and the two NumPyro models that share it and have one posterior.

`joint` samples each case's evidence. `collapsed` integrates it out by quadrature, which leaves a small and
nearly Gaussian posterior however many cases there are.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array

from beliefs import update
from beliefs.hearing import Heard
from beliefs.update import Expectation, Scale, Traits
from inference.model import hierarchy, quadrature
from inference.model.design import Data
from inference.model.hierarchy import Terms
from inference.model.options import Spec
from inference.model.pooling import Pooling
from inference.model.terms import TERMS

SMALL_ROSTER = 32
"""Up to this many members, a matrix product hands out their traits several times faster than indexing does."""


class VoteModel(NamedTuple):
    """The update rule at each logged vote, with everything given but the evidence."""

    scale: Scale
    traits: Traits
    heard: Heard
    offset: Array | float
    """``[direction, vote]``: how its persona's own slopes move the evidence."""
    label: Array
    allowed: Array | None

    def belief(self, evidence: Array) -> update.Belief:
        """At evidence ``[direction, vote]``."""
        return update.belief(self.scale, self.traits, evidence + self.offset, self.heard, self.allowed)

    def log_probability(self, mean: Expectation) -> Array:
        """log P(z) of each vote, under the beliefs that ``mean`` averages over."""
        return jnp.log(update.vote_probability(mean, self.scale.emission, self.label, self.allowed))

    def log_likelihood(self, evidence: Array) -> Array:
        """log P(z) of each vote, at evidence ``[direction, vote]``."""
        return self.log_probability(self.belief(evidence).expectation())


def _traits(terms: Terms, pooling: Pooling) -> Traits:
    """Every spell's traits, on the last axis."""
    owners = {"agent": pooling.member, "arm": jnp.asarray(pooling.arm)[pooling.member]}
    weights = (terms[name][owners[TERMS[name].axes[-1]]] for name in Traits._fields[1:])  # type: ignore[index]
    return Traits(terms["spell_lean"] if "spell_lean" in terms else terms["lean"], *weights)


def _per_vote(table: Array, spell: np.ndarray) -> Array:
    """``table[:, spell]``"""
    if table.shape[1] > SMALL_ROSTER:
        return update.barrier(table)[:, spell]
    return table @ jax.nn.one_hot(spell, table.shape[1], dtype=table.dtype, axis=0)


def vote_model(terms: Terms, data: Data) -> VoteModel:
    """Give each vote its agent's traits. From here on, arithmetic is in single precision."""
    terms, votes = {name: value.astype(jnp.float32) for name, value in terms.items()}, data.votes
    lean, *weights = _traits(terms, data.pooling)
    table = _per_vote(jnp.vstack([lean, *weights]), votes.spell)
    member, voices = jnp.asarray(data.pooling.member)[votes.spell], votes.heard.peers
    emission = terms["emission"] if terms["emission"].ndim == 2 else terms["emission"][..., member]
    offset: Array | float = 0.0
    if "slope_offsets" in terms:
        regressors = jnp.asarray(data.regressors, jnp.float32)
        offset = (terms["slope_offsets"][..., member] * regressors[votes.case].T).sum(1)
    return VoteModel(
        Scale(terms["precision"], emission, jnp.float32(data.usual_peers)),
        Traits(table[: len(lean)], *table[len(lean) :]),
        votes.heard._replace(
            peers=jnp.tensordot(terms["voice"], voices, 1) if "voice" in terms else voices.sum(0)
        ),
        offset,
        votes.label,
        votes.allowed,
    )


def joint(spec: Spec, data: Data) -> None:
    """The model, with each case's evidence as a sampled site."""
    terms = hierarchy.prior(spec, data)
    evidence = hierarchy.case_evidence(spec, data, terms).astype(jnp.float32)[:, data.votes.case]
    each = vote_model(terms, data).log_likelihood(evidence) * data.votes.weight
    numpyro.factor("votes", each.sum(dtype=float))


def case_grid(spec: Spec, data: Data, terms: Terms) -> quadrature.EvidenceGrid:
    """Each case's prior and likelihood over a grid of scalar evidence."""
    assert data.counts is not None and data.spacing is not None
    # Without features all cases share one prior, which then broadcasts.
    regressors = data.regressors if data.regressors.shape[1] else data.regressors[:1]
    expected = hierarchy.expected_evidence(terms, regressors)[0]
    nodes, log_prior = quadrature.nodes(expected, terms["case_spread"], spec.nodes, data.spacing)
    votes, weights = vote_model(terms, data), jnp.append(1.0, terms["evidence_weight"])
    arm = jnp.asarray(data.pooling.arm)[data.pooling.member][data.votes.spell]
    mean = quadrature.tilted_expectation(
        votes.belief(jnp.zeros((1, 1), jnp.float32)),
        update.pull_scores(votes.scale, weights[:, None], nodes[None, None]),
        jnp.where(votes.heard.talking, 1 + arm, 0),
    )
    return quadrature.EvidenceGrid(
        nodes, log_prior, quadrature.by_case(data.counts, votes.log_probability(mean))
    )


def collapsed(spec: Spec, data: Data) -> None:
    """The model, with each case's evidence integrated out jointly over its votes."""
    numpyro.factor(
        "votes", case_grid(spec, data, hierarchy.prior(spec, data)).log_marginal().sum(dtype=float)
    )
