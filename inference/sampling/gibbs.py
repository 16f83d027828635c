"""Metropolis-within-Gibbs updates of the cases' evidence, which alternate with NUTS on the shared terms.

A case on which all agree bounds its evidence on one side only, and such walls would keep NUTS's steps short.
Given the shared terms the cases are independent, so one pass over the votes updates them all. Given the
evidence, its regression and its spread are drawn without the votes.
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
from inference.sampling.proposal import SWEEPS, Proposal
from inference.sampling.target import Layout, Point, sites

RUNGS = 12
"""The spread is drawn by griddy Gibbs, on this many values laid at random through the present one.

More would let it move further in a sweep, and each costs one evaluation of its density.
"""


class _SweepState(NamedTuple):
    standard: Array
    """The evidence in the proposal's standard units."""
    evidence: Array
    fit: Array
    """``[case]``: the log likelihood, less the proposal's log density."""
    expected: Array
    combinations: Array
    raw_spread: Array
    spread: Array


class _Variates(NamedTuple):
    noise: Array
    step: Array
    """``[case]``: the Crank-Nicolson step size. At 1 the proposal is independent of the present evidence."""
    chi_square: Array
    log_uniform: Array
    combinations: Array
    rung: Array
    pick: Array


def _freedom(free: int) -> int:
    """The degrees of freedom of the proposal's Student t, such that its χ² draws are sums of exponentials."""
    return 4 + free % 2


