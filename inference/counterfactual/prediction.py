"""Votes and decisions at meetings that were never debated."""

from dataclasses import dataclass

import numpy as np

from beliefs.caveats import Note, Said, worded
from beliefs.errors import HawkdoveError, listing, unknown, whole
from beliefs.io.evidence import read_new_cases
from beliefs.io.files import Source
from beliefs.results import Table, noted
from beliefs.rules import Stop
from inference.caveats import BeyondRange
from inference.counterfactual.aggregation import Aggregate
from inference.counterfactual.intervention import logged_protocol, repeats_for
from inference.counterfactual.newcomers import draw_lineup
from inference.counterfactual.schedule import Schedule, find_meetings
from inference.counterfactual.simulation import Simulation
from inference.model.evidence import beyond_range
from inference.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Prediction:
    """What the committee would do with new evidence."""

    _aggregate: Aggregate
    notes: list[Note]

    def meetings(self, level: float = 0.9) -> Table:
        """Per meeting and label: the decision's ``probability`` with its credible interval."""
        return noted(self._aggregate.meeting_table(level), self.notes)

    def votes(self) -> Table:
        """The probability of each readable vote. An ended debate keeps its last votes."""
        return noted(self._aggregate.vote_table(), self.notes)

    def __repr__(self) -> str:
        return repr(self.meetings())

    def _repr_html_(self) -> str | None:
        return self.meetings()._repr_html_()


def predict(
    fit: Posterior, evidence: Source, like: object, seed: int, stop: Stop | None, draws: int
) -> Prediction:
    """See `Fit.predict`."""
    whole(0, seed=seed)
    whole(20, draws=draws)
    design, meetings = fit.design, fit.log.meetings
    if not design.features.names:
        raise HawkdoveError(
            "This fit has no evidence to predict from. Read the log with evidence= and fit again."
        )
    if like is None and len(design.roster.arms) > 1:
        raise HawkdoveError("The log has several arms. Name a meeting of the one to predict with like=.")
    place = find_meetings(meetings, [_latest(fit) if like is None else like])[0]
    if place < 0:
        raise unknown("meeting", like, meetings)
    table, options = read_new_cases(evidence, fit.log)
    terms = fit.draws.some(draws)
    schedule = Schedule.of(design, np.full(len(table), place), logged_protocol(design, stop))
    members, repeats = draw_lineup(design, terms, [], np.zeros(0, int), seed), repeats_for(schedule)
    allowed = None if options is None else fit.log.marked(options)
    simulation = Simulation(
        design,
        schedule,
        terms,
        members,
        table,
        design.usual_peers,
        repeats,
        seed,
        tuple(table.index),
        allowed,
    )
    notes: list[Said] = [fit.diagnostics.warning, f"The committee is that of the meeting {meetings[place]}."]
    if options is None and not schedule.allowed.all():
        barred = listing(np.array(fit.log.labels)[~schedule.allowed[:, 0]].tolist())
        notes.append(
            f"As at that meeting, nobody can vote {barred}. A column options in the evidence overrides that."
        )
    if beyond_range(design, simulation.regressors).any():
        notes.append(BeyondRange())
    if table[list(design.features.indicators)].isna().any(axis=None):
        notes.append("Empty cells of the evidence count as their indicator's mean in the log.")
    aggregate = Aggregate.of(
        simulation, lambda some: [(debates, np.zeros(0)) for debates in simulation.play(some)]
    )
    return Prediction(aggregate, worded(notes))


def _latest(fit: Posterior) -> str:
    """The latest meeting by date, or else the log's last."""
    meetings = fit.log.meetings
    return meetings.max() if meetings.str.match(r"\d{4}-\d\d-\d\d").all() else meetings[-1]
