"""Simulated debates reduced to what a scenario reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import starmap
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from beliefs.simulate import Debates
from inference.counterfactual.intervals import credible
from inference.counterfactual.simulation import Simulation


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

    def meeting_table(self, level: float, sd: np.ndarray | float = 0.0) -> pd.DataFrame:
        """Per meeting and label, the decision's probability with its credible interval, given a discrepancy."""
        low, high = credible(self.decisions, self.noise, level, sd).clip(0, 1)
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
