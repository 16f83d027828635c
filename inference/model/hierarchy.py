"""The NumPyro model. Every sampled site is normal and named ``raw_*``; the terms are deterministic sites.

The likelihood has two forms with one posterior: `joint` samples each case's evidence, and `collapsed`
integrates it out, which leaves a small and nearly Gaussian posterior however many cases there are.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array

from beliefs import update
from beliefs.update import Heard, Mind, Scale
from inference.model import quadrature
from inference.model.design import Options, Votes
from inference.model.priors import UNORDERED_UNIT
from inference.model.pooling import Pooling, contrasts

type Terms = dict[str, Array]

MOST_PRECISION = 100.0
"""A log without noise would send κ to infinity. At this value votes are already all but certain."""
LOG_2 = math.log(2)
POOLED = ("lean", "moves", "openness", "stubbornness", "voice")
PAPER = {"evidence_weight": 1.0, "persona_weight": 1.0, "adoption": 0.0, "crowding": 0.0, "anchoring": 0.0}


class Spec(NamedTuple):
    """What fixes the model's structure, and so its compiled code."""

    options: Options
    labels: int
    ordered: bool
    talks: bool = True
    """False leaves out the terms of later rounds, which a log of opening votes says nothing about."""
    nodes: int = 0
    """The size of the grid in the collapsed form; 0 for the joint form."""

    @property
    def axes(self) -> np.ndarray:
        """``[direction, free]``: from the sampled coordinates to leans and evidence."""
        return np.ones((1, 1)) if self.ordered else contrasts(self.labels)

    @property
    def unit(self) -> float:
        """What one unit of the priors on leans and evidence is worth."""
        return 1.0 if self.ordered else UNORDERED_UNIT


class Data(NamedTuple):
    """Everything numeric that the model reads, passed as arguments so that compiled code is reused."""

    pooling: Pooling
    regressors: np.ndarray
    """``[case, feature]``"""
    usual_peers: float
    votes: Votes
    tally: quadrature.Tally | None = None
    spacing: quadrature.Spacing | None = None
    information: Mapping[str, np.ndarray] = {}
    """Per pooled site, roughly the precision that the votes give each entry. See `_pooled`."""


def _normal(spec: Spec, name: str, shape: tuple[int, ...] = (), prior: str | None = None) -> Array:
    mean, sd = spec.options.priors.normal(prior or name)
    return mean + sd * _standard(name, shape)


def _positive(spec: Spec, name: str, shape: tuple[int, ...] = (), prior: str | None = None) -> Array:
    median, sd = getattr(spec.options.priors, prior or name)
    return median * bend(sd * _standard(name, shape))


def bend(normal: Array | np.ndarray) -> Array:
    """A positive link that follows exp around 0 and turns linear above, where exp would raise steep walls."""
    return jax.nn.softplus(2 * LOG_2 * normal) / LOG_2


def unbend(positive: np.ndarray) -> np.ndarray:
    """The inverse of `bend`."""
    soft = np.maximum(LOG_2 * positive.astype(float), 1e-30)
    return (soft + np.log(-np.expm1(-soft))) / (2 * LOG_2)


def _standard(name: str, shape: tuple[int, ...], sd: Array | float = 1.0) -> Array:
    if 0 in shape:
        return jnp.zeros(shape)
    return jnp.asarray(numpyro.sample(f"raw_{name}", dist.Normal(jnp.zeros(shape), sd, validate_args=False)))


def centring(data: Data, name: str, sd: Array) -> tuple[Array, Array]:
    """The prior sd of a pooled site's raw entries, and the factor that turns them into the term's."""
    width = jnp.sqrt(1 + data.information.get(name, 0.0) * sd**2)
    return width, sd / width


def _pooled(data: Data, name: str, sd: Array, shape: tuple[int, ...]) -> Array:
    """Normal(0, sd), sampled non-centred where the votes say little and centred where they say much."""
    numpyro.deterministic(f"sd_{name}", sd)
    width, factor = centring(data, name, sd)
    return _standard(name, shape, width) * factor


