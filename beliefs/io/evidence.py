"""Tables of evidence: one row of indicators and texts per meeting or case."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing
from beliefs.io.cells import EMPTY_MARKS, each, folded_text, name_key, refuse
from beliefs.io.columns import UNNAMED, Columns, column_key, find_column
from beliefs.io.dates import find_dates, iso_if_dates, possible_days
from beliefs.io.files import Source, source_name
from beliefs.io.labels import to_options
from beliefs.io.leaks import without_answers
from beliefs.io.numbers import share_of_figures, share_of_numbers, to_numbers
from beliefs.io.structure import constant_within, identifiers
from beliefs.io.tables import read_table
from beliefs.log import Log

_OUTCOMES = ("truth", "decision", "label", "outcome")
_NOT_EVIDENCE = re.compile(rf"{UNNAMED.pattern}|(?i:rate[ _-]?(?:after|decided).*)")
_BOOLEANS = {"true": "1", "false": "0", "yes": "1", "no": "0", "t": "1", "f": "0", "y": "1", "n": "0"}
_BOOLEANS |= {"1": "1", "0": "0", "wahr": "1", "falsch": "0", "vrai": "1", "faux": "0"}
# A lower share of numbers would refuse more columns of text; a higher one would fit more typos as words.
_NUMBERS = 0.25
_FIGURES = 0.5
_PERIOD = r"(?i)(?:19|20)[0-9]{2} ?[-:]?[qmh][0-9]{1,2}|[qh][1-4][ -]?(?:19|20)?[0-9]{2}|(?:19|20)[0-9]{2}-.*"
_AGREE = "Rows of one case must agree: correct one, or give the meetings different cases."


def read_evidence(
    source: Source, like: Log | pd.DataFrame | None = None, columns: Columns | None = None
) -> pd.DataFrame:
    """Read the evidence for cases that have no votes, in the form of `Log.evidence`.

    Cases are named by a column ``case``, ``meeting`` or ``date``, or by the frame's index, or else numbered.
    With ``like``, a log or its evidence, the result has exactly its columns, of the same kinds.
    """
    return _new_cases(source, like, columns or {})[0]


def read_new_cases(source: Source, log: Log) -> tuple[pd.DataFrame, pd.Series | None]:
    """`read_evidence` in the form of a log's, and each case's ``options`` if the table has that column."""
    evidence, rows = _new_cases(source, log, {})
    for name in rows:
        if column_key(name) == "options":
            where = source_name(source)
            options = pd.DataFrame({"options": to_options(rows[name], log.labels, where)})
            return evidence, _per_case(options, rows["case"].array, where)["options"]
    return evidence, None


def _new_cases(
    source: Source, like: Log | pd.DataFrame | None, columns: Columns
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The evidence, and the table's rows with their ``case``."""
    where = source_name(source)
    table, keys, content = _opened(source, columns)
    model = like.evidence if isinstance(like, Log) else like
    if keys:
        refuse(table[keys[0]].isna(), table[keys[0]], where, "is empty. Name the case.")
    cases = identifiers(iso_if_dates(table[keys[0]]), where) if keys else table.index.astype("str")
    if model is None:
        values = _typed(table[content], where)
    else:
        cells = {name: table[find_column(table, name, where)] for name in model.columns}
        numeric = model.select_dtypes("number").columns
        values = pd.DataFrame({n: _indicator(c, where) if n in numeric else c for n, c in cells.items()})
    return _per_case(values, cases.array, where), table.assign(case=cases.array)


def evidence_for(log: Log, source: Source, columns: Columns) -> pd.DataFrame | None:
    """The evidence for each of a log's cases, in its order; None if it holds nothing but the answer."""
    where = source_name(source)
    table, keys, content = _opened(source, columns)
    meetings = log.votes.drop_duplicates("meeting").reset_index(drop=True)
    if not keys:
        table, keys = _unnamed_key(table, meetings, where)
    stands_for = {name: ours for ours in ("meeting", "case") for name in (ours, columns.get(ours)) if name}
    pairs = _best_join(meetings, table[keys], stands_for, where)
    lacking = pairs["name"][pairs["position"].isna()].unique()
    if len(lacking):
        raise HawkdoveError(
            f"{where} has no evidence for meeting or case {listing(lacking, 5)}. It names "
            f"{listing(table[keys[0]].dropna().unique(), 3)}. Add the rows, or respell them as in the log."
        )
    cases = meetings["case"].array.take(pairs.index)
    once = ~pd.DataFrame({"case": cases, "position": pairs["position"].array}).duplicated().to_numpy()
    rows = table.iloc[pairs["position"][once].to_numpy(int)]
    values = _typed(rows[[name for name in content if name not in keys]], where)
    evidence = without_answers(_per_case(values, cases[once], where).reindex(log.cases), log, where)
    return None if evidence.columns.empty else evidence


def _opened(source: Source, columns: Columns) -> tuple[pd.DataFrame, list[str], list[str]]:
    """The table, the columns that may name its cases, and those that may be evidence."""
    keys = [name for name in (columns.get("case"), "case", columns.get("meeting"), "meeting", "date") if name]
    table = read_table(source, keys)
    if table.empty:
        raise HawkdoveError(f"{source_name(source)} has no rows of evidence below its header.")
    keys += ["index"] if table.columns[0] == "index" else []
    keys = [name for name in dict.fromkeys(keys) if name in table and table[name].notna().any()]
    outcomes = {column_key(name) for name in (*_OUTCOMES, columns.get("truth"), columns.get("label"))}
    content = [name for name in table if name not in keys and column_key(name) not in outcomes]
    return table, keys, [name for name in content if not _NOT_EVIDENCE.fullmatch(name)]


