"""The cases of a run: FOMC meetings, or the rows of a user's own table."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import name_key, refuse
from beliefs.io.dates import iso_if_dates
from beliefs.io.evidence import read_evidence
from beliefs.io.files import Source, source_name
from beliefs.io.labels import to_labels
from beliefs.io.numbers import share_of_numbers
from beliefs.io.tables import read_table
from debate import fomc
from debate.briefing import Briefing
from debate.settings import Settings


def fomc_cases(tables: fomc.Tables, settings: Settings) -> list[Briefing]:
    """The FOMC meetings that the settings choose."""
    briefings = tables.briefings(
        settings.since, settings.until, settings.sample, settings.seed, settings.mask_dates, settings.upcoming
    )
    return [replace(each, evidence=_finite(each.evidence)) for each in briefings]


def table_cases(source: Source, fields: Collection[str], labels: Sequence[str]) -> list[Briefing]:
    """One case per row: its name in ``case``, a column for each field, and optionally ``truth``.

    Columns of numbers are also the evidence for `fit`.
    """
    where = source_name(source)
    table = read_table(source, ["case", "meeting", "truth", *fields])
    key = "meeting" if "meeting" in table and "case" not in table else "case"
    if absent := [name for name in [key, *sorted(fields)] if name not in table]:
        raise HawkdoveError(
            f"{where} has no column {listing(absent)}. It needs 'case' and one for each field of the "
            f"templates, and has {listing(table.columns)}."
        )
    if table.empty:
        raise HawkdoveError(f"{where} has no cases below its header.")
    for name in [key, *sorted(fields)]:
        refuse(table[name].isna(), table[name], where, "is empty. Fill it in.")
    names = iso_if_dates(table[key])
    refuse(names.map(name_key).duplicated(), table[key], where, "is there twice. Give each case one row.")
    truths = to_labels(table["truth"], labels, False, where) if "truth" in table else [None] * len(table)
    numbers = _numbers(source, table, key)
    return [
        Briefing(
            case, {name: row[name] for name in sorted(fields)}, _finite(x), None if pd.isna(truth) else truth
        )
        for case, row, x, truth in zip(names, table.to_dict("records"), numbers, truths, strict=True)
    ]


def _numbers(source: Source, table: pd.DataFrame, key: str) -> list[dict[str, float]]:
    others = table.drop(columns=[key, "truth"], errors="ignore").dropna(axis=1, how="all")
    if not any(share_of_numbers(cells.str.slice(0, 40)) for _, cells in others.items()):
        return [{} for _ in table.index]
    numbers = read_evidence(source).select_dtypes("number")
    return [dict(row) for _, row in numbers.iterrows()]


def _finite(numbers: Mapping[str, float]) -> dict[str, float]:
    return {name: float(x) for name, x in numbers.items() if math.isfinite(x)}
