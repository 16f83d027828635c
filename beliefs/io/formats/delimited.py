"""CSV and other text with a separator between cells."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator
from itertools import islice

import pandas as pd
import pyarrow as pa

from beliefs.errors import HawkdoveError
from beliefs.io.formats.header import HEAD, NOTE, Row, find_header


def _split(lines: Iterable[str], separator: str, where: str, strict: bool = True) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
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


def from_delimited(text: str, where: str, known: Collection[str], skip: Collection[int]) -> pd.DataFrame:
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole Beige Book
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    opening = list(islice(lines, 2 * HEAD))
    lines.seek(0)

    def trial(separator: str) -> tuple[tuple[int, int, int], Row, str]:
        rows = [row for row in _split(opening, separator, where, False) if any(row[1]) and row[0] not in skip]
        position, matches = find_header(rows[:HEAD], known)
        header = rows[position] if rows else (0, [])
        alike = sum(len(cells) == len(header[1]) > 1 for _, cells in rows[position:])
        return (matches, alike, len(header[1])), header, separator

    _, (start, header), separator = max(map(trial, ",;\t|"), key=lambda tried: tried[0])
    if not header:
        raise HawkdoveError(f"{where} is empty.")
    rows = (row for row in _split(lines, separator, where) if row[0] > start and row[0] not in skip)
    parts = []
    while batch := list(islice(rows, 500)):  # small batches spare the garbage collector
        grid = [row[1] if len(row[1]) == len(header) else _fitted(row, len(header), where) for row in batch]
        columns = [pa.array(cells, pa.large_string()) for cells in zip(*grid, strict=True)]
        numbers = pa.array([number for number, _ in batch], pa.int64())
        parts.append(pa.record_batch([numbers, *columns], ["line", *map(str, range(len(header)))]))
    if not parts:
        return pd.DataFrame(columns=header, dtype="str")
    frame = (
        pa.Table.from_batches(parts).combine_chunks().to_pandas().set_index("line").set_axis(header, axis=1)
    )
    frame.attrs["separator"] = separator
    return frame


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