def _unnamed_key(table: pd.DataFrame, meetings: pd.DataFrame, where: str) -> tuple[pd.DataFrame, list[str]]:
    """A frame's index of numbers, or the first column, if it plainly names the log's meetings or cases."""
    numbers, first = table.index.astype("str"), table.iloc[:, 0]
    names = [set(meetings["case"]), set(meetings["meeting"])]
    if share_of_numbers(first) < 0.5 or set(first) in names:
        return table, [table.columns[0]]
    if table.index.name == "row" and where == source_name(table) and set(numbers) in names:
        return table.assign(index=numbers), ["index"]
    raise HawkdoveError(
        f"{where} has no column 'meeting' or 'case' to join it to the log, only {listing(table.columns)}. "
        "Give that name to the column that holds them."
    )


def _best_join(
    meetings: pd.DataFrame, keys: pd.DataFrame, stands_for: Mapping[str, str], where: str
) -> pd.DataFrame:
    """The first key's join that covers the log, or else the one that comes nearest.

    A key is matched to what its name says. Only if that finds nothing, or its name does not say, is it
    matched to the meetings or the cases, whichever use more of its rows: both may be numbered from 1.
    """
    joins = []
    for key in keys:
        pairs = _join(meetings[stands_for[key]], keys[key], where) if key in stands_for else None
        if pairs is None or pairs["position"].isna().all():
            both = [_join(meetings[ours], keys[key], where) for ours in ("case", "meeting")]
            pairs = max(both, key=lambda join: (join["position"].nunique(), join["position"].count()))
        if pairs["position"].notna().all():
            return pairs
        joins.append(pairs)
    return min(joins, key=lambda join: join["position"].isna().sum())


def _join(ours: pd.Series, theirs: pd.Series, where: str) -> pd.DataFrame:
    """Each of our names beside the position of each row that has it, as text or else as a date."""
    left, right = each(ours, name_key), each(theirs, name_key)
    if not left.isin(right).all() or _may_swap(ours, theirs):
        our_days = find_dates(ours.rename_axis("meeting number").rename(lambda n: n + 1), "the log")
        if our_days.notna().any():
            left = our_days.dt.strftime("%Y-%m-%d").set_axis(ours.index).fillna(left)
            days = find_dates(theirs, where).dt.strftime("%Y-%m-%d")
            right = days.where(days.notna(), right.array)
    positions = pd.Series(np.arange(len(theirs)), index=right.array, name="position")
    return pd.DataFrame({"key": left, "name": ours}).join(positions, on="key")


def _may_swap(ours: pd.Series, theirs: pd.Series) -> bool:
    """Whether a date such as 3/5/2024 might be their 5/3/2024, so that equal spelling proves nothing."""
    doubtful = [days for days in possible_days(ours).values() if len(days) > 1]
    if not doubtful or set(ours) == set(theirs):
        return False
    spelt: dict[str, set[str]] = {}
    for name, days in possible_days(theirs).items():
        for day in days:
            spelt.setdefault(day, set()).add(name)
    return any(len({name for day in days for name in spelt.get(day, ())}) > 1 for days in doubtful)


def _booleans(cells: pd.Series) -> pd.Series | None:
    """A column of yes and no, or true and false, as 1 and 0; None for any other."""
    if cells.dropna().str.fullmatch("[-.]*[0-9][0-9.]+").any():  # spares the work on a column of numbers
        return None
    answers = folded_text(cells.str.slice(0, 40))
    return answers.map(_BOOLEANS) if answers.dropna().isin(_BOOLEANS).all() else None


def _indicator(cells: pd.Series, where: str) -> pd.Series:
    answers = _booleans(cells)
    return to_numbers(cells if answers is None else answers, where)


def _is_indicator(cells: pd.Series) -> bool:
    """Whether a column is meant as numbers, so that a cell which is none must be refused."""
    starts = cells.str.slice(0, 40)
    if share_of_numbers(starts) >= _NUMBERS or _booleans(cells) is not None:
        return True
    dated = starts.isin(list(possible_days(starts))) | starts.str.fullmatch(_PERIOD)
    return bool(dated.sum() < starts.count() / 2 and share_of_figures(starts) >= _FIGURES)


def _typed(table: pd.DataFrame, where: str) -> pd.DataFrame:
    """Indicators as numbers, and the rest as text."""
    typed = {
        name: _indicator(cells, where) if _is_indicator(cells) else cells.mask(cells.isin(EMPTY_MARKS))
        for name, cells in table.items()
    }
    values = pd.DataFrame(typed, index=table.index).dropna(axis=1, how="all")
    if values.columns.empty:
        raise HawkdoveError(f"{where} holds no evidence: add columns of indicators or text for the meetings.")
    return values


def _per_case(values: pd.DataFrame, cases: pd.api.extensions.ExtensionArray, where: str) -> pd.DataFrame:
    index = pd.Index(cases, name="case", dtype="str")
    if not index.is_unique:
        rows = values.assign(case=cases)
        values = pd.DataFrame({name: constant_within(rows, name, ["case"], where, _AGREE) for name in values})
    evidence = values.set_axis(index)[~index.duplicated()]
    evidence.attrs = {}
    return evidence
