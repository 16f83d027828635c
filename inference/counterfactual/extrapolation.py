"""Measuring how much of a scenario is new to the log, and saying what else it rests on."""

from typing import NamedTuple

import numpy as np

from beliefs.caveats import Said
from beliefs.simulate import FREE, Debates
from inference.caveats import BeyondRange, Extrapolated, Untested
from inference.counterfactual import discrepancy
from inference.counterfactual.committees import Committees
from inference.counterfactual.discrepancy import OPPOSITIONS, PATTERNS, Novelty
from inference.counterfactual.simulation import Simulation
from inference.model.evidence import beyond_range

PILOTS = 24
PILOT_VOTES = 4_000_000
"""Large logs have fewer pilots, down to 4, to keep pilots times votes near this."""
NOTABLE = 0.1


class Extrapolation(NamedTuple):
    """What is new in a scenario."""

    novelty: Novelty
    shares: dict[str, float]
    caveats: list[Said]


def _situations(simulation: Simulation) -> tuple[np.ndarray, np.ndarray]:
    """How often free votes that follow peers' fall in each ``[peers heard, pattern]``, and to each role."""
    roles, seats = len(simulation.no_novelty.role), len(simulation.schedule.agent)

    def count(debates: Debates) -> tuple[np.ndarray, np.ndarray]:
        watched = debates.watched
        by_role = np.bincount(simulation.schedule.role.ravel(), (watched >= 0).sum((0, 2)).ravel(), roles)
        return np.bincount(watched[watched >= 0], minlength=(seats + 1) * PATTERNS).reshape(
            -1, PATTERNS
        ), by_role

    pilots = min(max(PILOT_VOTES // len(simulation.design.case), 4), PILOTS)
    draws = range(0, len(simulation), max(len(simulation) // pilots, 1))
    cells, lineup = zip(*simulation.each(lambda some: map(count, simulation.play(some)), draws), strict=True)
    return np.sum(cells, 0), np.sum(lineup, 0)


def _new_leans(simulation: Simulation) -> np.ndarray:
    """Per role, how far its lean lies beyond the fitted ones, as a share of its distance from their centre."""
    leans = np.asarray(simulation.lineup.traits.lean)
    fitted = leans[..., : len(simulation.design.roster.spells)]
    beyond = np.maximum(leans - fitted.max(-1, keepdims=True), fitted.min(-1, keepdims=True) - leans).clip(0)
    return beyond.mean((0, 1)) / np.maximum(np.abs(leans).mean((0, 1)), 1e-9).clip(beyond.mean((0, 1)))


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
    members = fit.design.roster.members
    lone = members["persona"][~members.duplicated(["arm", "persona"], keep=False)]
    if not fit.log.anonymous and any(
        a.persona in lone.to_numpy() and a.lean is None for a in scenario.newcomers
    ):
        source = "the prior" if "agent_spread" in open_terms else "the other personas"
        notes.append(
            f"An added persona has one agent in the log; how much a second would differ rests on {source}."
        )
    if fit.log.protocol.stop == "unknown":
        notes.append(
            "The simulated stop rule is not the one behind the log: compare scenario with baseline, not logged."
        )
    return notes


def measure(scenario: Committees) -> Extrapolation:
    """Compare the situations that the two committees meet in a few trial draws."""
    changed, design = scenario.changed, scenario.fit.design
    (before, _), (after, by_role) = _situations(scenario.baseline), _situations(changed)
    sizes = discrepancy.new_sizes(
        design.peers_heard[design.readable], len(after) - 1
    ) * discrepancy.new_patterns(before.sum(1), after.sum(1))
    novel = Novelty(discrepancy.new_patterns(before.sum(0), after.sum(0)), sizes, _new_leans(changed))
    if not design.talks:
        # Peer terms are the prior's, or borrowed: all of the debate is new, and the prior is doubt enough.
        novel = novel._replace(
            size=np.zeros_like(sizes), pattern=novel.pattern * (scenario.donor is not None)
        )
    total = max(after.sum(), 1)
    excess = after.sum(0) * discrepancy.new_patterns(before.sum(0), after.sum(0)) / total
    easy_dissent = (np.arange(PATTERNS) >= PATTERNS // 2) & (np.arange(PATTERNS) % OPPOSITIONS > 0)
    seats = changed.schedule.role[changed.schedule.agent >= 0]
    beyond = beyond_range(design, changed.regressors)
    shares = {
        "committee size": after.sum(1) @ sizes / total,
        "vote patterns": excess[~easy_dissent].sum(),
        "dissent on easy cases": excess[easy_dissent].sum(),
        "leans": by_role @ novel.role / total if by_role.any() else novel.role[seats].mean(),
        "evidence": beyond.mean(),
    }
    apart = [shares["committee size"], excess.sum(), shares["leans"], shares["evidence"]]
    shares["in all"] = 1 - np.prod(1 - np.array(apart))
    notes = _caveats(
        scenario, shares["committee size"], after[:, np.arange(PATTERNS) % OPPOSITIONS > 1].any()
    )
    if design.talks and shares["in all"] >= NOTABLE:
        notes.append(Extrapolated(float(shares["in all"])))
    if beyond.any():
        notes.append(BeyondRange())
    return Extrapolation(
        Novelty(*(np.asarray(part, np.float32) for part in novel)),
        {k: float(v) for k, v in shares.items()},
        notes,
    )
