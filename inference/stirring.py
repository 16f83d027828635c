"""The joint form's moves on the cases' evidence, which alternate with NUTS on the shared terms.

A case on which all agree bounds its evidence on one side only, and such walls would keep NUTS's steps short.
Given the shared terms, though, one pass over the votes can move every case at once by Metropolis. Given the
evidence, its regression and its spread can be drawn with no look at the votes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers

from beliefs.update import apart
from inference import model
from inference.compiling import compiled
from inference.guide import SWEEPS, Guide
from inference.model import Data, Spec
from inference.target import Layout, Point, sites

RUNGS = 12
"""The spread is drawn from a ladder of this many values, laid through the present one."""


class _State(NamedTuple):
    standard: Array
    """The evidence in the guide's standard units."""
    evidence: Array
    fit: Array
    """``[case]``: the log likelihood, less the guide's log density."""
    expected: Array
    combinations: Array
    raw_spread: Array
    spread: Array


class _Luck(NamedTuple):
    noise: Array
    turn: Array
    """``[case]``: how far a proposal turns from the present evidence to the noise. At 1 it forgets it."""
    chi_square: Array
    bar: Array
    combinations: Array
    rung: Array
    pick: Array


def _freedom(free: int) -> int:
    """The degrees of freedom of the guide's Student t, such that its χ² draws are sums of exponentials."""
    return 4 + free % 2


def _luck(seed: Array, guide: Guide) -> _Luck:
    """The random numbers of a run of sweeps. In more directions, more proposals stay near."""
    (free, cases), (first, second) = guide.centre.shape, jax.random.split(seed)
    normal = jax.random.normal(first, (SWEEPS, free, cases + len(guide.loadings)), jnp.float32)
    uniform = jax.random.uniform(second, (SWEEPS, (_freedom(free) + free) // 2 + 2, cases + 1), jnp.float32)
    logs = apart(jnp.log(1 - uniform[..., 1:]))
    return _Luck(
        noise=normal[..., :cases],
        turn=jnp.exp(logs[:, 0] * free / 25),
        chi_square=1e-9 - 2 * logs[:, 2:].sum(1),
        bar=logs[:, 1],
        combinations=normal[..., cases:],
        rung=jnp.floor(RUNGS * uniform[:, 0, 0]),
        pick=uniform[:, 1, 0],
    )


@compiled(0, 1)
def stir(spec: Spec, layout: Layout, data: Data, guide: Guide, point: Point, seed: Array) -> Point:
    """Another point, by moves that leave the posterior as it is. Cases without votes follow the prior."""
    values, axes = sites(layout, point), spec.axes.astype(np.float32)
    terms = handlers.substitute(model.prior, values)(spec, data)
    votes, (free, cases) = apart(model.situation(terms, data)), point.cases.shape
    nu = _freedom(free)
    count, loadings = free * guide.voted.sum(), guide.loadings * guide.voted

    def spread(raw: Array) -> Array:
        return handlers.substitute(model.case_spread, {"raw_case_spread": raw})(spec)

    def placed(standard: Array) -> tuple[Array, Array]:
        evidence = apart(guide.centre + (guide.root * standard).sum(1))
        each = votes.log_likelihood(apart(apart(axes @ evidence).T[data.votes.case]).T) * data.votes.weight
        return evidence, jax.ops.segment_sum(apart(each), data.votes.case, cases) + (nu + free) / 2 * jnp.log(
            nu + (standard**2).sum(0)
        )

    def move_cases(state: _State, luck: _Luck) -> _State:
        # A rotation towards a draw from the guide keeps the guide, so only the posterior's ratio to it decides.
        reach = luck.turn * jnp.sqrt((nu + (state.standard**2).sum(0)) / luck.chi_square)
        standard = apart(jnp.sqrt(1 - luck.turn**2) * state.standard + reach * luck.noise)
        evidence, fit = placed(standard)
        further = ((evidence - state.expected) ** 2 - (state.evidence - state.expected) ** 2).sum(0)
        taken = apart(fit - state.fit - further / (2 * state.spread**2) > luck.bar)
        return _State(
            *(jnp.where(taken, *pair) for pair in zip((standard, evidence, fit), state)), *state[3:]
        )

    def move_regression(state: _State, luck: _Luck) -> _State:
        stiffness = (loadings**2).sum(1) / state.spread**2
        pull = (state.evidence - state.expected) @ loadings.T / state.spread**2 - state.combinations
        step = pull / (1 + stiffness) + luck.combinations / jnp.sqrt(1 + stiffness)
        return state._replace(
            expected=state.expected + step @ guide.loadings, combinations=state.combinations + step
        )

    def move_spread(state: _State, luck: _Luck) -> _State:
        raws = state.raw_spread + (jnp.arange(RUNGS) - luck.rung) / jnp.sqrt(count)
        sds, squares = jax.vmap(spread)(raws), (guide.voted * (state.evidence - state.expected) ** 2).sum()
        chances = jax.nn.softmax(-(raws**2 + squares / sds**2) / 2 - count * jnp.log(sds))
        choice = (chances.cumsum()[:-1] <= luck.pick).sum()
        return state._replace(raw_spread=raws[choice], spread=sds[choice].astype(jnp.float32))

    def sweep(state: _State, luck: _Luck) -> tuple[_State, None]:
        return move_spread(move_regression(move_cases(state, luck), luck), luck), None

    def run(number: Array, state: _State) -> _State:
        return jax.lax.scan(sweep, state, _luck(jax.random.fold_in(seed, number), guide))[0]

    expected = spec.axes.T @ model.expected_evidence(terms, data.regressors)
    evidence = expected + point.cases * model.centring(data, "residual", terms["case_spread"])[1]
    standard = (guide.inverse_root * (evidence.astype(jnp.float32) - guide.centre)).sum(1)
    raw = jnp.column_stack([values["raw_intercept"], values.get("raw_slopes", jnp.zeros((free, 0)))])
    rest = (x.astype(jnp.float32) for x in (expected, raw @ guide.rotation))
    state = _State(
        standard,
        *placed(standard),
        *rest,
        values["raw_case_spread"],
        terms["case_spread"].astype(jnp.float32),
    )
    state = jax.lax.fori_loop(1, 1 + guide.runs, run, state)

    raw, sd = state.combinations @ guide.rotation.T, spread(state.raw_spread)
    moved = {"raw_case_spread": state.raw_spread, "raw_intercept": raw[:, 0], "raw_slopes": raw[:, 1:]}
    shared = jnp.concatenate([(values | moved)[name].ravel() for name, _ in layout])
    residual = jnp.where(
        guide.voted,
        state.evidence - state.expected,
        sd * jax.random.normal(jax.random.fold_in(seed, 0), (free, cases), jnp.float32),
    )
    return Point(shared, residual / model.centring(data, "residual", sd)[1])
