"""Simulated debates as a log."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from beliefs.log import Log
from beliefs.simulate import Debates
from inference.counterfactual.schedule import Schedule


def _heard(schedule: Schedule, round_: np.ndarray, seat: np.ndarray, meeting: np.ndarray) -> pd.Series:
    """The column ``heard`` for the votes cast at these places."""
    speakers = np.where(schedule.links()[round_, seat, :, meeting], schedule.agent.T[meeting], -1)
    distinct, back = np.unique(speakers, axis=0, return_inverse=True)
    cells = ["|".join(schedule.names[agent] for agent in agents if agent >= 0) or None for agents in distinct]
    return pd.Series(np.array(cells, object)[back], dtype="str")


def as_log(
    schedule: Schedule,
    debates: Debates,
    personas: Mapping[str, str | None],
    evidence: pd.DataFrame | None,
    kept: list[str],
) -> Log:
    """The first repeat's votes, with the logged meetings' facts and ``kept`` columns.

    ``personas`` are the newcomers'.
    """
    log, source = schedule.log, schedule.log.votes
    spoke = (schedule.turn >= 0) & (np.arange(len(schedule.turn))[:, None, None] < debates.rounds[0])
    round_, seat, meeting = np.nonzero(spoke)
    order = np.lexsort((seat, schedule.turn[spoke], round_, meeting))
    round_, seat, meeting = round_[order], seat[order], meeting[order]
    votes = pd.DataFrame(
        {
            "meeting": log.meetings[schedule.meetings[meeting]],
            "round": round_,
            "turn": schedule.turn[round_, seat, meeting].astype(np.int64),
            "agent": pd.Index(schedule.names)[schedule.agent[seat, meeting]],
            "label": pd.Categorical.from_codes(
                debates.votes[round_, seat, 0, meeting], dtype=source["label"].dtype
            ),
        }
    )
    if "persona" in source:
        seats = source.groupby(["meeting", "agent"], sort=False)["persona"].first()
        votes = votes.join(seats, on=["meeting", "agent"])
        new = votes["agent"].isin(personas)
        votes["persona"] = votes["persona"].mask(new, votes["agent"].map(personas)).astype("str")
    facts = source.columns.intersection(["truth", "case", "arm", "options", *kept])
    votes = votes.join(source.drop_duplicates("meeting").set_index("meeting")[facts], on="meeting")
    votes = votes[source.columns.intersection(votes.columns)]
    if schedule.hears is not None or not schedule.peers:
        votes["heard"] = _heard(schedule, round_, seat, meeting)
    evidence = None if evidence is None else evidence.loc[votes["case"].unique()]
    return replace(log, _votes=votes, protocol=schedule.protocol, _evidence=evidence)
