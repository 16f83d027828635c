"""From a question, "what if…", to the two committees that answer it."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from beliefs.committee import Agent, Script
from beliefs.errors import HawkdoveError, unknown, whole
from beliefs.rules import Decision, Protocol, Stop
from inference.counterfactual.newcomers import draw_lineup
from inference.counterfactual.scenario import Scenario
from inference.counterfactual.schedule import Schedule, find_meetings, undisturbed
from inference.counterfactual.simulation import Simulation
from inference.model.design import Design
from inference.model.evidence import with_values
from inference.model.terms import POOLED_WEIGHTS, WEIGHTS
from inference.posterior import Posterior

WORK = 25_000
"""Under each draw, the meetings are repeated until a committee has cast about this many votes."""
MOST_ADDED = 200
MOST_ROUNDS = 1000


@dataclass(frozen=True)
class Change:
    """Everything that a scenario can change. See `Fit.what_if`."""

    add: Iterable[str | Agent] | str | Agent = ()
    remove: Iterable[str] | str = ()
    replace: Mapping[str, str | Agent] = field(default_factory=dict)
    script: Mapping[str, Script] = field(default_factory=dict)
    evidence: Mapping[str, object] = field(default_factory=dict)
    shift: Mapping[str, float] = field(default_factory=dict)
    rounds: int | None = None
    decision: Decision | None = None
    chair: str | Iterable[str] | None = None
    peers: bool = True


def _several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _newcomers(change: Change) -> list[tuple[Agent, str | None]]:
    """Each new agent, and whom it replaces."""
    asked = [(new, old) for old, new in change.replace.items()] + [
        (new, None) for new in _several(change.add)
    ]
    if len(asked) > MOST_ADDED:
        raise HawkdoveError(f"A scenario can add at most {MOST_ADDED} agents.")
    seen: Counter[str] = Counter()
    found = []
    for new, old in asked:
        if isinstance(new, str):
            seen[new] += 1
            new = Agent(f"added {new}" + (f" {seen[new]}" if seen[new] > 1 else ""), persona=new)
        elif not isinstance(new, Agent):
            raise HawkdoveError(f"A new member is a persona's name or an Agent, not {new!r}.")
        found.append((new, old))
    return found


def _meetings(design: Design, meetings: object, arm: str | None) -> np.ndarray:
    known = design.log.meetings
    places = np.arange(len(known))
    if meetings is not None:
        names = _several(meetings)
        places = find_meetings(known, names)
        if (places < 0).any():
            raise unknown("meeting", names[places.argmin()], known)
    if arm is not None:
        if arm not in design.roster.arms:
            raise unknown("arm", arm, filter(None, design.roster.arms))
        places = places[meeting_arms(design)[places] == design.roster.arms.index(arm)]
    if not len(places):
        raise HawkdoveError("The scenario has no meetings. Leave meetings= out for all of them.")
    return np.unique(places)


def meeting_arms(design: Design) -> np.ndarray:
    """Each logged meeting's arm."""
    return design.pooling.arm[design.roster.member[~design.log.votes["meeting"].duplicated()]]


def logged_protocol(design: Design, stop: Stop | None) -> Protocol:
    """The log's protocol, with the stop rule that the user states."""
    protocol = replace(design.log.protocol, stop=stop or design.log.protocol.stop)
    if protocol.stop == "unknown":
        raise HawkdoveError(
            "Neither stopping at unanimity nor always running to the limit reproduces the lengths of the logged "
            "debates. Say which rule to simulate for both committees: stop='unanimity' or stop='never'."
        )
    return protocol


def _changed_protocol(protocol: Protocol, change: Change) -> Protocol:
    if change.rounds is not None:
        whole(1, rounds=change.rounds)
        if change.rounds > MOST_ROUNDS:
            raise HawkdoveError(f"A scenario can run at most {MOST_ROUNDS} rounds.")
    chair = protocol.chair if change.chair is None else tuple(_several(change.chair))
    decision = change.decision or (protocol.decision if change.chair is None else "chair")
    return replace(protocol, rounds=change.rounds or protocol.rounds, decision=decision, chair=chair)


