"""Measuring how much of a scenario is new to the log, and saying what else it rests on."""

from typing import NamedTuple

import numpy as np

from beliefs.caveats import Said
from beliefs.simulate import FREE, Debates
from inference.caveats import BeyondRange, Extrapolated, Untested
from inference.counterfactual.committees import Committees
from inference.counterfactual.discrepancy import Novelty
from inference.counterfactual.likeness import names_models
from inference.counterfactual.simulation import Simulation
from inference.counterfactual.situations import OPPOSITIONS, PATTERNS
from inference.model.evidence import beyond_range

NOTABLE = 0.1
"""A scenario says how new it is from this share up."""
COMMON = 0.02
"""The log has shown a number of peers if this share of the votes that followed talk heard so many."""


class Extrapolation(NamedTuple):
    """What is new in a scenario."""

    novelty: Novelty
    shares: dict[str, float]
    caveats: list[Said]


def _situations(simulation: Simulation) -> tuple[np.ndarray, np.ndarray]:
    """How often free votes that follow talk fall in each ``[peers heard, pattern]``, and to each seat."""
    cells = (len(simulation.schedule.agent) + 1) * PATTERNS

    def count(debates: Debates) -> tuple[np.ndarray, np.ndarray]:
        watched = debates.watched
        return np.bincount(watched[watched >= 0], minlength=cells), (watched >= 0).sum((0, 2))

    by_cell, by_seat = zip(*simulation.described(count, simulation.trial_draws), strict=True)
    return np.sum(by_cell, 0).reshape(-1, PATTERNS), np.sum(by_seat, 0)


def excess(baseline: np.ndarray, scenario: np.ndarray) -> np.ndarray:
    """Per situation, the share of all the scenario's votes that is there beyond the logged committee's share."""
    return np.maximum(scenario / max(scenario.sum(), 1) - baseline / max(baseline.sum(), 1), 0)


def new_sizes(heard: np.ndarray, most: int) -> np.ndarray:
    """Per number of peers up to ``most``, its relative distance from the nearest that was commonly ``heard``."""
    counts, sizes = np.bincount(heard, minlength=1), np.arange(most + 1)[:, None]
    common = np.flatnonzero(counts > COMMON * counts.sum())
    if not len(common):
        return np.ones(most + 1)
    return (np.abs(sizes - common) / np.maximum(sizes, common).clip(1)).min(1)


def _scripted_share(simulation: Simulation) -> np.ndarray:
    """``[seat, meeting]``: the share of the others that follow a script, if they can be heard."""
    schedule = simulation.schedule
    scripted, seated = schedule.scripted & (schedule.agent >= 0), (schedule.agent >= 0).sum(0)
    return schedule.peers * (scripted.sum(0) - scripted) / np.maximum(seated - 1, 1)


def _new_leans(simulation: Simulation) -> np.ndarray:
    """Per role, how far its lean lies beyond the fitted ones, as a share of its distance from their centre."""
    leans = np.asarray(simulation.lineup.traits.lean)
    fitted = leans[..., : len(simulation.design.roster.spells)]
    beyond = np.maximum(leans - fitted.max(-1, keepdims=True), fitted.min(-1, keepdims=True) - leans).clip(0)
    return beyond.mean((0, 1)) / np.maximum(np.abs(leans).mean((0, 1)), 1e-9).clip(beyond.mean((0, 1)))


def _on_newcomers(scenario: Committees) -> Said:
    """What it rests on that a second member of a persona would be like the first."""
    fit, members = scenario.fit, scenario.fit.design.roster.members
    lone = members["persona"][~members.duplicated(["arm", "persona"], keep=False)]
    if fit.log.anonymous or not any(a.persona in set(lone) and a.lean is None for a in scenario.newcomers):
        return None
    if names_models(fit.design):
        return "An added seat is taken to have the model and the prompt of its persona's logged seat."
    source = "the prior" if "agent_spread" in fit.diagnostics.on_prior else "the other personas"
    return f"An added persona has one agent in the log; how much a second would differ rests on {source}."


