"""Dates as people type them."""

import calendar

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import as_text, each, folded_text, refuse

_TIME = r"[t ] ?[0-9]{1,2}:[0-9]{2}(?::[0-9.]+)?(?: ?[ap]m)?(?: ?(?:z|utc|[+-][0-9:]{2,5}))?$"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? "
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
    return text.str.replace("[-/.,年月日 ]+", " ", regex=True).str.strip()


def _parsed(words: pd.Series, shapes: dict[str, str]) -> np.ndarray:
    days = np.full(len(words), "NaT", "datetime64[us]")
    for shape, form in shapes.items():
        fits = words.str.fullmatch(shape).to_numpy(bool)
        days[fits] = pd.to_datetime(words[fits], format=form, errors="coerce").to_numpy()
    return days


def _year_last(words: pd.Series, cells: pd.Series, where: str) -> np.ndarray:
    """Dates such as 31/01/2024, in the one order of day and month that the column allows."""
    shape = "[0-9]{1,2} [0-9]{1,2} [0-9]"
    day_first, month_first = (
        _parsed(words, {shape + "{4}": f"{order} %Y", shape + "{2}": f"{order} %y"})
        for order in ("%d %m", "%m %d")
    )
    by_day, by_month = ~np.isnat(day_first), ~np.isnat(month_first)
    fix = "Write the dates as 2024-01-31."
    if (by_day & ~by_month).any():
        refuse(by_month & ~by_day, cells, where, f"has the month first, and others the day. {fix}")
        return day_first
    if (by_month & ~by_day).any():
        return month_first
    dotted = cells.str.match(r"[0-9]+\. ?[0-9]+\.")  # those who write dots put the day first
    doubtful = by_day & (day_first != month_first) & ~dotted
    refuse(doubtful, cells, where, f"may have the day or the month first. {fix}")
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


def iso_if_dates(names: pd.Series) -> pd.Series:
    """Respell names as 2024-01-31 where they are whole days beyond doubt; otherwise leave them alone."""
    distinct = pd.Series(names.dropna().unique(), dtype="str")
    distinct = distinct[distinct.str.contains("(?:1[89]|20)[0-9]{2}") & (distinct.str.len() < 40)]
    distinct = distinct[~distinct.str.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}")]
    if distinct.empty:
        return names
    folded = folded_text(distinct).str.replace(r"[t ]00:00(?::00(?:\.0+)?)?(?:z|\+00:00)?$", "", regex=True)
    whole = _date_words(folded).str.fullmatch("[0-9a-z]{1,4} [0-9a-z]{1,3} [0-9]{1,4}")
    distinct = distinct[whole & ~folded.str.contains(":")]
    try:
        days = find_dates(distinct, "")
    except HawkdoveError:  # as names they need no reading; a join that needs one raises later
        return names
    if days.empty or days.isna().any():
        return names
    spelling = dict(zip(distinct, days.dt.strftime("%Y-%m-%d"), strict=True))
    return each(names, lambda name: spelling.get(name, name))
