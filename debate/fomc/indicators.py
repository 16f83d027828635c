"""Unemployment and inflation as they were known on a given day."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from debate.fomc.folder import find_table, read_typed_table, require_table
from debate.fomc.series import PLACES, read_monthly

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
_WHY_BLANK = {"2025-10": ", as no survey was taken during a lapse in federal funding"}
_STALEST = 3
"""By how many months a file may fall short of what was public before it is refused. Fewer would refuse
files during a lapse in funding; more would pass off old figures as the latest."""


@dataclass(frozen=True)
class Indicator:
    """One indicator on one day."""

    values: pd.Series
    """Percent, for the latest `SHOWN` months, oldest first. NaN for a month that has no figure."""
    revised: bool
    blank_year_before: tuple[pd.Period, ...] = ()
    """Published months whose price index a year before is blank. Their change is an estimate, or NaN."""


def released_by(series: str, month: pd.Period) -> pd.Timestamp:
    """A day by whose morning the figure for ``month`` had certainly been released."""
    usual = (month + 1).start_time + pd.Timedelta(days=_OUT_BY[series] - 1)
    return max(usual, pd.Timestamp(_DELAYED[series].get(str(month), usual)))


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
                    found[name[2]][pd.Timestamp(name[3])] = read_monthly(path, name[1])
        if tidy := find_table(self._folder, "vintages"):
            kinds = {"series": "text", "vintage": "date", "month": "date", "value": "number"}
            table = read_typed_table(tidy, kinds, {}, ("series", "vintage", "month"))
            values = table.set_index(table["month"].dt.to_period("M")).sort_index()
            for (series, day), rows in values.groupby(["series", "vintage"])["value"]:
                found.setdefault(series, {})[day] = rows
        return found

    def on(self, day: pd.Timestamp) -> dict[str, Indicator]:
        """Each indicator as it stood on the afternoon of ``day``."""
        return {name: self._reading(series, day) for name, series in SERIES.items()}

    def _reading(self, series: str, day: pd.Timestamp) -> Indicator:
        public = day.to_period("M") - 1
        while released_by(series, public) > day:
            public -= 1
        vintages = self._vintages[series]
        dated = max((other for other in vintages if other <= day), default=None)
        if dated is not None:
            known = vintages[dated].loc[: dated.to_period("M") - 1]
            if dated == day or (known.notna().any() and known.last_valid_index() >= public):
                return _latest_months(series, known, public, day, revised=False)
        if series not in self._latest:
            self._latest[series] = read_monthly(require_table(self._folder, series, PLACES), series)
        return _latest_months(series, self._latest[series].loc[:public], public, day, revised=True)


def _latest_months(
    series: str, known: pd.Series, public: pd.Period, day: pd.Timestamp, revised: bool
) -> Indicator:
    """A rate as it is, and a price index as its change over twelve months."""
    last = known.last_valid_index()
    if last is None or last < public - _STALEST:
        raise HawkdoveError(
            f"{series} has no figures for the months before {day:%Y-%m-%d}. "
            "Download the whole series again, or leave out that meeting."
        )
    months = pd.period_range(end=last, periods=SHOWN)
    values, blank = known.reindex(months), ()
    if series == SERIES["inflation"]:
        blank = tuple(months[values.notna().to_numpy() & known.reindex(months - 12).isna().to_numpy()])
        values = 100 * (values / _interpolated(known, months - 12) - 1)
    if values.isna().all():
        raise HawkdoveError(
            f"{series} has no figures for {months[0] - 12} to {last - 12}, which the 12-month change before "
            f"{day:%Y-%m-%d} needs. Download the whole series again, or leave out that meeting."
        )
    return Indicator(values.round(1) + 0.0, revised, blank)


def _interpolated(index: pd.Series, months: pd.PeriodIndex) -> np.ndarray:
    """A price index in these months. A single blank month is the geometric mean of its two neighbours."""
    before, own, after = (index.reindex(months + step).to_numpy() for step in (-1, 0, 1))
    return np.where(np.isnan(own), np.sqrt(before * after), own)


def blank_month_notes(series: str, values: pd.Series, first: pd.Timestamp, last: pd.Timestamp) -> list[str]:
    """What the blank months of a series mean for the briefings from ``first`` to ``last``."""
    prices = series == SERIES["inflation"]
    earliest = max(values.first_valid_index(), first.to_period("M") - SHOWN - 1 - 12 * prices)
    shown = values.reindex(pd.period_range(earliest, min(values.last_valid_index(), last.to_period("M"))))
    return [
        f"{series} is blank for {month}{_WHY_BLANK.get(str(month), '')}. Briefings say so."
        + f" The 12-month change of {month + 12} needs that month, so it is estimated from the months on either "
        "side where both are there, and marked." * prices
        for month in shown.index[shown.isna()]
    ]
