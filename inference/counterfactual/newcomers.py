"""Draws of everyone's traits in a scenario: the fitted members, then the newcomers."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from beliefs.committee import Agent
from beliefs.errors import HawkdoveError, unknown
from beliefs.update import Traits
from inference.compiling import refuse_fork
from inference.counterfactual.likeness import draw_likeness
from inference.model.design import Design
from inference.model.terms import POOLED_WEIGHTS, TERMS

type Terms = dict[str, np.ndarray]


class Lineup(NamedTuple):
    """Arrays are ``[draw, ..., role]``. Roles are the roster's spells, then each newcomer in each arm."""

    traits: Traits
    voice: np.ndarray
    emission: np.ndarray | None
    """Only if it is fitted per persona, as is the next."""
    slope_offsets: np.ndarray | None
    twin: np.ndarray
    """The fitted member that it takes after."""
    likeness: np.ndarray
    """The chance that it shares a meeting's luck with that member."""


def name_number(name: str) -> int:
    """The number that keys an agent's, or a meeting's, random numbers."""
    return zlib.crc32(name.encode())


def _fresh(
    values: np.ndarray, spreads: np.ndarray, personas: np.ndarray, persona: str | None, noise: np.ndarray
) -> np.ndarray:
    """A new member's trait given those of an arm's members, ``[draw, ..., member]``, under their joint prior.

    The trait is a persona effect plus an agent effect, and only deviations from the arm's mean are known.
    """
    size, belongs = len(personas), personas[:, None] == np.unique(personas)
    centred = belongs - belongs.mean(0)
    variances, axes = np.linalg.eigh(centred @ centred.T)
    loading = (np.unique(personas) == persona) - belongs.mean(0)
    between, within = (spreads[:, i].astype(float)[:, None] ** 2 for i in range(2))
    covariance, total = between * (axes.T @ centred @ loading), between * variances + within
    variance = between[:, 0] * (loading @ loading + (persona not in personas)) + within[:, 0] * (1 + 1 / size)
    sd = np.sqrt(variance - (covariance**2 / total).sum(1))
    mean = values.mean(-1)
    shrunk = np.einsum("n...m,nm->n...", values - mean[..., None], (covariance / total) @ axes.T)
    return mean + shrunk + sd.reshape((-1,) + (1,) * (noise.ndim - 1)) * noise


def models(design: Design, agent: Agent, arm: int) -> np.ndarray:
    """The members of an arm that a newcomer takes after: one agent, a persona's agents, or all of them."""
    members = design.roster.members[design.pooling.arm == arm]
    for kind, name in {"agent": agent.like, "persona": agent.persona}.items():
        if name is not None:
            known = members[kind][members[kind] != ""]
            if kind == "persona" and known.empty:
                raise HawkdoveError(
                    f"The log has no personas. Add Agent(name, like=...) or lean=... for {name!r}."
                )
            if name not in known.to_numpy():
                raise unknown(
                    kind + (f" in the arm {design.roster.arms[arm]!r}:" * (len(design.roster.arms) > 1)),
                    name,
                    known.unique(),
                )
            return known.index[known == name].to_numpy()
    return members.index.to_numpy()


def _newcomer(design: Design, terms: Terms, agent: Agent, arm: int, likeness: np.ndarray, seed: int) -> Terms:
    """One newcomer's per-member terms, ``[draw, ...]``. In draws with any ``likeness`` it has its twin's."""
    rng, size = np.random.default_rng([seed, name_number(agent.name)]), len(terms["lean"])
    like = rng.choice(models(design, agent, arm), size)
    own = [
        name for name in ("lean", *(each.name for each in POOLED_WEIGHTS), "slope_offsets") if name in terms
    ]
    traits = {
        name: terms[name][np.arange(size), ..., like]
        for name in own + ["emission"] * (terms["emission"].ndim > 3)
    }
    likeness = likeness * (agent.like is not None or agent.persona is not None)
    if agent.like is None and not design.log.anonymous:
        in_arm = design.pooling.arm == arm
        personas = design.roster.members["persona"].to_numpy(object)[in_arm]
        persona = agent.persona or (personas[0] if len(set(personas)) == 1 else None)
        for name in (name for name in own if f"{name}_spread" in terms):
            link, median = TERMS[name].link, design.options.priors.of(name)[0]
            values, noise = (
                link.deviation(median, terms[name][..., in_arm]),
                rng.standard_normal(traits[name].shape),
            )
            drawn = _fresh(values, terms[f"{name}_spread"], personas, persona, noise)
            traits[name] = np.where(likeness > 0, traits[name].T, np.asarray(link.value(median, drawn)).T).T
    if agent.lean is not None:
        if not design.log.ordered:
            raise HawkdoveError(
                f"Unordered labels have no single lean. Give {agent.name!r} like= or fixed= instead."
            )
        traits["lean"] = np.full_like(traits["lean"], agent.lean)
    return traits | {"twin": like, "likeness": likeness * (agent.lean is None)}


def draw_lineup(
    design: Design, terms: Terms, newcomers: Sequence[Agent], arms: np.ndarray, seed: int
) -> Lineup:
    """Everyone's traits in each draw. Newcomers get a role in each of ``arms``."""
    refuse_fork()
    member = design.pooling.member
    likeness = draw_likeness(design, terms, seed) if newcomers else np.zeros(0)
    added = [_newcomer(design, terms, agent, arm, likeness, seed) for agent in newcomers for arm in arms]
    arm = np.append(design.pooling.arm[member], np.tile(arms, len(newcomers))).astype(int)

    shape = len(terms["lean"]), len(design.roster.members)
    terms = terms | {"twin": np.broadcast_to(np.arange(shape[1]), shape), "likeness": np.zeros(shape)}

    def everyone(name: str) -> np.ndarray:
        fitted = terms["spell_lean"] if name == "lean" and "spell_lean" in terms else terms[name][..., member]
        return np.concatenate([fitted, *(traits[name][..., None] for traits in added)], -1, dtype=np.float32)

    traits = Traits(
        *(terms[name][:, arm] if TERMS[name].axes == ("arm",) else everyone(name) for name in Traits._fields)  # type: ignore[arg-type]
    )
    return Lineup(
        traits,
        everyone("voice") if "voice" in terms else np.ones_like(traits.openness),
        everyone("emission") if terms["emission"].ndim > 3 else None,
        everyone("slope_offsets") if "slope_offsets" in terms else None,
        everyone("twin").astype(np.int32),
        everyone("likeness"),
    )
