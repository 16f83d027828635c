"""The priors. Each is a normal distribution, on its term's own scale or through a link."""

import math
from dataclasses import dataclass, fields

from beliefs.errors import HawkdoveError

type Prior = tuple[float, float]

UNORDERED_UNIT = 5.0
"""Unordered leans and evidence are log-odds. One unit of their priors is worth this many."""


@dataclass(frozen=True)
class Priors:
    """Each field is ``(median, sd)``, with the sd on the scale that its line names.

    "Log" holds around the median. Except for κ, the link turns linear above it: see `model.bend`.
    """

    precision: Prior = (12.0, 1.0)
    """κ before it is capped, log. Ordered labels only."""
    sharpness: Prior = (6.0, 0.6)
    """Log. The link's log-odds at half the distance between two stances. Ordered labels only."""
    cutpoints: Prior = (0.0, 1.0)
    """Each cutpoint's offset from the middle of its gap, in the link's log-odds. Ordered labels only."""
    lapse: Prior = (0.01, 1.0)
    """The share of votes cast at random, log-odds."""
    intercept: Prior = (0.0, 1.0)
    """The mean evidence."""
    slopes: Prior = (0.0, 1.0)
    """Per standard deviation of a feature. The sd is divided by the root of the number of features."""
    case_spread: Prior = (0.6, 0.7)
    """The sd of the evidence that the features leave unexplained, log."""
    persona_spread: Prior = (0.25, 0.8)
    """The sd of leans between personas, log."""
    agent_spread: Prior = (0.12, 0.8)
    """The sd of leans within a persona, log."""
    drift: Prior = (0.1, 0.7)
    """The sd of a lean's change from one period to the next, log."""
    arm_lean: Prior = (0.0, 0.5)
    """An arm's mean lean."""
    openness: Prior = (0.4, 1.3)
    """An arm's typical λ, log."""
    stubbornness: Prior = (0.3, 1.0)
    """An arm's mean ρ."""
    anchoring: Prior = (0.0, 0.3)
    """η."""
    trait_spread: Prior = (0.25, 0.6)
    """The sd of log λ, of ρ and of log speaker weights, between personas and within one, log."""
    evidence_weight: Prior = (0.7, 1.0)
    """g, log."""
    persona_weight: Prior = (1.0, 0.6)
    """h, log."""
    adoption: Prior = (0.3, 1.5)
    """ω, log-odds."""

    def __post_init__(self) -> None:
        for term in fields(self):
            given = getattr(self, term.name)
            try:
                median, sd = (float(number) for number in given)
                usable = math.isfinite(_linked(term.name, median)) and 0 < sd < math.inf
            except (TypeError, ValueError, ZeroDivisionError):
                usable = False
            if not usable:
                raise HawkdoveError(
                    f"The prior {term.name}={given!r} must be (median, sd), with a positive sd "
                    f"and a median that the term can take, such as {term.default}."
                )
            object.__setattr__(self, term.name, (median, sd))

    def normal(self, term: str) -> Prior:
        """The mean and sd on the term's unconstrained scale."""
        median, sd = getattr(self, term)
        return _linked(term, median), sd


def _linked(term: str, value: float) -> float:
    if term in {"lapse", "adoption"}:
        return math.log(value / (1 - value))
    return (
        value
        if term in {"cutpoints", "intercept", "slopes", "arm_lean", "stubbornness", "anchoring"}
        else math.log(value)
    )
