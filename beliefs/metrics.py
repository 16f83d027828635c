"""Scores of predicted labels, and the bootstrap by case behind their intervals."""

import numpy as np

from beliefs.errors import HawkdoveError

METRICS = ("precision", "recall", "f1", "accuracy")
_CELLS = 2_000_000
"""How many bootstrap weights are held at once."""


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


def classification(confusion: np.ndarray) -> np.ndarray:
    """`METRICS` on the last axis, from counts ``[..., actual, predicted]``, which may be fractions.

    The first three are macro averages over the labels that really occur. A label that is never predicted has
    precision 0. Predicted columns beyond the labels hold abstentions, which are misses and no false alarms.
    """
    hits = np.diagonal(confusion, axis1=-2, axis2=-1)
    actual, predicted = confusion.sum(axis=-1), confusion.sum(axis=-2)[..., : hits.shape[-1]]
    occurring = (actual > 0).sum(axis=-1)
    per_label = (_ratio(hits, predicted), _ratio(hits, actual), _ratio(2 * hits, actual + predicted))
    macro = [_ratio(scores.sum(axis=-1), occurring) for scores in per_label]
    return np.stack([*macro, _ratio(hits.sum(axis=-1), actual.sum(axis=-1))], axis=-1)


def resample(per_case: np.ndarray, draws: int, seed: int) -> np.ndarray:
    """Totals ``[draw, ...]`` of ``[case, ...]`` over cases drawn with replacement.

    Cases that are alike are drawn together, so the result does not depend on their order.
    """
    flat = per_case.reshape(len(per_case), -1).round(
        14
    )  # a sum of shares depends on their order in its last bit
    kinds, counts = np.unique(flat, axis=0, return_counts=True)
    random, batch = np.random.default_rng(seed), max(1, _CELLS // len(kinds))
    totals = [
        random.multinomial(len(per_case), counts / len(per_case), min(batch, draws - done))
        @ kinds.astype(float)
        for done in range(0, draws, batch)
    ]
    return np.concatenate(totals).reshape(draws, *per_case.shape[1:])


def interval(draws: np.ndarray, level: float) -> tuple[np.ndarray, np.ndarray]:
    """The equal-tailed interval along the first axis."""
    if not 0 < level < 1:
        raise HawkdoveError(f"An interval's level lies between 0 and 1, as in 0.9, so it cannot be {level}.")
    low, high = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=0)
    return low, high