def _changed_schedule(
    schedule: Schedule, change: Change, newcomers: list[tuple[Agent, str | None]], roles: list[np.ndarray]
) -> Schedule:
    for name in dict.fromkeys(_several(change.remove)):
        schedule = schedule.without(name)
    for (agent, old), role in zip(newcomers, roles, strict=True):
        schedule = schedule.seating(agent.name, role, old)
        if agent.fixed is not None:
            schedule = schedule.scripting(agent.name, agent.fixed, complete=agent.only_scripted)
    for name, script in change.script.items():
        schedule = schedule.scripting(name, script)
    for name in () if change.chair is None else schedule.protocol.chair:
        if name not in schedule.names:
            raise unknown("chair", name, schedule.names)
    if (empty := (schedule.agent < 0).all(0)).any():
        raise HawkdoveError(
            f"Nobody would be left at the meeting {schedule.log.meetings[schedule.meetings[empty][0]]!r}."
        )
    return replace(schedule, peers=bool(change.peers))


def _borrowed(
    fit: Posterior, donor: Posterior, terms: dict[str, np.ndarray], seed: int
) -> dict[str, np.ndarray]:
    """The terms, with each member responding to peers as a random member of another fit's debates did."""
    if fit.design.talks or not donor.design.talks:
        raise HawkdoveError(
            "peers_from= lends the peer terms of a fitted debate to a fit of one-round votes."
        )
    shapes = [(f.log.ordered, len(f.log.labels), f.design.options.stances) for f in (fit, donor)]
    if shapes[0] != shapes[1]:
        raise HawkdoveError(
            "Peer terms carry over only between fits with the same kind and number of labels and stances."
        )
    rng, size = np.random.default_rng(seed), len(terms["lean"])
    draw = rng.integers(len(donor.draws.pooled("lean")), size=(size, 1))
    member = rng.integers(len(donor.design.roster.members), size=terms["openness"].shape)
    arm = donor.design.pooling.arm[member[:, :1]].repeat(terms["adoption"].shape[1], 1)
    lent = {
        weight.name: donor.draws.pooled(weight.name)[draw, member if weight in POOLED_WEIGHTS else arm]
        for weight in WEIGHTS
        if weight.otherwise is not None
    }
    own = {f"{name}_spread" for name in lent}
    return {name: values for name, values in terms.items() if name not in own} | lent


def repeats_for(schedule: Schedule) -> int:
    """How often to play each meeting under each draw. The number is even, so that halves can be compared.

    Where there are many, they just fill a power of two, which is what `Simulation` rounds the debates up to.
    """
    pairs = 2 ** round(math.log2(WORK / schedule.turn[..., 0].size)) / len(schedule.meetings) / 2
    return 2 * (min(int(pairs), 128) if pairs >= 3 else max(round(pairs), 1))


def what_if(
    fit: Posterior,
    change: Change,
    meetings: object = None,
    opening: Literal["logged", "fresh"] = "logged",
    seed: int = 0,
    *,
    arm: str | None = None,
    stop: Stop | None = None,
    peers_from: Posterior | None = None,
    draws: int = 400,
) -> Scenario:
    """See `Fit.what_if`."""
    whole(0, seed=seed)
    whole(20, draws=draws)
    if opening not in ("logged", "fresh"):
        raise unknown("opening", opening, ["logged", "fresh"])
    design, newcomers = fit.design, _newcomers(change)
    places, protocol = _meetings(design, meetings, arm), logged_protocol(design, stop)
    arms, arm_place = np.unique(meeting_arms(design)[places], return_inverse=True)
    roles = [len(design.roster.spells) + i * len(arms) + arm_place for i in range(len(newcomers))]
    before = Schedule.of(design, places, protocol)
    after = _changed_schedule(
        Schedule.of(design, places, _changed_protocol(protocol, change)), change, newcomers, roles
    )
    terms = fit.draws.some(draws)
    terms = terms if peers_from is None else _borrowed(fit, peers_from, terms, seed)
    lineup = draw_lineup(design, terms, [agent for agent, _ in newcomers], arms, seed)

    repeats, usual_peers = repeats_for(before), (peers_from or fit).design.usual_peers
    before, evidence = before.widened(len(after.agent)), with_values(design, change.evidence, change.shift)
    if opening == "logged":
        moved = np.abs(design.features.of(evidence, len(design.regressors)) - design.regressors) > 1e-9
        kept = undisturbed(before, after) & ~moved.any(1)[before.case]
        stays = (before.agent == after.agent) & (before.role == after.role)
        before, after = before.keeping(kept), after.keeping(kept, stays)
    baseline = Simulation(design, before, terms, lineup, design.log.evidence, usual_peers, repeats, seed)
    return Scenario(
        fit,
        baseline,
        replace(baseline, schedule=after, evidence=evidence),
        [a for a, _ in newcomers],
        peers_from,
    )
