"""The one place that turns a file or a frame into a table of text."""

import csv
import gzip
import io
import json
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from bs4.dammit import UnicodeDammit
from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io.cells import as_text, cell_text, name_key, tidy, to_dates, to_numbers

__all__ = ["Source", "column_key", "read_table", "source_name", "to_dates", "to_numbers"]

type Source = str | Path | IO[Any] | pd.DataFrame | Sequence[dict[str, Any]]
type Row = tuple[int, list[Any]]
"""A line number and the cells on that line."""

MOST_ROWS = 10_000_000
MOST_BYTES = 4 * 2**30
UNNAMED = re.compile(r"column [A-Z]+")
"""The names that columns without a header get, after their letters in a spreadsheet."""

_HEAD = 100  # the rows among which the header is sought
_JSON_GAP = re.compile(r"(?:[\s,\ufeff]|```\w*|//.*)*+")
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|average|mean):?", re.IGNORECASE)
_NOTE = re.compile(r"```|[#*]|(?:sources?|notes?)\b", re.IGNORECASE)


def source_name(source: object) -> str:
    """What messages call a source."""
    return str(source) if isinstance(source, str | Path) else "the table"


def column_key(name: object) -> str:
    """What the spellings of one header share."""
    return re.sub(r"[\s_-]", "", name_key(name))


def read_table(
    source: Source, expect: Iterable[str] = (), *, sheet: str | None = None, skip: Collection[int] = ()
) -> pd.DataFrame:
    """Read CSV, TSV, JSON, JSON Lines (any of them gzipped), Parquet, a workbook or a frame.

    Cells are trimmed text, and NaN where empty. The index holds line or row numbers, for messages. Empty
    rows, titles above the header and notes or totals below are left out, as are the lines in ``skip``.

    ``expect`` names headers that help to find the separator, the sheet and the header row. Those found, in
    any letter case or spacing, are spelt as in ``expect``; none has to be there. A path may name its sheet,
    as in ``book.xlsx#Votes``.
    """
    where, known = source_name(source), {column_key(name): name for name in expect}
    if isinstance(source, str | Path) and "#" in Path(source).name and not Path(source).exists():
        source, _, sheet = str(source).rpartition("#")
    if isinstance(source, str | Path) or hasattr(source, "read"):
        frame = _from_bytes(read_bytes(source), where, known, sheet, skip)
    else:
        frame = _from_frame(source)
    check_rows(len(frame), where)
    return _tidied(frame[~frame.index.isin(skip)] if skip else frame, where, known)


def check_rows(count: int, where: str) -> None:
    """Refuse a table that is longer than the limit."""
    if count > MOST_ROWS:
        raise HawkdoveError(f"{where} has more than {MOST_ROWS:,} lines or votes, the limit. Split it.")


