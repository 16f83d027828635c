"""Votes for an interest rate, turned into lower, hold and raise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError
from beliefs.io.cells import each, name_key, refuse
from beliefs.io.dates import find_dates
from beliefs.io.labels import label_codes
from beliefs.io.numbers import to_numbers
from beliefs.io.scales import number

_SAME = 1e-7  # far below a basis point written as a fraction, and above a spreadsheet's rounding


def chain_rates(table: pd.DataFrame, first: float, where: str) -> pd.Series:
    """The rate before each row's meeting: ``first``, and then what the case before it in its arm decided."""
    if "truth" not in table:
        raise HawkdoveError(
            f"{where} needs the decided rates in a column 'truth' to know the rate before each meeting. "
            "Name it with columns=, or give rate_before= the name of a column."
        )
    names = table["case" if "case" in table else "meeting"]
    rows = pd.DataFrame(
        {
            "arm": table["arm"].fillna("").array if "arm" in table else "",
            "case": names.array,
            "day": find_dates(names, where).array,
            "decided": to_numbers(table["truth"], where).array,
        }
    )
    cases = rows.groupby(["arm", "case"], sort=False, dropna=False).first()
    if cases["day"].notna().all():
        cases = cases.sort_values("day", kind="stable")
    cases["before"] = cases.groupby("arm")["decided"].shift(fill_value=first)
    rows = rows[["arm", "case"]].join(cases, on=["arm", "case"])
    problem = "has no decided rate in 'truth'. Fill it in, or leave the line out with skip= (--skip)."
    refuse(rows["decided"].isna() & rows["case"].notna(), names, where, problem)
    _check_units(cases["decided"].iloc[:1], cases["before"].iloc[:1], where)
    return pd.Series(rows["before"].array, index=table.index)


def _check_units(rates: pd.Series, before: pd.Series, where: str) -> None:
    sizes = sorted([rates.abs().median(), before.abs().median()])
    if sizes[0] > 0 and sizes[1] > 30 * sizes[0]:
        raise HawkdoveError(
            f"{where} has rates near {rates.median():g}, and a rate before them near {before.median():g}. "
            "Give rate_before= in the same unit: per cent or a fraction."
        )


def label_rates(votes: pd.DataFrame, labels: Sequence[str], where: str) -> pd.DataFrame:
    """Compare ``label`` and ``truth`` with ``rate_before``. A cell that holds a label already stays."""
    if len(labels) != 3:
        raise HawkdoveError("Votes for a rate need three labels: for a cut, no change and a rise.")
    before = to_numbers(votes["rate_before"], where)
    new = {"rate_before": before}
    for name, kept in {"label": "voted_rate", "truth": "rate_decided"}.items():
        if name not in votes:
            continue
        keys = each(votes[name], name_key)
        lettered = [key for key in keys.dropna().unique() if number(key) is None]
        words = [key for key, code in zip(lettered, label_codes(lettered, labels), strict=True) if code >= 0]
        problem = "is neither a rate nor a label. Correct it, or translate it with recode= (--recode)."
        try:
            rates = to_numbers(votes[name].mask(keys.isin(words)), where)
        except HawkdoveError:
            refuse(keys.str.fullmatch(r"\D{5,}") & ~keys.isin(words), votes[name], where, problem)
            raise
        refuse(rates.notna() & before.isna(), votes["rate_before"], where, "holds no rate. Fill it in.")
        if rates.notna().any():
            _check_units(rates, before, where)
        step = (rates - before).fillna(0).to_numpy()
        named = np.array(labels)[1 + (step > _SAME) - (step < -_SAME).astype(int)]
        new[name] = votes[name].where(keys.isin(words)).mask(rates.notna(), named)
        new[kept] = rates
    return votes.assign(**new)
