"""`read_log`: from a user's source and options to a `Log`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import pandas as pd

from beliefs.errors import HawkdoveError, unknown
from beliefs.io.build import build_log
from beliefs.io.cells import cell_text
from beliefs.io.columns import Columns
from beliefs.io.evidence import evidence_for
from beliefs.io.files import Source, source_name
from beliefs.io.labels import (
    Recode,
    label_names,
    recoded,
    stated_labels,
)
from beliefs.io.rates import label_rates
from beliefs.io.reshape import NEEDS, long_table
from beliefs.io.scales import dovish_first
from beliefs.io.tables import read_table
from beliefs.log import COLUMNS, DEFAULT_LABELS, Log
from beliefs.rules import Protocol


def read_log(
    source: Source | Log,
    labels: Iterable[object] | None = None,
    ordered: bool = True,
    evidence: Source | None = None,
    columns: Columns | None = None,
    *,
    anonymous: bool = False,
    turns: bool = False,
    protocol: Protocol | None = None,
    where: Mapping[str, object] | None = None,
    recode: Recode | None = None,
    wide: Literal["agents", "rounds"] | None = None,
    vote_columns: str | Sequence[str] | None = None,
    rate_before: str | float | None = None,
    sheet: str | None = None,
    skip: Collection[int] = (),
) -> Log:
    """Read and validate a log of votes, with the columns ``meeting``, ``agent`` and ``label`` at least.

    Args:
        source: A CSV, TSV, JSON Lines, Parquet, Stata or Excel file, a DataFrame, a `Log`, or a journal.
        labels: From dovish to hawkish. By default the usual words or the scale of numbers found.
        ordered: False for labels without an order, such as the answers to a quiz.
        evidence: A file or frame with a row per meeting or case.
        columns: Our names to yours, as in ``{"case": "question"}``. None ignores a column with our name.
        anonymous: Whether seats are new people at each meeting.
        turns: Whether agents speak one by one in row order, where no ``turn`` column says so.
        protocol: The round limit and rules, in place of those that the rows show.
        where: The rows to keep: a value, or a list of values, for each column named.
        recode: A mapping or function from what a cell says to its label; None makes a missing vote.
        wide: ``"agents"`` or ``"rounds"``, for a table with a column of votes for each.
        vote_columns: Those columns, as names or as ``"first:last"``.
        rate_before: For votes given as rates: the column with the rate before each meeting, or the rate
            before the first meeting, after which each meeting's ``truth`` is the rate before the next.
        sheet: The sheet of a workbook.
        skip: Line numbers to leave out.
    """
    if ordered and isinstance(labels, set | frozenset):
        raise HawkdoveError("A set has no order. List the labels from dovish to hawkish.")
    names = None if labels is None else label_names(labels)
    columns, keep = _checked(columns), dict(where or {})
    if isinstance(source, Log):
        if wide or vote_columns or rate_before is not None or sheet or skip:
            raise HawkdoveError("The options for wide tables, rates, sheets and lines apply only to tables.")
        # With evidence, `columns` may be there only to name its key.
        own = {k: v for k, v in columns.items() if evidence is None or v is None or v in source.votes}
        log = source
        if names or own or keep or recode or turns or anonymous or not ordered:
            log = _read_again(source, names, ordered, own, keep, recode, turns, anonymous)
    else:
        name, stated = source_name(source), _categories(source, columns)
        if names is None and recode is None and rate_before is None:
            names = stated_labels(stated, ordered)
        vote_columns = [vote_columns] if isinstance(vote_columns, str) else vote_columns
        theirs = [*columns.values(), *keep, rate_before if isinstance(rate_before, str) else None]
        expect = [*filter(None, theirs), *(vote_columns or ()), *COLUMNS]
        need = [columns.get(ours) or ours for ours in NEEDS.get(wide, ())]
        table = read_table(source, expect, need=need, sheet=sheet, skip=skip, keep_errors=True)
        votes = long_table(table, name, columns, keep, names, anonymous, wide, vote_columns, rate_before)
        votes = votes.assign(**{n: recoded(votes[n], recode) for n in ("label", "truth") if n in votes})
        if rate_before is not None:
            names = names or DEFAULT_LABELS
            votes = label_rates(votes, dovish_first(names), name)
        log = build_log(votes, name, names, ordered, anonymous, turns, "round" in keep, names == stated)
    if evidence is not None:
        log = replace(log, _evidence=evidence_for(log, evidence, columns))
    return log if protocol is None else _with_protocol(log, protocol)


def _categories(source: Source, columns: Columns) -> tuple[str, ...]:
    """The categories of a frame's column of votes, if that is an ordered categorical."""
    dtype = source.dtypes.get(columns.get("label") or "label") if isinstance(source, pd.DataFrame) else None
    if not isinstance(dtype, pd.CategoricalDtype) or not dtype.ordered:
        return ()
    return tuple(cell_text(name) or "" for name in dtype.categories)


def _checked(columns: Columns | None) -> dict[str, str | None]:
    if not isinstance(columns, Mapping | None):
        raise HawkdoveError("columns= maps our names to yours, as in {'agent': 'member'}.")
    for ours, theirs in (columns or {}).items():
        if ours not in COLUMNS and theirs in COLUMNS:
            raise HawkdoveError(f"columns= maps our names to yours: write {{{theirs!r}: {ours!r}}}.")
        if ours not in COLUMNS:
            raise unknown("column of a log,", ours, COLUMNS)
    return {ours: None if theirs is None else str(theirs) for ours, theirs in (columns or {}).items()}


def _read_again(
    log: Log,
    labels: tuple[str, ...] | None,
    ordered: bool,
    columns: Columns,
    keep: Mapping[str, object],
    recode: Recode | None,
    turns: bool,
    anonymous: bool,
) -> Log:
    """A log under other options, with its evidence and protocol."""
    frame = log.votes
    options: dict[str, Any] = {"where": keep, "recode": recode, "turns": turns}
    anonymous, ordered = anonymous or log.anonymous, ordered and log.ordered
    again = read_log(frame, labels or log.labels, ordered, None, columns, anonymous=anonymous, **options)
    if (evidence := log.evidence) is not None:
        cases = frame.drop_duplicates("meeting").set_index("meeting")["case"]
        per_meeting = evidence.loc[cases].set_axis(cases.index)
        same_cases = again.cases.isin(log.cases).all() and not {"case", "meeting"} & set(columns)
        evidence = evidence.loc[again.cases] if same_cases else evidence_for(again, per_meeting, {})
    return replace(again, protocol=again.protocol if "round" in keep else log.protocol, _evidence=evidence)


def _with_protocol(log: Log, protocol: Protocol) -> Log:
    if not isinstance(protocol, Protocol):
        raise HawkdoveError(f"protocol= takes a Protocol, such as Protocol(rounds=3), not {protocol!r}.")
    longest = log.votes["round"].max() + 1
    if protocol.rounds < longest:
        raise HawkdoveError(f"The protocol allows {protocol.rounds} rounds, but a debate has {longest}.")
    agents = log.votes["agent"].unique()
    if protocol.decision == "chair" and not set(protocol.chair) & set(agents):
        raise unknown("chair", protocol.chair[0], agents)
    return replace(log, protocol=protocol)
