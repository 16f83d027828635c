"""Rank-normalised split R-hat and bulk ESS (Vehtari et al., 2021), for many terms at once.

arviz-stats gives the same figures, but loops over the terms and takes four times as long.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpyro.diagnostics import effective_sample_size, gelman_rubin
from scipy.special import ndtri

MAX_RHAT = 1.01
MIN_ESS = 400
MAX_GRID_ERROR = 0.1
"""In log density. Such an error moves a posterior mean by at most about as many posterior sds."""
MAX_LEAN_GAP = 0.2
MAX_GAP = 0.5
"""How many posterior sds an approximate mean may lie from NUTS's: a lean's, and any other term's."""
BATCH = 256


def _scores(draws: np.ndarray) -> np.ndarray:
    """Replace ``[term, chain, draw]`` by the normal scores of its ranks, as ``[chain, draw, term]``."""
    flat = draws.reshape(len(draws), -1)
    order, size = np.argsort(flat), flat.shape[1]
    ordered, places = np.take_along_axis(flat, order, 1), np.arange(size)
    fresh = np.diff(ordered, prepend=-np.inf, append=np.inf) > 0
    first = np.maximum.accumulate(np.where(fresh[:, :-1], places, 0), 1)
    last = np.minimum.accumulate(np.where(fresh[:, 1:], places, size - 1)[:, ::-1], 1)[:, ::-1]
    scores = np.empty(flat.shape)
    np.put_along_axis(
        scores, order, ndtri((np.arange(2 * size - 1) / 2 + 5 / 8) / (size + 1 / 4))[first + last], 1
    )
    return np.moveaxis(scores.reshape(draws.shape), 0, -1)


def rhat_and_ess(draws: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each term of ``[chain, draw, term]`` that is not constant."""
    draws = draws[..., np.ptp(draws, (0, 1)) > 0]
    half = draws.shape[1] // 2
    rhats, sizes = [np.empty(0)], [np.empty(0)]
    for at in range(0, draws.shape[2], BATCH):
        some = np.moveaxis(draws[..., at : at + BATCH], -1, 0)
        split = np.concatenate([some[..., :half], some[..., -half:]], 1)
        bulk, tails = _scores(split), _scores(np.abs(split - np.median(split, (1, 2), keepdims=True)))
        with np.errstate(all="ignore"):
            rhats.append(np.fmax(gelman_rubin(bulk), gelman_rubin(tails)))
            ess, most = effective_sample_size(bulk), split[0].size * np.log10(split[0].size)
        sizes.append(np.where(ess > 0, np.minimum(ess, most), most))
    return np.concatenate(rhats), np.concatenate(sizes)


class Convergence(NamedTuple):
    """The worst figures over all terms."""

    max_rhat: float
    min_ess: float
    divergences: int
    slowest: str
    """The term with the smallest ESS."""
    grid_error: float = 0.0
    """The error of the log density from integrating the evidence on a grid."""

    @property
    def exact(self) -> bool:
        """Whether the grid was fine enough."""
        return self.grid_error <= MAX_GRID_ERROR

    @property
    def ok(self) -> bool:
        """Whether the draws can be trusted."""
        return self.max_rhat <= MAX_RHAT and self.min_ess >= MIN_ESS and not self.divergences and self.exact


class Audit(NamedTuple):
    """An approximation against NUTS on some of the cases. Gaps are between means, in posterior sds."""

    cases: int
    votes: int
    lean_gap: float
    lean_excess: float
    """The largest gap in a lean that Monte Carlo error does not explain."""
    worst: str
    """The term with the largest such excess."""
    worst_gap: float
    worst_excess: float
    width: float
    """The smallest ratio of an approximate sd to NUTS's."""
    settled: bool

    @property
    def ok(self) -> bool:
        """Whether the approximation may stand in for NUTS."""
        return self.settled and self.lean_excess <= MAX_LEAN_GAP and self.worst_excess <= MAX_GAP

    def __str__(self) -> str:
        return (
            f"On {self.cases:,} cases with {self.votes:,} votes, its leans lay within {self.lean_gap:.2f} "
            f"posterior SD of NUTS's, and no term's SD was under {self.width:.0%} of NUTS's."
        )


def assess(terms: Mapping[str, np.ndarray], divergences: int) -> Convergence:
    """Summarise draws that lead with ``[chain, draw]``."""
    found = {name: rhat_and_ess(draws.reshape(*draws.shape[:2], -1)) for name, draws in terms.items()}
    sizes = {name: ess.min() for name, (_, ess) in found.items() if ess.size}
    if not sizes or not all(np.isfinite(draws).all() for draws in terms.values()):
        return Convergence(np.inf, 0.0, divergences, "every term")
    slowest = min(sizes, key=sizes.__getitem__)
    rhat = max(rhats.max(initial=0) for rhats, _ in found.values())
    return Convergence(float(rhat), float(sizes[slowest]), divergences, slowest)
