"""Days and ranges of days, as users give them in arguments."""

from collections.abc import Iterable
from datetime import date

import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.dates import to_dates

type Day = str | date


def to_days(values: Iterable[Day], name: str) -> pd.DatetimeIndex:
    """Days given as an argument, each once."""
    texts = [f"{value:%Y-%m-%d}" if isinstance(value, date) else str(value) for value in values]
    days = to_dates(pd.Series(texts, dtype="str").rename_axis("item"), name)
    if days.empty or days.hasnans:
        raise HawkdoveError(f"{name} is empty. Write a day as YYYY-MM-DD.")
    return pd.DatetimeIndex(days).unique()


def date_range(since: Day | None, until: Day | None) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The first and last day of a range. A bare year or month stands for all of it."""

    def span(value: Day, name: str) -> pd.Period:
        text = str(value)
        if text.replace("-", "", 1).isdigit() and len(text) in (4, 7):
            return to_days([f"{text}-01-01"[:10]], name)[0].to_period("Y" if len(text) == 4 else "M")
        return to_days([value], name)[0].to_period("D")

    first = pd.Timestamp.min if since is None else span(since, "since").start_time
    last = pd.Timestamp.max if until is None else span(until, "until").end_time.normalize()
    if first > last:
        raise HawkdoveError(f"since ({since}) is after until ({until}).")
    return first, last


def days_between(days: pd.DatetimeIndex, since: Day | None, until: Day | None) -> pd.DatetimeIndex:
    """The days in an inclusive range, which must hold some."""
    first, last = date_range(since, until)
    chosen = days[(days >= first) & (days <= last)]
    if chosen.empty:
        extent = f" They run from {days.min():%Y-%m-%d} to {days.max():%Y-%m-%d}." if len(days) else ""
        raise HawkdoveError(f"No meeting falls from {since or 'the start'} to {until or 'the end'}.{extent}")
    return chosen
