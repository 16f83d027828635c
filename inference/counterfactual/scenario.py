"""What a changed committee would have done."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from beliefs.caveats import Note, worded
from beliefs.committee import Agent
from beliefs.errors import HawkdoveError, whole
from beliefs.hearing import one_hot
from beliefs.io.files import Source
from beliefs.log import Log
from beliefs.results import Table, noted
from beliefs.simulate import Debates
from inference.caveats import Corrected, RestsOnTies
from inference.counterfactual import discrepancy, extrapolation, head_count, pilot
from inference.counterfactual.aggregation import Aggregate
from inference.counterfactual.committees import Committees
from inference.counterfactual.correction import Reruns
from inference.counterfactual.endings import Ending, Measures, differ, truths
from inference.counterfactual.extrapolation import Extrapolation
from inference.counterfactual.intervals import credible, predictive
from inference.counterfactual.pilot import Expected, Pilot
from inference.counterfactual.simulated_log import as_log
from inference.counterfactual.simulation import Simulation

ON_TIES = 0.25
"""A scenario says so if this share of its changed decisions rests on the tie rule."""
FEW_CHANGED = 0.01
"""Below this share of changed decisions there is no effect to explain."""


@dataclass(frozen=True, eq=False)
class Scenario(Committees):
    """What a change would do: the tables of `Fit.what_if`."""

    _drawn: list[Pilot] = field(default_factory=list, init=False)
    _reruns: Reruns | None = field(default=None, init=False)

    @cached_property
    def _outside(self) -> Extrapolation:
        return extrapolation.measure(self)

    @cached_property
    def _logged(self) -> Ending:
        return Ending.logged(self.fit.log).at(self.baseline.schedule.meetings)

    @cached_property
    def _measures(self) -> Measures:
        return Measures.of(self.fit.log.labels, truths(self.fit.log)[:, self.baseline.schedule.meetings])

    def _compared(self, changed: Simulation, numbers: Sequence[int]) -> Iterator[tuple[Debates, np.ndarray]]:
        """Each draw's debates, and ``[(baseline, scenario, rerun), quantity, repeat]``.

        A last quantity follows the summary's: the share of decisions that change where either vote was tied.
        """
        for unchanged, debates in zip(self.baseline.play(numbers), changed.play(numbers), strict=True):
            before, after = self.baseline.ending(unchanged), changed.ending(debates)
            pairs = (before, before.decision), (after, before.decision), (after, self._logged.decision)
            by_ties = (differ(after.decision, before.decision) * (before.tied | after.tied)).mean(-1)
            yield debates, np.array([[*self._measures(*pair), by_ties] for pair in pairs])

    @cached_property
    def _aggregate(self) -> Aggregate:
        return Aggregate.of(self.changed, lambda some: self._compared(self.changed, some))

    def _errors(self, measure: discrepancy.Measure) -> np.ndarray:
        """``[source, ...]``: the independent parts of a measure's discrepancy, each as a signed sd."""
        return discrepancy.errors(self.changed, measure, discrepancy.loadings(self._outside.novelty))

    def _error_of(self, describe: Callable[[Debates], np.ndarray]) -> np.ndarray:
        """The sd of the discrepancy in something about the changed committee's debates."""
        return np.linalg.norm(self._errors(lambda moved, some: map(describe, moved.play(some))), axis=0)

    @cached_property
    def _summary_errors(self) -> np.ndarray:
        """``[source, (baseline, scenario, rerun), quantity]``"""
        errors = self._errors(lambda *some: (found.mean(-1) for _, found in self._compared(*some)))
        return np.broadcast_to(errors, (len(errors), *self._aggregate.extra.shape[1:3]))

    @cached_property
    def _misfit(self) -> pd.Series:
        """For each quantity. The logged committee changes no decision, so ``changed`` has none."""

        def measured(debates: Debates) -> np.ndarray:
            ending = self.baseline.ending(debates)
            return self._measures(ending, ending.decision)

        simulated = np.hstack([*self.baseline.described(measured, self.baseline.trial_draws)])
        logged = self._measures(self._logged, self._logged.decision)
        return pd.Series(discrepancy.misfit(logged, simulated), self._measures.names)

    def _effect(self, weights: Mapping[str, float], level: float) -> np.ndarray:
        """The expected change in a weighted sum of the summary's quantities, and the ends of its interval."""
        places, factors = (
            [self._measures.names.index(name) for name in weights],
            np.array([*weights.values()]),
        )
        before, after, _ = (factors @ side[:, places] for side in self._aggregate.extra.swapaxes(0, 1))
        change = after - before
        change = np.where(np.isnan(change), np.nanmean(change), change)  # a repeat with no readable vote
        sd = np.linalg.norm(np.nan_to_num(self._summary_errors[:, 1, places]) @ factors)
        interval = credible(change.mean(1), change.var(1, ddof=1).mean() / change.shape[1], level, sd)
        return np.append(change.mean(), interval)

    @cached_property
    def _head_count(self) -> np.ndarray:
        """The summary's quantities if nobody talks, with ``changed`` against the logged committee's head count."""
        schedule = self.baseline.schedule
        before = head_count.counted(schedule, one_hot(schedule.opening, len(self.fit.log.labels)))
        after = head_count.counted(self.changed.schedule, head_count.opening_votes(self))
        return self._measures(after, before.decision)

    def _on_ties(self) -> RestsOnTies | None:
        means = self._aggregate.extra[:, 1].mean((0, 2))
        changed, by_ties = means[self._measures.names.index("changed")], means[-1]
        if changed < FEW_CHANGED or by_ties < ON_TIES * changed:
            return None
        rule = self.changed.schedule.protocol.tie_rule(self.fit.log.ordered)
        return RestsOnTies(float(by_ties / changed), rule)

    @property
    def _caveats(self) -> list[Note]:
        """The notes that need no more than a trial of the two committees."""
        warnings = [fit.diagnostics.warning for fit in (self.fit, self.donor) if fit is not None]
        return worded([*warnings, *self._outside.caveats])

    @property
    def notes(self) -> list[Note]:
        """What a reader of this scenario's tables must know."""
        return worded([*self._caveats, self._on_ties()])

    @cached_property
    def _expected(self) -> dict[str, Expected]:
        return pilot.expectations(self.changed, self._measures, self._logged.decision)

    def pilot(self, n: int, seed: int = 0) -> Pilot:
        """Draw ``n`` meetings to rerun for real, more often those that the fit is unsure of.

        The result is a list, which `run` takes as ``meetings=``. Its ``chances`` are those of being drawn.
        """
        whole(0, seed=seed)
        self._drawn.append(drawn := self._pilot(n, seed))
        return drawn

    def _pilot(self, n: int, seed: int) -> Pilot:
        meetings = self.fit.log.meetings[self.changed.schedule.meetings]
        if not isinstance(n, int | np.integer) or not 2 <= n <= len(meetings):
            raise HawkdoveError(
                f"A pilot has from 2 meetings to the scenario's {len(meetings):,}, not {n!r}."
            )
        return pilot.draw(meetings, self._expected, n, seed)

    def update(
        self, log: Log, scripted: Iterable[str] | str = (), *, pilot: Pilot | Source | None = None
    ) -> "Scenario":
        """This scenario, with its `summary` corrected by the real reruns of a pilot's meetings.

        Args:
            log: The rerun of just the drawn meetings.
            scripted: The rerun's names for the scenario's scripted members, where they differ.
            pilot: What `Scenario.pilot` returned, or its saved file. By default, any that this scenario
                has drawn, or else the one of the log's size with seed 0.
        """
        if not isinstance(log, Log):
            raise HawkdoveError(
                f"update takes a log, not a {type(log).__name__}. Pass it through read_log first."
            )
        if pilot is not None:
            pilots = [pilot if isinstance(pilot, Pilot) else Pilot.read(pilot)]
        else:
            size = int(np.clip(len(log.meetings), 2, len(self.changed.schedule.meetings)))
            pilots = self._drawn[::-1] or [self._pilot(size, 0)]
        named = [scripted] if isinstance(scripted, str) else list(scripted)
        reruns = Reruns.of(self.changed.schedule, pilots, log, named, self._measures.scored)
        updated = copy(self)  # keeps what has been simulated
        object.__setattr__(updated, "_reruns", reruns)
        return updated

    def summary(self, level: float = 0.9) -> Table:
        """Each label's share of decisions; ``changed``, ``unanimous`` and ``tied`` meetings; and ``rounds``.

        With right answers in the log, ``accuracy`` is that of the unscripted members' latest readable votes, and
        ``decision_accuracy`` that of the decisions.

        ``baseline``, ``scenario``, ``change``, ``low`` and ``high`` are the expected effect. ``logged``,
        ``rerun_low`` and ``rerun_high`` are what one real rerun would show, with ``changed`` counted against
        the logged decisions. ``head_count`` is the scenario if nobody talks: the decision rule applied to the
        opening votes, with each newcomer copying the logged members of its persona.

        After `update`, the ``baseline`` is the log itself, and the ``scenario`` a real rerun of all its meetings.
        """
        names, rounds = self._measures.names, len(self.changed.schedule.turn)
        logged, notes = self._measures(self._logged, self._logged.decision), self.notes
        if self._reruns is None:
            baseline, scenario, effect, rerun = self._predicted(level)
        else:
            scenario, *rerun = self._reruns.corrected(
                self._measures, self._expected, self._logged, rounds, level
            )
            baseline, effect = logged, np.array([scenario, *rerun]) - logged
            notes = worded([Corrected(len(self._reruns.columns), len(self._logged.rounds)), self._on_ties()])
        columns = {"baseline": baseline, "scenario": scenario}
        columns |= dict(zip(["change", "low", "high"], effect, strict=True))
        columns |= {
            "logged": logged,
            "rerun_low": rerun[0],
            "rerun_high": rerun[1],
            "head_count": self._head_count,
        }
        return noted(pd.DataFrame(columns, pd.Index(names, name="quantity")), notes)

    def _predicted(self, level: float) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[np.ndarray]]:
        """Per quantity: the baseline, the scenario, the change with its interval, and one rerun's interval."""
        names = self._measures.names
        before, after, rerun = np.moveaxis(self._aggregate.extra[:, :, :-1], 0, 2).reshape(3, len(names), -1)
        baseline = np.nanmean(before, 1)
        sds = np.linalg.norm([*np.nan_to_num(self._summary_errors[:, 2, :-1]), self._misfit], axis=0)
        least, most = self._measures.limits(len(self.changed.schedule.turn))
        effect = np.transpose([self._effect({name: 1}, level) for name in names])
        effect[1:] = effect[1:].clip(least - baseline, most - baseline)
        reruns = [predictive(values, level, sd) for values, sd in zip(rerun, sds, strict=True)]
        return baseline, np.nanmean(after, 1), effect, [*np.transpose(reruns).clip(least, most)]

    def meetings(self, level: float = 0.9) -> Table:
        """Per meeting and label: the decision's ``probability``, its interval, and its ``logged`` share.

        After `update`, the meetings that were rerun have their real decisions.
        """
        table = self._aggregate.meeting_table(level, self._error_of(lambda debates: debates.decision.mean(1)))
        if self._reruns is not None:
            rows = np.arange(len(table)).reshape(-1, len(self.fit.log.labels))[self._reruns.columns].ravel()
            table.iloc[rows] = self._reruns.ending.decision.T.reshape(-1, 1).repeat(table.shape[1], 1)
        return noted(table.assign(logged=self._logged.decision.T.ravel().astype(float)), self.notes)

    def votes(self) -> Table:
        """The probability of each readable vote. An ended debate keeps its last votes."""
        return noted(self._aggregate.vote_table(), self.notes)

    def extrapolation(self) -> Table:
        """The ``share`` of the scenario that lies outside what the log has shown, by kind and in all."""
        shares: Mapping[str, float] = self._outside.shares
        return noted(pd.DataFrame({"share": shares}).rename_axis("outside"), self._caveats)

    def debates(self, n: int) -> Iterator[Debates]:
        """The changed committee's debates under ``n`` draws, as arrays that end in ``[repeat, meeting]``."""
        size = len(self.changed)
        draws = np.arange(n) * size // n if n < size else np.arange(n)
        return self.changed.each(self.changed.play, draws.tolist())

    def logs(self, n: int = 1) -> list[Log]:
        """``n`` simulated reruns, each under another posterior draw, as logs that `fit` accepts."""
        whole(1, n=n)
        personas = {agent.name: self._persona(agent) for agent in self.newcomers}
        drift = self.fit.design.options.drift
        schedule, evidence = self.changed.schedule, self.changed.evidence
        return [
            as_log(schedule, debates, personas, evidence, [drift] if drift else [])
            for debates in self.debates(n)
        ]

    def _persona(self, agent: Agent) -> str | None:
        members = self.fit.design.roster.members
        return agent.persona or next(iter(members["persona"][members["agent"] == agent.like]), None) or None

    def __repr__(self) -> str:
        return repr(self.summary())

    def _repr_html_(self) -> str | None:
        return self.summary()._repr_html_()
