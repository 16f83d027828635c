"""CSV and other text with a separator between cells."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

import pandas as pd
import pyarrow as pa

from beliefs.errors import HawkdoveError
from beliefs.io.formats.header import HEAD, NOTE, Row, find_header
from beliefs.io.numbers import decimal_mark


def _split(
    lines: Iterable[str], separator: str, where: str, strict: bool = True, escape: str | None = None
) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict, escapechar=escape)
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise HawkdoveError(
            f"{where}, line {line}: a quoted cell does not end properly ({error}). "
            "Close its quotes, and double any quotation mark inside it."
        ) from None


class _Layout(NamedTuple):
    """How a file's first lines read under one separator."""

    separator: str
    start: int
    """The header's line."""
    header: list[str]
    rows: list[list[str]]
    matches: int
    """How many expected names the header holds."""
    row_names: bool
    """Whether each row starts with a cell that has no header, as R's ``write.table`` has it."""

    @property
    def score(self) -> tuple[int, bool, int, int]:
        """Spaces are everywhere, so they separate cells only if that finds more of the expected names."""
        width = len(self.header) + self.row_names
        alike = sum(len(cells) == width > 1 for cells in self.rows)
        spaces = self.separator == " "
        return self.matches if alike or not spaces else -1, not spaces, alike + (width > 1), width


def _layout(
    opening: list[str], separator: str, where: str, known: Collection[str], skip: Collection[int]
) -> _Layout:
    found = [row for row in _split(opening, separator, where, False) if any(row[1]) and row[0] not in skip]
    position, matches = find_header(found[:HEAD], known)
    start, header = found[position] if found else (0, [])
    rows = [cells for _, cells in found[position + 1 :]]
    # Unquoted commas also lengthen every row, so R's quotes or its tabs must be there as well.
    row_names = (
        bool(rows)
        and (separator == "\t" or all(opening[line - 1].startswith('"') for line, _ in found[position:]))
        and all(len(cells) > len(header) for cells in rows[:-1] or rows)
        and any(cells[-1] for cells in rows)
        and len({cells[0] for cells in rows}) == len(rows)
    )
    return _Layout(separator, start, header, rows, matches, row_names)


def from_delimited(text: str, where: str, known: Collection[str], skip: Collection[int]) -> pd.DataFrame:
    """The table under the separator that fits best. ``attrs["decimal"]`` is the file's decimal mark."""
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole Beige Book
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    opening = list(islice(lines, 2 * HEAD))
    lines.seek(0)
    layout = max((_layout(opening, mark, where, known, skip) for mark in ",;\t| "), key=lambda it: it.score)
    if not layout.header:
        raise HawkdoveError(f"{where} is empty.")
    header, start = [""] * layout.row_names + layout.header, layout.start
    from_r = layout.row_names or layout.separator == " "
    split = _split(lines, layout.separator, where, escape="\\" if from_r and '\\"' in text else None)
    frame = _frame((row for row in split if row[0] > start and row[0] not in skip), header, where)
    frame.attrs["decimal"] = decimal_mark(chain.from_iterable(layout.rows), layout.separator)
    return frame


def _frame(rows: Iterator[Row], header: list[str], where: str) -> pd.DataFrame:
    parts = []
    while batch := list(islice(rows, 500)):  # small batches spare the garbage collector
        grid = [row[1] if len(row[1]) == len(header) else _fitted(row, len(header), where) for row in batch]
        columns = [pa.array(cells, pa.large_string()) for cells in zip(*grid, strict=True)]
        numbers = pa.array([number for number, _ in batch], pa.int64())
        parts.append(pa.record_batch([numbers, *columns], ["line", *map(str, range(len(header)))]))
    if not parts:
        return pd.DataFrame(columns=header, dtype="str")
    frame = pa.Table.from_batches(parts).combine_chunks().to_pandas()
    return frame.set_index("line").set_axis(header, axis=1)


def _fitted(row: Row, width: int, where: str) -> list[str]:
    """A row of another length than the header, where no cell can have slipped into the wrong column."""
    line, cells = row
    if len(cells) > width and "".join(cells[width:]).strip():
        fix = "Put quotes around any cell that holds the separator."
    elif len(cells) < width and "".join(cells[1:]).strip() and not NOTE.match(cells[0]):
        fix = "Add the missing separators if its last cells are empty, or see whether the file was cut short."
    elif len(cells) < width:
        return [",".join(cells).strip(", ")] + [""] * (width - 1)
    else:
        return cells[:width]
    raise HawkdoveError(f"{where}, line {line}: {len(cells)} cells under a header of {width}. {fix}")
