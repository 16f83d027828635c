"""Dates as people type them."""

import calendar
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import as_text, each, folded_text, refuse

_TIME = r"[t ] ?[0-9]{1,2}:[0-9]{2}(?::[0-9.]+)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-][0-9:]{2,5}))?$"
_WEEKDAY = r"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?(?: ?- ?|,? (?:and )?)){1,2}"
_REMARK = r"(?: (?:fomc |mpc )?meeting| ?\(unscheduled\)|[* ])+$"
_BARE_DAY = "(?:19|20)[0-9]{6}|[1-6][0-9]{4}"
_MONTH_ALONE = r"(?i:jan|feb|ma[ry]|apr|ju[nl]|aug|sep|oct|nov|dec)[A-Za-z]*[-., ]+[0-9]{4}|[0-9]{4}-[0-9]{2}"
_ISO = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
_MIDNIGHT = r"[t ]00:00(?::00(?:\.0+)?)?(?:z|\+00:00)?$"
_TO = " ?(?:-|/|&|to|and) ?"
_MONTH, _DAY, _YEAR = r"[a-z]{3}\.?", "[0-9]{1,2}", ",? [0-9]{4}"
_FIRST_DAYS = {  # a meeting of several days is dated by its last, when the vote is taken
    rf"^[a-z]{{3}}[/-]({_MONTH} {_DAY}{_TO})": r"\1",
    rf"^({_MONTH}) {_DAY}{_TO}({_DAY}(?:{_YEAR})?)$": r"\1 \2",
    rf"^{_MONTH} {_DAY}(?:{_YEAR})?{_TO}({_MONTH} {_DAY}{_YEAR})$": r"\1",
    rf"^{_DAY}(?: {_MONTH}(?:{_YEAR})?)?{_TO}({_DAY} {_MONTH}{_YEAR})$": r"\1",
    rf"^{_ISO}{_TO}({_ISO})$": r"\1",
    rf"^({_DAY}/){_DAY}-({_DAY}/[0-9]{{4}})$": r"\1\2",
    rf"^{_DAY}\.?[-/]({_DAY}\.{_DAY}\.[0-9]{{4}})$": r"\1",
}
_DATE_SHAPES = {
    r"[0-9]{4} [0-9]{1,2} [0-9]{1,2}": "%Y %m %d",
    r"(?:19|20)[0-9]{6}": "%Y%m%d",
    r"[0-9]{4} [0-9]{2}": "%Y %m",
    r"[0-9]{4} [a-z]{3} [0-9]{1,2}": "%Y %b %d",
    r"[0-9]{1,2} [a-z]{3} [0-9]{4}": "%d %b %Y",
    r"[0-9]{1,2} [a-z]{3} [0-9]{2}": "%d %b %y",
    r"[a-z]{3} [0-9]{1,2} [0-9]{4}": "%b %d %Y",
    r"[a-z]{3} [0-9]{1,2} [0-9]{2}": "%b %d %y",
    r"[a-z]{3} [0-9]{4}": "%b %Y",
}


def _date_words(folded: pd.Series) -> pd.Series:
    """Dates as numbers and three-letter months with one space between them."""
    text = folded.str.replace(_TIME, "", regex=True).str.replace(_WEEKDAY, "", regex=True)
    text = text.str.replace(r"([0-9])(?:st|nd|rd|th)\b(?: of)?", r"\1", regex=True)
    text = text.str.replace(r"^([0-9]{1,2})([a-z]{3})([0-9]{2,4})$", r"\1 \2 \3", regex=True)
    for month in [*calendar.month_name[1:], "Sept"]:
        text = text.str.replace(month.lower(), month[:3].lower())
    text = text.str.replace(_REMARK, "", regex=True)
    for days, last in _FIRST_DAYS.items():
        text = text.str.replace(days, last, regex=True)
    return text.str.replace("[-/.,年月日 ]+", " ", regex=True).str.strip()


def _parsed(words: pd.Series, shapes: dict[str, str]) -> np.ndarray:
    days = np.full(len(words), "NaT", "datetime64[us]")
    for shape, form in shapes.items():
        fits = words.str.fullmatch(shape).to_numpy(bool)
        days[fits] = pd.to_datetime(words[fits], format=form, errors="coerce").to_numpy()
    return days


