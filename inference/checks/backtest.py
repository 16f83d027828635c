"""A fit's prediction of a real rerun, beside what happened."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from beliefs.caveats import for_readers
from beliefs.committee import Agent
from beliefs.errors import HawkdoveError, unknown
from beliefs.hearing import one_hot
from beliefs.log import Log
from beliefs.results import Table, noted, tails
from beliefs.rules import Stop
from beliefs.simulate import Debates
from inference.checks.reconstruction import Opening, Reconstruction
from inference.counterfactual import discrepancy, head_count
from inference.counterfactual.endings import ACCURACIES, Ending, Measures, Ratio, truths
from inference.counterfactual.intervals import predictive
from inference.counterfactual.pairing import meeting_facts, pair, rerun_protocol
from inference.counterfactual.scenario import Scenario
from inference.counterfactual.simulation import Simulation
from inference.result import Fit, require_fit

ROUNDING = 1e-6


def _closing_rows(log: Log) -> np.ndarray:
    """Each seat's row with its latest readable vote, or its last row if it has none."""
    votes = log.votes.sort_values("label", key=pd.Series.notna, kind="stable")
    return votes.drop_duplicates(["meeting", "agent"], keep="last").index.to_numpy()


def brier(forecast: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Each vote's squared error summed over the labels; empty where it is unreadable."""
    errors = (1 - 2 * forecast + (forecast**2).sum(0)).astype(np.float32)
    return np.where(codes >= 0, errors[codes.clip(0), np.arange(codes.shape[-1])], np.nan)


def clustered_error(differences: np.ndarray, cases: np.ndarray) -> float:
    """The cluster-robust standard error of a mean difference, with a case's votes as one unit."""
    votes = pd.Series(differences, cases, float).dropna()
    totals = (votes - votes.mean()).groupby(level=0).sum()
    return float(totals.std() * np.sqrt(len(totals)) / len(votes))


def _as_forecast(counts: np.ndarray) -> np.ndarray:
    """Shares of the labels, on the first axis; even where there are no counts."""
    total = counts.sum(0)
    return np.divide(counts, total, out=np.full(counts.shape, 1 / len(counts)), where=total > 0)


class Forecast(NamedTuple):
    """One method's forecast of a rerun."""

    reruns: pd.DataFrame
    """A row of quantities for each simulated rerun, or one row if nothing is simulated."""
    votes: np.ndarray
    """``[label, seat]``: the probability of each unscripted member's latest readable vote."""
    unanimous: np.ndarray
    """``[meeting]``: the probability of that."""


@dataclass(frozen=True, eq=False)
class Backtest:
    """A real rerun, and the scenario that predicts it."""

    plan: Reconstruction
    scenario: Scenario
    opening: Opening

    @classmethod
    def of(
        cls,
        fit: Fit,
        rerun: Log,
        scripted: Iterable[str] | str = (),
        agents: Iterable[Agent] | Agent = (),
        opening: Opening | None = None,
        arm: str | None = None,
        rounds: int | None = None,
        stop: Stop | None = None,
        peers: bool = True,
        seed: int = 0,
        draws: int = 400,
    ) -> Self:
        """See `backtest`."""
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
        return cls(plan, plan.scenario(opening, peers), opening)

    @cached_property
    def seats(self) -> pd.DataFrame:
        """The rerun's unscripted seats, each with its ``case`` and the code of its latest readable ``vote``."""
        plan, keys = self.plan, ["column", "agent"]
        seats = plan.seats[~plan.seats["agent"].isin(plan.scripted)]
        last = seats[keys].merge(plan.rows.loc[_closing_rows(plan.pairing.rerun)], "left", keys)
        if last["label"].isna().all():
            raise HawkdoveError("No unscripted member of the rerun has a readable vote to compare with.")
        case = self.scenario.changed.schedule.case[seats["column"]]
        return seats.assign(vote=last["label"].cat.codes.to_numpy(), case=case)

    @cached_property
    def real(self) -> Ending:
        """How the rerun's meetings ended."""
        return Ending.logged(self.plan.pairing.rerun, self.plan.scripted)

    @cached_property
    def _measures(self) -> Measures:
        own, logged = truths(self.plan.pairing.rerun), self.scenario._measures
        return Measures.of(logged.labels, np.where(own.any(0), own, logged.truth))

    def quantities(self, ending: Ending) -> pd.DataFrame:
        """A row for each repeat of an ending, with ``changed`` counted against the logged decisions."""
        found = self._measures.by_meeting(ending, self.scenario._logged.decision)
        del found["tied"]
        accuracies = {name: found.pop(name) for name in ACCURACIES if name in found}
        for label, count in zip(self._measures.labels, ending.votes, strict=True):
            found[f"votes {label}"] = Ratio(count, ending.votes.sum(0))
        return pd.DataFrame({name: np.ravel(ratio.overall()) for name, ratio in (found | accuracies).items()})

    @cached_property
    def unchanged(self) -> Forecast:
        """If nothing changes: a member repeats its own logged vote, and a newcomer its persona's or everyone's.

        After fresh openings no repeat of the case is nearer than another, so the forecast averages them.
        """
        plan, seats, log = self.plan, self.seats, self.plan.fit.log
        design, facts, size = plan.fit.design, meeting_facts(log), len(log.labels)
        source = facts.index if self.opening == "logged" else facts.groupby(["arm", "case"]).ngroup()
        last, source = _closing_rows(log), source.to_numpy()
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
        logged = self.scenario._logged
        counts = np.array([np.bincount(seats["column"], each, len(logged.rounds)) for each in copy])
        return Forecast(self.quantities(logged._replace(votes=counts)), forecast, logged.unanimous)

    @cached_property
    def head_count(self) -> Forecast:
        """If nobody talks. After fresh openings, the forecast of a vote averages over the case's repeats."""
        votes, seats = head_count.opening_votes(self.scenario), self.seats
        ending = head_count.counted(self.scenario.changed.schedule, votes)
        each = pd.DataFrame(votes[:, seats["seat"], seats["column"]].T, seats.index)
        if self.opening == "fresh":
            each = each.groupby([seats[key] for key in ("arm", "case", "agent")]).transform("sum")
        return Forecast(self.quantities(ending), _as_forecast(each.to_numpy().T), ending.unanimous)

    @cached_property
    def _repeats(self) -> np.ndarray:
        """``[repeat, meeting]``. Meetings with one partner share their luck, so each takes another repeat's."""
        logged, repeats = self.scenario.changed.schedule.meetings, self.scenario.changed.repeats
        return (
            np.arange(repeats)[:, None] + pd.Series(logged).groupby(logged).cumcount().to_numpy()
        ) % repeats

    def _played(self, debates: Debates) -> tuple[Ending, np.ndarray]:
        """One draw's endings, and the seats' latest readable votes, ``[repeat, seat]``."""
        repeat, seat, column = self._repeats, self.seats["seat"].to_numpy(), self.seats["column"].to_numpy()
        ending = self.scenario.changed.ending(debates).at(repeat, np.arange(repeat.shape[1]))
        return ending, debates.final[seat, repeat[:, column], column]

    def simulated(self, simulation: Simulation) -> Forecast:
        """From a committee with the rerun's schedule. Each simulated rerun also gets the forecast's ``brier``."""
        endings, finals = zip(*simulation.described(self._played, range(len(simulation))), strict=True)
        codes = range(len(self._measures.labels))
        votes = _as_forecast(np.array([sum((final == code).sum(0) for final in finals) for code in codes]))
        scores = np.hstack([self._mean_brier(votes, final) for final in finals])
        reruns = pd.concat(map(self.quantities, endings), ignore_index=True).assign(brier=scores)
        return Forecast(reruns, votes, np.mean([ending.unanimous.mean(0) for ending in endings], 0))

    @staticmethod
    def _mean_brier(forecast: np.ndarray, codes: np.ndarray) -> np.ndarray:
        return Ratio(np.nan_to_num(brier(forecast, codes)), codes >= 0).overall()

    @cached_property
    def model(self) -> Forecast:
        """The fit's own."""
        return self.simulated(self.scenario.changed)

    def discrepancies(self, loadings: np.ndarray) -> pd.DataFrame:
        """For each source of error, its signed sd in each quantity. See `discrepancy`."""
        forecast = self.model

        def means(debates: Debates) -> np.ndarray:
            ending, final = self._played(debates)
            return (
                self.quantities(ending)
                .assign(brier=self._mean_brier(forecast.votes, final))
                .mean()
                .to_numpy()
            )

        found = discrepancy.errors(
            self.scenario.changed, lambda moved, some: map(means, moved.play(some)), loadings
        )
        return pd.DataFrame([*found] if loadings.any() else [], columns=forecast.reruns.columns, dtype=float)

    def errors(self, forecast: Forecast) -> np.ndarray:
        """The Brier score of each seat's real vote."""
        return brier(forecast.votes, self.seats["vote"].to_numpy())

    def interval(self, forecast: Forecast, level: float, errors: pd.DataFrame | None = None) -> pd.DataFrame:
        """Each quantity's ``low`` and ``high``, given the fit's `discrepancies` and its misfit to the log."""
        sds = {} if errors is None else (errors**2).sum().add(self.scenario._misfit**2, fill_value=0) ** 0.5
        limits = {"rounds": (1, len(self.scenario.changed.schedule.turn)), "brier": (0, 2)}
        ends = {
            name: predictive(values.to_numpy(), level, sds.get(name, 0.0)).clip(*limits.get(name, (0, 1)))
            for name, values in forecast.reruns.items()
        }
        return pd.DataFrame(ends, ["low", "high"]).T

    def table(self, level: float) -> pd.DataFrame:
        """See `backtest`."""

        def scored(forecast: Forecast, reruns: pd.DataFrame) -> pd.Series:
            return reruns.assign(brier=float(np.nanmean(self.errors(forecast)))).iloc[0]

        observed = scored(self.model, self.quantities(self.real))
        errors = self.discrepancies(discrepancy.loadings(self.scenario._outside.novelty))
        interval = self.interval(self.model, level, errors)
        apart = self.errors(self.model) - self.errors(self.unchanged)
        columns = {
            "observed": observed,
            "predicted": self.model.reruns.mean(),
            **interval,
            "held": observed.between(interval["low"] - ROUNDING, interval["high"] + ROUNDING),
            "unchanged": scored(self.unchanged, self.unchanged.reruns),
            "se": pd.Series({"brier": clustered_error(apart, self.seats["case"].to_numpy())}),
            "head_count": scored(self.head_count, self.head_count.reruns),
        }
        return pd.DataFrame(columns, observed.index).rename_axis("quantity")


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
    ``held``, and two rivals: ``unchanged``, and a ``head_count`` of the opening votes. Votes, ``accuracy`` and
    ``brier`` are about the unscripted members' latest readable votes. For ``brier``, ``observed`` is the fit's
    score, ``predicted`` the score that it expects, the rivals' columns their scores, and ``se`` the standard error
    of ``observed`` less ``unchanged``.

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
    test = Backtest.of(fit, rerun, scripted, agents, opening, arm, rounds, stop, peers, seed, draws)
    pairing, change = test.plan.pairing, test.plan.describe()
    notes = [f"Change: {change}. Opening votes: {test.opening}. Meetings: {len(pairing.logged):,}."]
    if pairing.left_out:
        notes.append(f"Left out, as the fit lacks their cases: {pairing.left_out:,} of the rerun's meetings.")
    if rerun.protocol.stop == "unknown":
        notes.append("The rerun's stop rule cannot be simulated, so rounds and unanimous are not comparable.")
    return noted(test.table(level), [*notes, *for_readers(test.scenario._caveats)])
