"""A fit's prediction of a real rerun, beside what happened."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from beliefs.caveats import for_readers
from beliefs.committee import Agent
from beliefs.errors import HawkdoveError, unknown
from beliefs.hearing import latest_readable, one_hot
from beliefs.log import Log
from beliefs.results import Table, noted, tails
from beliefs.rules import Stop
from inference.checks.pairing import meeting_facts, pair, rerun_protocol
from inference.checks.reconstruction import Opening, Reconstruction
from inference.counterfactual.aggregation import differ, predictive
from inference.counterfactual.scenario import Scenario
from inference.result import Fit, require_fit

ROUNDING = 1e-6


class Ending(NamedTuple):
    """How the meetings of one rerun ended."""

    votes: np.ndarray
    """``[label, seat]``: the unscripted members' latest readable votes, all zero where they have none."""
    decision: np.ndarray
    """``[label, meeting]``"""
    unanimous: np.ndarray
    rounds: np.ndarray


@dataclass(frozen=True)
class Yardstick:
    """What any ending is measured by. Its arrays may have a further axis of repeats, after the label."""

    labels: tuple[str, ...]
    logged: np.ndarray
    """``[label, meeting]``: the partners' decisions."""
    truth: np.ndarray
    """``[label, seat]``, all zero where unknown."""

    def __call__(self, ending: Ending) -> dict[str, np.ndarray]:
        lead = (slice(None),) + (None,) * (ending.decision.ndim - 2)
        found = dict(zip(self.labels, ending.decision.mean(-1, dtype=float), strict=True))
        found["changed"] = differ(ending.decision, self.logged[lead]).mean(-1, dtype=float)
        found |= {"unanimous": ending.unanimous.mean(-1), "rounds": ending.rounds.mean(-1)}
        counts = ending.votes.sum(-1, dtype=float)
        with np.errstate(invalid="ignore"):
            found |= {f"votes {name}": n / counts.sum(0) for name, n in zip(self.labels, counts, strict=True)}
            if self.truth.any():
                right = (ending.votes * self.truth[lead]).sum((0, -1), dtype=float)
                found["accuracy"] = right / (ending.votes.sum(0) @ self.truth.sum(0))
        return found


def _outcome(log: Log, places: np.ndarray | slice, votes: np.ndarray) -> Ending:
    outcomes = log.outcomes().iloc[places]
    decision = outcomes[list(log.labels)].to_numpy().T
    return Ending(votes, decision, outcomes["unanimous"].to_numpy(), outcomes["rounds"].to_numpy())


def _closing_rows(log: Log) -> np.ndarray:
    """Each seat's row with its latest readable vote, or its last row if it has none."""
    votes = log.votes.sort_values("label", key=pd.Series.notna, kind="stable")
    return votes.drop_duplicates(["meeting", "agent"], keep="last").index.to_numpy()


def _observed(plan: Reconstruction, seats: pd.DataFrame) -> tuple[Ending, np.ndarray]:
    """The rerun's ending, and each seat's truth."""
    rerun, keys = plan.pairing.rerun, ["column", "agent"]
    last = seats[keys].merge(plan.rows.loc[_closing_rows(rerun)], "left", keys)
    logged = plan.fit.log.votes.drop_duplicates("meeting").iloc[plan.pairing.logged[seats["column"]]]
    known = [rows["truth"].cat.codes.to_numpy() for rows in (last, logged) if "truth" in rows]
    truth = known[0] if known else np.full(len(seats), -1)
    votes = one_hot(last["label"].cat.codes.to_numpy(), len(rerun.labels))
    return _outcome(rerun, slice(None), votes), one_hot(truth, len(rerun.labels))


