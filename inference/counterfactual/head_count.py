"""The head count: the decision rule applied to the opening votes, with nobody talking."""

import numpy as np

from beliefs import rules
from beliefs.hearing import one_hot
from beliefs.simulate import FREE
from inference.counterfactual.committees import Committees
from inference.counterfactual.endings import Ending
from inference.counterfactual.newcomers import models
from inference.counterfactual.schedule import Schedule


def _models_of(committees: Committees, role: int) -> np.ndarray:
    """The fitted members that a role takes after. One with a stated lean takes after the nearest in lean."""
    design = committees.fit.design
    if role < len(design.roster.spells):
        return design.pooling.member[[role]]
    arms = np.unique(design.pooling.arm[committees.baseline.schedule.member.max(0)])
    newcomer, arm = divmod(role - len(design.roster.spells), len(arms))
    agent = committees.newcomers[newcomer]
    if agent.lean is None:
        return models(design, agent, arms[arm])
    members = np.flatnonzero(design.pooling.arm == arms[arm])
    leans = committees.changed.terms["lean"][:, 0, members].mean(0)
    return members[[np.abs(leans - committees.changed.lineup.traits.lean[:, 0, role].mean()).argmin()]]


def opening_votes(committees: Committees) -> np.ndarray:
    """``[label, seat, meeting]``: the changed committee's votes in a head count.

    A member keeps its logged opening vote, and a script is followed. A newcomer splits its vote as those that it
    takes after did; where none of them sat, as their personas did, or else everyone.
    """
    before, after = committees.baseline.schedule, committees.changed.schedule
    labels, personas = len(after.log.labels), committees.fit.design.roster.members["persona"]
    logged, seated = one_hot(after.opening, labels).astype(float), after.agent >= 0
    new = seated & ((before.agent != after.agent) | (before.role != after.role))
    votes = logged * (seated & ~new)
    for role in np.unique(after.role[new]):
        own, among = _models_of(committees, role), after.member >= 0
        for members in (np.flatnonzero(personas.isin(personas.iloc[own])), own):
            nearer = np.isin(after.member, members)
            among = np.where(nearer.any(0), nearer, among)
        counts = (logged * among).sum(1, keepdims=True)
        votes += (new & (after.role == role)) * counts / counts.sum(0).clip(1)
    return np.where(
        seated & after.scripted & (after.script[0] != FREE), one_hot(after.script[0], labels), votes
    )


def counted(schedule: Schedule, votes: np.ndarray) -> Ending:
    """How meetings end if these votes, ``[label, seat, meeting]``, are the last."""
    counts = votes.sum(1).round(9)  # so that thirds add up to a tie
    chair = (votes * schedule.chair()).sum(1)
    decision = rules.decide(counts, schedule.protocol.decision, schedule.log.ordered, chair)
    unscripted = (votes * ~schedule.scripted).sum(1)
    return Ending(decision, unscripted, rules.unanimous(counts), rules.tied(counts), np.ones(counts.shape[1]))
