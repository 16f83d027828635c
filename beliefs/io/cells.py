"""Names, numbers and dates as people type them.

Functions take a column of text with NaN for empty cells, whose index holds line numbers, and ``where``, which
names the file in messages.
"""

import ast
import calendar
import datetime
import json
import re
import unicodedata
from collections.abc import Callable, Container
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError

NOT_AVAILABLE = frozenset({"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null"})
"""What programs write for an empty cell, as `name_key` spells it."""

_NO_VALUE = NOT_AVAILABLE | {"", "none", "nat", ".", "..", "...", "-", "--"}
_INVISIBLE = "[\u00ad\u200b\u200e\u200f\u2060\ufeff]"
_WHOLE = re.compile(r"\+?(-?[0-9]+)(?:[.,]0+)?")
_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_UNIT = r"%|[$€£¥]|per ?cent|pct|bps?|pp"
_WITH_POINT = rf"{_PLAIN}|[+-]?[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]*)?"
_WITH_COMMA = r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?(?:e[+-]?[0-9]+)?"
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


def place(cells: pd.Series | pd.DataFrame, position: Any, where: str) -> str:
    """Where a row is, as in ``votes.csv, line 12``."""
    return f"{where}, {cells.index.name or 'row'} {cells.index[position]}"


def refuse(bad: Any, cells: pd.Series, where: str, problem: str) -> None:
    """Raise for the first cell that ``bad`` marks. ``problem`` continues a sentence that opens with it."""
    positions = np.flatnonzero(bad)
    if len(positions):
        value = cells.iloc[positions[0]]
        subject = "the cell" if pd.isna(value) else repr(str(value)[:80])
        column = "" if cells.name is None else f" in column {cells.name!r}"
        raise HawkdoveError(f"{place(cells, positions[0], where)}: {subject}{column} {problem}")


def cell_text(value: Any) -> str | None:
    """One value as text: 5.0 is ``5``, midnight is its date, a list is JSON, and a missing value is None."""
    if type(value) is int:
        return str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if isinstance(value, list | tuple | set | np.ndarray):
        return json.dumps([cell_text(item) for item in value], ensure_ascii=False)
    if pd.isna(value) is True:
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def each(cells: pd.Series, function: Callable[[Any], str | None]) -> pd.Series:
    """A column of text, from calling ``function`` once for each distinct filled cell."""
    codes, distinct = pd.factorize(cells)
    results = pd.array([function(value) for value in distinct.to_numpy(object)], dtype="str")
    return pd.Series(results.take(codes, allow_fill=True), index=cells.index, name=cells.name)


def as_text(cells: pd.Series) -> pd.Series:
    """A column of any type as trimmed text, with NaN for empty cells."""
    if cells.dtype == object:
        plain = pd.api.types.infer_dtype(cells) == "string" and "".join(cells.dropna()).isascii()
        if not plain:
            cells = pd.Series([cell_text(value) for value in cells.tolist()], cells.index, "str", cells.name)
    elif not isinstance(cells.dtype, pd.StringDtype) and cells.dtype != np.float32:
        cells = each(cells, cell_text)
    text = cells.astype("str")
    if not text.dropna().str.isascii().all():
        text = text.str.normalize("NFC").str.replace("\xa0", " ").str.replace(_INVISIBLE, "", regex=True)
    text = text.str.strip()
    return text.mask(text == "")


def tidy(name: str) -> str:
    """A name without stray spaces, line breaks or invisible marks."""
    if not name.isascii():
        name = unicodedata.normalize("NFC", re.sub(_INVISIBLE, "", name))
    return " ".join(name.split())


def name_key(name: object) -> str:
    """What the spellings of one name share: no letter case, no stray spaces, and ``5`` for ``+5.0``."""
    key = tidy(unicodedata.normalize("NFKC", cell_text(name) or "")).casefold().replace("−", "-")
    whole = _WHOLE.fullmatch(key)
    return whole[1] if whole else key


def list_items(cell: str, known: Container[str]) -> list[str]:
    """The names in a cell such as ``A|B``, ``A, B`` or ``["A", "B"]``. ``known`` holds `name_key`s."""
    if name_key(cell) in known:
        return [cell]
    if cell.startswith(("[", "(", "{")):
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(items := parse(cell), list | tuple | set):
                    # NumPy prints no commas, and Python would join its quoted names into one.
                    if len(items) != 1 or not re.search(r"['\"]\s+['\"]", cell):
                        return [cell_text(item) or "" for item in items]
                    return [item[1:-1] for item in re.findall(r"'[^']*'|\"[^\"]*\"", cell)]
    separator = next((mark for mark in "|;," if mark in cell), None)
    items = cell.strip("[]").split(separator)
    if separator is None and not any(name_key(item) in known for item in items):
        items = [cell.strip("[]")]
    return [item.strip() if name_key(item) in known else item.strip(" '\"") for item in items]


