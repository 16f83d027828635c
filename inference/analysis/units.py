"""Whom a study's rows are about: agents, personas or arms."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self, get_args

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from beliefs.errors import HawkdoveError, listing, unknown
from inference.model.design import Design

By = Literal["agent", "persona", "arm"]
type Names = Iterable[str] | str

CONFEDERATE = "Confederate"
"""The persona that a run gives its scripted members."""


class Measure(NamedTuple):
    """One quantity for every unit. Its arrays end in the unit, and are empty where it is undefined."""

    draws: np.ndarray
    """``[draw, unit]``"""
    seen: np.ndarray
    """How many logged votes, or meetings, show it."""
    raw: np.ndarray
    """What those give without a model."""
    noise: np.ndarray | None = None
    """``[draw, unit]``: if the draws are simulated, errors of the size of their own."""


def named(design: Design, names: Names) -> np.ndarray:
    """Which members have one of these names, or personas."""
    members, names = design.roster.members, [names] if isinstance(names, str) else list(names)
    known = [*members["agent"].unique(), *filter(None, members["persona"].unique())]
    for name in names:
        if name not in known:
            raise unknown("agent or persona", name, known)
    return (members["agent"].isin(names) | members["persona"].isin(names)).to_numpy()


def summing(groups: np.ndarray, size: int, weights: np.ndarray | float = 1.0) -> csr_array:
    """``[item, group]``: multiplying by it adds the items up by group. Items of group −1 are left out."""
    items = np.flatnonzero(groups >= 0)
    values = np.broadcast_to(weights, groups.shape)[items].astype(float)
    return csr_array((values, (items, groups[items])), (len(groups), size))


def ratio(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Means, empty where there is nothing to average."""
    return totals / np.where(counts > 0, counts, np.nan)


@dataclass(frozen=True, eq=False)
class Units:
    """The members of a fit, grouped."""

    by: By
    index: pd.Index
    of: np.ndarray
    """``[member]``: its unit, or −1 if it is left out."""
    note: str | None

    @classmethod
    def group(cls, design: Design, by: By | None, exclude: Names | None) -> Self:
        """By default by arm if there are several, else by agent, and without confederates."""
        members, several = design.roster.members, len(design.roster.arms) > 1
        by = by or ("arm" if several else "agent")
        if by not in get_args(By):
            raise unknown("grouping", by, get_args(By))
        if by == "persona" and (members["persona"] == "").all():
            raise HawkdoveError("The log has no personas. Use by='agent'.")
        out = members["persona"].eq(CONFEDERATE).to_numpy() if exclude is None else named(design, exclude)
        if out.all():
            raise HawkdoveError("Every member is left out. Name fewer with exclude=.")
        names = members.assign(
            arm=members["arm"].replace("", "all"), persona=members["persona"].replace("", "none")
        )
        of, index = (
            np.full(len(members), -1),
            names.set_index(["arm", by] if several and by != "arm" else by).index,
        )
        of[~out] = index[~out].factorize()[0]
        note = f"Left out: {listing(members['agent'][out].unique())}." if out.any() else None
        return cls(by, index[~out].unique(), of, note)

    def __len__(self) -> int:
        return len(self.index)
