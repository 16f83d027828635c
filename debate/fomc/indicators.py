"""Unemployment and inflation as they were known on a given day."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import refuse
from beliefs.io.tables import read_table
from debate.fomc import files

SHOWN = 3
"""How many months a briefing shows."""
SERIES = {"unemployment": "UNRATE", "inflation": "CPIAUCSL"}

_OUT_BY = {"UNRATE": 10, "CPIAUCSL": 26}
"""The day of the next month by which a month's figure is out, however the calendar has fallen since 2000."""
_DELAYED = {  # by lapses in federal funding
    "UNRATE": {
        "2013-09": "2013-10-22",
        "2025-09": "2025-11-20",
        "2025-10": "2025-12-16",
        "2025-11": "2025-12-16",
        "2026-01": "2026-02-11",
    },
    "CPIAUCSL": {
        "2013-09": "2013-10-30",
        "2025-10": "2025-12-18",
    },
}
_STALEST = 3
"""By how many months a file may fall short of what was public before it is refused."""
_FIRST_OF_MONTH = (r"(\d\d?)[/.-]0?1[/.-](\d{4})", r"0?1[/.-](\d\d?)[/.-](\d{4})")
_PLACES = ("", "fred", "raw/fred")


@dataclass(frozen=True)
class Reading:
    """One indicator on one day."""

    values: pd.Series
    """Percent, for the latest `SHOWN` months, oldest first. NaN for a month that was never published."""
    revised: bool


def released_by(series: str, month: pd.Period) -> pd.Timestamp:
    """A day by whose morning the figure for ``month`` had certainly been released."""
    usual = (month + 1).start_time + pd.Timedelta(days=_OUT_BY[series] - 1)
    return max(usual, pd.Timestamp(_DELAYED[series].get(str(month), usual)))


def _read(path: Path, column: str) -> tuple[pd.Series, pd.Series]:
    """The days and the values, by line, of a file as FRED or ALFRED writes it."""
    table = read_table(path, ["observation_date", "date", column])
    date = next((name for name in ("observation_date", "date") if name in table), None)
    if date is None or column not in table:
        raise HawkdoveError(
            f"{path} needs the columns 'observation_date' and {column!r}. It has {listing(table.columns)}."
        )
    cells = table[date]
    for spelling in _FIRST_OF_MONTH:  # a spreadsheet's 6/1/2029 is no riddle where every day is a first
        if cells.str.fullmatch(spelling).all():
            cells = cells.str.replace(spelling, lambda found: f"{found[2]}-{found[1]:0>2}-01", regex=True)
    days = files.convert(cells, "date", path)
    refuse(days.isna(), days, str(path), "is empty.")
    return days, files.convert(table[column].mask(table[column] == "."), "number", path)


def read_observations(path: Path, column: str) -> pd.Series:
    """A series by day."""
    days, values = _read(path, column)
    return values.set_axis(pd.DatetimeIndex(days))


def read_series(path: Path, column: str) -> pd.Series:
    """A series by month."""
    days, values = _read(path, column)
    months = days.dt.to_period("M")
    refuse(months.duplicated(), days, str(path), "repeats a month. The series must be monthly.")
    refuse(values <= 0, values, str(path), "must be above zero.")
    return values.set_axis(pd.PeriodIndex(months)).sort_index()


class Indicators:
    """The series of a data folder: vintages where it has them, and FRED's latest files otherwise."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._latest: dict[str, pd.Series] = {}

    @cached_property
    def _vintages(self) -> dict[str, dict[pd.Timestamp, pd.Series]]:
        found: dict[str, dict[pd.Timestamp, pd.Series]] = {series: {} for series in SERIES.values()}
        for place in ("", "vintages", "raw/vintages"):
            for path in sorted((self._folder / place).glob("*.csv")):
                name = re.fullmatch(r"(?:alfred_)?(([A-Z]+)_(\d{8}))", path.stem)
                if name and name[2] in found:
                    found[name[2]][pd.Timestamp(name[3])] = read_series(path, name[1])
        if tidy := files.find(self._folder, "vintages"):
            kinds = {"series": "text", "vintage": "date", "month": "date", "value": "number"}
            table = files.read(tidy, kinds, {}, ("series", "vintage", "month"))
            values = table.set_index(table["month"].dt.to_period("M")).sort_index()
            for (series, day), rows in values.groupby(["series", "vintage"])["value"]:
                found.setdefault(series, {})[day] = rows
        return found

    def on(self, day: pd.Timestamp) -> dict[str, Reading]:
        """Each indicator as it stood on the afternoon of ``day``."""
        return {name: self._reading(series, day) for name, series in SERIES.items()}

    def _reading(self, series: str, day: pd.Timestamp) -> Reading:
        public = day.to_period("M") - 1
        while released_by(series, public) > day:
            public -= 1
        vintages = self._vintages[series]
        dated = max((other for other in vintages if other <= day), default=None)
        if dated is not None:
            known = vintages[dated].loc[: dated.to_period("M") - 1]
            if dated == day or (known.notna().any() and known.last_valid_index() >= public):
                return Reading(_window(series, known, public, day), revised=False)
        if series not in self._latest:
            self._latest[series] = read_series(files.need(self._folder, series, _PLACES), series)
        return Reading(_window(series, self._latest[series].loc[:public], public, day), revised=True)


def _window(series: str, known: pd.Series, public: pd.Period, day: pd.Timestamp) -> pd.Series:
    """The latest months of a series: a rate as it is, a price index as its change over twelve months."""
    if series != "UNRATE":
        known = 100 * (known / known.set_axis(known.index + 12).reindex(known.index) - 1)
    last = known.last_valid_index()
    if last is None or last < public - _STALEST:
        raise HawkdoveError(
            f"{series} has no figures for the months before {day:%Y-%m-%d}. "
            "Download the whole series again, or leave out that meeting."
        )
    return known.reindex(pd.period_range(end=last, periods=SHOWN)).round(1) + 0.0
