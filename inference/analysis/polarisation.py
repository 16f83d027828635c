"""How far apart hawks and doves vote, before the debate and after it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from beliefs.errors import HawkdoveError, listing
from beliefs.hearing import latest_readable
from inference.analysis.units import Measure, Names, Units, named, ratio, summing
from inference.counterfactual.scenario import Scenario
from inference.counterfactual.schedule import seats_on
from inference.posterior import Posterior
from inference.result import Fit

GAPS = ("gap_before", "gap_after", "gap_change")


def camps(
    fit: Fit, units: Units, hawks: Names | None, doves: Names | None
) -> tuple[np.ndarray, np.ndarray, str]:
    """Which members are hawks and which doves, and that in words.

    Unless they are named, they are the personas with the highest and the lowest lean over all arms, or the
    agents if there is only one persona.
    """
    members = fit.design.roster.members.assign(lean=fit.draws.pooled("lean")[:, 0].mean(0))[units.of >= 0]
    lean = members["lean"] - members.groupby("arm")["lean"].transform("mean")
    personas = members["persona"].where(members["persona"] != "")
    means = lean.groupby(personas if personas.nunique() > 1 else members["agent"]).mean()
    sides = means.idxmax() if hawks is None else hawks, means.idxmin() if doves is None else doves
    lists = [[side] if isinstance(side, str) else list(side) for side in sides]
    hawkish, dovish = (named(fit.design, side) & (units.of >= 0) for side in lists)
    if (hawkish & dovish).any() and (hawks is not None or doves is not None):
        raise HawkdoveError("A member is among both hawks= and doves=. Name it in only one.")
    words = f"A gap is the mean vote of {listing(lists[0])} less that of {listing(lists[1])}, in labels."
    return hawkish & ~dovish, dovish & ~hawkish, words


@dataclass(frozen=True, eq=False)
class _Sides:
    """A cell is a unit at one meeting. Its gap is its own seats' mean vote less that of those it faces."""

    own: csr_array
    """``[seat, cell]``"""
    faced: csr_array
    """``[seat, meeting]``"""
    meeting: np.ndarray
    """``[cell]``"""
    overlap: bool
    """Whether its own seats are among the faced ones, and have to be taken out."""
    unit: csr_array
    """``[cell, unit]``"""

    @classmethod
    def of(cls, seats: pd.DataFrame, units: Units, sides: tuple[np.ndarray, np.ndarray] | None) -> Self:
        member, column = seats["member"].to_numpy(), seats["column"].to_numpy()
        own, faced = (side[member] for side in sides or (units.of >= 0,) * 2)
        cells, cell = np.unique([units.of[member], column], axis=1, return_inverse=True)
        return cls(
            summing(np.where(own, cell, -1), cells.shape[1]),
            summing(np.where(faced, column, -1), column.max() + 1),
            cells[1],
            sides is None,
            summing(cells[0], len(units)),
        )

    def gaps(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From votes ``[rerun, seat]``, each unit's mean gap and how many meetings have one."""
        parts = codes.clip(0).astype(float), (codes >= 0).astype(float)
        own = [part @ self.own for part in parts]
        faced = [
            (part @ self.faced)[:, self.meeting] - self.overlap * mine
            for part, mine in zip(parts, own, strict=True)
        ]
        each = ratio(*own) - ratio(*faced)
        count = np.isfinite(each).astype(float) @ self.unit
        return ratio(np.nan_to_num(each) @ self.unit, count), count


def _logged_votes(fit: Posterior, seats: pd.DataFrame) -> list[np.ndarray]:
    """Each seat's opening vote and its latest readable one, as codes ``[1, seat]``."""
    votes, keys = fit.log.votes, ["column", "agent"]
    votes = votes.assign(column=pd.factorize(votes["meeting"])[0], agent=votes["agent"].astype(object))
    moments = votes[votes["round"] == 0], votes.dropna(subset="label").drop_duplicates(keys, keep="last")
    return [seats[keys].merge(rows, "left", keys)["label"].cat.codes.to_numpy()[None] for rows in moments]


def _halves(each: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the repeats, on the first axis, and half the difference between their halves."""
    first, second = (ratio(np.nansum(half, 0), np.isfinite(half).sum(0)) for half in np.split(each, 2))
    return (first + second) / 2, (first - second) / 2


def gaps(
    scenario: Scenario, units: Units, sides: tuple[np.ndarray, np.ndarray] | None, after: bool
) -> dict[str, Measure]:
    """The gaps in simulated reruns of the whole log: between two ``sides``, or each unit and the rest."""
    fit, seats = scenario.fit, seats_on(scenario.baseline.schedule)
    cells = _Sides.of(seats.assign(member=fit.design.pooling.member[seats["role"]]), units, sides)
    seat, column, simulated = seats["seat"].to_numpy(), seats["column"].to_numpy(), []
    for debates in scenario.debates(len(scenario.changed)):
        votes = latest_readable(debates.votes)
        first, last = (cells.gaps(votes[round_][seat, :, column].T)[0] for round_ in (0, -1))
        simulated.append([_halves(each) for each in (first, last, last - first)])
    (first, opened), (last, closed) = (cells.gaps(codes) for codes in _logged_votes(fit, seats))
    logged = (opened, first), (closed, last), (np.minimum(opened, closed), last - first)
    found = {}
    for name, (draws, noise), (count, raw) in zip(
        GAPS, np.transpose(simulated, (1, 2, 0, 3)), logged, strict=True
    ):
        found[name] = Measure(np.where(count > 0, draws, np.nan), count[0], raw[0], noise)
    return found if after else {GAPS[0]: found[GAPS[0]]}
