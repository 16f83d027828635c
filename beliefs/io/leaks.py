"""Target leakage: columns of evidence that repeat the decision which they are meant to explain."""

import functools
import re
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd

from beliefs.features import MOST_INDICATORS
from beliefs.io.cells import each, name_key
from beliefs.io.scales import leaning
from beliefs.log import Log

_MOVE = re.compile(
    r"(?:(?:actual|policy|interest|bank|fed|funds|ffr|fomc|mpc|target|rates?|of|in|the|bps?|pp|pct|size|code"
    r"|(change|chg|delta|d(?= )|(?<= )(?:diff|step)|adjustment"
    r"|move|action|decision|decided|outcome|result|direction))(?: |$))+"
)
_NEW_RATE = re.compile(
    r"(?=.*\b(?:rate|target|ffr)\b)(?=.*\b(?:new|after|post|decided|announced)\b)"
    r"(?:(?:policy|interest|bank|fed|funds|ffr|target|rate|the|meeting|new|after|post|decided|announced)(?: |$))+"
)
_PAST = re.compile(
    r"\b(?:last|prev(?:ious)?|prior|past|lag(?:ged)?[0-9]*|before|expected|implied|forecast)\b"
)
_GIVES_AWAY = "gives away each decision, so it is left out."
_LOOKS_LIKE = (
    "looks like the decision, so it is left out. If it was known before, start its name with 'last'."
)

# Fewer cases would catch leaks in shorter logs, and drop more honest indicators that match by chance.
_CASES = 10
_CASES_IF_PAST = 20  # decisions come in runs, so the last one often matches for a while
_EACH_SIDE = 5  # for a dummy of one decision; a crisis may cover a log's only two or three cuts
_MOST_MOVES = 15  # distinct values; a policy rate moves in a few sizes, and a statistic in many
_CLOSE = 0.8  # Goodman and Kruskal's lambda at which a column that is named like a move is the decision


def without_answers(evidence: pd.DataFrame, log: Log, where: str) -> pd.DataFrame:
    """The evidence without any column that gives away the decisions, with a warning for each."""
    decisions = functools.cache(functools.partial(_decisions, log))
    for name, cells in list(evidence.items()):
        if reason := _leak(cells, decisions, log) or _new_rate(cells, evidence, decisions, log):
            warnings.warn(f"{where}: {name!r} {reason}", stacklevel=4)
            evidence = evidence.drop(columns=name)
    return evidence


def _decisions(log: Log) -> pd.Series:
    """The code of each case's ``truth`` or, in a log without any, of the committee's own clear decision."""
    meetings = log.votes.drop_duplicates("meeting")
    if "truth" in meetings:
        codes = meetings["truth"].cat.codes.to_numpy()
    else:
        shares = log.outcomes()[list(log.labels)].to_numpy()
        codes = np.where(shares.max(axis=1) == 1, shares.argmax(axis=1), -1)
    known = pd.Series(codes, meetings["case"].array)[codes >= 0]
    return known[~known.index.duplicated()]


def _leak(cells: pd.Series, decisions: Callable[[], pd.Series], log: Log) -> str | None:
    """Why a column is the answer, if it is."""
    words = " ".join(re.findall("[a-z0-9]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", str(cells.name)).lower()))
    named = (move := _MOVE.fullmatch(words)) is not None and move[1] is not None
    least = _CASES_IF_PAST if _PAST.search(words) else _CASES
    for coding in _codings(cells.dropna(), len(log.labels)):
        pairs = pd.concat([coding, decisions()], axis=1, join="inner", keys=["value", "decision"])
        counts = pairs.value_counts().unstack(fill_value=0).to_numpy()
        if counts.size and (
            _one_to_one(counts, least) or _dummy(counts, least) or (named and _lambda(counts) >= _CLOSE)
        ):
            return _GIVES_AWAY
    if _NEW_RATE.fullmatch(words):
        return _LOOKS_LIKE
    if "truth" in log.votes or _PAST.search(words):
        return None
    if named:
        return _LOOKS_LIKE if _like_moves(cells.dropna()) else None
    return _LOOKS_LIKE if _spells_labels(cells.dropna(), log) else None


def _new_rate(
    cells: pd.Series, evidence: pd.DataFrame, decisions: Callable[[], pd.Series], log: Log
) -> str | None:
    """Whether a column is the rate after the meeting: it leaves its last value, or another column, as decided."""
    signs = list(map(leaning, log.labels))
    if cells.dtype != float or None in signs or len(evidence.columns) > MOST_INDICATORS:
        return None
    for before in [cells.shift(), *(other for _, other in evidence.select_dtypes("number").items())]:
        moves = np.sign((cells - before).round(9)).dropna()
        if not (moves == 0).any() or (moves != 0).sum() < 2:
            continue
        moves, codes = moves.align(decisions(), join="inner")
        if len(moves) >= _CASES and (moves != 0).sum() >= 2 and (moves == np.array(signs)[codes]).all():
            return _GIVES_AWAY
    return None


def _codings(cells: pd.Series, labels: int) -> list[pd.Series]:
    """The ways in which a column may spell a label: as it stands, by its words' direction, or by its sign."""
    if cells.dtype == float:
        # Without zeros, a sign is only a threshold, which a strong honest indicator may pass too.
        codings = [cells, np.sign(cells)] if (cells == 0).any() else [cells]
    elif cells.nunique() <= max(2 * labels, _MOST_MOVES):
        codings = [each(cells, name_key), cells.map({cell: leaning(cell) for cell in cells.unique()})]
    else:
        codings = []
    return [coding for coding in codings if coding.notna().all() and 1 < coding.nunique() <= labels]


def _one_to_one(counts: np.ndarray, least: int) -> bool:
    """Whether a table of values against decisions pairs them off, in enough cases to rule out chance."""
    seen = counts > 0
    paired = seen.sum() == len(seen) == seen.shape[1]
    return bool(paired and counts.sum() >= least and counts.sum() - counts.max() >= 2)


def _dummy(counts: np.ndarray, least: int) -> bool:
    """Whether a column of two values marks just the cases with one decision, as ``hiked`` does."""
    seen = counts > 0
    enough = counts.sum() >= least and counts.sum(axis=1).min() >= _EACH_SIDE
    return bool(len(counts) == 2 and seen.sum() == seen.shape[1] and enough)


def _spells_labels(cells: pd.Series, log: Log) -> bool:
    """Whether a column of text holds nothing but the log's own words for a decision."""
    if cells.dtype == float or not 1 < cells.nunique() <= _MOST_MOVES:
        return False
    words = {name_key(label) for label in log.labels if leaning(label) is not None}
    return set(map(name_key, cells.unique())) <= words


def _lambda(counts: np.ndarray) -> float:
    """The share of errors that knowing the value saves, beside always guessing the commonest decision."""
    blind = counts.sum() - counts.sum(axis=0).max()
    return float(1 - (counts.sum() - counts.max(axis=1).sum()) / blind) if blind else 0.0


def _like_moves(cells: pd.Series) -> bool:
    """Whether a column holds a few sizes of move in basis points or quarter points, codes, or usual words."""
    values = cells.unique()
    if not 1 < len(values) <= _MOST_MOVES:
        return False
    if cells.dtype == float:
        return bool((cells % 0.25 == 0).mean() >= _CLOSE)
    return all(leaning(value) is not None for value in values)
