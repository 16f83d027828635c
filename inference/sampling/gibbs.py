"""The joint form's moves on the cases' evidence, which alternate with NUTS on the shared terms.

A case on which all agree bounds its evidence on one side only, and such walls would keep NUTS's steps short.
Given the shared terms, though, one pass over the votes can move every case at once by Metropolis. Given the
evidence, its regression and its spread can be drawn with no look at the votes.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers

from beliefs.update import barrier
from inference.compiling import compiled
from inference.model import hierarchy, likelihood
from inference.model.design import Data, Votes
from inference.model.options import Spec
from inference.sampling.proposal import SWEEPS, Guide
from inference.sampling.target import Layout, Point, sites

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
    logs = barrier(jnp.log(1 - uniform[..., 1:]))
    return _Luck(
        noise=normal[..., :cases],
        turn=jnp.exp(logs[:, 0] * free / 25),
        chi_square=1e-9 - 2 * logs[:, 2:].sum(1),
        bar=logs[:, 1],
        combinations=normal[..., cases:],
        rung=jnp.floor(RUNGS * uniform[:, 0, 0]),
        pick=uniform[:, 1, 0],
    )


def _spread(spec: Spec, raw: Array) -> Array:
    return handlers.substitute(hierarchy.case_spread, {"raw_case_spread": raw})(spec)


class _Moves(NamedTuple):
    """The three moves of a sweep, under the shared terms that none of them changes."""

    spec: Spec
    guide: Guide
    votes: Votes
    situation: likelihood.VoteModel

    def placed(self, standard: Array) -> tuple[Array, Array]:
        """`_State.evidence` and `_State.fit`."""
        (free, cases), axes = standard.shape, self.spec.axes.astype(np.float32)
        evidence = barrier(self.guide.centre + (self.guide.root * standard).sum(1))
        by_vote = barrier(barrier(axes @ evidence).T[self.votes.case]).T
        each = barrier(self.situation.log_likelihood(by_vote) * self.votes.weight)
        student = -(_freedom(free) + free) / 2 * jnp.log(_freedom(free) + (standard**2).sum(0))
        return evidence, jax.ops.segment_sum(each, self.votes.case, cases) - student

    def cases(self, state: _State, luck: _Luck) -> _State:
        """A turn towards a draw from the guide keeps the guide, so only the posterior's ratio to it decides."""
        scale = jnp.sqrt((_freedom(len(state.standard)) + (state.standard**2).sum(0)) / luck.chi_square)
        standard = barrier(jnp.sqrt(1 - luck.turn**2) * state.standard + luck.turn * scale * luck.noise)
        evidence, fit = self.placed(standard)
        further = ((evidence - state.expected) ** 2 - (state.evidence - state.expected) ** 2).sum(0)
        taken = barrier(fit - state.fit - further / (2 * state.spread**2) > luck.bar)
        return state._replace(
            standard=jnp.where(taken, standard, state.standard),
            evidence=jnp.where(taken, evidence, state.evidence),
            fit=jnp.where(taken, fit, state.fit),
        )

    def regression(self, state: _State, luck: _Luck) -> _State:
        """The intercept and slopes, from their normal distribution given the evidence."""
        loadings = self.guide.loadings * self.guide.voted
        precision = 1 + (loadings**2).sum(1) / state.spread**2
        pull = (state.evidence - state.expected) @ loadings.T / state.spread**2 - state.combinations
        step = pull / precision + luck.combinations / jnp.sqrt(precision)
        return state._replace(
            expected=state.expected + step @ self.guide.loadings, combinations=state.combinations + step
        )

    def spread(self, state: _State, luck: _Luck) -> _State:
        """The residuals' sd, given them."""
        count = len(state.evidence) * self.guide.voted.sum()
        squares = (self.guide.voted * (state.evidence - state.expected) ** 2).sum()
        raws = state.raw_spread + (jnp.arange(RUNGS) - luck.rung) / jnp.sqrt(count)
        sds = jax.vmap(partial(_spread, self.spec))(raws)
        chances = jax.nn.softmax(-(raws**2 + squares / sds**2) / 2 - count * jnp.log(sds))
        choice = (chances.cumsum()[:-1] <= luck.pick).sum()
        return state._replace(raw_spread=raws[choice], spread=sds[choice].astype(jnp.float32))

    def run(self, state: _State, seed: Array) -> _State:
        """A run of sweeps."""

        def sweep(state: _State, luck: _Luck) -> tuple[_State, None]:
            return self.spread(self.regression(self.cases(state, luck), luck), luck), None

        return jax.lax.scan(sweep, state, _luck(seed, self.guide))[0]


@compiled(0, 1)
def stir(spec: Spec, layout: Layout, data: Data, guide: Guide, point: Point, seed: Array) -> Point:
    """Another point, by moves that leave the posterior as it is. Cases without votes follow the prior."""
    values, luck = sites(layout, point), partial(jax.random.fold_in, seed)
    terms = handlers.substitute(hierarchy.prior, values)(spec, data)
    moves = _Moves(spec, guide, data.votes, barrier(likelihood.vote_model(terms, data)))
    expected = spec.axes.T @ hierarchy.expected_evidence(terms, data.regressors)
    evidence = expected + point.cases * hierarchy.centring(data, "residual", terms["case_spread"])[1]
    standard = (guide.inverse_root * (evidence.astype(jnp.float32) - guide.centre)).sum(1)
    raw = jnp.column_stack([values["raw_intercept"], values.get("raw_slopes", expected[:, :0])])
    state = _State(
        standard,
        *moves.placed(standard),
        expected=expected.astype(jnp.float32),
        combinations=(raw @ guide.rotation).astype(jnp.float32),
        raw_spread=values["raw_case_spread"],
        spread=terms["case_spread"].astype(jnp.float32),
    )
    state = jax.lax.fori_loop(0, guide.runs, lambda i, state: moves.run(state, luck(1 + i)), state)
    raw, sd = state.combinations @ guide.rotation.T, _spread(spec, state.raw_spread)
    values |= {"raw_case_spread": state.raw_spread, "raw_intercept": raw[:, 0], "raw_slopes": raw[:, 1:]}
    unheard = sd * jax.random.normal(luck(0), evidence.shape, jnp.float32)
    residual = jnp.where(guide.voted, state.evidence - state.expected, unheard)
    shared = jnp.concatenate([values[name].ravel() for name, _ in layout])
    return Point(shared, residual / hierarchy.centring(data, "residual", sd)[1])
