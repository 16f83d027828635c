"""Finding and checking the files of a data folder."""

from collections.abc import Mapping
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
import pydantic

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import name_key, refuse
from beliefs.io.dates import to_dates
from beliefs.io.numbers import to_numbers
from beliefs.io.tables import read_table
from beliefs.log import DEFAULT_LABELS

type Kind = str | Mapping[str, object]
"""``"text"``, ``"number"``, ``"date"``, or the words that a column allows and what each one means."""

YES_NO = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
MOVES = {label.casefold(): label for label in DEFAULT_LABELS}
_SUFFIXES = (".csv", ".csv.gz", ".tsv", ".xlsx", ".parquet")
RECORD = "hawkdove-data.json"


class Record(pydantic.BaseModel):
    """What `build` notes about a folder."""

    format: Literal[1] = 1
    digests: dict[str, list[str]] = {}
    """The SHA-256 of each table that it wrote, so that it never overwrites anybody's own work."""
    gaps: list[str] = []


def record(folder: Path) -> Record:
    """The record of a built folder; an empty one for any other."""
    path = folder / RECORD
    try:
        return Record.model_validate_json(path.read_bytes()) if path.exists() else Record()
    except pydantic.ValidationError:
        raise HawkdoveError(
            f"{path} is damaged or from a newer hawkdove. Upgrade, or build into a new folder."
        ) from None


def move(change_bp: pd.Series) -> pd.Series:
    """Lower, Hold or Raise for each change, and empty where it is."""
    return np.sign(change_bp).map(dict(enumerate(DEFAULT_LABELS, start=-1))).astype("str")


def find(folder: Path, name: str, places: tuple[str, ...] = ("",)) -> Path | None:
    """The table called ``name``, in any format that can be read."""
    paths = (folder / place / f"{name}{suffix}" for place in places for suffix in _SUFFIXES)
    return next((path for path in paths if path.is_file()), None)


def need(folder: Path, name: str, places: tuple[str, ...] = ("",)) -> Path:
    """As `find`, for a table that must be there."""
    path = find(folder, name, places)
    if path is None:
        raise HawkdoveError(f"{folder} has no {name}.csv. Add it, or build a folder with `hawkdove data`.")
    return path


def convert(cells: pd.Series, kind: Kind, path: Path) -> pd.Series:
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


def read(
    path: Path, required: Mapping[str, Kind], optional: Mapping[str, Kind], key: tuple[str, ...]
) -> pd.DataFrame:
    """A typed table, indexed by line, whose ``key`` is filled and unique. Absent columns are empty."""
    kinds = {**required, **optional}
    table = read_table(path, kinds)
    if absent := [name for name in required if name not in table]:
        raise HawkdoveError(f"{path} needs the column {listing(absent)}. It has {listing(table.columns)}.")
    for name, kind in kinds.items():
        cells = table[name] if name in table else pd.Series(None, table.index, "str", name)
        table[name] = convert(cells, kind, path)
    for name in key:
        refuse(table[name].isna(), table[name], str(path), "is empty.")
    refuse(table.duplicated(list(key)), table[key[-1]], str(path), "repeats an earlier row. Keep one.")
    return table
