"""Intervals from simulated debates."""

import numpy as np
from scipy.special import ndtri

from beliefs.results import tails

GOLDEN = (5**0.5 - 1) / 2


def shrunk(means: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Simulated estimates, one per posterior draw, pulled together until a variance of ``noise`` is gone."""
    centre, spread = means.mean(0, dtype=float), means.var(0, dtype=float)
    return centre + (means - centre) * np.sqrt(np.maximum(1 - noise / np.maximum(spread, 1e-300), 0))


def _errors(size: int) -> np.ndarray:
    """Standard normal numbers of low discrepancy, which add next to no simulation error."""
    return ndtri((0.5 + GOLDEN * np.arange(size)) % 1)


def credible(means: np.ndarray, noise: np.ndarray, level: float, sd: np.ndarray | float = 0.0) -> np.ndarray:
    """The interval of an expectation, from its estimates under draws on the first axis.

    The variance ``noise`` that a finite number of repeats adds is taken out, and a normal error of ``sd`` put in.
    """
    centre, errors = means.mean(0, dtype=float), _errors(len(means)).reshape(-1, *[1] * (means.ndim - 1))
    low, high = np.quantile(shrunk(means, noise) + sd * errors, tails(level), axis=0)
    return np.array([np.minimum(low, centre), np.maximum(high, centre)])


def predictive(reruns: np.ndarray, level: float, sd: float = 0.0) -> np.ndarray:
    """The interval of one rerun, from simulated ones, with a normal error of ``sd``. Empty ones are left out."""
    reruns, (low, high) = reruns[~np.isnan(reruns)], tails(level)
    if not len(reruns):
        return np.full(2, np.nan)
    reruns = reruns + sd * _errors(len(reruns))
    return np.array([np.quantile(reruns, low, method="lower"), np.quantile(reruns, high, method="higher")])
