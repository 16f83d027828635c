"""Repairs to an .xlsx file's XML, for two things that the workbook reader cannot see or afford.

It takes a formula without a saved result for an empty cell, and it allocates every cell up to the farthest.
"""

import io
import re
import zipfile

from beliefs.io.columns import column_letters
from beliefs.io.files import check_bytes

_CELL = rb'(<(?:\w+:)?c\s(?:[^>]*?\s)?r=")([A-Z]{1,3})([0-9]{1,7})"'
_UNCALCULATED = re.compile(
    rb'<((?:\w+:)?)c\s(?![^>]*t="str")[^>]*?\br="(\w+)"[^>]*(?<!/)>\s*<\1f\b[^>]*(?:/>|>[^<]*</\1f>)\s*'
    rb"(?:<\1v\s*/>|<\1v></\1v>)?\s*</\1c>"
)
_AS_ERROR = rb'<\1c r="\2" t="inlineStr"><\1is><\1t>#FORMULA! at \2</\1t></\1is></\1c>'
_GAP = 100  # empty rows or columns in a row: more than any table has inside it, and cheap to allocate


def repaired(data: bytes, where: str) -> tuple[bytes, dict[int, int]]:
    """A workbook with such formulas marked and long gaps closed, and the real number of each moved row."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        check_bytes(sum(part.file_size for part in archive.infolist()), where)
        names = [name for name in archive.namelist() if re.search(r"worksheets/[^/]+\.xml$", name)]
        saved = {name: archive.read(name) for name in names}
        sheets = {name: _with_formulas_marked(xml) for name, xml in saved.items()}
        used_rows, used_columns = set(), set()
        for xml in sheets.values():
            for cell in re.finditer(_CELL, xml):
                used_columns.add(cell[2])
                used_rows.add(cell[3])
        rows = _closed_up({int(row) for row in used_rows})
        columns = _closed_up({_column_number(letters) for letters in used_columns})
        if rows or columns:
            sheets = {name: _moved(xml, rows, columns) for name, xml in sheets.items()}
        if sheets == saved:
            return data, {}
        with zipfile.ZipFile(copy := io.BytesIO(), "w") as written:
            for name in dict.fromkeys(archive.namelist()):
                written.writestr(name, sheets.get(name) or archive.read(name))
    return copy.getvalue(), {new: old for old, new in rows.items()}


def _with_formulas_marked(xml: bytes) -> bytes:
    return _UNCALCULATED.sub(_AS_ERROR, xml) if re.search(rb"[<:]f[\s>/]", xml) else xml


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters)))


def _closed_up(used: set[int]) -> dict[int, int]:
    """The new place of each row or column that lies past a long gap."""
    moved, old, new = {}, 0, 0
    for place in sorted(used):
        old, new = place, new + (place - old if place - old <= _GAP else 1)
        if new != old:
            moved[old] = new
    return moved


def _moved(xml: bytes, rows: dict[int, int], columns: dict[int, int]) -> bytes:
    """A sheet whose cells, and the corners of whose merged ranges, are in their new places."""

    def move(cell: re.Match[bytes]) -> bytes:
        column, row = _column_number(cell[2]), int(cell[3])
        place = f"{column_letters(columns.get(column, column) - 1)}{rows.get(row, row)}"
        return cell[1] + place.encode() + cell[0][cell.end(3) - cell.start() :]

    def move_range(merged: re.Match[bytes]) -> bytes:
        return re.sub(rb'([":])([A-Z]{1,3})([0-9]{1,7})', move, merged[0])

    return re.sub(rb"<(?:\w+:)?mergeCell\s[^>]*>", move_range, re.sub(_CELL, move, xml))
