"""Whose traits are fitted, and how they are pooled."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from scipy.linalg import block_diag, helmert

from beliefs.errors import HawkdoveError, unknown
from beliefs.log import Log

ANYONE = "anyone"
"""The one member of an anonymous log that has no personas."""
MOST_LEANS = 2000


class Pooling(NamedTuple):
    """The roster as the model sees it."""

    basis: np.ndarray
    """``[member, contrast]``: orthonormal deviations from each arm's mean, independent under the prior."""
    between: np.ndarray
    """``[contrast]``: a contrast's prior variance is between·τ²(personas) + τ²(agents)."""
    arm: np.ndarray
    """``[member]``"""
    arm_basis: np.ndarray
    """``[arm, arm − 1]``: orthonormal deviations from the mean of all arms."""
    persona: np.ndarray
    """``[member]``"""
    persona_basis: np.ndarray
    member: np.ndarray
    """``[spell]``. A spell is a member in one period; without drift, each member has one."""
    drift_basis: np.ndarray
    """``[spell, contrast]``: deviations from each member's own mean, scaled to a drift of 1."""


def contrasts(size: int) -> np.ndarray:
    """``[size, size − 1]``: an orthonormal basis of the vectors that sum to zero."""
    return helmert(size).T.reshape(size, size - 1)


def _centred_axes(covariance: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The principal variances and axes of a Gaussian vector's deviations from its own mean."""
    basis = contrasts(len(covariance))
    variances, axes = np.linalg.eigh(basis.T @ covariance @ basis)
    return np.maximum(variances, 0), basis @ axes


def _periods(log: Log, drift: str) -> np.ndarray:
    """Each row's period: the year of its meeting for ``"smooth"``, else the value in the column so named."""
    votes = log.votes
    if drift != "smooth":
        if drift not in votes:
            raise unknown("drift", drift, ["smooth", *votes.columns])
        if votes[drift].isna().any():
            raise HawkdoveError(f"The column {drift!r} has empty cells. Give every vote a period.")
        return votes[drift].astype(str).str.removesuffix(".0").to_numpy()
    years = votes["meeting"].str.extract(r"(?<!\d)((?:18|19|20)\d\d)(?!\d)", expand=False)
    if years.isna().any():
        name = votes["meeting"][years.isna()].iloc[0]
        raise HawkdoveError(
            f"Smooth drift needs dated meetings, not {name!r}. Name a column of periods instead."
        )
    return years.to_numpy()


@dataclass(frozen=True, eq=False)
class Roster:
    """The members of a log: its agents in each arm, or its personas if seats are anonymous."""

    members: pd.DataFrame
    """``arm``, ``agent``, ``persona`` (empty text for none) and the number of readable ``votes``."""
    spells: pd.DataFrame
    """``member`` and ``period``."""
    spell: np.ndarray
    """Each row's spell."""
    smooth: bool

    @classmethod
    def of(cls, log: Log, drift: str | None = None) -> Self:
        """List the members by arm, each in order of first appearance."""
        votes = log.votes
        rows = votes.reindex(columns=["arm", "agent", "persona"]).astype(object).fillna("").astype(str)
        if log.anonymous:
            rows["agent"] = rows["persona"].replace("", ANYONE)
        rows["votes"] = votes["label"].notna()
        grouped = rows.groupby(["arm", "agent"], sort=False)
        members = grouped.agg(persona=("persona", "max"), votes=("votes", "sum")).reset_index()
        order = np.argsort(pd.factorize(members["arm"])[0], kind="stable")
        member = np.argsort(order)[grouped.ngroup().to_numpy()]
        periods = pd.DataFrame({"member": member, "period": _periods(log, drift) if drift else ""})
        by_spell = periods.groupby(["member", "period"])
        spells = by_spell.size().index.to_frame(index=False)
        if len(spells) > MOST_LEANS:
            raise HawkdoveError(
                f"This fit would have {len(spells):,} leans, and the limit is {MOST_LEANS:,}. If seats are new "
                "people at each meeting, read the log with anonymous=True; with drift, use fewer periods."
            )
        members = members.iloc[order].reset_index(drop=True)
        return cls(members, spells, by_spell.ngroup().to_numpy(), drift == "smooth")

    @property
    def member(self) -> np.ndarray:
        """Each row's member."""
        return self.spells["member"].to_numpy()[self.spell]

    @property
    def arms(self) -> list[str]:
        """The arms' names; one empty name if the log has none."""
        return list(self.members["arm"].unique())

    @property
    def index(self) -> pd.Index:
        """The members' names, under their arms if there are several."""
        return self.members.set_index(["arm", "agent"] if len(self.arms) > 1 else "agent").index

    def pooling(self) -> Pooling:
        """The bases in which the pooled traits are sampled."""
        axes = []
        for _, members in self.members.groupby("arm", sort=False):
            persona = members["persona"].to_numpy()
            axes.append(_centred_axes((persona[:, None] == persona).astype(float)))
        drifts = []
        for _, periods in self.spells.groupby("member")["period"]:
            time = periods.astype(int).to_numpy() if self.smooth else np.arange(len(periods))
            apart = np.abs(time[:, None] - time)
            variances, walk = _centred_axes(-(apart if self.smooth else apart > 0).astype(float) / 2)
            drifts.append(walk * np.sqrt(variances))
        persona, personas = pd.factorize(self.members["persona"])
        return Pooling(
            basis=block_diag(*(basis for _, basis in axes)),
            between=np.concatenate([variances for variances, _ in axes]),
            arm=pd.factorize(self.members["arm"])[0],
            arm_basis=contrasts(len(self.arms)),
            persona=persona,
            persona_basis=contrasts(len(personas)),
            member=self.spells["member"].to_numpy(),
            drift_basis=block_diag(*drifts),
        )
