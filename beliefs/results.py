"""Result tables that carry their caveats, and the intervals in them."""

from collections.abc import Iterable
from html import escape
from typing import Any

import numpy as np
import pandas as pd

from beliefs.caveats import Note, Remark, Said, worded
from beliefs.errors import HawkdoveError


class Table(pd.DataFrame):
    """A DataFrame that prints the notes in its ``attrs["notes"]`` under itself."""

    @property
    def _constructor(self) -> type["Table"]:
        return Table

    def __repr__(self) -> str:
        return "\n".join([super().__repr__(), *(f"Note: {note}" for note in self.attrs.get("notes", ()))])

    def _repr_html_(self) -> str | None:
        html = super()._repr_html_()
        return html and html + "".join(f"<p>{escape(note)}</p>" for note in self.attrs.get("notes", ()))


def noted(frame: pd.DataFrame, said: Iterable[Said]) -> Table:
    """The frame as a table with these caveats in words.

    Warnings are also listed in ``attrs["warnings"]``, since a file such as Parquet keeps only a note's text.
    """
    table, notes = Table(frame), worded(said)
    table.attrs = {"notes": notes}
    if warnings := [note for note in notes if note.caveat.is_warning]:
        table.attrs["warnings"] = warnings
    return table


def notes_in(frame: pd.DataFrame) -> list[Note]:
    """Any frame's notes with their caveats, also where a user or a file has left plain strings."""
    warnings = frame.attrs.get("warnings", ())
    return worded(
        note if isinstance(note, Note) else Remark(str(note), is_warning=note in warnings)
        for note in frame.attrs.get("notes", ())
        if note
    )


def tails(level: float) -> list[float]:
    """The quantiles that bound an equal-tailed interval."""
    if not 0 < level < 1:
        raise HawkdoveError(f"The interval's level is a fraction such as 0.9, not {level}.")
    return [round((1 - level) / 2, 12), round((1 + level) / 2, 12)]


def estimate(name: str, draws: np.ndarray, level: float) -> dict[str, Any]:
    """The columns ``name``, ``name_low`` and ``name_high`` from draws on the first axis."""
    low, high = np.quantile(draws.astype(float), tails(level), axis=0)
    return {name: draws.mean(0, dtype=float), f"{name}_low": low, f"{name}_high": high}
