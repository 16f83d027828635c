"""The names of a table's columns."""

import re
from collections.abc import Mapping, Sequence

import pandas as pd

from beliefs.errors import unknown
from beliefs.io.cells import name_key

type Columns = Mapping[str, str | None]
"""Our names for columns, to the user's."""

UNNAMED = re.compile(r"column [A-Z]+")
"""The names that columns without a header get, after their letters in a spreadsheet."""


def column_key(name: object) -> str:
    """What the spellings of one header share."""
    return re.sub(r"[\s_-]", "", name_key(name))


def column_letters(position: int) -> str:
    """A spreadsheet's name for a column, counted from 0."""
    return (column_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def find_column(table: pd.DataFrame, name: object, where: str) -> str:
    """The table's spelling of a column's name."""
    if name in table.columns:
        return str(name)
    for column in table.columns:
        if column_key(column) == column_key(name):
            return column
    raise unknown(f"column of {where},", name, table.columns)


def named_columns(table: pd.DataFrame, names: Sequence[str], where: str) -> list[str]:
    """The columns that a list of names and ``first:last`` ranges stands for."""
    chosen: list[str] = []
    for name in names:
        ends = [name] if name in table.columns else str(name).split(":", 1)
        at = [table.columns.get_loc(find_column(table, end, where)) for end in ends]
        chosen += list(table.columns[min(at) : max(at) + 1])
    return list(dict.fromkeys(chosen))
