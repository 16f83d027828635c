"""Finding the tables of a data folder, and reading them with typed columns."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import name_key, refuse
from beliefs.io.dates import to_dates
from beliefs.io.numbers import to_numbers
from beliefs.io.tables import read_table
from beliefs.log import DEFAULT_LABELS

type ColumnType = str | Mapping[str, object]
"""``"text"``, ``"number"``, ``"date"``, or the words that a column allows and what each one means."""

YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
MOVES = {label.casefold(): label for label in DEFAULT_LABELS}
_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".xlsx", ".parquet")
HIGHEST_RATE = 25
"""In percent. The target has never passed 20, and a rate given in basis points is nearly always above this."""


def find_table(folder: Path, name: str, places: tuple[str, ...] = ("",)) -> Path | None:
    """The table called ``name``, in any format that can be read."""
    paths = (folder / place / f"{name}{suffix}" for place in places for suffix in _SUFFIXES)
    return next((path for path in paths if path.is_file()), None)


def find_downloads(folder: Path, name: str, places: tuple[str, ...]) -> list[Path]:
    """Every copy of a table, also under a browser's names for repeated downloads, such as ``UNRATE (1).csv``."""
    pattern = re.compile(rf"{name}(?: ?\(\d+\)|-\d)?(?:{'|'.join(map(re.escape, _SUFFIXES))})", re.IGNORECASE)
    return [
        path
        for place in places
        for path in sorted((folder / place).glob("*"))
        if pattern.fullmatch(path.name)
    ]


def require_table(folder: Path, name: str, places: tuple[str, ...] = ("",)) -> Path:
    """As `find_table`, for a table that must be there."""
    path = find_table(folder, name, places)
    if path is None:
        raise HawkdoveError(f"{folder} has no {name}.csv. Add it, or build a folder with `hawkdove data`.")
    return path


def typed_column(cells: pd.Series, kind: ColumnType, path: Path | str) -> pd.Series:
    """A column of text as its kind."""
    if kind == "text":
        return cells
    if kind == "number":
        return to_numbers(cells, str(path))
    if isinstance(kind, str):
        return to_dates(cells, str(path)).dt.tz_localize(None).dt.normalize().astype("datetime64[us]")
    values = cells.map(name_key, na_action="ignore").map(kind)
    refuse(cells.notna() & values.isna(), cells, str(path), f"is not one of {listing(kind)}.")
    return values


def read_typed_table(
    path: Path, required: Mapping[str, ColumnType], optional: Mapping[str, ColumnType], key: tuple[str, ...]
) -> pd.DataFrame:
    """A typed table, indexed by line, whose ``key`` is filled and unique. Absent columns are empty."""
    kinds = {**required, **optional}
    table = read_table(path, kinds)
    if absent := [name for name in required if name not in table]:
        raise HawkdoveError(f"{path} needs the column {listing(absent)}. It has {listing(table.columns)}.")
    for name, kind in kinds.items():
        cells = table[name] if name in table else pd.Series(None, table.index, "str", name)
        table[name] = typed_column(cells, kind, path)
    for name in key:
        refuse(table[name].isna(), table[name], str(path), "is empty.")
    refuse(table.duplicated(list(key)), table[key[-1]], str(path), "repeats an earlier row. Keep one.")
    return table
