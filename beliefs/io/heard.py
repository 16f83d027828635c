"""The column ``heard``: whose latest votes each agent saw."""

import functools

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import NOT_AVAILABLE, list_items, person_key, place, refuse


def to_heard(votes: pd.DataFrame, where: str) -> pd.Series:
    """Each row's peers in the log's spelling, joined by ``|``, and NaN where it heard nobody."""
    agents, names = pd.factorize(votes["agent"])
    problem = "cannot hold '|' in a log with the column 'heard'. Rename the agent."
    refuse(names.str.contains("|", regex=False)[agents], votes["agent"], where, problem)
    key = functools.cache(person_key)
    known = {key(name): code for code, name in enumerate(names)}
    cells, distinct = pd.factorize(votes["heard"].fillna(""))
    listed = [list_items(cell, known, key) for cell in distinct]
    nobody = {*map(key, NOT_AVAILABLE), ""} - set(known)
    listed = [[name for name in items if key(name) not in nobody] for items in listed]
    peers = [[known.get(key(name), -1) for name in items] for items in listed]
    _check_seated(votes, agents, cells, peers, listed, where)
    rows, pairs = pd.factorize(cells * len(names) + agents)
    spelt = names.tolist()
    joined = [
        "|".join(spelt[peer] for peer in dict.fromkeys(peers[cell]) if peer != own) or None
        for cell, own in zip(*np.divmod(pairs, len(names)), strict=True)
    ]
    return pd.Series(pd.array(joined, dtype="str").take(rows), index=votes.index, name="heard")


def _check_seated(
    votes: pd.DataFrame,
    agents: np.ndarray,
    cells: np.ndarray,
    peers: list[list[int]],
    listed: list[list[str]],
    where: str,
) -> None:
    """Refuse a name that has no row at its meeting. ``cells`` points into ``peers`` and ``listed``."""
    meetings, size = pd.factorize(votes["meeting"])[0], agents.max() + 1
    sizes = np.array([len(codes) for codes in peers])
    flat = np.array([code for codes in peers for code in codes], np.int64)
    rows = np.flatnonzero(~pd.Series(meetings * len(peers) + cells).duplicated())
    counts = sizes[cells[rows]]
    item = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    rows = np.repeat(rows, counts)
    named = flat[(sizes.cumsum() - sizes)[cells[rows]] + item]
    absent = (named < 0) | ~np.isin(meetings[rows] * size + named, meetings * size + agents)
    for at in np.flatnonzero(absent)[:1]:
        row = rows[at]
        raise HawkdoveError(
            f"{place(votes, row, where)}: 'heard' names {listed[cells[row]][item[at]][:80]!r}, who does not "
            f"sit at meeting {votes['meeting'].iloc[row]!r}. Separate the names by '|' and spell them as in "
            "'agent', or pass columns={'heard': None} (--column heard=) to ignore the column."
        )