def _deviations(spec: Spec, data: Data, name: str, spreads: Array, lead: tuple[int, ...] = ()) -> Array:
    """Each member's deviation from its arm's mean, ``[*lead, member]``, pooled by persona."""
    sd = jnp.sqrt(data.pooling.between * spreads[0] ** 2 + spreads[1] ** 2)
    return _pooled(data, name, sd, (*lead, len(sd))) @ data.pooling.basis.T


def _by_persona(data: Data, name: str, sd: float, lead: tuple[int, ...] = ()) -> Array:
    """Each member's persona's deviation from the mean of all personas, ``[*lead, member]``."""
    basis = data.pooling.persona_basis
    return sd * _standard(name, (*lead, basis.shape[1])) @ basis[data.pooling.persona].T


def ordered_link(cutpoints: Array, sharpness: Array, stances: int) -> Array:
    """P(z|θ) before lapses, ``[stance, label, ...]``, from cutpoints ``[label − 1, ...]``."""
    positions = update.stance_positions(stances).reshape((-1,) + (1,) * cutpoints.ndim)
    at_most = jax.nn.sigmoid(sharpness * (stances - 1) * (cutpoints - positions))
    edge = jnp.zeros_like(at_most[:, :1])
    return jnp.diff(at_most, axis=1, prepend=edge, append=edge + 1)


def anchors(stances: int, labels: int) -> tuple[np.ndarray, float]:
    """The centres of the cutpoints' ranges, and half their width.

    Each cutpoint keeps to its own range. Otherwise a label could claim more or fewer stances, with
    leans and evidence rescaled to match, and chains would disagree on the scale.
    """
    half_gap = 1 / (max(stances, labels) - 1)
    centres = np.linspace(half_gap - 1, 1 - half_gap, labels - 1) if labels > 2 else np.zeros(1)
    return centres, half_gap


def _emission(spec: Spec, data: Data) -> Terms:
    stances, own = spec.options.stances, spec.options.emission == "persona"
    lapse = _normal(spec, "lapse")
    lapse = jax.nn.sigmoid(lapse + _by_persona(data, "persona_lapse", 0.5) if own else lapse)
    terms = {"lapse": lapse, "precision": jnp.ones(())}
    link = jnp.eye(stances)[..., None] if own else jnp.eye(stances)
    if spec.ordered:
        centres, half_gap = anchors(stances, spec.labels)
        offsets, sharpness = _normal(spec, "cutpoints", centres.shape), _positive(spec, "sharpness")
        if own:
            offsets = offsets[:, None] + _by_persona(data, "persona_cutpoints", 0.3, centres.shape)
            centres, sharpness = (
                centres[:, None],
                sharpness * bend(_by_persona(data, "persona_sharpness", 0.3)),
            )
        terms["cutpoints"], terms["sharpness"] = centres + half_gap * jnp.tanh(offsets / sharpness), sharpness
        terms["precision"] = 1 / (jnp.exp(-_normal(spec, "precision")) + 1 / MOST_PRECISION)
        link = ordered_link(terms["cutpoints"], terms["sharpness"], stances)
    return terms | {"emission": (1 - lapse) * link + lapse / spec.labels}


def _leans(spec: Spec, data: Data) -> Terms:
    pooling, free = data.pooling, spec.axes.shape[1:]
    spreads = spec.unit * jnp.stack([_positive(spec, "persona_spread"), _positive(spec, "agent_spread")])
    arms = spec.unit * _normal(spec, "arm_lean", (*free, pooling.arm_basis.shape[1])) @ pooling.arm_basis.T
    lean = arms[:, pooling.arm] + _deviations(spec, data, "lean", spreads, free)
    terms = {"lean_spread": spreads, "lean": spec.axes @ (lean - lean.mean(1, keepdims=True))}
    if spec.options.drift:
        drift = terms["drift"] = spec.unit * _positive(spec, "drift")
        lengths = jnp.linalg.norm(pooling.drift_basis, axis=0)
        moves = (
            _pooled(data, "moves", drift * lengths, (*free, len(lengths))) @ (pooling.drift_basis / lengths).T
        )
        terms["spell_lean"] = terms["lean"][:, pooling.member] + spec.axes @ moves
    return terms


def case_spread(spec: Spec) -> Array:
    """Sample the sd of the cases' residuals."""
    return spec.unit * _positive(spec, "case_spread")


