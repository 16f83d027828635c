"""Who hears whom in a simulated debate, as an adjacency array ``[round, listener, speaker, meeting]``."""

import numpy as np
import pandas as pd

from beliefs.encode import links
from beliefs.log import Log

NOBODY, EVERYONE, UNKNOWN = -1, -2, -3
"""Stand beside the numbers of the distinct cells of ``heard``."""


def _sources(log: Log) -> tuple[pd.DataFrame, np.ndarray]:
    """Per row its ``cell``, and the ``usual`` one of its agent. Also the pairs of cell and agent, as one number."""
    votes = log.votes.reindex(columns=["meeting", "round", "turn", "agent", "arm", "heard"])
    (row, speaker), by_meeting = links(log), votes.groupby("meeting", sort=False)
    cell, arm = pd.factorize(votes["heard"])[0], pd.factorize(votes["arm"])[0]
    pairs = np.unique(cell[row] * votes["agent"].nunique() + speaker)
    cell[np.bincount(row, minlength=len(votes)) == by_meeting["agent"].transform("nunique") - 1] = EVERYONE
    # Those who open a meeting have nobody to hear, whatever the network is.
    cell[(votes["round"] == 0) & ~(votes["turn"] > by_meeting["turn"].transform("first"))] = UNKNOWN
    rows = pd.DataFrame({"cell": cell, "arm": arm, "agent": votes["agent"]})
    known = rows[cell != UNKNOWN]
    commonest = (
        known[votes["round"][known.index] > 0].value_counts().reset_index().drop_duplicates(["arm", "agent"])
    )
    deaf = (known["cell"] == NOBODY).groupby(known["arm"]).all().reindex(arm, fill_value=False).to_numpy()
    usual = rows[["arm", "agent"]].merge(commonest, "left")["cell"]
    return rows.assign(
        usual=np.where(usual.isna(), np.where(deaf, NOBODY, EVERYONE), usual).astype(int)
    ), pairs


def logged_network(
    log: Log, rows: np.ndarray, places: tuple[np.ndarray, ...], agents: np.ndarray, rounds: int
) -> np.ndarray:
    """The network of these rows, whose ``places`` are their round, seat and meeting among ``agents``.

    In a round that it did not reach, a member hears whom it last heard at that meeting, or else whom it most
    often heard in its arm.
    """
    sources, pairs = _sources(log)
    cells, usual = np.full((rounds, *agents.shape), UNKNOWN), np.full(agents.shape, NOBODY)
    cells[places], usual[places[1:]] = sources[["cell", "usual"]].to_numpy()[rows].T
    for round_ in range(1, rounds):
        usual = cells[round_] = np.where(cells[round_] == UNKNOWN, usual, cells[round_])
    cells[0] = np.where(cells[0] == UNKNOWN, cells[1] if rounds > 1 else usual, cells[0])
    named = np.isin(cells[:, :, None] * log.votes["agent"].nunique() + agents, pairs)
    return (named | (cells == EVERYONE)[:, :, None]) & colleagues(agents)


def colleagues(agents: np.ndarray) -> np.ndarray:
    """``[listener, speaker, meeting]``: the pairs of different seats that are both taken."""
    return (agents >= 0)[:, None] & (agents >= 0) & ~np.eye(len(agents), dtype=bool)[..., None]


def audible(agents: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The links that can carry a vote: in the opening round, only those from an earlier speaker."""
    opening = (np.arange(len(turn)) == 0)[:, None, None, None]
    return colleagues(agents) & (~opening | ((turn[0] >= 0) & (turn[0] < turn[0][:, None])))


def joined(hears: np.ndarray, seat: int) -> np.ndarray:
    """With a newcomer, who hears all and is heard by all who hear anyone. Where nobody does, nor does it."""
    hears, listens = hears.copy(), hears.any(2)
    hears[:, :, seat], hears[:, seat] = listens, listens.any(1, keepdims=True)
    hears[:, seat, seat] = False
    return hears