def _copied(plan: Reconstruction, seats: pd.DataFrame, opening: Opening) -> tuple[np.ndarray, np.ndarray]:
    """If nothing changes: each seat's last vote with unreadable ones left empty, and as a forecast.

    A member repeats its own logged vote. A newcomer copies its persona's, or else everyone's. After fresh
    openings no repeat of the case is nearer than another, so they are averaged.
    """
    log, design, size = plan.fit.log, plan.fit.design, len(plan.fit.log.labels)
    facts = meeting_facts(log)
    source = (
        facts.index.to_numpy() if opening == "logged" else facts.groupby(["arm", "case"]).ngroup().to_numpy()
    )
    last = _closing_rows(log)
    member = design.roster.member[last]
    votes = pd.DataFrame(one_hot(design.history.label[last], size).T).assign(
        source=source[pd.factorize(log.votes["meeting"])[0][last]],
        member=member.astype(float),
        persona=design.roster.members["persona"].to_numpy()[member],
    )
    asked = seats.assign(
        source=source[plan.pairing.logged[seats["column"]]], member=seats["member"].astype(float)
    )
    copy, forecast = np.full((size, len(seats)), np.nan), np.full((size, len(seats)), 1 / size)
    for keys in (["source"], ["source", "persona"], ["source", "member"]):
        means = asked[keys].join(votes.groupby(keys)[list(range(size))].mean(), on=keys)
        means = means[list(range(size))].to_numpy(float).T
        copy = np.where(np.isnan(means), copy, means)
        forecast = np.divide(means, means.sum(0), out=forecast, where=means.sum(0) > 0)
    return copy, forecast


def _simulated(
    scenario: Scenario, seats: pd.DataFrame, measure: Yardstick
) -> tuple[pd.DataFrame, np.ndarray]:
    """A row of quantities for each simulated rerun, and its last votes as codes, ``[rerun, seat]``."""
    logged, repeats = scenario.changed.schedule.meetings, scenario.changed.repeats
    # Meetings with one partner share their random numbers, so each takes its luck from another repeat.
    repeat = (np.arange(repeats)[:, None] + pd.Series(logged).groupby(logged).cumcount().to_numpy()) % repeats
    each, seat, column = (
        (repeat, np.arange(len(logged))),
        seats["seat"].to_numpy(),
        seats["column"].to_numpy(),
    )
    rows, finals = [], []
    for debates in scenario.debates(len(scenario.changed)):
        finals.append(latest_readable(debates.votes)[-1][seat, repeat[:, column], column])
        votes = one_hot(finals[-1], len(measure.labels))
        rows.append(
            measure(Ending(votes, debates.decision[:, *each], debates.unanimous[each], debates.rounds[each]))
        )
    return pd.DataFrame({name: np.hstack([row[name] for row in rows]) for name in rows[0]}), np.vstack(finals)