def _caveats(scenario: Committees, sizes: float, majorities: np.bool) -> list[Said]:
    fit, schedule = scenario.fit, scenario.changed.schedule
    open_terms, notes = fit.diagnostics.on_prior, list[Said]()
    talks = schedule.peers and (len(schedule.turn) > 1 or schedule.turn.max() > 0)
    if not fit.design.talks and not talks:
        notes.append("This is a head count: the log has no debate, so nobody responds to the change.")
    elif scenario.donor is not None:
        notes.append(f"Peer terms are borrowed from another fit, of {scenario.donor.log!r}.")
    elif "openness" in open_terms:
        notes.append("The log has no debate, so how members respond to each other rests on the prior alone.")
    if talks and fit.design.talks and sizes > 0 and "crowding" in open_terms:
        notes.append("Whether peers add up or average out at this committee size rests on the prior.")
    if fit.design.talks and len(schedule.turn) > fit.log.votes["round"].max() + 1:
        notes.append("No logged debate ran this long: later rounds are taken to follow the same rule.")
    seated = {
        schedule.names[agent]
        for agent in np.unique(schedule.agent[(schedule.script == FREE).any(0)])
        if agent >= 0
    }
    if majorities and (untested := seated.intersection(fit.diagnostics.untested)):
        notes.append(Untested(tuple(sorted(untested))))
    notes.append(_on_newcomers(scenario))
    if fit.log.protocol.stop == "unknown":
        notes.append(
            "The simulated stop rule is not the one behind the log: compare scenario with baseline, not logged."
        )
    return notes


def _any_of(*shares: float) -> float:
    return float(1 - np.prod(1 - np.array(shares)))


def measure(scenario: Committees) -> Extrapolation:
    """Compare the situations that the two committees meet in a few trial draws."""
    changed, design = scenario.changed, scenario.fit.design
    (before, _), (after, by_seat) = _situations(scenario.baseline), _situations(changed)
    followed = ((design.history.round > 0) | (design.peers_heard > 0))[design.readable]
    sizes = new_sizes(design.peers_heard[design.readable][followed], len(after) - 1)
    sizes *= excess(before.sum(1), after.sum(1))
    patterns = excess(before[1:].sum(0), after[1:].sum(0)) * after[1:].sum() / max(after.sum(), 1)
    easy_dissent = (np.arange(PATTERNS) >= PATTERNS // 2) & (np.arange(PATTERNS) % OPPOSITIONS > 0)
    voters = by_seat if by_seat.any() else changed.schedule.agent >= 0
    beyond = beyond_range(design, changed.regressors)
    shares = {
        "committee size": sizes[1:].sum(),
        "vote patterns": patterns[~easy_dissent].sum(),
        "dissent on easy cases": patterns[easy_dissent].sum(),
        "leans": np.average(_new_leans(changed)[changed.schedule.role], weights=voters),
        "scripted speakers": (_scripted_share(changed) * by_seat).sum() / max(by_seat.sum(), 1),
        "silenced peers": sizes[0],
        "evidence": beyond.mean(),
    }
    members, silence = _any_of(shares["committee size"], patterns.sum(), shares["leans"]), float(sizes[0])
    novelty = Novelty(members, silence, bool(shares["scripted speakers"]))
    shares["in all"] = _any_of(members, silence, shares["scripted speakers"], shares["evidence"])
    majorities = after[1:, np.arange(PATTERNS) % OPPOSITIONS > 1].any()
    notes = _caveats(scenario, shares["committee size"], majorities)
    if design.talks and shares["in all"] >= NOTABLE:
        notes.append(Extrapolated(float(shares["in all"])))
    if beyond.any():
        notes.append(BeyondRange())
    if not by_seat.any() or not (design.talks or scenario.donor):
        novelty = Novelty()  # nobody responds, or only by the prior, which is doubt enough
    return Extrapolation(novelty, {name: float(share) for name, share in shares.items()}, notes)
