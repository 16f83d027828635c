"""A Student-t approximation to each case's posterior, fitted in warm-up, which `gibbs` proposes from."""

import math
from collections.abc import Sequence
from itertools import batched
from typing import NamedTuple, Self

import numpy as np

from inference.model import hierarchy
from inference.sampling.mass_matrix import power
from inference.sampling.target import BATCH, Point, Target, slices

SWEEPS = 8
"""Sweeps over the cases come in runs of this many. Longer runs share more of the cost of random numbers."""
MOST_RUNS = 24
"""More runs before a draw would mix the spread better, and take time from NUTS."""
SWEEPS_A_CYCLE = 5
"""About so many sweeps renew the cases' evidence, and with it the spread given that."""


class Proposal(NamedTuple):
    """Evidence is ``[free direction, case]``, in single precision."""

    centre: np.ndarray
    root: np.ndarray
    """``[direction, direction, case]``: a square root of each case's posterior covariance."""
    inverse_root: np.ndarray
    voted: np.ndarray
    """``[case]``: whether it has a readable vote."""
    rotation: np.ndarray
    """From the raw intercept and slopes to combinations of them that are independent given the evidence."""
    loadings: np.ndarray
    """``[combination, case]``: what each adds to the expected evidence."""
    runs: np.int32
    """How many runs of sweeps come before each draw."""

    @classmethod
    def of(cls, target: Target, points: Sequence[Point], rng: np.random.Generator) -> Self:
        """From draws that are roughly the posterior's."""
        spec, data, free = target.spec, target.data, target.spec.axes.shape[1]
        batches = [target.constrain(some, rng) for some in batched(points, BATCH)]
        evidence, spread = (
            np.concatenate([b[name] for b in batches]) for name in ("evidence", "case_spread")
        )
        moves = (spec.axes.T @ evidence).T
        centre = moves.mean(-1, keepdims=True)
        covariance = (moves - centre) @ (moves - centre).swapaxes(1, 2) / len(points)
        # Few draws miss some directions, so each gets a share of all the variance.
        covariance += (np.einsum("cii->c", covariance) / len(points))[:, None, None] * np.eye(free)
        roots = (power(covariance, exponent).transpose(1, 2, 0) for exponent in (0.5, -0.5))
        centre, root, inverse_root = (x.astype(np.float32) for x in (centre[..., 0].T, *roots))

        voted = np.bincount(data.votes.case, data.votes.weight, len(moves)) > 0
        effects = np.insert(data.regressors, 0, 1, axis=1) * hierarchy.regression_prior(spec, data)[1]
        rotation = np.linalg.eigh(effects[voted].T @ effects[voted])[1]
        # The spread's posterior variance over its variance given the evidence: the moves that it takes to mix.
        # What it shares with a term that sweeps leave alone, they cannot renew.
        others = np.delete([point.shared for point in points], slices(target.layout)["raw_case_spread"], 1)
        logs, others = np.log(spread) - np.log(spread).mean(), others - others.mean(0)
        shared = (logs @ others) ** 2 / np.maximum((others**2).sum(0), 1e-300)
        cycles = 2 * free * voted.sum() * (logs @ logs - shared.max()) / len(logs)
        runs = np.int32(np.clip(math.ceil(SWEEPS_A_CYCLE * cycles / SWEEPS), 1, MOST_RUNS))
        return cls(
            centre, root, inverse_root, voted, rotation, (effects @ rotation).T.astype(np.float32), runs
        )
