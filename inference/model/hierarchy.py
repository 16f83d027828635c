"""The hierarchical prior. Every sampled site is normal and named ``raw_*``; the terms are deterministic sites."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array

from beliefs import update
from inference.model.design import Data
from inference.model.links import SOFTPLUS
from inference.model.options import Spec
from inference.model.terms import POOLED_WEIGHTS, WEIGHTS, Weight

type Terms = dict[str, Array]

MOST_PRECISION = 100.0
"""A log without noise would send κ to infinity. At this value votes are already all but certain."""
POOLED = ("lean", "moves", *(weight.name for weight in POOLED_WEIGHTS))
"""The sites that `centring` applies to, besides the cases' residuals."""


def _term(spec: Spec, name: str, shape: tuple[int, ...] = (), offset: Array | float = 0.0) -> Array:
    """Sample a term from its prior, moved by ``offset`` on its link's scale."""
    return spec.options.priors.value(name, _standard(name, shape), offset)


def _standard(name: str, shape: tuple[int, ...], sd: Array | float = 1.0) -> Array:
    if 0 in shape:
        return jnp.zeros(shape)
    return jnp.asarray(numpyro.sample(f"raw_{name}", dist.Normal(jnp.zeros(shape), sd, validate_args=False)))


def centring(data: Data, name: str, sd: Array) -> tuple[Array, Array]:
    """The prior sd of a pooled site's raw entries, and the factor that turns them into the term's.

    This is partial non-centring (Papaspiliopoulos, Roberts and Sköld, 2007), by how much the votes inform each.
    """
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
    lapse = _term(spec, "lapse", offset=_by_persona(data, "persona_lapse", 0.5) if own else 0.0)
    terms = {"lapse": lapse, "precision": jnp.ones(())}
    link = jnp.eye(stances)[..., None] if own else jnp.eye(stances)
    if spec.structure.ordered:
        centres, half_gap = anchors(stances, spec.labels)
        offsets, sharpness = _term(spec, "cutpoints", centres.shape), _term(spec, "sharpness")
        if own:
            offsets = offsets[:, None] + _by_persona(data, "persona_cutpoints", 0.3, centres.shape)
            centres, sharpness = (
                centres[:, None],
                sharpness * SOFTPLUS.value(1.0, _by_persona(data, "persona_sharpness", 0.3)),
            )
        terms["cutpoints"], terms["sharpness"] = centres + half_gap * jnp.tanh(offsets / sharpness), sharpness
        terms["precision"] = 1 / (1 / _term(spec, "precision") + 1 / MOST_PRECISION)
        link = ordered_link(terms["cutpoints"], terms["sharpness"], stances)
    return terms | {"emission": (1 - lapse) * link + lapse / spec.labels}


def _leans(spec: Spec, data: Data) -> Terms:
    pooling, free = data.pooling, spec.axes.shape[1:]
    spreads = spec.unit * jnp.stack([_term(spec, "persona_spread"), _term(spec, "agent_spread")])
    arms = spec.unit * _term(spec, "arm_lean", (*free, pooling.arm_basis.shape[1])) @ pooling.arm_basis.T
    lean = arms[:, pooling.arm] + _deviations(spec, data, "lean", spreads, free)
    terms = {"lean_spread": spreads, "lean": spec.axes @ (lean - lean.mean(1, keepdims=True))}
    if spec.options.drift:
        drift = terms["drift"] = spec.unit * _term(spec, "drift")
        lengths = jnp.linalg.norm(pooling.drift_basis, axis=0)
        moves = (
            _pooled(data, "moves", drift * lengths, (*free, len(lengths))) @ (pooling.drift_basis / lengths).T
        )
        terms["spell_lean"] = terms["lean"][:, pooling.member] + spec.axes @ moves
    return terms


def case_spread(spec: Spec) -> Array:
    """Sample the sd of the cases' residuals."""
    return spec.unit * _term(spec, "case_spread")


def regression_prior(spec: Spec, data: Data) -> tuple[np.ndarray, np.ndarray]:
    """The prior means and sds of the evidence's intercept, then of its slopes."""
    features, priors = data.regressors.shape[1], spec.options.priors
    mean, sd = priors.slopes
    means, sds = (
        spec.unit * np.array([priors.intercept, *[(mean, sd / max(features, 1) ** 0.5)] * features]).T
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


def _weight(spec: Spec, data: Data, weight: Weight) -> Terms:
    """One weight of the update rule, and its spreads if it is pooled."""
    name, priors, arm, arms = weight.name, spec.options.priors, data.pooling.arm, (spec.structure.arms,)
    pooled = weight in POOLED_WEIGHTS
    if not weight.is_fitted(spec.structure):
        value = weight.fixed(spec.structure)
        return {} if value is None else {name: jnp.full(arm.shape if pooled else arms, value)}
    if not pooled:
        return {name: _term(spec, name, arms)}
    spreads = priors.value("trait_spread", _standard(f"{name}_spread", (2,)))
    deviations = _deviations(spec, data, name, spreads)
    mean = _standard(f"mean_{name}", arms)[arm] if weight.prior else 0.0
    return {f"{name}_spread": spreads, name: priors.value(name, mean, deviations)}


def prior(spec: Spec, data: Data) -> Terms:
    """Every term but the cases' evidence."""
    terms = _emission(spec, data) | _leans(spec, data) | _evidence(spec, data)
    for weight in WEIGHTS:
        terms |= _weight(spec, data, weight)
    return {name: jnp.asarray(numpyro.deterministic(name, value)) for name, value in terms.items()}


def expected_evidence(terms: Terms, regressors: Array | np.ndarray) -> Array:
    """The evidence that the features alone imply, ``[direction, case]``."""
    return terms["intercept"][:, None] + terms["slopes"] @ regressors.T


def case_evidence(spec: Spec, data: Data, terms: Terms) -> Array:
    """Sample each case's evidence, ``[direction, case]``, around what its features imply."""
    residual = _pooled(data, "residual", terms["case_spread"], (spec.axes.shape[1], len(data.regressors)))
    return jnp.asarray(
        numpyro.deterministic("evidence", expected_evidence(terms, data.regressors) + spec.axes @ residual)
    )
