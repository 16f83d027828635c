"""From a user's table to one row per vote, under our column names."""

from collections.abc import Collection, Iterable, Mapping, Sequence

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.cells import NOT_AVAILABLE, each, name_key
from beliefs.io.columns import UNNAMED, Columns, column_key, find_column, named_columns
from beliefs.io.dates import iso_if_dates
from beliefs.io.rates import chain_rates
from beliefs.io.wide import by_agent, by_round
from beliefs.log import COLUMNS, DEFAULT_LABELS

_NEEDS = {None: ("meeting", "agent", "label"), "agents": ("meeting",), "rounds": ("meeting", "agent")}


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
    if wide not in _NEEDS or (vote_columns is not None and wide is None):
        raise HawkdoveError("Say what each column of votes stands for: wide='agents' or wide='rounds'.")
    chosen = None if vote_columns is None else named_columns(table, vote_columns, where)
    votes = _renamed(table, columns, where)
    if wide == "rounds" and anonymous and "agent" not in votes and "meeting" in votes:
        votes["agent"] = "seat " + (votes.groupby("meeting").cumcount() + 1).astype("str")
    _require(votes, _NEEDS[wide], where)
    for name in votes.columns.intersection(["meeting", "case"]):
        votes[name] = iso_if_dates(votes[name])
    if isinstance(rate_before, str):
        votes["rate_before"] = table[find_column(table, rate_before, where)]
    elif rate_before is not None:
        if keep:
            raise HawkdoveError(
                "With where=, the meeting before may be left out: name a column of rate_before."
            )
        votes["rate_before"] = chain_rates(votes, float(rate_before), where)
    if wide is not None:
        if wide == "agents" and chosen is None and (rate_before is not None or labels is None):
            _check_members(votes, rate_before is not None, keep, where)
        others = {*COLUMNS, *keep, "rate_before", rate_before if isinstance(rate_before, str) else ""}
        chosen = chosen and [name for name in chosen if name in votes and name not in others]
        stack = by_agent if wide == "agents" else by_round
        votes = stack(votes, chosen, others, labels or (), where)
    return _kept(votes, keep, columns, where)


def _check_members(table: pd.DataFrame, rates: bool, keep: Collection[str], where: str) -> None:
    """Without known labels, any other column of a wide table would pass for a member."""
    default = {*map(name_key, DEFAULT_LABELS), *NOT_AVAILABLE}
    for name in table.columns.difference([*COLUMNS, *keep], sort=False):
        keys = set(map(name_key, table[name].dropna().unique()))
        if keys and not UNNAMED.fullmatch(name) and (rates or not keys & default):
            raise HawkdoveError(
                f"{where}: is {name!r} a member? Name the columns of votes with vote_columns= "
                "(--vote-columns), as a list or as 'first:last'."
            )


def _renamed(table: pd.DataFrame, columns: Columns, where: str) -> pd.DataFrame:
    found = {ours: find_column(table, theirs, where) for ours, theirs in columns.items() if theirs}
    votes = table.drop(columns=[*columns, *found.values()], errors="ignore")
    votes = votes.assign(**{ours: table[theirs] for ours, theirs in found.items()})
    optional = votes.columns.intersection(COLUMNS).difference([*_NEEDS[None], "heard"])
    unfilled = [name for name in optional if votes[name].dropna().isin(["NA", "NaN", "nan", "NULL"]).all()]
    return votes.drop(columns=unfilled)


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
        keys = each(cells, name_key).fillna("")
        asked = pd.Series(list(map(name_key, values)), dtype="str")
        asked = asked.where(asked.isin(keys), iso_if_dates(asked))
        for position in np.flatnonzero(~asked.isin(keys))[:1]:
            raise unknown(f"{name} in {where},", values[position], cells.dropna().unique())
        votes = votes[keys.isin(asked).to_numpy()]
    return votes