def read_bytes(source: Any) -> bytes:
    """The content of a path or an open file, unpacked if it is gzipped."""
    where = source_name(source)
    too_large = HawkdoveError(f"{where} is larger than {MOST_BYTES / 2**30:g} GiB, the limit. Split it.")
    try:
        if isinstance(source, str | Path):
            path = Path(source).expanduser()
            if path.stat().st_size > MOST_BYTES:
                raise too_large
            data = path.read_bytes()
        else:
            data = source.read()
        data = data.encode() if isinstance(data, str) else data
        if data.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(data)) as packed:
                data = b"".join(islice(iter(lambda: packed.read(2**20), b""), MOST_BYTES // 2**20 + 1))
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise HawkdoveError(f"Cannot read {where}: {getattr(error, 'strerror', None) or error}.") from None
    if len(data) > MOST_BYTES:
        raise too_large
    return data


def decode(data: bytes, where: str) -> str:
    """Text in UTF-8, in Windows-1252, or in whatever a byte-order mark says."""
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise HawkdoveError(f"{where} is not text, Parquet or a workbook. Save it as CSV in UTF-8.")
    return text


def json_values(text: str, where: str) -> Iterator[tuple[int, Any]]:
    """Each JSON value in a text, with the line on which it starts."""
    decoder = json.JSONDecoder()
    line, start, end = 1, 0, 0
    while (following := _JSON_GAP.match(text, end).end()) < len(text):  # type: ignore[union-attr]
        line, start = line + text.count("\n", start, following), following
        try:
            value, end = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            raise HawkdoveError(
                f"{where}, line {line}: not valid JSON ({error}). Mend or remove it."
            ) from None
        yield line, value


def _from_bytes(
    data: bytes, where: str, known: Collection[str], sheet: str | None, skip: Collection[int]
) -> pd.DataFrame:
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _from_workbook(data, where, known, sheet, skip)
    if sheet is not None:
        raise HawkdoveError(f"{where} is not a workbook, so it has no sheet {sheet!r}.")
    if data.startswith(b"PAR1"):
        try:
            check_rows(pq.read_metadata(io.BytesIO(data)).num_rows, where)
            return _from_frame(pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable"))
        except (pa.ArrowException, OSError) as error:
            raise HawkdoveError(f"{where} is a damaged Parquet file ({error}). Save it again.") from None
    check_rows(max(data.count(b"\n"), data.count(b"\r")) - 1, where)
    text = decode(data, where)
    if re.match(rf"{_JSON_GAP.pattern}(?:\[\s*)?\{{", text):
        return _from_json(text, where)
    return _from_delimited(text, where, known, skip)


def _from_frame(source: Any) -> pd.DataFrame:
    if isinstance(source, list | tuple) and all(isinstance(record, dict) for record in source):
        source = pd.DataFrame(list(source), dtype=object)
    frame = source.to_pandas() if hasattr(source, "to_pandas") else source
    if not isinstance(frame, pd.DataFrame):
        raise HawkdoveError(f"Cannot read a {type(source).__name__} as a table. Give a path or a DataFrame.")
    check_rows(len(frame), source_name(source))
    if isinstance(frame.columns, pd.MultiIndex):
        frame = frame.set_axis([" ".join(map(str, parts)) for parts in frame.columns], axis=1)
    if any(frame.index.names) or not pd.api.types.is_integer_dtype(frame.index):
        repeated = all(name in frame.columns for name in frame.index.names)
        frame = frame.reset_index(drop=repeated, allow_duplicates=True)
    return frame.rename_axis(index="row", columns=None)


def _from_json(text: str, where: str) -> pd.DataFrame:
    values = json_values(text, where)
    opening = list(islice(values, 2))
    records: Iterator[tuple[int, Any]] = chain(opening, values)
    unit = "line"
    if len(opening) == 1:
        whole = opening[0][1]
        parts = [whole] if isinstance(whole, list) else list(whole.values())
        lists = [part for part in parts if isinstance(part, list) and part and isinstance(part[0], dict)]
        if len(lists) == 1:
            records, unit = enumerate(lists[0], 1), "record"
        elif isinstance(whole, dict) and all(isinstance(part, list | dict) for part in parts):
            if len({(type(part), len(part)) for part in parts}) != 1:
                raise HawkdoveError(f"{where} is not a table. Write one JSON object per row.")
            return pd.DataFrame(whole, dtype=object).reset_index(drop=True).rename_axis("record")
    frames = []
    for batch in batched(records, 50_000):  # text takes far less memory than the objects
        for number, record in batch:
            if not isinstance(record, dict):
                raise HawkdoveError(f"{where}, {unit} {number}: not a JSON object. Write one object per row.")
        index = pd.Index([number for number, _ in batch], name=unit)
        frames.append(pd.DataFrame([record for _, record in batch], index, dtype=object).apply(as_text))
    return pd.concat(frames)


def _header(rows: Sequence[Row], known: Collection[str]) -> tuple[int, int]:
    """The header's position, and how many expected names it holds."""
    keys = [{column_key(cell) for cell in cells} - {""} for _, cells in rows]
    matches = [sum(key in known for key in row) for row in keys]
    widest = max(map(len, keys), default=0)
    # A line of export details may hold an expected word too, but it is narrow or holds figures.
    figures = [any(key[0].isdigit() for key in row) for row in keys]
    scores = [(n, 2 * len(row) > widest, not f) for n, row, f in zip(matches, keys, figures, strict=True)]
    if any(matches):
        return scores.index(max(scores)), max(matches)
    return next((i for i, row in enumerate(keys) if 2 * len(row) > widest), 0), 0


def _from_workbook(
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
    headers = {name: _header(rows[:_HEAD], known) for name, rows in sheets.items()}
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


def _from_delimited(text: str, where: str, known: Collection[str], skip: Collection[int]) -> pd.DataFrame:
    csv.field_size_limit(2**31 - 1)  # a cell may hold a whole Beige Book
    lines = io.TextIOWrapper(io.BytesIO(text.encode()), "utf-8", newline="")
    opening = list(islice(lines, 2 * _HEAD))
    lines.seek(0)

    def trial(separator: str) -> tuple[tuple[int, int, int], Row, str]:
        rows = [row for row in _split(opening, separator, where, False) if any(row[1]) and row[0] not in skip]
        position, matches = _header(rows[:_HEAD], known)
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
    elif len(cells) < width and "".join(cells[1:]).strip() and not _NOTE.match(cells[0]):
        fix = "Add the missing separators if its last cells are empty, or see whether the file was cut short."
    elif len(cells) < width:
        return [",".join(cells).strip(", ")] + [""] * (width - 1)
    else:
        return cells[:width]
    raise HawkdoveError(f"{where}, line {line}: {len(cells)} cells under a header of {width}. {fix}")


def _letters(position: int) -> str:
    return (_letters(position // 26 - 1) if position >= 26 else "") + chr(ord("A") + position % 26)


def _is_footer(table: pd.DataFrame, position: int) -> bool:
    """Whether a last row is a note or a row of totals."""
    cells = table.iloc[position].dropna()
    if _TOTAL.fullmatch(cells.iloc[0]):
        return (table[cells.index[0]] == cells.iloc[0]).sum() == 1
    return len(cells) == 1 and _NOTE.match(cells.iloc[0]) is not None


def _tidied(frame: pd.DataFrame, where: str, known: dict[str, str]) -> pd.DataFrame:
    """Name the columns, make the cells text, and drop what is not part of the table."""
    headers = [re.sub(r"^Unnamed: \d+$", "", tidy(cell_text(name) or "")) for name in frame.columns]
    names = [header or f"column {_letters(i)}" for i, header in enumerate(headers)]
    names = [known.get(column_key(name), name) for name in names]
    twice = [name for name, count in Counter(names).items() if count > 1]
    if twice:
        raise HawkdoveError(f"{where} has two columns called {twice[0]!r}. Rename or remove one.")
    table = pd.DataFrame({name: as_text(frame.iloc[:, i]).array for i, name in enumerate(names)}, frame.index)
    filled = table.notna().to_numpy(bool)
    keep = filled.any(axis=1)
    if len(names) > 1:
        again = table.iloc[:, 0] == headers[0]  # files joined end to end repeat their header
        for i in range(1, len(names)):
            again &= table.iloc[:, i].fillna("") == headers[i] if again.any() else False
        keep &= ~again.to_numpy()
        for i in keep.nonzero()[0][::-1]:
            if not _is_footer(table, i):
                break
            keep[i] = False
    table = table.loc[keep, [bool(header) or filled[:, i].any() for i, header in enumerate(headers)]]
    table.attrs = {"separator": frame.attrs["separator"]} if "separator" in frame.attrs else {}
    return table
