"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Collection
from typing import Any

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.cells import name_key
from beliefs.io.formats.header import HEAD, Row, find_header


def from_workbook(
    data: bytes, where: str, known: Collection[str], sheet: str | None, skip: Collection[int]
) -> pd.DataFrame:
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        if sheet is None:
            names = [
                about.name for about in book.sheets_metadata if about.visible == SheetVisibleEnum.Visible
            ]
        elif not (names := [name for name in book.sheet_names if name_key(name) == name_key(sheet)]):
            raise unknown(f"sheet of {where},", sheet, book.sheet_names)
        merged = b"opendocument" not in data[:200]  # the reader cannot tell merged cells in .ods
        opened = {name: book.get_sheet_by_name(name, load_merged_cells=merged) for name in names}
        sheets = {name: rows for name in names if (rows := _sheet_rows(opened[name], skip, merged))}
    except CalamineError as error:
        raise HawkdoveError(
            f"{where} is not a readable workbook ({error}). Save it as .xlsx or CSV."
        ) from None
    if not sheets:
        raise HawkdoveError(f"{where} is empty.")
    headers = {name: find_header(rows[:HEAD], known) for name, rows in sheets.items()}
    most = max(matches for _, matches in headers.values())
    best = [name for name, (_, matches) in headers.items() if matches == most]
    if len(best) > 1 and most:
        raise HawkdoveError(
            f"{where} has several sheets that could be meant: {listing(best)}. "
            f"Name one, as in '{where}#{best[0]}'."
        )
    (_, header), *rows = sheets[best[0]][headers[best[0]][0] :]
    index = pd.Index([number for number, _ in rows], name="row", dtype=int)
    return pd.DataFrame([cells for _, cells in rows], index=index, columns=header, dtype=object)


def _sheet_rows(sheet: Any, skip: Collection[int], merged: bool) -> list[Row]:
    """The filled rows of a sheet. A cell merged down a column counts in each of its rows."""
    grid = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in sheet.merged_cell_ranges if merged else ():
        for cells in grid[top + 1 : bottom + 1]:
            cells[left : left + 1] = grid[top][left : left + 1]
    return [(n, cells) for n, cells in enumerate(grid, 1) if n not in skip and cells.count("") < len(cells)]
