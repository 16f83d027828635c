"""Finding a table's header among titles and notes."""

import re
from collections.abc import Collection, Sequence
from typing import Any

from beliefs.io.columns import column_key

type Row = tuple[int, list[Any]]
"""A line number and the cells on that line."""
NOTE = re.compile(r"```|[#*]|(?:sources?|notes?)\b", re.IGNORECASE)
"""How a note below a table starts."""
HEAD = 100
"""The rows among which the header is sought. More would allow longer preambles, and slow every file."""


def find_header(rows: Sequence[Row], known: Collection[str]) -> tuple[int, int]:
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
