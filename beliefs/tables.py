"""The one place that turns a file or a frame into a table of text."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError

type Source = str | Path | pd.DataFrame


def read_table(source: Source, expect: Iterable[str] = ()) -> pd.DataFrame:
    """Read a table as text, with NaN for empty cells. The index holds line numbers."""
    if isinstance(source, pd.DataFrame):
        frame = source.reset_index(drop=not any(source.index.names))
    else:
        suffixes = Path(source).suffixes
        if ".parquet" in suffixes:
            frame = pd.read_parquet(source)
        elif ".xlsx" in suffixes:
            frame = pd.read_excel(source, dtype=str, keep_default_na=False)
        else:
            frame = pd.read_csv(
                source, dtype=str, keep_default_na=False, sep="\t" if ".tsv" in suffixes else ","
            )
    frame = frame.astype("str").replace("", np.nan).dropna(how="all")
    known = {name.casefold(): name for name in expect}
    frame.columns = [known.get(str(name).strip().casefold(), str(name)) for name in frame.columns]
    return frame.set_axis(pd.Index(frame.index + 2, name="line"))


def to_numbers(cells: pd.Series, where: str) -> pd.Series:
    """Text to float64. ``where`` names the file in messages."""
    try:
        return pd.to_numeric(cells).astype(float)
    except ValueError as error:
        raise HawkdoveError(f"{where}: {error}") from None


def to_dates(cells: pd.Series, where: str) -> pd.Series:
    """Text to datetime64. ``where`` names the file in messages."""
    try:
        return pd.to_datetime(cells)
    except ValueError as error:
        raise HawkdoveError(f"{where}: {error}") from None
