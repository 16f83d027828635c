"""Integrating a case's scalar evidence out on one grid that all cases share.

Votes of one kind have the same likelihood at a node whatever their case, so it is computed once.
The trapezoid rule's error falls exponentially with the number of nodes, and shifting the grid measures it.
"""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.experimental.sparse import BCSR
from scipy.sparse import csr_array

from beliefs.update import Belief, Expectation, barrier

REACH = 5.0
"""How many residual standard deviations the grid extends past the outermost case."""


def _sparse(matrix: csr_array) -> BCSR:
    """Entries past the last row are never read, so generous padding is free, and lets logs share code."""
    spare = (0, max(4 ** math.ceil(math.log(matrix.nnz, 4)), 2**14) - matrix.nnz)
    counts, places = np.pad(matrix.data, spare), np.pad(matrix.indices, spare)
    arrays = (
        jnp.asarray(counts, jnp.float32),
        jnp.asarray(places, jnp.int32),
        jnp.asarray(matrix.indptr, jnp.int32),
    )
    return BCSR(arrays, shape=matrix.shape)


class KindCounts(NamedTuple):
    """How many votes of each kind each case has."""

    by_case: BCSR
    by_kind: BCSR

    @classmethod
    def of(cls, case: np.ndarray, kind: np.ndarray, shape: tuple[int, int]) -> Self:
        """Count the votes."""
        counts = csr_array((np.ones(len(case)), (case, kind)), shape=shape)
        return cls(_sparse(counts), _sparse(counts.T.tocsr()))


@jax.custom_vjp
def by_case(counts: KindCounts, values: Array) -> Array:
    """Sum ``[kind, node]`` over each case's votes, to ``[case, node]``. Both passes are sparse products."""
    return counts.by_case @ values


by_case.defvjp(
    lambda counts, values: (counts.by_case @ values, counts),
    lambda counts, cotangent: (None, counts.by_kind @ cotangent),
)


class Spacing(NamedTuple):
    """How a grid's nodes are laid, so that one compiled size can try out smaller ones."""

    used: Array | np.float64
    """How many of the nodes count."""
    shift: Array | np.float64
    """The offset of all nodes, in steps."""


def nodes(means: Array, sd: Array, size: int, spacing: Spacing) -> tuple[Array, Array]:
    """The grid, and the log weights that Normal(mean, sd) puts on it, ``[case, node]``, up to a constant.

    Nodes are even in asinh: close among the stances, where votes change quickly, and wide far from them.
    """
    ends = jnp.arcsinh(jnp.stack([means.min() - REACH * sd, means.max() + REACH * sd]))
    share = (jnp.arange(size) + spacing.shift) / spacing.used
    steps = ends[0] + (ends[1] - ends[0]) * jnp.minimum(share, 1)
    log_widths = jnp.where(share < 1, jnp.log(jnp.cosh(steps)), -1e9)
    grid, log_widths, means, sd = (x.astype(jnp.float32) for x in (jnp.sinh(steps), log_widths, means, sd))
    return grid, log_widths - ((grid - means[:, None]) / sd) ** 2 / 2


def tilted_expectation(belief: Belief, tilts: Array, group: Array) -> Expectation:
    """Means, ``[kind, node]``, under a belief formed without evidence and exponentially tilted by each node's.

    ``tilts`` is ``[stance, group, node]``, what the node adds to the scores of a kind in that ``group``. The
    softmax then factors, so its sums are matrix products, taken in double precision because the two factors
    can pull far apart.
    """

    def relative(scores: Array) -> Array:
        scores = scores.astype(float)
        return jnp.exp(jnp.maximum(scores - jax.lax.stop_gradient(scores.max(0)), -340.0))

    weights = relative(belief.scores)[:, None] * (jnp.arange(tilts.shape[1])[:, None] == group)
    by_node = relative(tilts).reshape(-1, tilts.shape[-1])

    def summed(terms: Array) -> Array:
        return barrier(terms.reshape(len(by_node), -1).T) @ by_node

    total = summed(weights)

    def mean(values: Array) -> Array:
        kept = (summed(weights * values[:, None]) / total).astype(jnp.float32)
        return belief.kept[:, None] * kept + (belief.adopted * values).sum(0)[:, None]

    return mean


def _weights(logs: Array) -> tuple[Array, Array]:
    """exp(logs − top) and top, each row's largest.

    The barriers keep XLA from fusing a temporary array into a sum. Inside a loop, while every core is busy,
    it holds on to each such array until the loop ends.
    """
    logs = barrier(logs)
    top = logs.max(1)
    return barrier(jnp.exp(logs - top[:, None])), top


@jax.custom_jvp
def _log_sum(logs: Array) -> Array:
    weights, top = _weights(logs)
    return top + jnp.log(weights.sum(1))


@_log_sum.defjvp
def _log_sum_change(logs: tuple[Array], changes: tuple[Array]) -> tuple[Array, Array]:
    weights, top = _weights(*logs)
    total = weights.sum(1)
    return top + jnp.log(total), (weights * changes[0]).sum(1) / total


class EvidenceGrid(NamedTuple):
    """Each case's evidence, discretised."""

    nodes: Array
    log_prior: Array
    log_likelihood: Array

    def log_marginal(self) -> Array:
        """log P(a case's votes), ``[case]``."""
        return _log_sum(self.log_prior + self.log_likelihood) - _log_sum(self.log_prior)

    def draw(self, key: Array) -> Array:
        """Each case's evidence given its votes, ``[case]``."""
        weights, _ = _weights(self.log_prior + self.log_likelihood)
        level = jax.random.uniform(key, weights.shape[:1], jnp.float32) * weights.sum(1)

        def spend(carry: tuple[Array, Array], weight: Array) -> tuple[tuple[Array, Array], None]:
            left, passed = carry
            return (left - weight, passed + (left > weight)), None

        # Several times faster than a cumulative sum.
        start = level, jnp.zeros(len(level), jnp.int32)
        return self.nodes[jax.lax.scan(spend, start, weights.T[:-1], unroll=8)[0][1]]
