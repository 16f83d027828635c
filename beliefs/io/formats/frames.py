"""DataFrames, and the binary files that pandas reads."""

import io
import struct
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from beliefs.errors import HawkdoveError
from beliefs.io.files import check_rows, source_name


def from_frame(source: Any) -> pd.DataFrame:
    """A DataFrame, a list of records, or anything with ``to_pandas``. A meaningful index becomes a column."""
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


def from_parquet(data: bytes, where: str) -> pd.DataFrame:
    """A Parquet file, whose length is checked before it is unpacked."""
    try:
        check_rows(pq.read_metadata(io.BytesIO(data)).num_rows, where)
        return from_frame(pd.read_parquet(io.BytesIO(data), dtype_backend="numpy_nullable"))
    except (pa.ArrowException, OSError) as error:
        raise HawkdoveError(f"{where} is a damaged Parquet file ({error}). Save it again.") from None


def from_stata(data: bytes, where: str) -> pd.DataFrame:
    """A Stata file, with value labels as text. Their codes are no scale: ``encode`` numbers them A to Z."""
    try:
        frame = pd.read_stata(io.BytesIO(data))
    except (
        ValueError,
        LookupError,
        OSError,
        OverflowError,
        MemoryError,
        StopIteration,
        struct.error,
    ) as error:
        raise HawkdoveError(f"{where} is not a readable Stata file ({error}). Export it as CSV.") from None
    return from_frame(frame.set_axis(range(1, len(frame) + 1)))
