"""FRED's series and ALFRED's vintages: from the API, the web sites, or files that are already on disk."""

import os
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import pandas as pd
import pydantic

from beliefs.errors import HawkdoveError
from debate.fomc import series
from debate.fomc.download.sites import Progress, Site, SiteError, UnusablePage
from debate.fomc.folder import find_downloads

type Route = tuple[Site, str, Callable[[Path], pd.Series]]
"""A site, a link on it, and the reader of its reply."""

KEY_VARIABLE = "FRED_API_KEY"
_TARGETS = ("DFEDTAR", "DFEDTARL", "DFEDTARU")
_MONTHS_KEPT = 24
"""Of each vintage. A briefing needs up to 18, and more would only make the replies longer."""


def api_key_from_environment() -> str:
    """The user's key, or an empty text."""
    key = os.environ.get(KEY_VARIABLE, "").strip()
    if key and not re.fullmatch(r"[\w-]{8,}", key, re.ASCII):
        raise HawkdoveError(
            f"{KEY_VARIABLE} is not a key, which has 32 letters and digits. Correct or unset it."
        )
    return key


class _Observation(pydantic.BaseModel):
    date: str
    value: str


class _ApiReply(pydantic.BaseModel):
    realtime_start: str = ""
    count: int = 0
    observations: list[_Observation]


def _read_api_reply(path: Path, name: str, vintage: pd.Timestamp | None = None) -> pd.Series:
    try:
        reply = _ApiReply.model_validate_json(path.read_bytes())
    except pydantic.ValidationError:
        raise ValueError("it is not a list of observations") from None
    if vintage is not None and reply.realtime_start != f"{vintage:%Y-%m-%d}":
        raise ValueError(f"it is not the vintage of {vintage:%Y-%m-%d}")
    if len(reply.observations) < max(reply.count, 1):
        raise ValueError("it is cut short")
    return _reader(name)(pd.DataFrame([{"date": each.date, name: each.value} for each in reply.observations]))


def _reader(name: str) -> Callable[[Path | pd.DataFrame], pd.Series]:
    return partial(series.read_daily if name in _TARGETS else series.read_monthly, column=name)


@dataclass
class Fred:
    """The ways to FRED's data. The API is asked first, if ``keyed``."""

    web: Site
    alfred: Site
    api: Site
    keyed: bool
    folder: Path
    progress: Progress
    _refused: bool = field(default=False, init=False)

    def targets(self) -> pd.DataFrame:
        """The ``lower`` and ``upper`` end of the target, on the days for which they can be had."""
        found = {name: self.latest(name) for name in _TARGETS}
        if absent := [name for name, values in found.items() if values is None]:
            self.progress.gaps.append(
                f"Without FRED's {', '.join(absent)}, decisions come from the statements alone."
            )
        nothing = pd.Series([], pd.DatetimeIndex([]), float)
        single, lower, upper = (nothing if values is None else values for values in found.values())
        ends = {"lower": lower.combine_first(single), "upper": upper.combine_first(single)}
        return pd.DataFrame(ends).dropna().sort_index()

    def latest(self, name: str) -> pd.Series | None:
        """A series in FRED's latest values. If FRED fails, the copy on disk that reaches furthest."""
        routes: list[Route] = [
            (self.api, _api_link(name), partial(_read_api_reply, name=name)),
            (self.web, f"/graph/fredgraph.csv?id={name}", _reader(name)),
        ]
        for site, link, read in routes[not self.keyed :]:
            try:
                return site.get(link, read, fresh=True)
            except (SiteError, UnusablePage) as error:
                self._note(site, error)
        self._refused = True
        copies = {path: _reader(name)(path) for path in find_downloads(self.folder, name, series.PLACES)}
        copies |= {
            path: read(path) for site, link, read in routes if (path := site.cache_path(link)).exists()
        }
        if not copies:
            return None
        best = max(copies, key=lambda path: copies[path].last_valid_index())
        self.progress.gaps.append(f"{name} comes from {best}, which ends at {_end(copies[best])}.")
        return copies[best]

    def vintages(self, names: Iterable[str], days: Iterable[pd.Timestamp]) -> pd.DataFrame:
        """Two years of each series as it stood on each day."""
        rows, absent = [], []
        for day in self.progress.bar(sorted(set(days)), "Vintages"):
            start = (day.to_period("M") - _MONTHS_KEPT).start_time
            for name in names:
                if (values := self._vintage(name, day, start)) is None:
                    absent.append(day)
                else:
                    rows += [(name, day, *item) for item in values.to_timestamp().loc[start:].items()]
        if absent:
            self.progress.gaps.append(
                f"{len(absent)} vintages from {absent[0]:%Y-%m-%d} to {absent[-1]:%Y-%m-%d} could not be "
                "downloaded, so those briefings show revised figures."
                + f" They can also be had with a FRED API key in {KEY_VARIABLE}."
                * (not self.keyed)
            )
        return pd.DataFrame(rows, columns=["series", "vintage", "month", "value"])

    def _vintage(self, name: str, day: pd.Timestamp, start: pd.Timestamp) -> pd.Series | None:
        """The reply must name the day asked for: a server may ignore it and send the latest values."""
        on, since = f"{day:%Y-%m-%d}", f"{start:%Y-%m-%d}"
        routes: list[Route] = [
            (
                self.api,
                f"{_api_link(name)}&realtime_start={on}&realtime_end={on}&observation_start={since}",
                partial(_read_api_reply, name=name, vintage=day),
            ),
            (
                self.alfred,
                f"/graph/alfredgraph.csv?id={name}&vintage_date={on}&cosd={since}",
                partial(series.read_monthly, column=f"{name}_{day:%Y%m%d}"),
            ),
        ]
        cached = [route for route in routes if route[0].cache_path(route[1]).exists()]
        for site, link, read in cached + routes[not self.keyed :]:
            try:
                return site.get(link, read)
            except (SiteError, UnusablePage) as error:
                outage = isinstance(error, SiteError) and error.transient
                if outage and site is self.alfred and not self._refused:
                    raise  # FRED itself answers, so the same command will soon get the rest
                self._note(site, error)
        return None

    def _note(self, site: Site, error: HawkdoveError) -> None:
        rejected = site is self.api and isinstance(error, SiteError) and not error.transient
        note = str(error) + f" Check the key in {KEY_VARIABLE}." * rejected
        if note not in self.progress.gaps:
            self.progress.gaps.append(note)


def _api_link(name: str) -> str:
    return f"/fred/series/observations?series_id={name}&file_type=json"


def _end(values: pd.Series) -> str:
    return str(values.last_valid_index())[:10]
