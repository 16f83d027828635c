"""From a user's table to one row per vote, under our column names."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.cells import EMPTY_MARKS, each, name_key, person_key, refuse_errors
from beliefs.io.columns import Columns, column_key, find_column, named_columns
from beliefs.io.dates import iso_if_dates
from beliefs.io.rates import chain_rates
from beliefs.io.wide import by_agent, by_round, check_members
from beliefs.log import COLUMNS

NEEDS = {None: ("meeting", "agent", "label"), "agents": ("meeting",), "rounds": ("meeting", "agent")}
"""The columns that a table must have, for each value of ``wide``."""


def long_table(
    table: pd.DataFrame,
    where: str,
    columns: Columns,
    keep: Mapping[str, object],
    labels: tuple[str, ...] | None,
    anonymous: bool,
    wide: str | None,
    vote_columns: Sequence[str] | None,
    rate_before: str | float | None,
) -> pd.DataFrame:
    """The rows that are wanted, one per vote and under our names, still as text."""
    if wide not in NEEDS or (vote_columns is not None and wide is None):
        raise HawkdoveError("Say what each column of votes stands for: wide='agents' or wide='rounds'.")
    chosen = None if vote_columns is None else named_columns(table, vote_columns, where)
    votes = _renamed(table, columns, where)
    if wide == "rounds" and anonymous and "agent" not in votes and "meeting" in votes:
        votes["agent"] = "seat " + (votes.groupby("meeting").cumcount() + 1).astype("str")
    _require(votes, NEEDS[wide], where)
    for name in votes.columns.intersection(["meeting", "case"]):
        votes[name] = iso_if_dates(votes[name], where)
    if isinstance(rate_before, str):
        votes["rate_before"] = table[find_column(table, rate_before, where)]
    elif rate_before is not None:
        if keep:
            raise HawkdoveError(
                "With where=, the meeting before may be left out: name a column of rate_before."
            )
        votes["rate_before"] = chain_rates(votes, float(rate_before), where)
    if wide is not None:
        others = {*COLUMNS, *keep, "rate_before", rate_before if isinstance(rate_before, str) else ""}
        if wide == "agents" and chosen is None and (rate_before is not None or labels is None):
            check_members(votes, others, rate_before is not None, where)
        chosen = chosen and [name for name in chosen if name in votes and name not in others]
        stack = by_agent if wide == "agents" else by_round
        votes = stack(votes, chosen, others, labels or (), where)
    votes = _kept(votes, keep, columns, where)
    refuse_errors(votes[votes.columns.intersection([*COLUMNS, "rate_before"])], where)
    return votes


def _renamed(table: pd.DataFrame, columns: Columns, where: str) -> pd.DataFrame:
    found = {ours: find_column(table, theirs, where) for ours, theirs in columns.items() if theirs}
    votes = table.drop(columns=[*columns, *found.values()], errors="ignore")
    votes = votes.assign(**{ours: table[theirs] for ours, theirs in found.items()})
    optional = votes.columns.intersection(COLUMNS).difference([*NEEDS[None], "heard"])
    # An arm or a persona may be called None, but meetings must never come to share such a case.
    marks = {"case": (*EMPTY_MARKS, "None", "null", "NaT")}
    marked = {name: votes[name].isin(marks.get(name, EMPTY_MARKS)) for name in optional}
    unfilled = [name for name in optional if (marked[name] | votes[name].isna()).all()]
    names = optional.difference(["truth"])  # there, as among the votes, NA may be a label
    emptied = {name: votes[name].mask(marked[name]) for name in names if marked[name].any()}
    return votes.assign(**emptied).drop(columns=unfilled)


def _require(votes: pd.DataFrame, names: Iterable[str], where: str) -> None:
    if missing := [name for name in names if name not in votes]:
        raise HawkdoveError(
            f"{where} has no column {listing(missing)}. It has {listing(votes.columns, 12)}. "
            f"Name yours with columns={{{missing[0]!r}: ...}} (--column {missing[0]}=...). "
            "For a column per member or per round, pass wide= (--wide)."
        )
    if votes.empty:
        raise HawkdoveError(f"{where} has no votes below its header.")


def _kept(votes: pd.DataFrame, keep: Mapping[str, object], columns: Columns, where: str) -> pd.DataFrame:
    ours = {column_key(theirs): name for name, theirs in columns.items() if theirs}
    for name, wanted in keep.items():
        cells = votes[find_column(votes, name if name in votes else ours.get(column_key(name), name), where)]
        values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]  # type: ignore[call-overload]
        key = person_key if cells.name in ("agent", "persona", "arm") else name_key
        keys = each(cells, key).fillna("")
        asked = pd.Series(list(map(key, values)), dtype="str")
        asked = asked.where(asked.isin(keys), iso_if_dates(asked))
        for position in np.flatnonzero(~asked.isin(keys))[:1]:
            raise unknown(f"{name} in {where},", values[position], cells.dropna().unique())
        votes = votes[keys.isin(asked).to_numpy()]
    return votes
