"""Logs from files, frames, journals and the bundled example."""

from pathlib import Path
from typing import Any

import hawkdove
from beliefs import read
from beliefs.log import Log


def read_log(source: Any, *args: Any, **options: Any) -> Log:
    """Read and validate a log of votes."""
    if isinstance(source, str | Path):
        with Path(source).open("rb") as file:
            if b'"hawkdove-journal"' in file.read(4096).partition(b"\n")[0]:
                hawkdove._require("debate")
                from debate.journal import journal_log

                source = journal_log(Path(source))
    return read.read_log(source, *args, **options)


def example_log(name: str = "seven") -> Log:
    """The bundled debates, with their evidence."""
    folder = Path(__file__).parent / "example"
    return read_log(folder / f"{name}.csv", evidence=folder / "evidence.csv")
