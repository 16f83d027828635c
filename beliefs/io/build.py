"""From one row of text per vote to a validated `Log`."""

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io import structure
from beliefs.io.cells import EMPTY_MARKS, refuse
from beliefs.io.columns import UNNAMED
from beliefs.io.heard import to_heard
from beliefs.io.labels import (
    check_options,
    infer_labels,
    to_labels,
    to_options,
)
from beliefs.io.scales import dovish_first
from beliefs.log import COLUMNS, Log

_LOSSLESS_NUMBER = r"-?(?:0|[1-9][0-9]{0,14})(?:\.0|\.[0-9]*[1-9])?"


def build_log(
    votes: pd.DataFrame,
    where: str,
    labels: tuple[str, ...] | None,
    ordered: bool,
    anonymous: bool = False,
    turns: bool = False,
    any_start: bool = False,
    settled: bool = False,
) -> Log:
    """Validate a table of text that has one row per vote under our names, and line numbers as its index.

    With ``any_start``, rounds count from the lowest found. ``settled`` is as in `scales.dovish_first`.
    """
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
    listed = labels or infer_labels(votes, ordered, where)
    labels = dovish_first(listed, settled) if ordered else listed
    for name in votes.columns.intersection(["label", "truth"]):
        votes[name] = to_labels(votes[name], labels, ordered, where)
    if "options" in votes:
        votes["options"] = to_options(votes["options"], labels, where, listed)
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
        empty = votes[name].isna() | (votes[name].isin(EMPTY_MARKS) if name == "meeting" else False)
        refuse(empty, votes[name], where, problem)  # an agent's initials may be NA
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
