"""The one place that turns a file or a frame into a table of text."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from pathlib import Path

import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import as_text, cell_text, refuse_errors, tidy
from beliefs.io.columns import column_key, column_letters
from beliefs.io.files import Source, check_rows, decode, read_bytes, source_name
from beliefs.io.formats.delimited import from_delimited
from beliefs.io.formats.frames import from_frame, from_parquet, from_stata
from beliefs.io.formats.header import NOTE
from beliefs.io.formats.records import JSON_GAP, from_json
from beliefs.io.formats.workbooks import from_workbook

_NOT_READ = {
    rb"BZh[1-9]1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd": "is compressed, and not by gzip. Unpack it.",
    rb"RD[AX][23]\n|X\n\0\0": "is in R's own format. Export it with write.csv().",
    rb"\$FL[23]@": "is an SPSS file. Export it as CSV.",
    rb"ARROW1\0": "is a Feather file. Save it as Parquet.",
    rb"\x80[\x02-\x05]": "is a pickle, which may hold code. Save it as Parquet or CSV.",
    rb"%PDF-": "is a PDF. Copy its table into a CSV file.",
}
_TOTAL = re.compile(r"(?:(?:grand )?totals?|sum|average|mean):?", re.IGNORECASE)


def read_table(
    source: Source,
    expect: Iterable[str] = (),
    *,
    need: Iterable[str] = (),
    sheet: str | None = None,
    skip: Collection[int] = (),
    keep_errors: bool = False,
) -> pd.DataFrame:
    """Read CSV, TSV, JSON, JSON Lines (any of them gzipped), Parquet, Stata, a workbook or a frame.

    Cells are trimmed text, and NaN where empty. The index holds line or row numbers, for messages. Empty
    rows, titles above the header and notes or totals below are left out, as are the lines in ``skip``.

    Args:
        source: A path, an open file or a frame. A path may name its sheet, as in ``book.xlsx#Votes``.
        expect: Headers that help to find the separator, the sheet and the header row. Those found, in any
            letter case or spacing, are spelt as here; none has to be there.
        need: Headers that mark a sheet as the table. A workbook with two such sheets is refused.
        sheet: The sheet of a workbook.
        skip: Line numbers to leave out.
        keep_errors: Leave a spreadsheet's errors as text, for a caller that checks only the cells that it
            uses. By default ``#N/A`` is an empty cell and the others are refused.
    """
    where, known = source_name(source), {column_key(name): name for name in expect}
    if isinstance(source, str | Path) and "#" in Path(source).name and not Path(source).exists():
        source, _, sheet = str(source).rpartition("#")
    if isinstance(source, str | Path) or hasattr(source, "read"):
        frame = _from_bytes(read_bytes(source), where, known, list(map(column_key, need)), sheet, skip)
    else:
        frame = from_frame(source)
    check_rows(len(frame), where)
    table = _tidied(frame[~frame.index.isin(skip)] if skip else frame, where, known)
    if not keep_errors:
        for name, cells in list(table.items()):
            if (lacking := cells.str.startswith("#N/A at ")).any():
                table[name] = cells.mask(lacking)
        refuse_errors(table, where)
    return table


def _from_bytes(
    data: bytes,
    where: str,
    known: Collection[str],
    needed: Collection[str],
    sheet: str | None,
    skip: Collection[int],
) -> pd.DataFrame:
    """Choose the format by the first bytes, since extensions are often wrong."""
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return from_workbook(data, where, known, needed, sheet, skip)
    if sheet is not None:
        raise HawkdoveError(f"{where} is not a workbook, so it has no sheet {sheet!r}.")
    if data.startswith(b"PAR1"):
        return from_parquet(data, where)
    if re.match(rb"<stata_dta>|[f-s][\x01\x02]\x01", data):
        return from_stata(data, where)
    for signature, problem in _NOT_READ.items():
        if re.match(signature, data):
            raise HawkdoveError(f"{where} {problem}")
    check_rows(max(data.count(b"\n"), data.count(b"\r")) - 1, where)
    text = decode(data, where)
    if re.match(rf"{JSON_GAP.pattern}(?:\[\s*)?\{{", text):
        return from_json(text, where)
    return from_delimited(text, where, known, skip)


def _is_footer(table: pd.DataFrame, position: int) -> bool:
    """Whether a last row is a note or a row of totals."""
    cells = table.iloc[position].dropna()
    if _TOTAL.fullmatch(cells.iloc[0]):
        return (table[cells.index[0]] == cells.iloc[0]).sum() == 1
    return len(cells) == 1 and NOTE.match(cells.iloc[0]) is not None


def _tidied(frame: pd.DataFrame, where: str, known: dict[str, str]) -> pd.DataFrame:
    """Name the columns, make the cells text, and drop what is not part of the table."""
    headers = [re.sub(r"^Unnamed: \d+$", "", tidy(cell_text(name) or "")) for name in frame.columns]
    names = [header or f"column {column_letters(i)}" for i, header in enumerate(headers)]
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
    table.attrs = {"decimal": frame.attrs["decimal"]} if "decimal" in frame.attrs else {}
    return table
