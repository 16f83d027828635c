"""What must hold between the rows of a log: names, rounds, turns, and the protocol that they show."""

import numpy as np
import pandas as pd

from beliefs import rules
from beliefs.errors import HawkdoveError
from beliefs.io.cells import each, person_key, place, refuse, tidy
from beliefs.io.numbers import to_numbers
from beliefs.rules import Protocol

# Far above any real log, and low enough that a wrong column is refused before it fills the memory.
MOST_AGENTS = 100_000
MOST_ROUNDS = 1_000


def group_codes(votes: pd.DataFrame, names: list[str]) -> np.ndarray:
    """A number for each combination of these columns, counted in order of first appearance."""
    codes = np.zeros(len(votes), np.int64)
    for name in names:
        part, distinct = pd.factorize(votes[name], use_na_sentinel=False)
        codes = pd.factorize(codes * len(distinct) + part)[0] if codes.any() else part
    return codes


def one_spelling(cells: pd.Series) -> pd.Series:
    """Give names that differ only in letter case, spacing, accents or punctuation their commonest spelling."""
    spellings = cells.value_counts(sort=False).sort_values(ascending=False, kind="stable").index
    chosen: dict[str, str] = {}
    respelt = {name: chosen.setdefault(person_key(name), tidy(name)) for name in spellings}
    return cells if all(old == new for old, new in respelt.items()) else each(cells, respelt.get)


def identifiers(cells: pd.Series, where: str) -> pd.Series:
    """Meetings or cases without stray spaces. Letter case alone might be all that tells two ids apart."""
    if pd.Series(cells.unique()).str.contains("[^ -~]|  ").any():
        cells = each(cells, tidy)
    first = cells[cells.notna() & ~cells.duplicated()]
    keys = first.str.lower().str.replace("[‐‑–—]", "-", regex=True)
    keys = keys.str.replace(r"^0*([0-9]+)(?:\.0)?$", r"\1", regex=True)
    problem = (
        "differs from an earlier one only in letter case, a kind of dash or padding zeros. "
        "Spell them alike, or tell them apart."
    )
    refuse(keys.duplicated(), first, where, problem)
    return cells


def whole_numbers(cells: pd.Series, where: str) -> np.ndarray:
    """Rounds or turns, from cells such as ``2`` or ``Round 2``."""
    codes, _ = pd.factorize(cells, use_na_sentinel=False)
    first = cells[~pd.Series(codes).duplicated().to_numpy()]
    numbers = to_numbers(
        first.str.replace(r"(?i)^(?:round|turn|r|t)[ _#]*([0-9]+)$", r"\1", regex=True), where
    )
    bad = ~numbers.between(0, 2**53) | (numbers % 1 != 0)
    refuse(bad, first, where, "must be a whole number, 0 or more. Fill in or correct it.")
    return numbers.to_numpy(np.int64)[codes]


def check_limits(votes: pd.DataFrame, where: str) -> None:
    """Refuse more agents or rounds than any real log has."""
    if votes["agent"].nunique() > MOST_AGENTS:
        raise HawkdoveError(
            f"{where} has more than {MOST_AGENTS:,} agents, the limit. If people are new at each meeting, "
            "name them by their seat and pass anonymous=True."
        )
    problem = f"is past the limit of {MOST_ROUNDS:,} rounds. Count the rounds within each meeting."
    refuse(votes["round"] >= MOST_ROUNDS, votes["round"], where, problem)


def constant_within(votes: pd.DataFrame, name: str, groups: list[str], where: str, fix: str) -> pd.Series:
    """A column that has one value in each group, with its empty cells filled from the group."""
    group = group_codes(votes, groups)
    cells, codes = votes[name], pd.factorize(votes[name])[0]
    filled = np.flatnonzero(codes >= 0)
    firsts = filled[~pd.Series(group[filled]).duplicated().to_numpy()]
    first = np.full(group.max() + 1, -1)
    first[group[firsts]] = firsts
    for row in filled[codes[filled] != codes[first[group[filled]]]][:1]:
        other = first[group[row]]
        raise HawkdoveError(
            f"{place(votes, row, where)}: {groups[-1]} {votes[groups[-1]].iloc[row]!r} has {name} "
            f"{cells.iloc[row]!r}, but {cells.iloc[other]!r} on {votes.index.name} {votes.index[other]}. "
            f"{fix}"
        )
    if len(filled) == len(cells):
        return cells
    return pd.Series(cells.array.take(first[group], allow_fill=True), index=votes.index, name=name)


