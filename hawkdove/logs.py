"""Logs from files, frames, journals and the bundled example."""

import functools
from pathlib import Path
from typing import Any

import hawkdove
from beliefs.errors import unknown
from beliefs.io import read
from beliefs.io.files import unpacking
from beliefs.log import Log
from hawkdove.file_kinds import is_journal

MORE_HAWKS = ("five_plus_one_hawk", "five_plus_two_hawks", "five_plus_three_hawks")
_EXAMPLES = {
    **dict.fromkeys(["seven", "seven_plus_hawk"], "."),
    **dict.fromkeys(["five", *MORE_HAWKS], "close_calls"),
}
"""Each bundled log's folder."""


@functools.wraps(read.read_log, assigned=("__doc__",))  # one signature and one description for both
@unpacking(b'"hawkdove-journal"')
def read_log(source: Any, *args: Any, **options: Any) -> Log:
    if is_journal(source):
        hawkdove._require("debate")
        from debate.runs.log import journal_log

        # Arms may differ in their round limit, so the protocol is that of the arms that are kept.
        source = journal_log(Path(source).expanduser(), (options.get("where") or {}).get("arm"))
    return read.read_log(source, *args, **options)


def example_log(name: str = "seven") -> Log:
    """Model-labelled debates, with their evidence.

    ``seven`` and ``seven_plus_hawk`` are on 60 FOMC meetings. ``five``, ``five_plus_one_hawk``,
    ``five_plus_two_hawks`` and ``five_plus_three_hawks`` are on 60 invented economies.
    """
    if name not in _EXAMPLES:
        raise unknown("example", name, _EXAMPLES)
    folder = Path(__file__).parent / "example" / _EXAMPLES[name]
    return read.read_log(folder / f"{name}.csv", evidence=folder / "evidence.csv")
