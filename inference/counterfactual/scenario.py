"""What a changed committee would have done."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from beliefs.caveats import Note, worded
from beliefs.committee import Agent
from beliefs.errors import whole
from beliefs.log import Log
from beliefs.results import Table, noted
from beliefs.simulate import Debates
from inference.counterfactual import extrapolation
from inference.counterfactual.aggregation import Aggregate, credible, differ, predictive, quantities
from inference.counterfactual.committees import Committees
from inference.counterfactual.extrapolation import Extrapolation
from inference.counterfactual.simulated_log import as_log


@dataclass(frozen=True, eq=False)
class Scenario(Committees):
    """What a change would do: the tables of `Fit.what_if`."""

    @cached_property
    def _outside(self) -> Extrapolation:
        return extrapolation.measure(self)

    @cached_property
    def _logged(self) -> pd.DataFrame:
        return self.fit.log.outcomes().iloc[self.baseline.schedule.meetings]

    @cached_property
    def _aggregate(self) -> Aggregate:
        """Its extras are ``[draw, (baseline, scenario, rerun), quantity, repeat]``."""
        logged = self._logged[list(self.fit.log.labels)].to_numpy(np.float32).T[:, None]
        novel = self._outside.novelty

        def compared(before: Debates, after: Debates) -> tuple[Debates, np.ndarray]:
            pairs = (before, before.decision), (after, before.decision), (after, logged)
            return after, np.array(
                [quantities(debates, differ(debates.decision, other)) for debates, other in pairs]
            )

        return Aggregate.of(
            self.changed, lambda some: map(compared, self.baseline.play(some), self.changed.play(some, novel))
        )

    @property
    def notes(self) -> list[Note]:
        """What a reader of this scenario's tables must know."""
        warnings = [fit.diagnostics.warning for fit in (self.fit, self.donor) if fit is not None]
        return worded([*warnings, *self._outside.caveats])

    def summary(self, level: float = 0.9) -> Table:
        """Each label's share of decisions; ``changed``, ``unanimous`` and ``tied`` meetings; and ``rounds``.

        ``baseline``, ``scenario``, ``change``, ``low`` and ``high`` are the expected effect. ``logged``,
        ``rerun_low`` and ``rerun_high`` are what one real rerun would show, with ``changed`` counted against
        the logged decisions.
        """
        before, after, rerun = self._aggregate.extra.swapaxes(0, 1)
        change = after - before
        low, high = credible(change.mean(2), change.var(2, ddof=1).mean(0) / change.shape[2], level)
        rerun_low, rerun_high = predictive(np.hstack(rerun), level)
        index = pd.Index([*self.fit.log.labels, "changed", "unanimous", "tied", "rounds"], name="quantity")
        columns = {
            "baseline": before.mean((0, 2)),
            "scenario": after.mean((0, 2)),
            "change": change.mean((0, 2)),
            "low": low,
            "high": high,
            "logged": self._logged.mean().reindex(index, fill_value=0.0),
            "rerun_low": rerun_low,
            "rerun_high": rerun_high,
        }
        return noted(pd.DataFrame(columns, index), self.notes)

    def meetings(self, level: float = 0.9) -> Table:
        """Per meeting and label: the decision's ``probability``, its interval, and its ``logged`` share."""
        logged = self._logged[list(self.fit.log.labels)].to_numpy().ravel()
        return noted(self._aggregate.meeting_table(level).assign(logged=logged), self.notes)

    def votes(self) -> Table:
        """The probability of each readable vote. An ended debate keeps its last votes."""
        return noted(self._aggregate.vote_table(), self.notes)

    def extrapolation(self) -> Table:
        """The ``share`` of the scenario that lies outside what the log has shown, by kind and in all."""
        shares: Mapping[str, float] = self._outside.shares
        return noted(pd.DataFrame({"share": shares}).rename_axis("outside"), self.notes)

    def debates(self, n: int) -> Iterator[Debates]:
        """The changed committee's debates under ``n`` draws, as arrays that end in ``[repeat, meeting]``."""
        size = len(self.changed)
        draws = np.arange(n) * size // n if n < size else np.arange(n)
        return self.changed.each(partial(self.changed.play, novel=self._outside.novelty), draws.tolist())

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
