"""`check`: do debates simulated from a fit look like the logged ones?"""

import numpy as np
import pandas as pd

from beliefs import rules
from beliefs.errors import HawkdoveError, whole
from beliefs.hearing import SILENT, latest_readable
from beliefs.results import Table, noted, tails
from beliefs.rules import Stop
from beliefs.simulate import Debates
from inference.checks.playing import logged_committee
from inference.counterfactual.intervals import predictive
from inference.counterfactual.schedule import Schedule
from inference.result import Fit

OF_DEBATES = ("unanimous at opening", "unanimous", "rounds to agree", "rounds", "switches")
SURPRISE = 0.01


def _logged_votes(schedule: Schedule) -> np.ndarray:
    """``[round, seat, meeting]``: each member's last vote as of that round, as the simulator records it."""
    rows = schedule.log.votes
    meeting, agent = pd.factorize(rows["meeting"])[0], pd.Index(schedule.names).get_indexer(rows["agent"])
    seat = (schedule.agent[:, meeting] == agent).argmax(0)
    votes = np.full(schedule.turn.shape, SILENT, np.int8)
    votes[rows["round"], seat, meeting] = rows["label"].cat.codes
    spoken = np.where(votes != SILENT, np.arange(len(votes))[:, None, None], 0)
    return np.take_along_axis(votes, np.maximum.accumulate(spoken), 0)


def statistics(votes: np.ndarray, rounds: np.ndarray, labels: int) -> np.ndarray:
    """`OF_DEBATES`, then the transitions, from last votes ``[round, seat, meeting]`` and debates' lengths."""
    votes = latest_readable(votes)
    counts = np.stack([(votes == label).sum(1) for label in range(labels)])
    agreed = rules.unanimous(counts)
    first = agreed.argmax(0)[agreed.any(0)] + 1
    switches = (votes[1:] != votes[:-1]) & (votes[1:] >= 0) & (votes[:-1] >= 0)
    both = (votes[0] >= 0) & (votes[-1] >= 0)
    moves = np.bincount(votes[0][both].astype(int) * labels + votes[-1][both], minlength=labels**2)
    return np.r_[
        agreed[0].mean(),
        agreed[-1].mean(),
        first.mean() if len(first) else np.nan,
        rounds.mean(),
        switches.sum() / len(rounds),
        moves / max(both.sum(), 1),
    ]


def _against(observed: float, simulated: np.ndarray, level: float) -> list[float]:
    """One row. Simulated logs in which the statistic is undefined are left out."""
    simulated = simulated[~np.isnan(simulated)]
    if not len(simulated):
        return [observed, *[np.nan] * 4]
    tail = (min((simulated <= observed).sum(), (simulated >= observed).sum()) + 1) / (len(simulated) + 1)
    p_value = np.nan if np.isnan(observed) else min(2 * tail, 1.0)
    return [observed, simulated.mean(), *predictive(simulated, level), p_value]


def check(
    fit: Fit, level: float = 0.9, seed: int = 0, *, stop: Stop | None = None, draws: int = 1000
) -> Table:
    """Set the logged debates beside debates simulated afresh, opening votes included, on the same cases.

    Per statistic: the ``observed`` value, the simulated logs' mean (``predicted``) and interval (``low``,
    ``high``), and a two-sided ``p_value``. A row such as ``Hold → Raise`` is the share of members who opened
    with the one label and ended with the other.

    Args:
        stop: The stop rule to simulate, where the log's cannot be reproduced.
        draws: How many logs to simulate, each under another posterior draw.
    """
    if not isinstance(fit, Fit):
        raise HawkdoveError(f"check takes a fit, not a {type(fit).__name__}. Pass the log to fit first.")
    whole(0, seed=seed)
    whole(20, draws=draws)
    tails(level)
    labels, simulation = fit.log.labels, logged_committee(fit.design, fit.draws.some(draws), stop, seed)

    def described(debates: Debates) -> np.ndarray:
        return statistics(debates.votes[:, :, 0], debates.rounds[0], len(labels))

    simulated = np.array([*simulation.described(described, range(draws))])
    observed = statistics(
        _logged_votes(simulation.schedule), fit.log.outcomes()["rounds"].to_numpy(), len(labels)
    )
    names = [*OF_DEBATES, *(f"{before} → {after}" for before in labels for after in labels)]
    table = pd.DataFrame(
        [_against(value, others, level) for value, others in zip(observed, simulated.T, strict=True)],
        pd.Index(names, name="statistic"),
        ["observed", "predicted", "low", "high", "p_value"],
    )
    if simulation.schedule.protocol.rounds == 1:
        table = table.loc[["unanimous", *names[len(OF_DEBATES) :: len(labels) + 1]]]
    missed = ", ".join(table.index[table["p_value"] < SURPRISE])
    note = (
        missed
        and f"The model does not reproduce (p < {SURPRISE}): {missed}. Distrust scenarios that turn on these."
    )
    return noted(table, [fit.diagnostics.warning, note])
