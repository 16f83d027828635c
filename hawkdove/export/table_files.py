"""Write an exported table over an earlier one, but never over data or prose.

LaTeX and Markdown tables are known by their form. A CSV table looks like any log, and has no room for a mark,
so the checksum of each one written is kept in the user's cache folder.
"""

import contextlib
import csv
import hashlib
import re
from functools import partial
from pathlib import Path

import pandas as pd
import platformdirs

from beliefs import outputs
from beliefs.results import Table

_FORMS = {
    "latex": r"% Needs \\usepackage\{booktabs.*\n(?:(?!\\documentclass).*\n)*\\end(?:\{table\}|group)\s*",
    "markdown": r"(?:Table: .*\n\n)?(?:\|.*\|\n)+(?:\nNote: .*\n)*\s*",
}
_KEYS = {"meeting", "case"}
"""A table with one of these columns may since have become a log or evidence."""


def _has_form(kind: str, path: Path) -> bool:
    return re.fullmatch(_FORMS[kind], path.read_text("utf-8", "replace")) is not None


def _receipt(path: Path) -> Path:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return platformdirs.user_cache_path("hawkdove") / "tables" / digest


def _headings(start: bytes) -> set[str]:
    """Those of a CSV table as `table` writes it, whose lines end in CR LF; none for any other file."""
    line, end, _ = start.decode("utf-8-sig", "replace").partition("\r\n")
    return set(next(csv.reader([line]))) - {"notes"} if end and not set(line) & set("\r\n") else set()


def _is_earlier_csv(content: bytes, result: pd.DataFrame, path: Path) -> bool:
    old, new = _headings(outputs.head(path)), _headings(content[: 2**16])
    if outputs.head(path, len(content) + 1) == content:
        return True
    if _receipt(path).exists() and (not old & _KEYS or old <= new or new <= old):
        return True
    # Without a receipt, as on another computer, only a result's own columns of estimates identify it.
    names = {*map(str, result.columns), *result.index.names}
    estimates = set(map(str, result.select_dtypes("float").columns))
    return isinstance(result, Table) and old <= names | new and bool(old & estimates)


def write(path: Path, text: str, kind: str, result: pd.DataFrame) -> None:
    """Write ``text``, the export of some or all of the columns of ``result``."""
    # Excel needs the byte-order mark to read UTF-8.
    content = text.encode("utf-8-sig" if kind == "csv" and not text.isascii() else "utf-8")
    if kind == "csv":
        own = outputs.Kind("an earlier export of this table", partial(_is_earlier_csv, content, result))
    else:
        own = outputs.Kind("an exported table", partial(_has_form, kind))
    with outputs.replacing(path, own) as draft:
        existed = path.exists() and _receipt(path)
        draft.write_bytes(content)
    if kind == "csv" and existed != (receipt := _receipt(path)):  # the user's own equal file stays theirs
        with contextlib.suppress(OSError):
            receipt.parent.mkdir(parents=True, exist_ok=True)
            receipt.touch()
