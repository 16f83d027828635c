"""A pilot: a probability sample of meetings to rerun for real, drawn where a prediction is least sure."""

from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from beliefs import outputs
from beliefs.errors import HawkdoveError
from beliefs.io.files import Source, source_name
from beliefs.io.numbers import to_numbers
from beliefs.io.tables import read_table
from beliefs.simulate import Debates
from inference.counterfactual.endings import Measures, Ratio
from inference.counterfactual.simulation import Simulation

EVEN = 0.5
"""This part of each meeting's chance is the same for all. Less would gain more from a right model, and lose more
to a wrong one."""
AIMS = ("changed", "accuracy")
"""The quantities whose doubt sets the rest, if there is any doubt about them."""
_HEADER = "meeting,chance"
_FILE = outputs.Kind("a pilot", lambda path: outputs.head(path).splitlines()[:1] == [_HEADER.encode()])


class Pilot(list[str]):
    """The meetings to rerun, with the ``chances`` that they had of being drawn."""

    def __init__(self, chances: pd.Series) -> None:
        super().__init__(chances.index)
        self.chances = chances.rename("chance").rename_axis("meeting")

    def save(self, path: str | PathLike[str]) -> None:
        """Write a CSV file that `run` takes as ``meetings``, and `Scenario.update` as ``pilot``."""
        with outputs.replacing(Path(path).expanduser(), _FILE) as draft:
            self.chances.to_csv(draft)

    @classmethod
    def read(cls, source: Source) -> Self:
        """What `save` wrote."""
        table = read_table(source, _HEADER.split(",")).reindex(columns=_HEADER.split(","))
        chances = to_numbers(table["chance"], source_name(source)).set_axis(table["meeting"])
        if len(chances) < 2 or not chances.between(0, 1, "right").all() or chances.index.has_duplicates:
            raise HawkdoveError(
                f"{source_name(source)} is not a pilot: it needs each drawn meeting once, with its chance."
            )
        return cls(chances)


class Expected(NamedTuple):
    """What a fit expects of one quantity at each meeting of a rerun."""

    mean: Ratio
    variance: np.ndarray
    """Of the ratio's count."""


def expectations(simulation: Simulation, measures: Measures, logged: np.ndarray) -> dict[str, Expected]:
    """For each quantity, with ``changed`` counted against the ``logged`` decisions."""

    def moments(debates: Debates) -> np.ndarray:
        ratios = measures.by_meeting(simulation.ending(debates), logged).values()
        parts = (np.broadcast_arrays(count.astype(np.float32), base) for count, base in ratios)
        return np.array([[count.mean(0), base.mean(0), (count**2).mean(0)] for count, base in parts])

    means = sum(simulation.described(moments, range(len(simulation)))) / np.float64(len(simulation))
    return {
        name: Expected(Ratio(count, base), np.maximum(square - count**2, 0))
        for name, (count, base, square) in zip(measures.names, np.asarray(means), strict=True)
    }


def inclusion_probabilities(sizes: np.ndarray, n: int) -> np.ndarray:
    """In proportion to the sizes, none above 1, and n in all."""
    certain = np.zeros(len(sizes), bool)
    while not certain.all():
        chances = np.where(certain, 1, sizes * (n - certain.sum()) / sizes[~certain].sum())
        if (chances[~certain] < 1 - 1e-9).all():
            return chances
        certain = chances >= 1 - 1e-9
    return np.ones(len(sizes))


def pivotal_sample(chances: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ordered pivotal sampling (Deville and Tillé, 1998): a sample of fixed size, spread evenly along the order."""
    left, open_ = chances.astype(float), 0
    for unit, uniform in enumerate(rng.random(len(left) - 1), 1):
        total = left[open_] + left[unit]
        more, less = min(total, 1), max(total - 1, 0)
        first_gains = uniform * (more - less) < left[open_] - less
        winner, loser = (open_, unit) if first_gains else (unit, open_)
        left[winner], left[loser] = more, less
        open_ = loser if total >= 1 else winner
    return np.flatnonzero(left > 0.5)


def draw(meetings: pd.Index, expected: Mapping[str, Expected], n: int, seed: int) -> Pilot:
    """Neyman allocation by the predicted sds, mixed with even chances, and spread over the predicted outcomes."""
    aims = [expected[name] for name in AIMS if name in expected and expected[name].variance.any()]
    aims = aims or [each for each in expected.values() if each.variance.any()]
    # Rounding keeps the draw from turning on the last digits of a simulation.
    sds = np.sqrt(sum((aim.variance / aim.variance.mean() for aim in aims), np.full(len(meetings), 1e-4)))
    chances = inclusion_probabilities((EVEN + (1 - EVEN) * sds / sds.mean()).round(2), n)
    rng = np.random.default_rng(seed)
    outcomes = [(each.mean.count * 4).round() for each in (expected["unanimous"], *aims)]
    order = np.lexsort([rng.random(len(meetings)), *outcomes])
    drawn = np.sort(order[pivotal_sample(chances[order], rng)])
    return Pilot(pd.Series(chances[drawn], meetings[drawn]))
