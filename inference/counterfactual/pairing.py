"""A rerun's meetings matched to the fitted log's, and the rules that it ran under."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, listing, unknown, whole
from beliefs.log import Log
from beliefs.rules import Protocol, Stop


class Pairing(NamedTuple):
    """The part of a rerun that can be predicted."""

    rerun: Log
    """On the fitted log's labels, without the cases that it lacks."""
    logged: np.ndarray
    """``[rerun meeting]``: the place of its partner among the fitted meetings."""
    left_out: int


def meeting_facts(log: Log) -> pd.DataFrame:
    """Each meeting's name, case and arm, with empty text for no arm."""
    first = log.votes.drop_duplicates("meeting").reindex(columns=["meeting", "case", "arm"])
    return first.astype(object).fillna("").reset_index(drop=True)


def relabelled(log: Log, rerun: Log) -> Log:
    """The rerun on the fitted log's labels."""
    fits = rerun.labels == log.labels if log.ordered else set(rerun.labels) <= set(log.labels)
    if rerun.ordered != log.ordered or not fits:
        raise HawkdoveError(
            f"The fit has the labels {listing(log.labels)} and the rerun {listing(rerun.labels)}. "
            "Read both logs with the same labels= and ordered=."
        )
    votes = rerun.votes
    for name in votes.columns.intersection(["label", "truth"]):
        votes[name] = votes[name].cat.set_categories(log.labels)
    return replace(rerun, _votes=votes, labels=log.labels)


def _arms(logged: pd.Series, rerun: pd.Series, arm: str | None) -> pd.Series | str:
    """The fitted arm that each of the rerun's meetings is predicted from."""
    if arm is None and rerun.isin(logged).all():
        return rerun
    if rerun.nunique() > 1:
        raise HawkdoveError(
            f"The rerun has the arms {listing(rerun.unique())}. Read one of them, with where={{'arm': ...}}."
        )
    if arm is None and logged.nunique() > 1:
        raise HawkdoveError(f"Name the fitted arm to predict from with arm=: {listing(logged.unique())}.")
    if arm is not None and not (logged == arm).any():
        raise unknown("arm", arm, filter(None, logged.unique()))
    return logged.iloc[0] if arm is None else arm


def pair(log: Log, rerun: Log, arm: str | None) -> Pairing:
    """Match on case. Among repeats, a meeting takes the one of its own name, or else the next in turn."""
    rerun, old, new = relabelled(log, rerun), meeting_facts(log), meeting_facts(rerun)
    new["arm"], keys = _arms(old["arm"], new["arm"], arm), ["arm", "case"]
    old = old.assign(place=old.index, repeat=old.groupby(keys).cumcount())
    new = new.join(old.groupby(keys).size().rename("repeats"), on=keys).dropna(subset="repeats")
    if new.empty:
        raise HawkdoveError(
            f"The rerun's cases, such as {rerun.cases[0]!r}, are not the fit's, such as {log.cases[0]!r}. "
            "Read both logs with the column that they share as the case: columns={'case': ...}."
        )
    new["repeat"] = new.groupby(keys).cumcount() % new["repeats"].astype(int)
    by_name, in_turn = (new.merge(old, "left", [*keys, key])["place"] for key in ("meeting", "repeat"))
    votes = rerun.votes[rerun.votes["meeting"].isin(new["meeting"])].reset_index(drop=True)
    evidence = None if rerun.evidence is None else rerun.evidence.loc[votes["case"].unique()]
    return Pairing(
        replace(rerun, _votes=votes, _evidence=evidence),
        by_name.fillna(in_turn).to_numpy(int),
        len(rerun.meetings) - len(new),
    )


def _agreed(rerun: Log, round_: int) -> pd.Series:
    """Per meeting, whether the stop rule holds after this round: all last votes are readable and the same."""
    votes = rerun.votes[rerun.votes["round"] <= round_].drop_duplicates(["meeting", "agent"], keep="last")
    codes = votes["label"].cat.codes.groupby(votes["meeting"], sort=False)
    return (codes.min() == codes.max()) & (codes.min() >= 0)


def _agreed_early(rerun: Log) -> bool:
    last = rerun.votes.groupby("meeting", sort=False)["round"].max()
    return any((_agreed(rerun, round_) & (last > round_)).any() for round_ in range(last.max()))


def rerun_protocol(logged: Protocol, rerun: Log, rounds: int | None, stop: Stop | None) -> Protocol:
    """The rerun's rules. Rows can hide a round limit or a stop rule; there the logged one stays."""
    protocol, outcomes = rerun.protocol, rerun.outcomes()
    if stop is None and (logged.stop, protocol.stop) == ("unanimity", "never") and not _agreed_early(rerun):
        stop = "unanimity"
    protocol = replace(protocol, stop=stop or protocol.stop)
    if protocol.stop == "unknown":
        raise HawkdoveError(
            "Neither stopping at unanimity nor always running to the limit reproduces the lengths of the "
            "rerun's debates. Say which rule to simulate: stop='unanimity' or stop='never'."
        )
    longest = outcomes["rounds"].max()
    if rounds is not None:
        whole(int(longest), rounds=rounds)
    elif protocol.stop == "unanimity" and protocol.rounds == longest < logged.rounds:
        rounds = logged.rounds if _agreed(rerun, longest).all() else None
    return replace(protocol, rounds=rounds or protocol.rounds)
