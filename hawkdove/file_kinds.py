"""Telling a journal or a saved fit from a table, without loading any library."""

import re
from os import PathLike
from pathlib import Path


def is_journal(source: object) -> bool:
    """Whether a source is the path of a run's journal."""
    if not isinstance(source, str | PathLike) or not Path(source).expanduser().is_file():
        return False
    with Path(source).expanduser().open("rb") as file:
        return (
            re.match(rb'[^\n{]{0,3}\{[^\n]*"format":\s*"hawkdove-journal"', file.readline(2**24)) is not None
        )


def is_fit(path: str | Path) -> bool:
    """Whether the file is in a saved fit's container format."""
    if not Path(path).is_file():
        return False
    with Path(path).open("rb") as file:
        return file.read(4) == b"\x89HDF"
