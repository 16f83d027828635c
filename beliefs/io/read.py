"""From a user's table of votes to a validated `Log`."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing, unknown
from beliefs.io import structure
from beliefs.io.cells import NOT_AVAILABLE, each, iso_if_dates, name_key, refuse
from beliefs.io.evidence import Columns, evidence_for
from beliefs.io.heard import to_heard
from beliefs.io.labels import (
    Recode,
    check_options,
    infer_labels,
    label_names,
    recoded,
    stated_labels,
    to_labels,
    to_options,
)
from beliefs.io.rates import chain_rates, label_rates
from beliefs.io.tables import UNNAMED, Source, column_key, read_table, source_name
from beliefs.io.wide import by_agent, by_round, find_column, named_columns
from beliefs.log import COLUMNS, DEFAULT_LABELS, Log
from beliefs.rules import Protocol

_NEEDS = {None: ("meeting", "agent", "label"), "agents": ("meeting",), "rounds": ("meeting", "agent")}
_LOSSLESS_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.0|\.[0-9]*[1-9])?"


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
        source: A CSV, TSV, JSON Lines, Parquet or Excel file, a DataFrame, a `Log`, or a run's journal.
        labels: From dovish to hawkish. By default Lower, Hold and Raise, or the whole numbers found.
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
        name = source_name(source)
        if names is None and recode is None and rate_before is None and isinstance(source, pd.DataFrame):
            names = stated_labels(source.dtypes.get(columns.get("label") or "label"))
        vote_columns = [vote_columns] if isinstance(vote_columns, str) else vote_columns
        theirs = [*columns.values(), *keep, rate_before if isinstance(rate_before, str) else None]
        table = read_table(
            source, [*filter(None, theirs), *(vote_columns or ()), *COLUMNS], sheet=sheet, skip=skip
        )
        votes = _long(table, name, columns, keep, names, anonymous, wide, vote_columns, rate_before)
        votes = votes.assign(**{n: recoded(votes[n], recode) for n in ("label", "truth") if n in votes})
        if rate_before is not None:
            names = names or DEFAULT_LABELS
            votes = label_rates(votes, names, name)
        log = build_log(votes, name, names, ordered, anonymous, turns, any_start="round" in keep)
    if evidence is not None:
        log = replace(log, _evidence=evidence_for(log, evidence, columns))
    return log if protocol is None else _with_protocol(log, protocol)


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


def _long(
    table: pd.DataFrame,
    where: str,
    columns: Columns,
    keep: Mapping[str, object],
    labels: tuple[str, ...] | None,
    anonymous: bool,
    wide: str | None,
    vote_columns: Sequence[str] | None,
    rate_before: str | float | None,
) -> pd.DataFrame:
    """The rows that are wanted, one per vote and under our names, still as text."""
    if wide not in _NEEDS or (vote_columns is not None and wide is None):
        raise HawkdoveError("Say what each column of votes stands for: wide='agents' or wide='rounds'.")
    chosen = None if vote_columns is None else named_columns(table, vote_columns, where)
    votes = _renamed(table, columns, where)
    if wide == "rounds" and anonymous and "agent" not in votes and "meeting" in votes:
        votes["agent"] = "seat " + (votes.groupby("meeting").cumcount() + 1).astype("str")
    _require(votes, _NEEDS[wide], where)
    for name in votes.columns.intersection(["meeting", "case"]):
        votes[name] = iso_if_dates(votes[name])
    if isinstance(rate_before, str):
        votes["rate_before"] = table[find_column(table, rate_before, where)]
    elif rate_before is not None:
        if keep:
            raise HawkdoveError(
                "With where=, the meeting before may be left out: name a column of rate_before."
            )
        votes["rate_before"] = chain_rates(votes, float(rate_before), where)
    if wide is not None:
        if wide == "agents" and chosen is None and (rate_before is not None or labels is None):
            _check_members(votes, rate_before is not None, keep, where)
        others = {*COLUMNS, *keep, "rate_before", rate_before if isinstance(rate_before, str) else ""}
        chosen = chosen and [name for name in chosen if name in votes and name not in others]
        stack = by_agent if wide == "agents" else by_round
        votes = stack(votes, chosen, others, labels or (), where)
    return _kept(votes, keep, columns, where)


def _check_members(table: pd.DataFrame, rates: bool, keep: Collection[str], where: str) -> None:
    """Without known labels, any other column of a wide table would pass for a member."""
    default = {*map(name_key, DEFAULT_LABELS), *NOT_AVAILABLE}
    for name in table.columns.difference([*COLUMNS, *keep], sort=False):
        keys = set(map(name_key, table[name].dropna().unique()))
        if keys and not UNNAMED.fullmatch(name) and (rates or not keys & default):
            raise HawkdoveError(
                f"{where}: is {name!r} a member? Name the columns of votes with vote_columns= "
                "(--vote-columns), as a list or as 'first:last'."
            )


def _renamed(table: pd.DataFrame, columns: Columns, where: str) -> pd.DataFrame:
    found = {ours: find_column(table, theirs, where) for ours, theirs in columns.items() if theirs}
    votes = table.drop(columns=[*columns, *found.values()], errors="ignore")
    votes = votes.assign(**{ours: table[theirs] for ours, theirs in found.items()})
    optional = votes.columns.intersection(COLUMNS).difference([*_NEEDS[None], "heard"])
    unfilled = [name for name in optional if votes[name].dropna().isin(["NA", "NaN", "nan", "NULL"]).all()]
    return votes.drop(columns=unfilled)


def _require(votes: pd.DataFrame, names: Iterable[str], where: str) -> None:
    if missing := [name for name in names if name not in votes]:
        raise HawkdoveError(
            f"{where} has no column {listing(missing)}. It has {listing(votes.columns, 12)}. "
            f"Name yours with columns={{{missing[0]!r}: ...}} (--column {missing[0]}=...). "
            "For a column per member or per round, pass wide= (--wide)."
        )
    if votes.empty:
        raise HawkdoveError(f"{where} has no votes below its header.")


def _kept(votes: pd.DataFrame, keep: Mapping[str, object], columns: Columns, where: str) -> pd.DataFrame:
    ours = {column_key(theirs): name for name, theirs in columns.items() if theirs}
    for name, wanted in keep.items():
        cells = votes[find_column(votes, name if name in votes else ours.get(column_key(name), name), where)]
        values = list(wanted) if pd.api.types.is_list_like(wanted) else [wanted]  # type: ignore[call-overload]
        keys = each(cells, name_key).fillna("")
        asked = pd.Series(list(map(name_key, values)), dtype="str")
        asked = asked.where(asked.isin(keys), iso_if_dates(asked))
        for position in np.flatnonzero(~asked.isin(keys))[:1]:
            raise unknown(f"{name} in {where},", values[position], cells.dropna().unique())
        votes = votes[keys.isin(asked).to_numpy()]
    return votes


def build_log(
    votes: pd.DataFrame,
    where: str,
    labels: tuple[str, ...] | None,
    ordered: bool,
    anonymous: bool = False,
    turns: bool = False,
    any_start: bool = False,
) -> Log:
    """Validate a table of text that has one row per vote under our names, and line numbers as its index."""
    if votes.empty:
        raise HawkdoveError(f"{where} has no votes.")
    votes = _named(votes, where)
    rounds = structure.whole_numbers(votes["round"], where) if "round" in votes else np.zeros(len(votes), int)
    first_round = int(rounds.min()) if any_start or rounds.min() == 1 else 0
    votes["round"] = rounds - first_round
    structure.check_limits(votes, where)
    if "turn" in votes:
        votes["turn"] = structure.whole_numbers(votes["turn"], where)
    elif turns:
        votes["turn"] = np.arange(len(votes))
    labels = labels or infer_labels(votes, ordered, where)
    for name in votes.columns.intersection(["label", "truth"]):
        votes[name] = to_labels(votes[name], labels, ordered, where)
    if "options" in votes:
        votes["options"] = to_options(votes["options"], labels, where)
    if "heard" in votes:
        votes["heard"] = to_heard(votes, where)
    structure.check_duplicates(votes, first_round, where)
    votes = structure.in_order(_consistent(votes, anonymous, where))
    structure.check_rounds(votes, first_round, where)
    votes = _finished(votes)
    return Log(votes, labels, structure.infer_protocol(votes), bool(ordered), bool(anonymous))


def _named(votes: pd.DataFrame, where: str) -> pd.DataFrame:
    """One spelling for each meeting, case, agent, persona and arm."""
    votes = votes.copy(deep=False)
    for name in ("meeting", "agent"):
        problem = "is empty. Fill it in, or leave the line out with skip= (--skip)."
        refuse(votes[name].isna(), votes[name], where, problem)
    for name in votes.columns.intersection(["meeting", "case"]):
        votes[name] = structure.identifiers(votes[name], where)
    for name in votes.columns.intersection(["agent", "persona", "arm"]):
        votes[name] = structure.one_spelling(votes[name])
    return votes


def _consistent(votes: pd.DataFrame, anonymous: bool, where: str) -> pd.DataFrame:
    """Check what a meeting, a case or an agent has only one of, and fill it in on all their rows."""
    for name in votes.columns.intersection(["case", "arm", "truth"]):
        fix = f"A meeting has one {name}: correct it, or give the two debates different meeting names."
        votes[name] = structure.constant_within(votes, name, ["meeting"], where, fix)
    cases = votes.get("case", votes["meeting"])
    votes["case"] = cases.where(cases.notna(), votes["meeting"].array)
    if "options" in votes:
        votes["options"] = structure.constant_within(votes, "options", ["case"], where, "A case has one set.")
        check_options(votes, where)
    if "persona" in votes:
        fix = "An agent has one persona. Correct it, or give the two agents different names."
        if not anonymous:
            fix += " If seats are new people at each meeting, pass anonymous=True (--anonymous)."
        seat = ["meeting", "agent"] if anonymous else ["arm", "agent"] if "arm" in votes else ["agent"]
        votes["persona"] = structure.constant_within(votes, "persona", seat, where, fix)
    return votes


def _finished(votes: pd.DataFrame) -> pd.DataFrame:
    """Our columns first, then the others, as numbers where that loses nothing."""
    ours = [name for name in COLUMNS if name in votes]
    ours = [name for name in ours if name in ("label", "heard") or votes[name].notna().any()]
    others = [name for name in votes if name not in COLUMNS and not UNNAMED.fullmatch(name)]
    votes = votes[ours + others].reset_index(drop=True)
    votes.attrs = {}
    for name in votes[others].select_dtypes("str"):
        filled = votes[name].dropna()
        if len(filled) and all(part.str.fullmatch(_LOSSLESS_NUMBER).all() for part in (filled[:9], filled)):
            whole = len(filled) == len(votes) and not filled.str.contains(".", regex=False).any()
            votes[name] = votes[name].astype(np.int64 if whole else float)
    return votes
