"""Reading a series from a file as FRED or ALFRED writes it, or as a spreadsheet saves it again."""

from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import refuse
from beliefs.io.tables import read_table, source_name
from debate.fomc.folder import HIGHEST_RATE, typed_column

PLACES = ("", "fred", "raw/fred")
"""Where in a data folder FRED's files may lie."""
_FIRST_OF_MONTH = (r"(\d\d?)[/.-]0?1[/.-](\d{4})", r"0?1[/.-](\d\d?)[/.-](\d{4})")


def read_daily(source: Path | pd.DataFrame, column: str) -> pd.Series:
    """A series of the target rate, by day."""
    days, values = _read_observations(source, column)
    where = source_name(source)
    refuse(days.duplicated(), days, where, "repeats a day. Keep one row.")
    refuse((values < 0) | (values > HIGHEST_RATE), values, where, "is not a rate in percent, such as 5.25.")
    if days.sort_values().diff().median() > pd.Timedelta(days=1):
        raise HawkdoveError(f"{where} is not daily. Download {column} again without changing its frequency.")
    return values.set_axis(pd.DatetimeIndex(days)).sort_index()


def read_monthly(source: Path | pd.DataFrame, column: str) -> pd.Series:
    """A series by month."""
    days, values = _read_observations(source, column)
    months, where = days.dt.to_period("M"), source_name(source)
    refuse(months.duplicated(), days, where, "repeats a month. The series must be monthly.")
    refuse(values <= 0, values, where, "must be above zero.")
    if days.sort_values().diff().median() > pd.Timedelta(days=62):
        raise HawkdoveError(
            f"{where} is not monthly. Download {column} again without changing its frequency."
        )
    return values.set_axis(pd.PeriodIndex(months)).sort_index()


def _read_observations(source: Path | pd.DataFrame, column: str) -> tuple[pd.Series, pd.Series]:
    """The days and the values, by line."""
    table, where = read_table(source, ["observation_date", "date", column]), source_name(source)
    date = next((name for name in ("observation_date", "date") if name in table), None)
    if date is None or column not in table:
        raise HawkdoveError(
            f"{where} needs the columns 'observation_date' and {column!r}. It has {listing(table.columns)}."
        )
    cells = table[date]
    for spelling in _FIRST_OF_MONTH:  # a spreadsheet's 6/1/2029 is no riddle where every day is a first
        if cells.str.fullmatch(spelling).all():
            cells = cells.str.replace(spelling, lambda found: f"{found[2]}-{found[1]:0>2}-01", regex=True)
    days = typed_column(cells, "date", where)
    refuse(days.isna(), days, where, "is empty.")
    values = typed_column(table[column].mask(table[column] == "."), "number", where)
    if values.isna().all():
        raise HawkdoveError(f"{where} holds no value of {column}. Download the whole series again.")
    return days, values
