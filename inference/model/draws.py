"""Posterior draws as plain arrays, and the names of their axes."""

from typing import NamedTuple

import numpy as np

from inference.model.design import Design

_FIVE = ("strong_dove", "dove", "neutral", "hawk", "strong_hawk")


def stance_names(design: Design) -> list[str]:
    """From dove to hawk; the labels themselves if those have no order."""
    size = design.options.stances
    if not design.log.ordered:
        return list(design.log.labels)
    return {5: list(_FIVE), 3: list(_FIVE[1:4])}.get(size) or [f"stance_{k + 1}" for k in range(size)]


class Draws(NamedTuple):
    """Arrays that lead with ``[chain, draw]``."""

    terms: dict[str, np.ndarray]
    evidence: np.ndarray
    """``[chain, every stride-th draw, direction, case]``. Only very many cases make the stride exceed 1."""
    stride: int
    stats: dict[str, np.ndarray]

    def pooled(self, term: str) -> np.ndarray:
        """All of a term's draws, with the chains end to end."""
        draws = self.terms[term]
        return draws.reshape(draws.shape[0] * draws.shape[1], *draws.shape[2:])

    def some(self, most: int) -> dict[str, np.ndarray]:
        """Up to so many draws, evenly spread, of every term and the evidence."""
        total = self.evidence.shape[0] * self.evidence.shape[1]
        chain, draw = np.divmod(
            np.arange(min(most, total)) * total // min(most, total), self.evidence.shape[1]
        )
        terms = {name: values[chain, draw * self.stride] for name, values in self.terms.items()}
        return terms | {"evidence": self.evidence[chain, draw]}


def each_draw(terms: dict[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
    """Split arrays that lead with a draw axis into one mapping per draw."""
    return [dict(zip(terms, values, strict=True)) for values in zip(*terms.values(), strict=True)]