def _either_order(words: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Dates such as 03/05/2024, read with the day first and with the month first."""
    shape = "[0-9]{1,2} [0-9]{1,2} [0-9]"
    day_first, month_first = (
        _parsed(words, {shape + "{4}": f"{order} %Y", shape + "{2}": f"{order} %y"})
        for order in ("%d %m", "%m %d")
    )
    return day_first, month_first


def _year_last(words: pd.Series, cells: pd.Series, where: str) -> np.ndarray:
    """Dates such as 31/01/2024, in the one order of day and month that the column allows."""
    day_first, month_first = _either_order(words)
    by_day, by_month = ~np.isnat(day_first), ~np.isnat(month_first)
    fix = "Write the dates as 2024-01-31."
    if (by_day & ~by_month).any():
        refuse(by_month & ~by_day, cells, where, f"has the month first, and others the day. {fix}")
        return day_first
    if (by_month & ~by_day).any():
        return month_first
    dotted = cells.str.match(r"[0-9]+\. ?[0-9]+\.")  # those who write dots put the day first
    doubtful = by_day & (day_first != month_first) & ~dotted
    refuse(doubtful, cells, where, f"is ambiguous: it may have the day or the month first. {fix}")
    return day_first


def find_dates(cells: pd.Series, where: str) -> pd.Series:
    """As `to_dates`, but a cell that is no date gives NaT."""
    text = as_text(cells)
    first = text[text.notna() & ~text.duplicated()]
    folded = folded_text(first)
    words = _date_words(folded)
    days = _parsed(words, _DATE_SHAPES)
    days = np.where(np.isnat(days), _year_last(words, first, where), days)
    serial = folded.str.fullmatch(r"[1-6][0-9]{4}(?:\.[0-9]+)?").to_numpy(bool)
    days[serial] = np.datetime64("1899-12-30") + folded[serial].str.slice(0, 5).to_numpy(int).astype("m8[D]")
    found = np.append(days, np.datetime64("NaT", "us"))[pd.Index(first).get_indexer(text)]
    return pd.Series(found, index=cells.index, name=cells.name)


def to_dates(cells: pd.Series, where: str) -> pd.Series:
    """A column as days (datetime64), with NaT for an empty cell. A month alone is its first day.

    The column as a whole settles whether the day or the month comes first. Serial numbers are read too.
    """
    days = find_dates(cells, where)
    unread = as_text(cells[days.isna()])
    refuse(folded_text(unread).notna(), unread, where, "is not a date. Write it as 2024-01-31.")
    return days


def possible_days(names: pd.Series) -> dict[str, set[str]]:
    """The ISO days that each name may stand for, among names that are written as whole days."""
    distinct = pd.Series(names.dropna().unique(), dtype="str")
    full_year = distinct.str.contains("(?:1[89]|20)[0-9]{2}")
    # Among no other dates, 1-2-10 or 1.2.10 is more likely to be a numbering.
    short = r"[0-9]{1,2}[-/. ][0-9]{1,2}[-/. ]" if full_year.any() else "[0-9]{1,2}/[0-9]{1,2}/"
    short_year = distinct.str.fullmatch(f"(?:{short}|[0-9]{{1,2}}[- ]?[A-Za-z]{{3,9}}[- ]?)[0-9]{{2}}")
    distinct = distinct[(full_year | short_year) & (distinct.str.len() < 50)]
    iso = distinct.str.fullmatch(_ISO)
    days = {name: {name} for name in distinct[iso].tolist()}
    if iso.all():
        return days
    folded = folded_text(distinct[~iso]).str.replace(_MIDNIGHT, "", regex=True)
    words = _date_words(folded)
    words = words[words.str.fullmatch("[0-9a-z]{1,4} [0-9a-z]{1,3} [0-9]{1,4}") & ~folded.str.contains(":")]
    try:
        readings = [find_dates(distinct[words.index], "").to_numpy()]
    except HawkdoveError:  # the column does not settle the order of day and month
        readings = [_parsed(words, _DATE_SHAPES), *_either_order(words)]
    for name, *found in zip(distinct[words.index], *(read.astype("M8[D]") for read in readings), strict=True):
        days[name] = {str(day) for day in found if not np.isnat(day)}
    return days


def iso_if_dates(names: pd.Series, where: str | None = None) -> pd.Series:
    """Give each day one name: 2024-01-31 where its four-digit year and its order are beyond doubt.

    A day with a short year is respelt only if the column spells some day in two ways. With ``where``, a name
    that may or may not be the same day as another is refused.
    """
    distinct = pd.Series(names.dropna().unique(), dtype="str")
    days = possible_days(distinct)
    dated = {name for name in days if re.search("[0-9]{4}", name)}
    if not all(days[name] for name in dated):  # such as 2024-1-40: a numbering, and no dates
        return names
    sure = {name: min(found) for name, found in days.items() if len(found) == 1}
    taken = set(sure.values())
    spelling = {name: day for name, day in sure.items() if name in dated or len(taken) < len(sure)}
    first: dict[tuple[int, ...], str] = {}
    for name in (name for name, found in days.items() if len(found) > 1):
        if where is not None and (same := days[name] & taken):
            problem = f"is ambiguous, and may be the same day as {min(same)}. Write the dates as 2024-01-31."
            refuse(names == name, names, where, problem)
        parts = tuple(int(part) % 100 for part in re.findall("[0-9]+", name)[:3])
        spelling[name] = first.setdefault((*parts, int(min(days[name])[:4])), name)
    spelling |= _other_spellings(distinct, taken)
    if all(old == new for old, new in spelling.items()):
        return names
    return each(names, lambda name: spelling.get(name, name))


def _other_spellings(distinct: pd.Series, taken: set[str]) -> dict[str, str]:
    """One name for a month, and the ISO day for a bare number (20240131, 45322) of a day that is ``taken``."""

    def dates(shape: str) -> Iterator[tuple[str, str]]:
        if len(names := distinct[distinct.str.fullmatch(f"(?:{shape})")]):
            days = find_dates(names, "").dropna().dt.strftime("%Y-%m-%d")
            yield from zip(names[days.index], days, strict=True)

    first: dict[str, str] = {}
    months = {name: first.setdefault(day, name) for name, day in dates(_MONTH_ALONE)}
    return months | {name: day for name, day in (dates(_BARE_DAY) if taken else ()) if day in taken}
