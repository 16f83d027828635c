"""Whether a fit can be trusted, and which of its terms the votes do not inform."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from beliefs.caveats import Caveat, Note
from beliefs.errors import listing
from inference.caveats import Approximate, NotConverged
from inference.model.design import Design
from inference.model.terms import NO_PEERS, TERMS, WEIGHTS
from inference.sampling.convergence import MAX_GAP, MAX_RHAT, MIN_ESS, Audit, Convergence


@dataclass(frozen=True)
class Diagnostics:
    """The sampler's health over all terms, and what to do about it."""

    ok: bool
    """R-hat at most 1.01, bulk ESS at least 400 and no divergence; and a passed audit, if there is one."""
    max_rhat: float
    min_ess: float
    divergences: int
    on_prior: tuple[str, ...]
    """The terms that rest on the prior. ``openness[name]`` is one agent's."""
    advice: tuple[str, ...]
    warning: Note | None
    """What every table of a fit that is not ``ok``, or is approximate, says."""
    audit: Audit | None = None
    """How an approximate fit compared with NUTS on a subset of cases. The figures above are then that run's."""
    untested: tuple[str, ...] = ()
    """The agents whose openness rests on the prior."""

    def __str__(self) -> str:
        figures = f"R-hat {self.max_rhat:.3f}, ESS {self.min_ess:.0f}, divergences {self.divergences}"
        if self.audit:
            return "\n".join([f"{self.warning} That NUTS run had {figures}.", *self.advice])
        return "\n".join([f"{'Converged' if self.ok else 'NOT CONVERGED'}: {figures}.", *self.advice])


def opposed(design: Design) -> np.ndarray:
    """For each row, how many of the peers heard differ from the agent's own last vote; 0 without one."""
    past = design.history
    agreeing = past.peers.sum(0)[np.maximum(past.own, 0), np.arange(len(past.own))]
    return np.where(past.own >= 0, design.peers_heard - agreeing, 0)


def experience(design: Design) -> pd.DataFrame:
    """Per member, how many readable votes followed ``peers``' votes, its ``own``, and an opposing ``majority``."""
    situations = {
        "peers": design.peers_heard > 0,
        "own": design.history.own >= 0,
        "majority": 2 * opposed(design) > design.peers_heard,
    }
    member, size = design.roster.member[design.readable], len(design.roster.members)
    return pd.DataFrame(
        {k: np.bincount(member[met[design.readable]], minlength=size) for k, met in situations.items()}
    )


def _untested(design: Design) -> tuple[str, ...]:
    """The agents with a fitted openness who never faced an opposing majority."""
    if not TERMS["openness"].is_fitted(design.spec.structure):
        return ()
    return tuple(design.roster.members["agent"][experience(design)["majority"] == 0].unique())


def _on_prior(
    design: Design, terms: dict[str, np.ndarray], untested: tuple[str, ...]
) -> dict[tuple[str, ...], str]:
    """Groups of terms that the votes leave open, each with the reason."""
    members, structure = design.roster.members, design.spec.structure
    reasons: dict[str, tuple[str, ...]] = {}
    for weight in WEIGHTS:
        if weight.is_on(structure) and (
            not weight.informed(structure) or weight.untested(design.history, terms[weight.name])
        ):
            of_peers = not weight.informed(structure.debated()._replace(hears=False))
            reason = (
                NO_PEERS if not design.talks or (of_peers and not structure.hears) else weight.if_untested
            )
            reasons[reason] = (*reasons.get(reason, ()), weight.name)
    found = {names: reason for reason, names in reasons.items()}
    if untested:
        found[tuple(f"openness[{name}]" for name in untested)] = (
            f"Never faced an opposing majority: {listing(untested)}. How they would take one rests on the prior "
            "and on the other agents."
        )
    if not design.log.anonymous and not members.duplicated(["arm", "persona"]).any():
        found["agent_spread",] = (
            "No two agents share a persona, so how much a fresh draw of one would differ rests on the prior."
        )
    return found


def _of_approximation(audit: Audit, convergence: Convergence) -> tuple[Caveat, list[str]]:
    """The warning and the advice of an approximate fit."""
    if audit.ok and convergence.ok:
        return Approximate(str(audit)), []
    if not convergence.ok:
        reason = "The NUTS run that it is checked against has not converged."
    elif not audit.settled:
        reason = "The search for it has not settled."
    else:
        name, gap = (
            ("lean", audit.lean_gap) if audit.worst_excess <= MAX_GAP else (audit.worst, audit.worst_gap)
        )
        reason = f"The term {name} is off by {gap:.2f} posterior SD, too much for a log of this size."
    return Approximate(str(audit), reason), ["Fit again with method='nuts'."]


def _of_sampling(convergence: Convergence) -> tuple[Caveat | None, list[str]]:
    """The warning and the advice of a NUTS fit."""
    faults = []
    if convergence.divergences:
        faults.append(
            f"{convergence.divergences} of the draws diverged, so part of the posterior may be missing."
        )
    if convergence.max_rhat > MAX_RHAT:
        faults.append(f"The chains disagree (R-hat {convergence.max_rhat:.3f}, above {MAX_RHAT}).")
    if convergence.min_ess < MIN_ESS:
        faults.append(
            f"The term {convergence.slowest} has only {convergence.min_ess:.0f} effective draws, under {MIN_ESS}."
        )
    if not convergence.exact:
        faults.append(f"The grid over the evidence was too coarse (error {convergence.grid_error:.2f}).")
    warning = None
    if faults:
        warning = NotConverged(tuple(faults))
        faults.append(
            "Fit again with more draws=, warmup= or retries=, with tighter priors=, or a simpler model."
        )
    return warning, faults


def diagnose(
    design: Design, terms: dict[str, np.ndarray], convergence: Convergence, audit: Audit | None
) -> Diagnostics:
    """Put a fit's figures into words."""
    warning, faults = _of_approximation(audit, convergence) if audit else _of_sampling(convergence)
    untested = _untested(design)
    open_terms = _on_prior(design, terms, untested)
    evidence, notes = design.log.evidence, []
    if evidence is not None and (gaps := int(evidence[list(design.features.indicators)].isna().sum().sum())):
        notes.append(f"{gaps} empty cells of the evidence count as their indicator's mean.")
    return Diagnostics(
        convergence.ok and (audit is None or audit.ok),
        convergence.max_rhat,
        convergence.min_ess,
        convergence.divergences,
        tuple(term for group in open_terms for term in group),
        (*faults, *open_terms.values(), *notes),
        Note(warning) if warning else None,
        audit,
        untested,
    )