def check_duplicates(votes: pd.DataFrame, first_round: int, where: str) -> None:
    """Refuse two votes by one agent in one round."""
    slots = group_codes(votes, ["meeting", "round", "agent"])
    for row in np.flatnonzero(pd.Series(slots).duplicated())[:1]:
        vote, other = votes.iloc[row], votes.index[np.argmax(slots == slots[row])]
        raise HawkdoveError(
            f"{place(votes, row, where)}: a duplicate vote. Agent {vote['agent']!r} already voted in round "
            f"{vote['round'] + first_round} of meeting {vote['meeting']!r}, on {votes.index.name} {other}. "
            "Remove one, or tell them apart by round, by meeting, or by names unlike in more than letter "
            "case or accents. Columns with other names are given with columns= (--column)."
        )


def check_rounds(votes: pd.DataFrame, first_round: int, where: str) -> None:
    """Refuse a meeting that skips a round. ``votes`` is sorted."""
    rounds, meetings = votes["round"].to_numpy(), pd.factorize(votes["meeting"])[0]
    previous = np.where(np.diff(meetings, prepend=-1) == 0, np.roll(rounds, 1), -1)
    for row in np.flatnonzero(rounds > previous + 1)[:1]:
        raise HawkdoveError(
            f"{place(votes, row, where)}: meeting {votes['meeting'].iloc[row]!r} has round "
            f"{rounds[row] + first_round} but skips round {previous[row] + 1 + first_round}. "
            "Add that round's votes, or renumber the rounds."
        )


def in_order(votes: pd.DataFrame) -> pd.DataFrame:
    """Sort by meeting, round and turn, and count each round's turns from 0."""
    keys = [votes["round"].to_numpy(), pd.factorize(votes["meeting"])[0]]
    order = np.lexsort([votes["turn"].to_numpy(), *keys] if "turn" in votes else keys)
    if (np.diff(order) < 0).any():
        votes = votes.iloc[order]
    if "turn" in votes:
        turns = pd.Series(votes["turn"].to_numpy()).groupby(group_codes(votes, ["meeting", "round"]))
        votes = votes.assign(turn=turns.rank(method="dense").to_numpy(np.int64) - 1)
    return votes


def infer_protocol(votes: pd.DataFrame) -> Protocol:
    """The round limit and the stop rule that reproduce the lengths of these sorted debates."""
    meetings, rounds = pd.factorize(votes["meeting"])[0], votes["round"].to_numpy()
    closes_meeting = np.diff(meetings, append=-1) != 0
    limit = int(rounds.max()) + 1
    if (rounds[closes_meeting] == limit - 1).all():
        return Protocol(limit, "never")
    asked = np.flatnonzero((closes_meeting | (np.diff(rounds, append=-1) != 0)) & (rounds < limit - 1))
    codes = votes["label"].cat.codes.to_numpy()
    replaced = (
        pd.Series(codes).groupby(group_codes(votes, ["meeting", "agent"])).shift(fill_value=-2).to_numpy()
    )
    opens = np.searchsorted(meetings, meetings[asked])

    def standing(code: int) -> np.ndarray:
        """How many members' latest vote is this one, at the end of each round that is asked about."""
        running = np.concatenate([[0], np.cumsum((codes == code).astype(np.int32) - (replaced == code))])
        return (running[asked + 1] - running[opens]).astype(np.int32)

    counts = np.stack([standing(code) for code in range(len(votes["label"].cat.categories))])
    fits = (rules.unanimous(counts, standing(-1)) == closes_meeting[asked]).all()
    return Protocol(limit, "unanimity" if fits else "unknown")
