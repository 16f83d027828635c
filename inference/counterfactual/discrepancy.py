"""Model discrepancy (Kennedy and O'Hagan, 2001): how far a real rerun may stray from the fitted rule.

Mechanisms that fit a log equally well disagree about what it rarely shows. So the changed committee is also played
with members who yield more, and less, than was fitted. How much a quantity then moves is its sensitivity. That,
times how new the scenario is, is the sd of a normal error. It widens intervals and leaves every mean alone.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from inference.counterfactual.simulation import Simulation

type Measure = Callable[[Simulation, Sequence[int]], Iterable[np.ndarray]]
"""From a committee and some of its draws to an array for each draw."""

HEEDING = 1.0
"""The first sensitivity is to this change in the log of peers' weight and of the odds of adoption."""
HOLDING = 0.25
"""The second is to this change in stubbornness."""
PERSUADING = 1.0
"""The third is to this change in the log of scripted speakers' weight with their peers."""


class Novelty(NamedTuple):
    """How much of a scenario the log has not shown, from 0 to 1."""

    members: float
    """Other numbers or mixtures of members whose kinds it has shown."""
    speakers: float
    """Speakers of a kind that it has not shown, or none at all where it had some."""


SCALES = Novelty(members=1.0, speakers=1.0)
"""The error's sd in sensitivities, where all is new in that way. ``benchmarks/reruns.py`` estimates them."""


def scale(novelty: Novelty, scales: Novelty = SCALES) -> float:
    """The error's sd, in sensitivities."""
    return float(np.linalg.norm(np.multiply(novelty, scales)))


def _perturbed(simulation: Simulation) -> Iterator[list[Simulation]]:
    """For each sensitivity, the committee with its traits moved up and down."""
    lineup, schedule, signs = simulation.lineup, simulation.schedule, np.array([[1], [-1]], np.float32)
    traits, scripted = lineup.traits, np.isin(range(lineup.voice.shape[-1]), schedule.role[schedule.scripted])
    moves = [
        [{"traits": traits.heeding(np.exp(sign * HEEDING))} for sign in signs],
        [{"traits": traits._replace(stubbornness=traits.stubbornness + sign * HOLDING)} for sign in signs],
    ]
    if scripted.any():
        moves.append([{"voice": lineup.voice * np.exp(sign * PERSUADING * scripted)} for sign in signs])
    for pair in moves:
        yield [replace(simulation, lineup=lineup._replace(**moved)) for moved in pair]


def sensitivities(simulation: Simulation, measure: Measure) -> np.ndarray:
    """``[sensitivity, ...]``: central differences of a measure's mean, with common random numbers."""

    def mean(moved: Simulation) -> np.ndarray:
        return np.mean([*moved.each(lambda some: measure(moved, some), simulation.trial_draws)], 0)

    return np.array([(mean(up) - mean(down)) / 2 for up, down in _perturbed(simulation)])
