"""The cases of a run: FOMC meetings, or the rows of a user's own table."""

import math
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import name_key, refuse
from beliefs.io.dates import iso_if_dates
from beliefs.io.evidence import read_evidence
from beliefs.io.files import Source, source_name
from beliefs.io.labels import check_options, to_labels, to_options
from beliefs.io.tables import read_table
from debate import fomc
from debate.briefing import Briefing
from debate.config.settings import Settings


def fomc_cases(tables: fomc.Tables, settings: Settings, mask_dates: bool = False) -> list[Briefing]:
    """The FOMC meetings that the settings choose."""
    briefings = tables.briefings(
        settings.since, settings.until, settings.sample, settings.seed, mask_dates, settings.upcoming
    )
    return [replace(each, evidence=_finite(each.evidence)) for each in briefings]


def table_cases(source: Source, fields: Collection[str], labels: Sequence[str]) -> list[Briefing]:
    """One case per row: its name in ``case``, a column for each field, and optionally ``truth`` and ``options``.

    Columns of numbers are also the evidence for `fit`.
    """
    where = source_name(source)
    table = read_table(source, ["case", "meeting", "truth", "options", *fields])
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
    answers = _answers(table, fields, labels, where)
    numbers = _numbers(table.drop(columns=["truth", "options"], errors="ignore"), key, fields, where)
    return [
        Briefing(
            case,
            {name: row[name] for name in sorted(fields)},
            _finite(evidence),
            truth=None if pd.isna(truth) else truth,
            options=None if pd.isna(options) else tuple(options.split("|")),
        )
        for case, row, evidence, truth, options in zip(
            names, table.to_dict("records"), numbers, answers["truth"], answers["options"], strict=True
        )
    ]


def _answers(table: pd.DataFrame, fields: Collection[str], labels: Sequence[str], where: str) -> pd.DataFrame:
    """Each case's ``truth`` and ``options``, as a log has them."""
    answers = pd.DataFrame(index=table.index, columns=["truth", "options"], dtype="str")
    if "truth" in table:
        answers["truth"] = to_labels(table["truth"], labels, False, where)
    if "options" in table:
        try:
            answers["options"] = to_options(table["options"], labels, where)
        except HawkdoveError:
            # A template may show the choices in words, as in "A. Paris B. Rome". They are then text alone.
            if "options" not in fields:
                raise HawkdoveError(
                    f"{where}: each cell of 'options' must be a list or a count of the labels "
                    f"{listing(labels, 15)}. Correct it, list all labels with labels=, or rename the column."
                ) from None
        check_options(answers, where)
    return answers


def _numbers(table: pd.DataFrame, key: str, fields: Collection[str], where: str) -> list[dict[str, float]]:
    """Each case's evidence. A column that mixes numbers and words is text, as a quiz's options may be."""
    numbers: dict[str, np.ndarray] = {}
    for name in table.columns.drop(key):
        try:
            # The column of text keeps a table valid whose only other column is no evidence, such as an outcome.
            alone = table[[key, name]].reset_index(drop=True).assign(**{f"{name} beside": "text"})
            typed = read_evidence(alone)
        except HawkdoveError:
            if name not in fields:
                warnings.warn(
                    f"{where}: not every cell of {name!r} is a plain number, so it is left out of the evidence. "
                    "To take it up, correct it and repeat the command; no call is paid for twice.",
                    stacklevel=2,
                )
        else:
            numbers |= {column: cells.to_numpy() for column, cells in typed.select_dtypes("number").items()}
    return [{name: cells[row] for name, cells in numbers.items()} for row in range(len(table))]


def _finite(numbers: Mapping[str, float]) -> dict[str, float]:
    return {name: float(x) for name, x in numbers.items() if math.isfinite(x)}
