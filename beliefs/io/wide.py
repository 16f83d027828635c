"""Tables with a column per member or per round, turned into one row per vote."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import NOT_AVAILABLE, each, name_key
from beliefs.io.columns import UNNAMED, column_key
from beliefs.io.files import check_rows

_NAME_THEM = "Name the columns of votes with vote_columns= (--vote-columns), as a list or as 'first:last'."


def by_agent(
    table: pd.DataFrame, chosen: list[str] | None, others: Collection[str], labels: Sequence[str], where: str
) -> pd.DataFrame:
    """One row per filled cell of the members' columns: by default, all that are not in ``others``."""
    if chosen is None:
        chosen = [name for name in table.columns if name not in others and not UNNAMED.fullmatch(name)]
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
    held = cast.groupby([votes["meeting"].array, votes["round"].array], dropna=False).transform("any")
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