def _variates(seed: Array, proposal: Proposal) -> _Variates:
    """The random numbers of a run of sweeps. In more directions, more proposals stay near."""
    (free, cases), (first, second) = proposal.centre.shape, jax.random.split(seed)
    normal = jax.random.normal(first, (SWEEPS, free, cases + len(proposal.loadings)), jnp.float32)
    uniform = jax.random.uniform(second, (SWEEPS, (_freedom(free) + free) // 2 + 2, cases + 1), jnp.float32)
    logs = barrier(jnp.log(1 - uniform[..., 1:]))
    return _Variates(
        noise=normal[..., :cases],
        step=jnp.exp(logs[:, 0] * free / 25),
        chi_square=1e-9 - 2 * logs[:, 2:].sum(1),
        log_uniform=logs[:, 1],
        combinations=normal[..., cases:],
        rung=jnp.floor(RUNGS * uniform[:, 0, 0]),
        pick=uniform[:, 1, 0],
    )


def _spread(spec: Spec, raw: Array) -> Array:
    return handlers.substitute(hierarchy.case_spread, {"raw_case_spread": raw})(spec)


class _Kernels(NamedTuple):
    """The three updates of a sweep, under the shared terms that none of them changes."""

    spec: Spec
    proposal: Proposal
    votes: Votes
    situation: likelihood.VoteModel

    def placed(self, standard: Array) -> tuple[Array, Array]:
        """`_SweepState.evidence` and `_SweepState.fit`."""
        (free, cases), axes = standard.shape, self.spec.axes.astype(np.float32)
        evidence = barrier(self.proposal.centre + (self.proposal.root * standard).sum(1))
        by_vote = barrier(barrier(axes @ evidence).T[self.votes.case]).T
        each = barrier(self.situation.log_likelihood(by_vote) * self.votes.weight)
        student = -(_freedom(free) + free) / 2 * jnp.log(_freedom(free) + (standard**2).sum(0))
        return evidence, jax.ops.segment_sum(each, self.votes.case, cases) - student

    def cases(self, state: _SweepState, variates: _Variates) -> _SweepState:
        """Preconditioned Crank-Nicolson proposal (Cotter et al., 2013), for a Student t.

        It leaves that approximation invariant, so the acceptance ratio is posterior over approximation.
        """
        scale = jnp.sqrt((_freedom(len(state.standard)) + (state.standard**2).sum(0)) / variates.chi_square)
        standard = barrier(
            jnp.sqrt(1 - variates.step**2) * state.standard + variates.step * scale * variates.noise
        )
        evidence, fit = self.placed(standard)
        further = ((evidence - state.expected) ** 2 - (state.evidence - state.expected) ** 2).sum(0)
        taken = barrier(fit - state.fit - further / (2 * state.spread**2) > variates.log_uniform)
        return state._replace(
            standard=jnp.where(taken, standard, state.standard),
            evidence=jnp.where(taken, evidence, state.evidence),
            fit=jnp.where(taken, fit, state.fit),
        )

    def regression(self, state: _SweepState, variates: _Variates) -> _SweepState:
        """Conjugate update: the intercept and slopes are normal given the evidence."""
        loadings = self.proposal.loadings * self.proposal.voted
        precision = 1 + (loadings**2).sum(1) / state.spread**2
        pull = (state.evidence - state.expected) @ loadings.T / state.spread**2 - state.combinations
        step = pull / precision + variates.combinations / jnp.sqrt(precision)
        return state._replace(
            expected=state.expected + step @ self.proposal.loadings, combinations=state.combinations + step
        )

    def spread(self, state: _SweepState, variates: _Variates) -> _SweepState:
        """Griddy Gibbs update (Ritter and Tanner, 1992) of the residuals' sd."""
        count = len(state.evidence) * self.proposal.voted.sum()
        squares = (self.proposal.voted * (state.evidence - state.expected) ** 2).sum()
        raws = state.raw_spread + (jnp.arange(RUNGS) - variates.rung) / jnp.sqrt(count)
        sds = jax.vmap(partial(_spread, self.spec))(raws)
        chances = jax.nn.softmax(-(raws**2 + squares / sds**2) / 2 - count * jnp.log(sds))
        choice = (chances.cumsum()[:-1] <= variates.pick).sum()
        return state._replace(raw_spread=raws[choice], spread=sds[choice].astype(jnp.float32))

    def run(self, state: _SweepState, seed: Array) -> _SweepState:
        """A run of sweeps."""

        def sweep(state: _SweepState, variates: _Variates) -> tuple[_SweepState, None]:
            return self.spread(self.regression(self.cases(state, variates), variates), variates), None

        return jax.lax.scan(sweep, state, _variates(seed, self.proposal))[0]


@compiled(0, 1)
def sweep_cases(
    spec: Spec, layout: Layout, data: Data, proposal: Proposal, point: Point, seed: Array
) -> Point:
    """Some runs of Gibbs sweeps, which leave the posterior invariant. Cases without votes follow the prior."""
    values, key = sites(layout, point), partial(jax.random.fold_in, seed)
    terms = handlers.substitute(hierarchy.prior, values)(spec, data)
    moves = _Kernels(spec, proposal, data.votes, barrier(likelihood.vote_model(terms, data)))
    expected = spec.axes.T @ hierarchy.expected_evidence(terms, data.regressors)
    evidence = expected + point.cases * hierarchy.centring(data, "residual", terms["case_spread"])[1]
    standard = (proposal.inverse_root * (evidence.astype(jnp.float32) - proposal.centre)).sum(1)
    raw = jnp.column_stack([values["raw_intercept"], values.get("raw_slopes", expected[:, :0])])
    state = _SweepState(
        standard,
        *moves.placed(standard),
        expected=expected.astype(jnp.float32),
        combinations=(raw @ proposal.rotation).astype(jnp.float32),
        raw_spread=values["raw_case_spread"],
        spread=terms["case_spread"].astype(jnp.float32),
    )
    state = jax.lax.fori_loop(0, proposal.runs, lambda i, state: moves.run(state, key(1 + i)), state)
    raw, sd = state.combinations @ proposal.rotation.T, _spread(spec, state.raw_spread)
    values |= {"raw_case_spread": state.raw_spread, "raw_intercept": raw[:, 0], "raw_slopes": raw[:, 1:]}
    unheard = sd * jax.random.normal(key(0), evidence.shape, jnp.float32)
    residual = jnp.where(proposal.voted, state.evidence - state.expected, unheard)
    shared = jnp.concatenate([values[name].ravel() for name, _ in layout])
    return Point(shared, residual / hierarchy.centring(data, "residual", sd)[1])
