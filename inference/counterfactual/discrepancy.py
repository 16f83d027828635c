"""Model discrepancy (Kennedy and O'Hagan, 2001): how far a real rerun may stray from the fitted rule.

Mechanisms that fit a log equally well disagree about what it rarely shows. So the changed committee is also played
with members who yield more, and less, than was fitted, and with scripted speakers who persuade more, and less. How
much a quantity then moves is its sensitivity. That, times a scale learnt from real reruns and how new the scenario
is, is the sd of a normal error. It widens intervals and leaves every mean alone.

A rerun may also stray as far as the log itself does from its own simulation. That is the `misfit`.
"""

import math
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

    members: float = 0.0
    """Other numbers or mixtures of members."""
    silence: float = 0.0
    """Votes cast without the peers that the log had."""
    scripts: bool = False
    """Whether anyone hears a scripted speaker."""


class Scales(NamedTuple):
    """The error's sd, in sensitivities, where all is new."""

    members: float
    speakers: float
    """For scripted speakers and for silenced ones."""


SCALES = Scales(members=0.0, speakers=0.6)
"""``benchmarks/reruns.py`` estimates them."""


def loadings(novelty: Novelty, scales: Scales = SCALES) -> np.ndarray:
    """``[sensitivity]``: the sd of the error that goes with each."""
    members = scales.members * novelty.members
    holding = np.hypot(members, scales.speakers * novelty.silence)
    return np.array([members, holding, scales.speakers * novelty.scripts])


def _perturbed(simulation: Simulation) -> Iterator[list[Simulation]]:
    """For each sensitivity, the committee with its traits moved up and down."""
    lineup, schedule, signs = simulation.lineup, simulation.schedule, (1, -1)
    traits, roles, seated = lineup.traits, lineup.voice.shape[-1], schedule.agent >= 0
    seats, scripts = (
        np.bincount(schedule.role[each], None, roles) for each in (seated, seated & schedule.scripted)
    )
    scripted = np.float32(scripts / seats.clip(1))
    for pair in (
        [{"traits": traits.heeding(math.exp(sign * HEEDING))} for sign in signs],
        [{"traits": traits._replace(stubbornness=traits.stubbornness + sign * HOLDING)} for sign in signs],
        [{"voice": lineup.voice * np.exp(sign * PERSUADING * scripted)} for sign in signs],
    ):
        yield [replace(simulation, lineup=lineup._replace(**moved)) for moved in pair]


def errors(simulation: Simulation, measure: Measure, sds: np.ndarray) -> np.ndarray:
    """``[source, ...]``: the independent parts of a measure's error, each as a signed sd. Those of sd 0 are left out.

    Sensitivities are central differences of the measure's mean, with common random numbers.
    """

    def mean(moved: Simulation) -> np.ndarray:
        return np.mean([*moved.each(lambda some: measure(moved, some), simulation.trial_draws)], 0)

    pairs = zip(sds, _perturbed(simulation), strict=True)
    return np.array([sd * (mean(up) - mean(down)) / 2 for sd, (up, down) in pairs if sd] or [0.0])


def misfit(logged: np.ndarray, simulated: np.ndarray) -> np.ndarray:
    """The method-of-moments sd of each quantity's error: its logged distance from ``[quantity, rerun]``, less luck."""
    reruns = np.ma.masked_invalid(simulated)
    excess = (logged - reruns.mean(1)) ** 2 - reruns.var(1)
    return np.sqrt(np.nan_to_num(excess.filled(0)).clip(0))
