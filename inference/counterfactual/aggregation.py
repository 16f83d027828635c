"""Simulated debates reduced to what a scenario reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from beliefs.results import tails
from beliefs.simulate import Debates
from inference.counterfactual.simulation import Simulation


def differ(decision: np.ndarray, other: np.ndarray) -> np.ndarray:
    """How much of a decision, ``[label, ...]``, differs from another. A split decision differs in part."""
    return np.maximum(decision - other, other - decision).sum(0) / 2


def quantities(debates: Debates, changed: np.ndarray) -> np.ndarray:
    """``[quantity, repeat]``: each label's share, changed, unanimous, tied and rounds, over the meetings."""
    rest = changed, debates.unanimous, debates.tied, debates.rounds
    return np.vstack([debates.decision.mean(-1, dtype=float), *(each.mean(-1, dtype=float) for each in rest)])


def shrunk(means: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Simulated estimates, one per posterior draw, pulled together until a variance of ``noise`` is gone."""
    centre, spread = means.mean(0, dtype=float), means.var(0, dtype=float)
    return centre + (means - centre) * np.sqrt(np.maximum(1 - noise / np.maximum(spread, 1e-300), 0))


def credible(means: np.ndarray, noise: np.ndarray, level: float) -> np.ndarray:
    """The interval of an expectation, without the spread that a finite number of repeats adds."""
    centre = means.mean(0, dtype=float)
    low, high = np.quantile(shrunk(means, noise), tails(level), axis=0)
    return np.array([np.minimum(low, centre), np.maximum(high, centre)])


def predictive(reruns: np.ndarray, level: float) -> np.ndarray:
    """The interval of one rerun, from simulated ones on the last axis. Its ends are values that occurred."""
    low, high = tails(level)
    return np.array(
        [
            np.quantile(reruns, low, axis=-1, method="lower"),
            np.quantile(reruns, high, axis=-1, method="higher"),
        ]
    )


class _One(NamedTuple):
    decisions: np.ndarray
    noise: np.ndarray
    votes: np.ndarray
    extra: np.ndarray


@dataclass(frozen=True, eq=False)
class Aggregate:
    """One committee's simulated debates."""

    simulation: Simulation
    meetings: pd.Index
    decisions: np.ndarray
    """``[draw, label, meeting]``: each label's mean share of the decision."""
    noise: np.ndarray
    """``[label, meeting]``: the variance of those means that comes from simulating."""
    counts: np.ndarray
    """``[label, round, seat, meeting]``: how often that was the member's last vote."""
    extra: np.ndarray
    """``[draw, ...]``: whatever else was taken from each draw's debates."""

    @classmethod
    def of(
        cls, simulation: Simulation, play: Callable[[Sequence[int]], Iterable[tuple[Debates, np.ndarray]]]
    ) -> Self:
        """Run ``play``, which takes some draws at a time, for every draw."""
        schedule = simulation.schedule
        labels = np.arange(len(schedule.log.labels), dtype=np.int8).reshape(-1, 1, 1, 1, 1)

        def one(debates: Debates, extra: np.ndarray) -> _One:
            noise = debates.decision.var(1, ddof=1) / simulation.repeats
            return _One(debates.decision.mean(1), noise, (debates.votes == labels).sum(3, np.int16), extra)

        decisions, extras = [], []
        noise, counts = (
            np.zeros((len(labels), len(schedule.meetings))),
            np.zeros((len(labels), *schedule.turn.shape), np.int32),
        )
        for found in simulation.each(lambda some: starmap(one, play(some)), range(len(simulation))):
            decisions.append(found.decisions)
            extras.append(found.extra)
            noise += found.noise / len(simulation)
            counts += found.votes
        meetings = pd.Index(simulation.unseen or schedule.log.meetings[schedule.meetings], name="meeting")
        return cls(simulation, meetings, np.array(decisions), noise, counts, np.array(extras))

    def meeting_table(self, level: float) -> pd.DataFrame:
        """Per meeting and label, the decision's probability with its credible interval."""
        low, high = credible(self.decisions, self.noise, level)
        columns = {"probability": self.decisions.mean(0, dtype=float), "low": low, "high": high}
        index = pd.MultiIndex.from_product(
            [self.meetings, self.simulation.schedule.log.labels], names=["meeting", "label"]
        )
        return pd.DataFrame({name: values.T.ravel() for name, values in columns.items()}, index)

    def vote_table(self) -> pd.DataFrame:
        """Per meeting, round, agent and label, the probability of that vote if it is readable."""
        schedule, counts = self.simulation.schedule, self.counts.transpose(3, 1, 2, 0)
        meeting, round_, seat = np.nonzero(counts.any(-1))
        counts, labels = counts[meeting, round_, seat], schedule.log.labels
        return pd.DataFrame(
            {
                "meeting": self.meetings[meeting.repeat(len(labels))],
                "round": round_.repeat(len(labels)),
                "agent": pd.Index(schedule.names)[schedule.agent[seat, meeting].repeat(len(labels))],
                "label": pd.Categorical.from_codes(
                    np.tile(np.arange(len(labels)), len(seat)), labels, schedule.log.ordered
                ),
                "probability": (counts / counts.sum(1, keepdims=True)).ravel(),
            }
        )
