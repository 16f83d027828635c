"""Series of scenarios: more and more newcomers, and each member's removal."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from beliefs.caveats import InParts, Note, Said, merged
from beliefs.committee import Agent
from beliefs.errors import HawkdoveError, whole
from beliefs.results import Table, noted, notes_in
from inference.counterfactual.endings import ACCURACIES
from inference.counterfactual.intervention import MOST_ADDED
from inference.counterfactual.scenario import Scenario
from inference.result import Fit, require_fit
from inference.workers import parallel_map


def copies(member: str | Agent, number: int) -> list[str | Agent]:
    """So many newcomers of one kind, each under its own name."""
    if number > MOST_ADDED:
        raise HawkdoveError(f"A scenario can add at most {MOST_ADDED} agents.")
    if not isinstance(member, Agent):
        return [member] * number
    return [replace(member, name=f"{member.name} {i + 1}") if i else member for i in range(number)]


def shaped_like(scenario: Scenario, largest: Scenario) -> Scenario:
    """The scenario in the array sizes of one whose newcomers start with its own, to share compiled code."""
    seats, lineup = len(largest.changed.schedule.agent), largest.changed.lineup
    baseline, changed = (
        replace(simulation, schedule=simulation.schedule.widened(seats), lineup=lineup)
        for simulation in (scenario.baseline, scenario.changed)
    )
    return replace(scenario, baseline=baseline, changed=changed)


def _by_step(step_notes: dict[str, list[Note]]) -> list[Said]:
    """Each note once, saying which steps it is about unless that is all of them."""
    about: dict[Note, list[str]] = {}
    for step, notes in step_notes.items():
        for note in notes:
            about.setdefault(note, []).append(step)
    return [
        note if len(steps) == len(step_notes) else InParts(tuple(steps), note.caveat)
        for note, steps in about.items()
    ]


def sweep(fit: Fit, add: str | Agent, most: int = 4, *, level: float = 0.9, **options: Any) -> Table:
    """`Scenario.summary` with 0 to ``most`` newcomers of one kind, indexed by ``added`` and ``quantity``.

    Args:
        add: A persona's name, or an `Agent` to add several times.
        options: Passed to `Fit.what_if`, such as ``meetings``, ``opening`` or ``seed``.
    """
    require_fit(fit, "sweep")
    whole(1, most=most)
    largest = fit.what_if(copies(add, most), **options)

    def step(added: int) -> Table:
        return shaped_like(fit.what_if(copies(add, added), **options), largest).summary(level)

    tables = dict(enumerate(parallel_map([partial(step, added) for added in range(most + 1)])))
    notes = _by_step({f"+{added}": notes_in(table) for added, table in tables.items() if added})
    return noted(pd.concat(tables, names=["added"]), notes)


def _attendance(fit: Fit, meetings: object, arm: str | None) -> Iterator[tuple[int, np.ndarray]]:
    """Each member, with those of the chosen meetings that it shared with somebody."""
    votes = fit.log.votes.assign(member=fit.design.roster.member)
    chosen = fit.log.meetings
    if meetings is not None or arm is not None:
        chosen = chosen[fit.what_if(meetings=meetings, arm=arm, stop="never").baseline.schedule.meetings]
    shared = votes.groupby("meeting")["agent"].transform("nunique") > 1
    for member, names in votes[shared & votes["meeting"].isin(chosen)].groupby("member")["meeting"]:
        yield int(member), names.unique()


def _removal(
    fit: Fit, name: str, meetings: np.ndarray, level: float, options: dict[str, Any]
) -> tuple[dict[str, float], list[Note]]:
    """One member's row, and its notes."""
    scenario = fit.what_if(remove=name, meetings=meetings, **options)
    effects: dict[str, dict[str, float]] = {"changed": {"changed": 1}}
    if fit.log.ordered:
        effects["shift"] = {label: place for place, label in enumerate(fit.log.labels)}
    effects |= {name: {name: 1} for name in ("unanimous", *ACCURACIES) if name in scenario._measures.names}
    row: dict[str, float] = {"meetings": len(meetings)}
    for kind, weights in effects.items():
        mean, low, high = scenario._effect(weights, level)
        row |= {kind: mean, f"{kind}_low": max(low, 0) if kind == "changed" else low, f"{kind}_high": high}
    return row | {"outside": scenario.extrapolation()["share"]["in all"]}, scenario.notes


def influence(
    fit: Fit, *, meetings: object = None, arm: str | None = None, level: float = 0.9, **options: Any
) -> Table:
    """The effect of removing each member, over the ``meetings`` that it sat at, with the largest first.

    ``changed`` is the share of those decisions that would differ. ``shift`` is their mean move in labels,
    positive if they would be more hawkish without it. ``unanimous`` is the change in the share of unanimous
    meetings and, with right answers, ``accuracy`` and ``decision_accuracy`` are the changes in those of
    `Scenario.summary`. ``outside`` is the scenario's share outside what the log has shown. ``options`` are
    passed to `Fit.what_if`.
    """
    require_fit(fit, "influence")
    if fit.log.anonymous:
        raise HawkdoveError(
            "Anonymous seats are new people at each meeting. Use what_if(remove=...) on a seat."
        )
    attended, names = dict(_attendance(fit, meetings, arm)), fit.design.roster.members["agent"]
    if not attended:
        raise HawkdoveError("No meeting has two members, so nobody can be removed.")
    work = [partial(_removal, fit, names[member], sat, level, options) for member, sat in attended.items()]
    rows, notes = zip(*parallel_map(work), strict=True)
    table = pd.DataFrame(rows, fit.design.roster.index[list(attended)])
    return noted(table.sort_values("changed", ascending=False, kind="stable"), merged(chain(*notes)))
