"""Sources as bytes and as text, within the limits on size."""

import functools
import gzip
import io
import tempfile
import zlib
from collections.abc import Callable, Sequence
from itertools import islice
from pathlib import Path
from typing import IO, Any

import pandas as pd
from bs4.dammit import UnicodeDammit

from beliefs.errors import HawkdoveError

type Source = str | Path | IO[Any] | pd.DataFrame | Sequence[dict[str, Any]]
# Reading takes some 400 bytes of memory per row, so the limits keep within a large laptop.
MOST_ROWS = 10_000_000
MOST_BYTES = 4 * 2**30


def source_name(source: object) -> str:
    """What messages call a source."""
    return str(source) if isinstance(source, str | Path) else "the table"


def check_rows(count: int, where: str) -> None:
    """Refuse a table that is longer than the limit."""
    if count > MOST_ROWS:
        raise HawkdoveError(f"{where} has more than {MOST_ROWS:,} lines or votes, the limit. Split it.")


def check_bytes(size: int, where: str) -> None:
    """Refuse a file that is, or unpacks to, more than the limit."""
    if size > MOST_BYTES:
        raise HawkdoveError(f"{where} is larger than {MOST_BYTES / 2**30:g} GiB, the limit. Split it.")


def read_bytes(source: Any) -> bytes:
    """The content of a path or an open file, unpacked if it is gzipped."""
    where = source_name(source)
    try:
        if isinstance(source, str | Path):
            path = Path(source).expanduser()
            check_bytes(path.stat().st_size, where)
            data = path.read_bytes()
        else:
            data = source.read()
        data = data.encode() if isinstance(data, str) else data
        if data.startswith(b"\x1f\x8b"):
            with gzip.open(io.BytesIO(data)) as packed:
                data = b"".join(islice(iter(lambda: packed.read(2**20), b""), MOST_BYTES // 2**20 + 1))
    except (OSError, EOFError, UnicodeError, zlib.error) as error:
        raise HawkdoveError(f"Cannot read {where}: {getattr(error, 'strerror', None) or error}.") from None
    check_bytes(len(data), where)
    return data


def unpacking[T](mark: bytes) -> Callable[[Callable[..., T]], Callable[..., T]]:
    """Decorate a reader that needs a plain file: a gzipped one with ``mark`` on its first line is unpacked."""

    def decorate(reader: Callable[..., T]) -> Callable[..., T]:
        @functools.wraps(reader)
        def read(source: Any, *args: Any, **options: Any) -> T:
            if not isinstance(source, str | Path) or mark not in _packed_line(source):
                return reader(source, *args, **options)
            with tempfile.TemporaryDirectory() as folder:
                (copy := Path(folder, Path(source).name)).write_bytes(read_bytes(source))
                return reader(copy, *args, **options)

        return read

    return decorate


def _packed_line(path: str | Path) -> bytes:
    """The start of a gzipped file's first line; empty for any other file, whose reader says what is wrong."""
    if not Path(path).expanduser().is_file():  # a pipe can be read only once
        return b""
    try:
        with gzip.open(Path(path).expanduser()) as packed:
            return packed.readline(2**16)
    except (OSError, EOFError, zlib.error):
        return b""


def decode(data: bytes, where: str) -> str:
    """Text in UTF-8, in Windows-1252, or in whatever a byte-order mark says."""
    text = UnicodeDammit(data, user_encodings=["utf-8", "cp1252"]).unicode_markup if data else ""
    if text is None or "\0" in text:
        raise HawkdoveError(f"{where} is not text, Parquet, Stata or a workbook. Save it as CSV in UTF-8.")
    return text
