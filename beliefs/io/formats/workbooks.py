"""Excel and OpenDocument workbooks."""

import io
import zipfile
import zlib
from collections.abc import Collection
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.cells import name_key
from beliefs.io.columns import column_key, column_letters
from beliefs.io.formats.header import HEAD, Row, find_header
from beliefs.io.formats.xlsx import repaired


def from_workbook(
    data: bytes,
    where: str,
    known: Collection[str],
    needed: Collection[str],
    sheet: str | None,
    skip: Collection[int],
) -> pd.DataFrame:
    """The table on the named sheet, or on the only one that fits. An error reads as ``#REF! at C3``."""
    mergeable = b"opendocument" not in data[:200]  # the reader cannot tell merged cells in .ods
    try:
        data, numbers = repaired(data, where) if data.startswith(b"PK") else (data, {})
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        names = _sheet_names(book, sheet, where)
        opened = {name: book.get_sheet_by_name(name, load_merged_cells=mergeable) for name in names}
        grids = {name: _grid(each) for name, each in opened.items()}
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise HawkdoveError(
            f"{where} is not a readable workbook ({error}). Save it as .xlsx or CSV, or unpack a ZIP archive."
        ) from None

    def filled(name: str) -> list[Row]:
        rows = ((numbers.get(n, n), cells) for n, cells in enumerate(grids[name], 1))
        return [(n, cells) for n, cells in rows if n not in skip and cells.count("") < len(cells)]

    merged = {name: opened[name].merged_cell_ranges if mergeable else [] for name in names}
    for name in names:
        _fill_down(grids[name], merged[name])
    name = _chosen({name: filled(name)[:HEAD] for name in names}, known, needed, where)
    rows = filled(name)
    (_, header), *rows = rows[find_header(rows[:HEAD], known)[0] :]
    _fill_across(grids[name], merged[name], header)
    index = pd.Index([number for number, _ in rows], name="row", dtype=int)
    return pd.DataFrame([cells for _, cells in rows], index=index, columns=header, dtype=object)


def _sheet_names(book: CalamineWorkbook, sheet: str | None, where: str) -> list[str]:
    if sheet is None:
        return [about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible]
    if names := [name for name in book.sheet_names if name_key(name) == name_key(sheet)]:
        return names
    raise unknown(f"sheet of {where},", sheet, book.sheet_names)


def _grid(sheet: Any) -> list[list[Any]]:
    grid: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    for row, cells in enumerate(grid, 1):
        for column, cell in enumerate(cells):
            if type(cell) is CellError:
                cells[column] = f"{cell.value} at {column_letters(column)}{row}"
    return grid


def _chosen(sheets: dict[str, list[Row]], known: Collection[str], needed: Collection[str], where: str) -> str:
    """The sheet with most of the needed columns, or else the most known ones. Two such are refused."""
    found = {}
    for name, rows in sheets.items():
        if rows:
            position, matches = find_header(rows, known)
            held = set(needed) & set(map(column_key, rows[position][1]))
            found[name] = len(known) + 1 if 2 * len(held) > len(needed) else matches
    if not found:
        raise HawkdoveError(f"{where} is empty.")
    best = [name for name in found if found[name] == max(found.values())]
    if len(best) > 1 and found[best[0]]:
        raise HawkdoveError(
            f"{where} has several sheets that could be meant: {listing(best)}. "
            f"Name one, as in '{where}#{best[0]}', or put all the rows on one sheet."
        )
    return best[0]


def _fill_down(grid: list[list[Any]], merged: Any) -> None:
    """A cell merged down a column counts in each of its rows."""
    for (top, left), (bottom, _) in merged:
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]


def _fill_across(grid: list[list[Any]], merged: Any, header: list[Any]) -> None:
    """A cell merged along a row counts under each header. One in the first column is a heading or a note."""
    first, *named = [column for column, name in enumerate(header) if name != ""]
    for (top, left), (bottom, right) in merged:
        for cells in grid[top : bottom + 1] if first < left < right else ():
            for column in named:
                if left < column <= right:
                    cells[column] = cells[left]
