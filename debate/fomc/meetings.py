"""The table of meetings and their decisions."""

from pathlib import Path

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import refuse
from beliefs.log import DEFAULT_LABELS
from debate.fomc.folder import HIGHEST_RATE, MOVES, YES_NO, ColumnType, read_typed_table

_SMALLEST_MOVE_BP = 5
"""Below any real move, and above any that was given in percentage points by mistake."""


def move_labels(change_bp: pd.Series) -> pd.Series:
    """Lower, Hold or Raise for each change, and empty where it is."""
    return np.sign(change_bp).map(dict(enumerate(DEFAULT_LABELS, start=-1))).astype("str")


def read_meetings(path: Path) -> pd.DataFrame:
    """In order of date, with the changes and decisions that the rates imply."""
    optional: dict[str, ColumnType] = {"scheduled": YES_NO, "decision": MOVES}
    optional |= dict.fromkeys(["change_bp", "rate_after_lower", "rate_before_lower"], "number")
    optional |= {"rate_before_upper": "number", "beige_book_date": "date"}
    table = read_typed_table(path, {"date": "date", "rate_after_upper": "number"}, optional, ("date",))
    table = table.sort_values("date")
    target = table["rate_after_upper"]
    refuse(
        (target < 0) | (target > HIGHEST_RATE), target, str(path), "is not a rate in percent, such as 5.25."
    )
    refuse(table["rate_after_lower"] > target, target, str(path), "is below rate_after_lower.")
    moved = (100 * (target - table["rate_before_upper"].fillna(target.shift()))).round(2)
    table["change_bp"] = table["change_bp"].fillna(moved)
    tiny = table["change_bp"].abs().between(0, _SMALLEST_MOVE_BP, inclusive="neither")
    refuse(tiny, table["change_bp"], str(path), "is too small. Give rates in percent, moves in basis points.")
    implied = move_labels(table["change_bp"])
    table["decision"] = table["decision"].astype("str").fillna(implied)
    clash = implied.notna() & (implied != table["decision"])
    refuse(clash, table["decision"], str(path), "contradicts the change in the rate.")
    refuse(table["decision"].notna() & target.isna(), target, str(path), "is empty for a decided meeting.")
    if table["decision"].isna().all():
        raise HawkdoveError(f"{path} holds no decided meeting.")
    table["rate_after_lower"] = table["rate_after_lower"].fillna(target)
    table["scheduled"] = table["scheduled"].fillna(True).astype(bool)
    return table.reset_index(drop=True)