def _brier(forecast: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each vote's squared error summed over the labels; empty where it is unreadable."""
    errors = (1 - 2 * forecast + (forecast**2).sum(0)).astype(np.float32)
    return np.where(codes >= 0, errors[codes.clip(0), np.arange(codes.shape[-1])], np.nan)


def _paired_error(differences: np.ndarray, cases: np.ndarray) -> float:
    """The standard error of a mean difference, with a case's votes as one unit."""
    votes = pd.Series(differences, cases, float).dropna()
    totals = (votes - votes.mean()).groupby(level=0).sum()
    return float(totals.std() * np.sqrt(len(totals)) / len(votes))


def _table(plan: Reconstruction, scenario: Scenario, opening: Opening, level: float) -> pd.DataFrame:
    log, seats = plan.fit.log, plan.seats[~plan.seats["agent"].isin(plan.scripted)]
    (real, truth), (copy, copy_forecast) = _observed(plan, seats), _copied(plan, seats, opening)
    if not real.votes.any():
        raise HawkdoveError("No unscripted member of the rerun has a readable vote to compare with.")
    same = _outcome(log, plan.pairing.logged, copy)
    measure = Yardstick(log.labels, same.decision, truth)
    reruns, finals = _simulated(scenario, seats, measure)

    counts = np.array([(finals == code).sum(0) for code in range(len(log.labels))])
    forecast, codes = counts / counts.sum(0).clip(1), np.where(real.votes.any(0), real.votes.argmax(0), -1)
    ours, theirs = _brier(forecast, codes), _brier(copy_forecast, codes)
    parts = np.array_split(finals, len(scenario.changed))
    reruns["brier"] = np.hstack([pd.DataFrame(_brier(forecast, part)).mean(axis=1) for part in parts])
    low, high = np.transpose([predictive(reruns[name].dropna().to_numpy(), level) for name in reruns])
    observed = pd.Series(measure(real) | {"brier": np.nanmean(ours)}, dtype=float)
    table = pd.DataFrame({"observed": observed, "predicted": reruns.mean(), "low": low, "high": high})
    return table.assign(
        held=observed.between(low - ROUNDING, high + ROUNDING),
        unchanged=pd.Series(measure(same) | {"brier": np.nanmean(theirs)}, dtype=float),
        se=pd.Series(
            {"brier": _paired_error(ours - theirs, scenario.changed.schedule.case[seats["column"]])}
        ),
    ).rename_axis("quantity")


def backtest(
    fit: Fit,
    rerun: Log,
    *,
    scripted: Iterable[str] | str = (),
    agents: Iterable[Agent] | Agent = (),
    opening: Opening | None = None,
    arm: str | None = None,
    rounds: int | None = None,
    stop: Stop | None = None,
    peers: bool = True,
    level: float = 0.9,
    seed: int = 0,
    draws: int = 400,
) -> Table:
    """Predict a rerun of the fitted cases from its committee and rules alone, and compare.

    A row gives the ``observed`` value, the ``predicted`` one with the interval of one rerun, whether that
    ``held``, and the value if nothing changed. Votes, ``accuracy`` and ``brier`` are about the unscripted
    members' latest readable votes. For ``brier``, ``observed`` is the fit's score, ``predicted`` the score that
    it expects, ``unchanged`` that of copying the log, and ``se`` the standard error of the first less
    the last.

    Args:
        scripted: Members whose votes in the rerun are inputs, such as a confederate.
        agents: How to simulate newcomers that their persona does not describe, by their names in the rerun.
        opening: Whether the rerun reused the ``"logged"`` opening votes or cast ``"fresh"`` ones. By default
            they count as reused if they and their justifications all match the log.
        arm: The fitted arm to predict from.
        rounds: The rerun's round limit, and ``stop`` its stop rule, where its rows do not show them.
        peers: False if the rerun's members did not hear each other.
    """
    require_fit(fit, "backtest")
    if not isinstance(rerun, Log):
        raise HawkdoveError(
            f"The rerun is a log, not a {type(rerun).__name__}. Pass it through read_log first."
        )
    if opening not in (None, "logged", "fresh"):
        raise unknown("opening", opening, ["logged", "fresh"])
    tails(level)
    pairing = pair(fit.log, rerun, arm)
    logged_stop = stop if fit.log.protocol.stop == "unknown" else None
    unchanged = fit.what_if(
        meetings=fit.log.meetings[pairing.logged], seed=seed, stop=logged_stop, draws=draws
    )
    plan = Reconstruction(
        fit,
        pairing,
        unchanged,
        rerun_protocol(unchanged.baseline.schedule.protocol, pairing.rerun, rounds, stop),
        [scripted] if isinstance(scripted, str) else list(scripted),
        [agents] if isinstance(agents, Agent | str) else list(agents),
    )
    opening = opening or ("logged" if plan.reused_openings() else "fresh")
    scenario = plan.scenario(opening, peers)
    notes = [f"Change: {plan.describe()}. Opening votes: {opening}. Meetings: {len(pairing.logged):,}."]
    if pairing.left_out:
        notes.append(f"Left out, as the fit lacks their cases: {pairing.left_out:,} of the rerun's meetings.")
    if rerun.protocol.stop == "unknown":
        notes.append("The rerun's stop rule cannot be simulated, so rounds and unanimous are not comparable.")
    table = _table(plan, scenario, opening, level)
    return noted(table, [*notes, *for_readers(scenario.notes)])
