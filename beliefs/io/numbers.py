"""Numbers as people type them."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from beliefs.io.cells import as_text, folded_text, refuse

_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_UNIT = r"%|[$€£¥]|per ?cent|pct|bps?|pp"
_WITH_POINT = rf"{_PLAIN}|[+-]?[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]*)?"
_WITH_COMMA = r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?(?:e[+-]?[0-9]+)?"
_FIGURE = r"(?:(?:about|approx|ca|c|usd|eur|gbp|us)\.? ?)?[^a-z]*[0-9][^a-z]*(?:[a-z]+[^a-z]*){0,2}"
# Whole numbers this many times the others suggest that 1.250 is 1250. Less would refuse more honest columns.
_OUT_OF_SCALE = 20


def decimal_mark(cells: Iterable[str], separator: str) -> str:
    """The decimal mark that a file's cells show beyond doubt, or ``?`` if they show both.

    If they show neither it is ``;`` between semicolons, which suggest a comma, and otherwise empty.
    """
    plain = re.compile(r"[+-]?(?:[0-9]+([.,])(?:[0-9]{1,2}|[0-9]{4,})|0([.,])[0-9]{3}) ?%?")
    marks = {found[1] or found[2] for cell in cells if (found := plain.fullmatch(cell.strip()))}
    if len(marks) == 1:
        return marks.pop()
    return "?" if marks else ";" if separator == ";" else ""


def share_of_figures(cells: pd.Series) -> float:
    """As `share_of_numbers`, but also counting what only looks like one, as ``250K`` or ``5-5.25``."""
    text = folded_text(cells).dropna()
    return float(text.str.fullmatch(_FIGURE).mean()) if len(text) else 1.0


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
    text = _digits(folded_text(cells).dropna())
    return float(text.str.fullmatch(f"(?:{_WITH_POINT}|{_WITH_COMMA})").mean()) if len(text) else 1.0


def to_numbers(cells: pd.Series, where: str) -> pd.Series:
    """A column as float64, with NaN for an empty cell or a mark such as ``n/a``.

    The column as a whole settles whether the decimal mark is a point or a comma, or else the rest of its
    file does. A unit that all cells share is dropped, so ``5.25%`` is 5.25.
    """
    text, mark = as_text(cells), cells.attrs.get("decimal")
    filled = text.dropna()
    if not filled.str.fullmatch(_PLAIN).all() or (mark is not None and filled.str.contains(r"\....$").any()):
        first = text[text.notna() & ~text.duplicated()]
        plain = _plain_numbers(first, where, mark)
        text = text.map(pd.Series(plain.array, index=first.array)).astype("str")
    numbers = text.astype(float)
    refuse(np.isinf(numbers), cells, where, "is too large for a number. Correct it or empty the cell.")
    return numbers


def _plain_numbers(cells: pd.Series, where: str, mark: str | None) -> pd.Series:
    folded = folded_text(cells)
    text = _digits(folded)
    point, comma = (text.str.fullmatch(f"(?:{shape})") for shape in (_WITH_POINT, _WITH_COMMA))
    refuse(
        text.notna() & ~point & ~comma, cells, where, "is not a number. Write a plain one, or empty the cell."
    )
    units = folded.str.extract(f"({_UNIT})", expand=False).fillna("").str.replace("bps", "bp")
    nonzero = text.str.contains("[1-9]")
    if nonzero.any():
        odd = nonzero & (units != units[nonzero].mode().iloc[0])
        refuse(odd, cells, where, "has another unit than the rest. Write them all alike.")
    if (comma & ~point).any():
        refuse(point & ~comma, cells, where, "has a decimal point among decimal commas. Use one kind.")
        mark = ","
    elif (point & ~comma).any():
        mark = "."
    else:
        mark = _mark_of_file(text, cells, where, mark)
    return text.str.replace(".", "").str.replace(",", ".") if mark == "," else text.str.replace(",", "")


def _mark_of_file(text: pd.Series, cells: pd.Series, where: str, mark: str | None) -> str:
    """The decimal mark of a column that reads both ways, such as ``1.250`` and ``980``."""
    points, commas = text.str.contains(".", regex=False), text.str.contains(",", regex=False)
    if mark == "," or (mark == ";" and not points.any()):
        return ","
    doubtful = commas if mark != "." else commas & points.any()
    whole = text[~points & ~commas].astype(float).abs()
    if mark in ("?", ";") or (
        mark is not None
        and not commas.any()
        and whole[whole > 0].min() > _OUT_OF_SCALE * text[points].astype(float).abs().median()
    ):
        doubtful = points | commas
    fix = "Save it without thousands separators, or with a fourth decimal."
    refuse(doubtful, cells, where, f"may have a decimal mark or a thousands separator. {fix}")
    return "."
