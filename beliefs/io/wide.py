"""Tables with a column per member or per round, turned into one row per vote."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import NOT_AVAILABLE, each, name_key, refuse_errors
from beliefs.io.columns import UNNAMED, column_key
from beliefs.io.files import check_rows
from beliefs.io.scales import direction

_NAME_THEM = "Name the columns of votes with vote_columns= (--vote-columns), as a list or as 'first:last'."
_NO_MEMBER = re.compile(
    r"(?:the|final|actual|real|overall|official|committee|fomc|mpc|council|board|group|policy|rate|vote|votes"
    r"|meeting|decision|decided|outcome|result|majority|consensus|verdict|median|action|answer|correct|winner"
    r"|total|tally|notes?|comments?|remarks?|date|year|source|ground|truth|change|move|direction|unanimous"
    r"|dissents)+"
)
_MAYBE_NO_MEMBER = re.compile(
    r"(?:decision|outcome|result|verdict).+|.+(?:decision|decided|outcome|result|verdict|majority|consensus"
    r"|truth|action|change|move)"
)


def _members(table: pd.DataFrame, others: Collection[str]) -> list[str]:
    """The named columns that are neither in ``others`` nor about the meeting, as ``Final decision`` is."""
    named = [name for name in table.columns if name not in others and not UNNAMED.fullmatch(name)]
    return [name for name in named if not _NO_MEMBER.fullmatch(_letters(name))]


def _letters(name: str) -> str:
    return re.sub(r"\W", "", column_key(name))


def _doubt(name: str, where: str) -> HawkdoveError:
    return HawkdoveError(f"{where}: is {name!r} a member? {_NAME_THEM}")


def check_members(table: pd.DataFrame, others: Collection[str], rates: bool, where: str) -> None:
    """Without known labels, any other column of a wide table would pass for a member."""
    for name in _members(table, others):
        keys = set(map(name_key, table[name].dropna().unique()))
        if keys and (rates or not any(key in NOT_AVAILABLE or direction(key) is not None for key in keys)):
            refuse_errors(table[[name]], where)
            raise _doubt(name, where)


def by_agent(
    table: pd.DataFrame, chosen: list[str] | None, others: Collection[str], labels: Sequence[str], where: str
) -> pd.DataFrame:
    """One row per filled cell of the members' columns, which are ``chosen`` or else found."""
    if chosen is None:
        chosen = _members(table, others)
        doubtful = [name for name in chosen if _MAYBE_NO_MEMBER.fullmatch(_letters(name))]
        if 0 < len(doubtful) < len(chosen):  # "Ann's decision" beside "Bo's decision" is a member
            raise _doubt(doubtful[0], where)
    votes = _stacked(table, chosen, "agent", chosen, where)
    return votes[~_not_available(votes["label"], labels)]


def by_round(
    table: pd.DataFrame, chosen: list[str] | None, others: Collection[str], labels: Sequence[str], where: str
) -> pd.DataFrame:
    """One row per filled cell of the rounds' columns: by default, a numbered set such as ``round_1``."""
    if chosen is None:
        parts = [re.fullmatch(r"(\D*)(\d+)(\D*)", name) for name in table.columns if name not in others]
        numbered = [part for part in parts if part]
        if len({(column_key(part[1]), column_key(part[3])) for part in numbered}) != 1:
            raise HawkdoveError(f"{where} has not one set of numbered columns, one per round. {_NAME_THEM}")
        chosen, numbers = [part[0] for part in numbered], [part[2] for part in numbered]
    else:
        numbers = [str(number) for number in range(len(chosen))]
    votes = _stacked(table, chosen, "round", numbers, where)
    # NA is a missing vote in a round that took place, and padding after the debate's end.
    cast = ~_not_available(votes["label"], labels)
    held = (
        votes.assign(label=cast.array).groupby(["meeting", "round"], dropna=False)["label"].transform("any")
    )
    return votes[held.to_numpy()]


def _not_available(cells: pd.Series, labels: Sequence[str]) -> pd.Series:
    return each(cells, name_key).isin(NOT_AVAILABLE - set(map(name_key, labels)))


def _stacked(
    table: pd.DataFrame, chosen: list[str], role: str, values: list[str], where: str
) -> pd.DataFrame:
    rest = table.drop(columns=chosen)
    if clash := [name for name in (role, "label") if name in rest]:
        raise HawkdoveError(f"{where} has a column {listing(clash)}, so it is not wide. Leave out wide=.")
    if not chosen or "meeting" not in rest:
        raise HawkdoveError(f"{where} needs columns of votes beside 'meeting'. {_NAME_THEM}")
    rows, columns = np.nonzero(table[chosen].notna().to_numpy())
    check_rows(len(rows), where)
    cells = pd.concat([table[name] for name in chosen]).array.take(columns * len(table) + rows)
    return rest.iloc[rows].assign(**{role: pd.array(values, dtype="str").take(columns), "label": cells})
