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
_NO_VALUE = NOT_AVAILABLE | {"", "none", "nat", ".", "..", "...", "-", "--"}
_INVISIBLE = "[\u00ad\u200b\u200e\u200f\u2060\ufeff]"
_WHOLE = re.compile(r"\+?(-?[0-9]+)(?:[.,]0+)?")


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


def folded_text(cells: pd.Series) -> pd.Series:
    text = cells.astype("str").str.normalize("NFKC").str.lower().str.replace("[−–—‐]", "-", regex=True)
    text = text.str.strip().str.lstrip("'")
    return text.mask(text.isin(_NO_VALUE))
