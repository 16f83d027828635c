"""DataFrames, and the binary files that pandas reads."""

from typing import Any

import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.files import check_rows, source_name


def from_frame(source: Any) -> pd.DataFrame:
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