def regression_prior(spec: Spec, data: Data) -> tuple[np.ndarray, np.ndarray]:
    """The prior means and sds of the evidence's intercept, then of its slopes."""
    features, priors = data.regressors.shape[1], spec.options.priors
    mean, sd = priors.normal("slopes")
    means, sds = (
        spec.unit
        * np.array([priors.normal("intercept"), *[(mean, sd / max(features, 1) ** 0.5)] * features]).T
    )
    return means, sds


def _evidence(spec: Spec, data: Data) -> Terms:
    shape, (means, sds) = (spec.axes.shape[1], data.regressors.shape[1]), regression_prior(spec, data)
    terms = {
        "intercept": spec.axes @ (means[0] + sds[0] * _standard("intercept", shape[:1])),
        "slopes": spec.axes @ (means[1:] + sds[1:] * _standard("slopes", shape)),
        "case_spread": case_spread(spec),
    }
    if spec.options.slopes != "shared":
        pooling, by_arm = data.pooling, spec.options.slopes == "arm"
        basis = pooling.arm_basis[pooling.arm] if by_arm else pooling.persona_basis[pooling.persona]
        spread = sds[1:, None] * (1.0 if by_arm else 0.3)
        offsets = spread * _standard("slope_offsets", (*shape, basis.shape[1])) @ basis.T
        terms["slope_offsets"] = jnp.tensordot(spec.axes, offsets, 1)
    return terms


def _dynamics(spec: Spec, data: Data) -> Terms:
    arm, arms = data.pooling.arm, data.pooling.arm_basis.shape[:1]
    if spec.options.model != "full" or not spec.talks:
        weight = jnp.full(arm.shape, float(spec.options.model == "lemma2"))
        return {"openness": weight, "stubbornness": weight} | {k: jnp.full(arms, v) for k, v in PAPER.items()}
    terms = {}
    for name in ["openness", "stubbornness"] + ["voice"] * spec.options.speaker_weights:
        spreads = terms[f"{name}_spread"] = _positive(spec, f"{name}_spread", (2,), "trait_spread")
        value = _deviations(spec, data, name, spreads)
        if name == "stubbornness":
            terms[name] = value + _normal(spec, "mean_stubbornness", arms, name)[arm]
        elif name == "openness":
            median, sd = spec.options.priors.openness
            terms[name] = median * bend(value + sd * _standard("mean_openness", arms)[arm])
        else:
            terms[name] = bend(value)
    return terms | {
        "evidence_weight": _positive(spec, "evidence_weight", arms),
        "persona_weight": _positive(spec, "persona_weight", arms),
        "adoption": jax.nn.sigmoid(_normal(spec, "adoption", arms)),
        "anchoring": _normal(spec, "anchoring", arms),
        "crowding": jax.scipy.special.ndtr(_standard("crowding", arms)),
    }


def prior(spec: Spec, data: Data) -> Terms:
    """Every term but the cases' evidence."""
    terms = _emission(spec, data) | _leans(spec, data) | _evidence(spec, data) | _dynamics(spec, data)
    return {name: jnp.asarray(numpyro.deterministic(name, value)) for name, value in terms.items()}


def expected_evidence(terms: Terms, regressors: Array | np.ndarray) -> Array:
    """The evidence that the features alone imply, ``[direction, case]``."""
    return terms["intercept"][:, None] + terms["slopes"] @ regressors.T


def minds(terms: Terms, pooling: Pooling) -> Mind:
    """Every spell's traits, on the last axis."""
    member, arm = pooling.member, jnp.asarray(pooling.arm)[pooling.member]
    return Mind(
        lean=terms["spell_lean"] if "spell_lean" in terms else terms["lean"],
        openness=terms["openness"][member],
        stubbornness=terms["stubbornness"][member],
        **{name: terms[name][arm] for name in PAPER},
    )


