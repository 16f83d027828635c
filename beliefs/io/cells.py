"""Cells as text, and the names that they hold.

Functions here, in `numbers` and in `dates` take a column of text with NaN for empty cells, whose index holds
line numbers, and ``where``, which names the file in messages.
"""

import ast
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
EMPTY_MARKS = ("NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL", "n/a", ".", "-")
"""The same in their exact spelling, for columns of names, where "Nan" or "null" may be meant."""

_NO_VALUE = NOT_AVAILABLE | {"", "none", "nat", ".", "..", "...", "-", "--"}
_INVISIBLE = "[\u00ad\u200b\u200e\u200f\u2060\ufeff]"
_WHOLE = re.compile(r"\+?(-?[0-9]+)(?:\.0+|,00?)?")
_FOOTNOTE = "([²³¹⁰⁴-⁹₀-₉①-⑳])"  # Unicode's normal form would join these to the digits before them
_PLAIN_MARKS = str.maketrans("’‘ʼ`´‐‑–—øłđı", "'''''----oldi")
_ERROR = r"#(?:(?:REF|VALUE|DIV/0|NUM|NULL|SPILL|CALC|FORMULA)!|NAME\?)|#\S+ at [A-Z]+[0-9]+$"
_QUOTED = r"'[^']*'|\"[^\"]*\""
_DEEPEST = 20  # lists within lists in one cell; real cells have one or two levels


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
        return json.dumps(_nested(value, _DEEPEST), ensure_ascii=False)
    if pd.isna(value) is True:
        return None
    if isinstance(value, float | np.floating) and float(value).is_integer() and abs(float(value)) < 1e16:
        return str(int(value))
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    return str(value)


def _nested(value: Any, levels: int) -> Any:
    if not isinstance(value, list | tuple | set | np.ndarray):
        return cell_text(value)
    if not levels:
        raise HawkdoveError(f"A cell holds lists nested more than {_DEEPEST} deep, the limit. Flatten it.")
    return [_nested(item, levels - 1) for item in value]


def refuse_errors(table: pd.DataFrame, where: str) -> None:
    """Refuse a spreadsheet's errors, such as ``#REF!``, and formulas that were saved without a result."""
    problem = (
        "is a spreadsheet's error or an uncalculated formula. Correct or recalculate it, and save again."
    )
    for _, cells in table.select_dtypes("str").items():
        marked = cells[cells.str.startswith("#")]
        refuse(marked.str.match(f"(?:{_ERROR})"), marked, where, problem)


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
    key = cell_text(name) or ""
    if not key.isascii():
        key = unicodedata.normalize("NFKC", re.sub(_FOOTNOTE, r"^\1", key)).replace("−", "-")
    key = tidy(key).casefold()
    whole = _WHOLE.fullmatch(key)
    return whole[1] if whole else key


def person_key(name: object) -> str:
    """As `name_key`, and blind to accents on Latin letters, punctuation in a name, and a footnote's star."""
    key = unicodedata.normalize("NFD", name_key((cell_text(name) or "").translate(_PLAIN_MARKS)))
    key = re.sub("(?<=[a-z])[\u0300-\u036f]+", "", key.translate(_PLAIN_MARKS))
    key = re.sub("(?<=[a-z])'(?=[a-z])|(?<=[a-z]{3})[*†‡]+$", "", key)
    return tidy(re.sub(r"(?<=[a-z])(?:\.(?![0-9])|[-_](?=[a-z]))", " ", key))


def list_items(cell: str, known: Container[str], key: Callable[[str], str] = name_key) -> list[str]:
    """The names in a cell such as ``A|B``, ``A, B`` or ``["A", "B"]``. ``known`` holds the names' keys."""
    if key(cell) in known:
        return [cell]
    if re.fullmatch(rf"\[(?:{_QUOTED})(?:\s+(?:{_QUOTED}))+\]", cell):  # NumPy prints no commas
        return [item[1:-1] for item in re.findall(_QUOTED, cell)]
    for parse in (json.loads, ast.literal_eval) if cell.startswith(("[", "(", "{")) else ():
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            if isinstance(items := parse(cell), list | tuple | set):
                return [
                    cell_text(item) or "" for item in (sorted(items) if isinstance(items, set) else items)
                ]
    separator = next((mark for mark in "|;," if mark in cell), None)
    items = cell.strip("[]").split(separator)
    if separator is None and not any(key(item) in known for item in items):
        items = [cell.strip("[]")]
    return [item.strip() if key(item) in known else item.strip(" '\"") for item in items]


def folded_text(cells: pd.Series) -> pd.Series:
    """Cells in lower case and plain characters, with NaN for marks such as ``n/a``."""
    text = cells.astype("str").str.replace(_FOOTNOTE, r"^\1", regex=True).str.normalize("NFKC")
    text = text.str.lower().str.replace("[−–—‐]", "-", regex=True)
    text = text.str.strip().str.lstrip("'")
    return text.mask(text.isin(_NO_VALUE))
