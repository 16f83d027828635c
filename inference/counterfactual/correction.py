"""A prediction corrected by a pilot's real reruns.

This is the difference estimator of survey sampling (Särndal, Swensson and Wretman, 1992), also known as
prediction-powered inference: the predictions for the meetings that were not rerun, plus the drawn meetings' errors
weighted by their odds against being drawn. It rests on the draw alone, so a wrong model only widens its intervals.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.log import Log
from beliefs.results import tails
from inference.counterfactual.endings import Ending, Measures, Ratio
from inference.counterfactual.pairing import meeting_facts, relabelled
from inference.counterfactual.pilot import Expected, Pilot
from inference.counterfactual.schedule import Schedule, find_meetings, seats_on

SURPRISES = 1.0
"""The variance counts this many unforeseen outcomes besides those seen. With fewer, a small pilot that happens to
meet none gives too short an interval."""


def _partners(drawn: pd.DataFrame, held: pd.DataFrame) -> np.ndarray:
    """For each drawn meeting, the place of its rerun: the one of its name, or else the next of its case; or −1."""
    found = pd.Index(held["meeting"]).get_indexer(drawn["meeting"])
    free = held.drop(index=found[found >= 0])
    keys = [
        pd.MultiIndex.from_arrays([f["case"], f.groupby("case").cumcount()]) for f in (free, drawn[found < 0])
    ]
    found[found < 0] = np.append(free.index, -1)[keys[0].get_indexer(keys[1])]
    return found


def _matching(
    schedule: Schedule, pilots: Iterable[Pilot], rerun: Log
) -> tuple[Pilot, np.ndarray, np.ndarray]:
    """The pilot that the rerun holds, its meetings' columns in the schedule, and their places in the rerun."""
    facts, held = meeting_facts(schedule.log).iloc[schedule.meetings], meeting_facts(rerun)
    problems = []
    for pilot in pilots:
        columns = find_meetings(pd.Index(facts["meeting"]), list(pilot))
        if (columns < 0).any():
            raise unknown("meeting in the pilot,", pilot[columns.argmin()], facts["meeting"])
        places = _partners(facts.iloc[columns], held)
        if len(extra := held["meeting"].drop(index=places[places >= 0])):
            problems.append(
                f"The rerun has meetings that were not drawn: {listing(extra)}. Only a pilot's own meetings can "
                "correct a prediction. Rerun those of pilot(n), or pass the pilot that you drew as pilot=."
            )
        elif (places < 0).any():
            lacking = listing(pilot.chances.index[places < 0])
            problems.append(
                f"The rerun lacks the drawn meetings {lacking}. Finish the run, and update again."
            )
        else:
            return pilot, columns, places
    raise HawkdoveError(problems[0])


def _check_committee(schedule: Schedule, columns: np.ndarray, meetings: pd.Index, rerun: Log) -> None:
    """Refuse a rerun of another committee. Newcomers may have any names."""
    real = rerun.votes.groupby("meeting")["agent"].agg(set)
    seats = seats_on(schedule).groupby("column")["agent"].agg(set)
    logged = set() if schedule.log.anonymous or rerun.anonymous else set(schedule.log.votes["agent"])
    for column, meeting in zip(columns, meetings, strict=True):
        seated, expected = real[meeting], seats[column]
        if len(seated) != len(expected) or not expected & logged <= seated:
            raise HawkdoveError(
                f"At {meeting!r} the rerun seats {listing(sorted(seated))}, and the scenario "
                f"{listing(sorted(expected))}. Update the scenario whose committee was rerun."
            )


def _scripted(schedule: Schedule, rerun: Log, named: Collection[str], scored: bool) -> set[str]:
    """The rerun's scripted members: those named, and the scenario's own."""
    agents = set(rerun.votes["agent"])
    for name in set(named) - agents:
        raise unknown("agent of the rerun,", name, sorted(agents))
    own = {schedule.names[agent] for agent in schedule.agent[schedule.scripted & (schedule.agent >= 0)]}
    found = set(named) | (own & agents)
    if scored and len(found) != len(own):
        raise HawkdoveError(
            f"The scenario scripts {listing(sorted(own)) or 'nobody'}, and accuracy leaves scripted members out. "
            "Give just their names in the rerun as scripted=."
        )
    return found


@dataclass(frozen=True, eq=False)
class Reruns:
    """The real outcomes of a pilot."""

    columns: np.ndarray
    """The drawn meetings' places in the scenario."""
    chances: np.ndarray
    ending: Ending

    @classmethod
    def of(
        cls, schedule: Schedule, pilots: Iterable[Pilot], rerun: Log, scripted: Collection[str], scored: bool
    ) -> Self:
        """From the log of one of these pilots. ``scored`` says whether accuracy is reported."""
        rerun = relabelled(schedule.log, rerun)
        pilot, columns, places = _matching(schedule, pilots, rerun)
        _check_committee(schedule, columns, rerun.meetings[places], rerun)
        ending = Ending.logged(rerun, _scripted(schedule, rerun, scripted, scored), schedule.protocol)
        return cls(columns, pilot.chances.to_numpy(), ending.at(places))

    def _estimate(self, real: Ratio, expected: Expected, limits: np.ndarray, level: float) -> np.ndarray:
        """A quantity in a rerun of all the meetings, and the ends of its interval."""
        size, others = len(self.columns), len(expected.variance) - len(self.columns)
        seen, predicted = np.array(real, float), np.array(expected.mean)
        errors, odds = seen - predicted[:, self.columns], 1 / self.chances - 1
        weights = odds * others / max(odds.sum(), 1e-12)  # Hájek's form: they add up to the meetings left
        count, base = np.delete(predicted, self.columns, 1).sum(1) + errors @ weights
        base = max(base, 0)
        total = seen[1].sum() + base
        if not total:
            return np.full(3, np.nan)
        bounds = (seen[0].sum() + limits * base) / total
        value = np.clip((seen[0].sum() + count) / total, *bounds)
        residuals = errors[0] - value * errors[1]
        residuals -= residuals @ weights / max(others, 1)
        # The drawn meetings' errors stand for the others', which vary too.
        loads = weights * (weights + 1)
        observed = loads @ residuals**2 * size / (size - 1)
        surprise = SURPRISES * loads.mean() * (total / (size + others)) ** 2
        sd = np.sqrt(max(observed, loads @ expected.variance[self.columns]) + surprise) / total
        return np.clip([value, *(value + sd * stdtrit(size - 1, tails(level)))], *bounds)

    def corrected(
        self, measures: Measures, expected: Mapping[str, Expected], logged: Ending, rounds: int, level: float
    ) -> np.ndarray:
        """``[(estimate, low, high), quantity]``, for debates of up to so many rounds."""
        real = measures.at(self.columns).by_meeting(self.ending, logged.decision[:, self.columns])
        limits = dict(zip(measures.names, measures.limits(rounds).T, strict=True))
        found = np.transpose(
            [self._estimate(real[name], expected[name], limits[name], level) for name in real]
        )
        labels = slice(len(measures.labels))
        found[0, labels] /= found[0, labels].sum()
        return np.array([found[0], found[:2].min(0), found[::2].max(0)])