class Situation(NamedTuple):
    """Each vote's side of the update rule, all but the evidence."""

    scale: Scale
    mind: Mind
    heard: Heard
    offset: Array | float
    """``[direction, vote]``: how its persona's own slopes move the evidence."""
    label: Array
    allowed: Array | None

    def belief(self, evidence: Array) -> update.Belief:
        """At evidence ``[direction, vote]``."""
        return update.belief(self.scale, self.mind, evidence + self.offset, self.heard, self.allowed)

    def log_likelihood(self, evidence: Array) -> Array:
        """log P(z) of each vote."""
        stances = self.belief(evidence).stances()
        return jnp.log(update.vote_probability(stances, self.scale.emission, self.label, self.allowed))


def _per_vote(table: Array, spell: np.ndarray) -> Array:
    """``table[:, spell]``. For a small roster a matrix product is several times faster, both ways."""
    if table.shape[1] > 32:
        return update.barrier(table)[:, spell]
    return table @ jax.nn.one_hot(spell, table.shape[1], dtype=table.dtype, axis=0)


def situation(terms: Terms, data: Data) -> Situation:
    """Give each vote its agent's traits. From here on, arithmetic is in single precision."""
    terms, votes = {name: value.astype(jnp.float32) for name, value in terms.items()}, data.votes
    lean, *traits = minds(terms, data.pooling)
    table = _per_vote(jnp.vstack([lean, *traits]), votes.spell)
    member = jnp.asarray(data.pooling.member)[votes.spell]
    emission = terms["emission"] if terms["emission"].ndim == 2 else terms["emission"][..., member]
    peers = jnp.tensordot(terms["voice"], votes.peers, 1) if "voice" in terms else votes.peers.sum(0)
    offset: Array | float = 0.0
    if "slope_offsets" in terms:
        regressors = jnp.asarray(data.regressors, jnp.float32)
        offset = (terms["slope_offsets"][..., member] * regressors[votes.case].T).sum(1)
    return Situation(
        Scale(terms["precision"], emission, jnp.float32(data.usual_peers)),
        Mind(table[: len(lean)], *table[len(lean) :]),
        Heard(peers, votes.peers.sum((0, 1)), votes.own, votes.talking, votes.switch),
        offset,
        votes.label,
        votes.allowed,
    )


def case_evidence(spec: Spec, data: Data, terms: Terms) -> Array:
    """Sample each case's evidence, ``[direction, case]``, around what its features imply."""
    residual = _pooled(data, "residual", terms["case_spread"], (spec.axes.shape[1], len(data.regressors)))
    return jnp.asarray(
        numpyro.deterministic("evidence", expected_evidence(terms, data.regressors) + spec.axes @ residual)
    )


def joint(spec: Spec, data: Data) -> None:
    """The model, with each case's evidence as a sampled site."""
    terms = prior(spec, data)
    evidence = case_evidence(spec, data, terms).astype(jnp.float32)[:, data.votes.case]
    each = situation(terms, data).log_likelihood(evidence) * data.votes.weight
    numpyro.factor("votes", each.sum(dtype=float))


def case_grid(spec: Spec, data: Data, terms: Terms) -> quadrature.Grid:
    """Each case's prior and likelihood over a grid of scalar evidence."""
    assert data.tally is not None and data.spacing is not None
    # Without features all cases share one prior, which then broadcasts.
    regressors = data.regressors if data.regressors.shape[1] else data.regressors[:1]
    expected = expected_evidence(terms, regressors)[0]
    nodes, log_prior = quadrature.nodes(expected, terms["case_spread"], spec.nodes, data.spacing)
    votes, weights = situation(terms, data), jnp.append(1.0, terms["evidence_weight"])
    arm = jnp.asarray(data.pooling.arm)[data.pooling.member][data.votes.spell]
    chances = quadrature.vote_chances(
        votes.belief(jnp.zeros((1, 1), jnp.float32)),
        update.vote_likelihood(votes.scale.emission, votes.label),
        update.pull_scores(votes.scale, weights[:, None], nodes[None, None]),
        jnp.where(data.votes.talking, 1 + arm, 0),
    )
    return quadrature.Grid(nodes, log_prior, quadrature.by_case(data.tally, jnp.log(chances)))


def collapsed(spec: Spec, data: Data) -> None:
    """The model, with each case's evidence integrated out jointly over its votes."""
    numpyro.factor("votes", case_grid(spec, data, prior(spec, data)).log_marginal().sum(dtype=float))
