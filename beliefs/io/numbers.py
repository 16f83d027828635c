"""Numbers as people type them."""

import numpy as np
import pandas as pd

from beliefs.io.cells import as_text, folded_text, refuse

_PLAIN = r"[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?"
_UNIT = r"%|[$€£¥]|per ?cent|pct|bps?|pp"
_WITH_POINT = rf"{_PLAIN}|[+-]?[1-9][0-9]{{0,2}}(?:,[0-9]{{2,3}})*,[0-9]{{3}}(?:\.[0-9]*)?"
_WITH_COMMA = r"[+-]?(?:[0-9]+|[1-9][0-9]{0,2}(?:\.[0-9]{3})+)(?:,[0-9]+)?(?:e[+-]?[0-9]+)?"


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
    folded = folded_text(cells)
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