def _folded(cells: pd.Series) -> pd.Series:
    text = cells.astype("str").str.normalize("NFKC").str.lower().str.replace("[−–—‐]", "-", regex=True)
    text = text.str.strip().str.lstrip("'")
    return text.mask(text.isin(_NO_VALUE))


def _digits(folded: pd.Series) -> pd.Series:
    """Numbers without their unit or spaces between thousands, and with any minus sign in front."""
    text = folded.str.replace(rf" ?(?:{_UNIT}) ?", "", regex=True)
    for _ in range(2):  # neighbouring matches overlap
        text = text.str.replace(r"([0-9])[ '’]([0-9]{3})\b", r"\1\2", regex=True)
    return text.str.replace(r"^\((.+)\)$", r"-\1", regex=True).str.replace(r"^(.+)-$", r"-\1", regex=True)


def share_of_numbers(cells: pd.Series) -> float:
    """The share of numbers among the cells that hold anything; 1 if none does."""
    if cells.dropna().str.fullmatch(_PLAIN).all():
        return 1.0
    text = _digits(_folded(cells).dropna())
    return float(text.str.fullmatch(f"(?:{_WITH_POINT}|{_WITH_COMMA})").mean()) if len(text) else 1.0


def to_numbers(cells: pd.Series, where: str) -> pd.Series:
    """A column as float64, with NaN for an empty cell or a mark such as ``n/a``.

    The column as a whole settles whether the decimal mark is a point or a comma. A unit that all cells share
    is dropped, so ``5.25%`` is 5.25.
    """
    text = as_text(cells)
    if not text.dropna().str.fullmatch(_PLAIN).all() or cells.attrs.get("separator") == ";":
        first = text[text.notna() & ~text.duplicated()]
        plain = _plain_numbers(first, where, cells.attrs.get("separator") == ";")
        text = text.map(pd.Series(plain.array, index=first.array)).astype("str")
    numbers = text.astype(float)
    refuse(np.isinf(numbers), cells, where, "is too large for a number. Correct it or empty the cell.")
    return numbers


def _plain_numbers(cells: pd.Series, where: str, continental: bool) -> pd.Series:
    folded = _folded(cells)
    text = _digits(folded)
    point, comma = (text.str.fullmatch(f"(?:{shape})") for shape in (_WITH_POINT, _WITH_COMMA))
    refuse(text.notna() & ~point & ~comma, cells, where, "is not a number. Correct it or empty the cell.")
    units = folded.str.extract(f"({_UNIT})", expand=False).fillna("").str.replace("bps", "bp")
    nonzero = text.str.contains("[1-9]")
    if nonzero.any():
        odd = nonzero & (units != units[nonzero].mode().iloc[0])
        refuse(odd, cells, where, "has another unit than the rest. Write them all alike.")
    if (comma & ~point).any():
        refuse(point & ~comma, cells, where, "has a decimal point among decimal commas. Use one kind.")
        return text.str.replace(".", "").str.replace(",", ".")
    if not (point & ~comma).any():
        doubtful = text.str.contains("[,.]" if continental else ",")
        fix = "Save it without thousands separators, or with a fourth decimal."
        refuse(doubtful, cells, where, f"may have a decimal mark or a thousands separator. {fix}")
    return text.str.replace(",", "")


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
    folded = _folded(first)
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
    refuse(_folded(unread).notna(), unread, where, "is not a date. Write it as 2024-01-31.")
    return days


def iso_if_dates(names: pd.Series) -> pd.Series:
    """Respell names as 2024-01-31 where they are whole days beyond doubt; otherwise leave them alone."""
    distinct = pd.Series(names.dropna().unique(), dtype="str")
    distinct = distinct[distinct.str.contains("(?:1[89]|20)[0-9]{2}") & (distinct.str.len() < 40)]
    distinct = distinct[~distinct.str.fullmatch("[0-9]{4}-[0-9]{2}-[0-9]{2}")]
    if distinct.empty:
        return names
    folded = _folded(distinct).str.replace(r"[t ]00:00(?::00(?:\.0+)?)?(?:z|\+00:00)?$", "", regex=True)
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
