"""The FOMC's recorded votes as logs."""

from pathlib import Path

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import refuse
from beliefs.io.read import read_log
from beliefs.log import DEFAULT_LABELS, Log
from beliefs.rules import Protocol
from debate.fomc.folder import MOVES, YES_NO, ColumnType, read_typed_table
from debate.fomc.meetings import move_labels

DIRECTIONS = ("easier", "assent", "tighter")
SIZES = ("Lower 50+", "Lower 25", "Hold", "Raise 25", "Raise 50+")


def read_votes(path: Path, meetings: pd.DataFrame) -> pd.DataFrame:
    """The table of votes. ``meetings`` is indexed by date; whoever assents is given its decision."""
    required: dict[str, ColumnType] = {"meeting_date": "date", "member": "text", "dissent": YES_NO}
    optional: dict[str, ColumnType] = {"vote": MOVES, "preferred_change_bp": "number"}
    optional |= {"dissent_direction": {word: word for word in ("easier", "tighter", "other")}}
    optional |= {"scheduled": YES_NO, "dissent_text": "text"}
    table = read_typed_table(path, required, optional, ("meeting_date", "member"))
    days = table["meeting_date"]
    refuse(~days.isin(meetings.index), days, str(path), "is not a decided meeting in the table of meetings.")
    refuse(table["dissent"].isna(), table["dissent"], str(path), "is empty. Write True or False.")
    table["dissent"] = dissent = table["dissent"].astype(bool)
    direction = table["dissent_direction"]
    refuse(~dissent & direction.notna(), direction, str(path), "is given for a vote that is no dissent.")
    table["scheduled"] = days.map(meetings["scheduled"])
    table["decision"] = days.map(meetings["decision"])
    change_bp = days.map(meetings["change_bp"])
    table["preferred_change_bp"] = wanted = table["preferred_change_bp"].fillna(change_bp.mask(dissent))
    implied = move_labels(wanted).fillna(table["decision"].mask(dissent))
    table["vote"] = vote = table["vote"].astype("str").fillna(implied)
    refuse(
        implied.notna() & (vote != implied), vote, str(path), "contradicts the move that the member backed."
    )
    rank = {label: i for i, label in enumerate(DEFAULT_LABELS)}
    gap = (wanted - change_bp).fillna(vote.map(rank) - table["decision"].map(rank))
    table["dissent_direction"] = direction.astype("str").fillna(
        np.sign(gap).map({-1: "easier", 1: "tighter"}).astype("str")
    )
    return table.sort_values("meeting_date", kind="stable").reset_index(drop=True)


def dissents(rows: pd.DataFrame, evidence: pd.DataFrame | None) -> Log:
    """Votes relative to the decision."""
    _require(rows, "dissent_direction")
    direction = rows["dissent_direction"].where(rows["dissent_direction"].isin(DIRECTIONS))
    return _log(rows, DIRECTIONS, evidence, label=direction.astype("str").where(rows["dissent"], "assent"))


def preferences(rows: pd.DataFrame, evidence: pd.DataFrame | None, sizes: bool) -> Log:
    """Votes as moves of the rate, with the decision as the truth."""
    _require(rows, "preferred_change_bp" if sizes else "vote")
    if sizes:
        label, truth = _sized(rows["preferred_change_bp"]), _sized(rows["change_bp"])
        return _log(rows, SIZES, evidence, label=label, truth=truth)
    return _log(rows, DEFAULT_LABELS, evidence, label=rows["vote"], truth=rows["decision"])


def _require(rows: pd.DataFrame, column: str) -> None:
    """Refuse a log that would show nothing but agreement because its dissents are not described."""
    if rows["dissent"].any() and rows.loc[rows["dissent"], column].isna().all():
        raise HawkdoveError(f"None of these dissents has a {column!r}. Fill it in, in the table of votes.")


def _sized(change_bp: pd.Series) -> pd.Series:
    steps = np.sign(change_bp) * (1 + (change_bp.abs() >= 50))
    return steps.map(dict(enumerate(SIZES, start=-2)))


def _log(
    rows: pd.DataFrame, labels: tuple[str, ...], evidence: pd.DataFrame | None, **columns: pd.Series
) -> Log:
    frame = pd.DataFrame(
        {
            "meeting": rows["meeting_date"].dt.strftime("%Y-%m-%d"),
            "agent": rows["member"],
            **columns,
            "justification": rows["dissent_text"],
        }
    )
    return read_log(frame.reset_index(drop=True), labels, evidence=evidence, protocol=Protocol(rounds=1))
