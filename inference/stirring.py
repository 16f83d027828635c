"""Metropolis moves on the cases' residuals and their spread, between two draws of NUTS in the joint form.

A case on which all agree bounds its evidence on one side only. Such walls keep NUTS's steps short, and the
spread then creeps. Given the shared terms, though, one pass over the votes can move every case at once, and
given the residuals, a move of the spread needs no votes at all.
"""

import jax
import jax.numpy as jnp
from jax import Array
from numpyro import handlers

from inference import model
from inference.compiling import compiled
from inference.model import Data, Spec
from inference.target import Layout, Point, sites, slices

SWEEPS = 40

type _State = tuple[Array, Array, Array]
"""The spread's raw value; the residuals, ``[free direction, case]``; and each case's log likelihood."""


@compiled(0, 1)
def stir(spec: Spec, layout: Layout, data: Data, point: Point, seed: Array) -> Point:
    """Another point, by moves that leave the posterior as it is."""
    terms = handlers.substitute(model.prior, sites(layout, point))(spec, data)
    votes, expected = model.situation(terms, data), model.expected_evidence(terms, data.regressors)
    (free, cases), place = point.cases.shape, slices(layout)["raw_case_spread"].start

    def spread(raw: Array) -> Array:
        return handlers.substitute(model.case_spread, {"raw_case_spread": raw})(spec)

    def per_case(values: Array) -> Array:
        return jax.ops.segment_sum(values * data.votes.weight, data.votes.case, cases)

    def likelihood(residual: Array) -> Array:
        evidence = (expected + spec.axes @ residual).astype(jnp.float32)
        return per_case(votes.log_likelihood(evidence[:, data.votes.case]))

    voted = per_case(jnp.ones(())) > 0
    count = free * voted.sum()

    def sweep(state: _State, luck: tuple[Array, ...]) -> tuple[_State, None]:
        (raw, residual, fit), (noise, turn, bars, nudge, bar) = state, luck
        # A rotation towards a draw from the prior keeps the prior, so the likelihood alone decides.
        offer = jnp.sqrt(1 - turn**2) * residual + turn * spread(raw) * noise
        offered = likelihood(offer)
        taken = offered - fit > bars
        residual, fit = jnp.where(taken, offer, residual), jnp.where(taken, offered, fit)
        raws = raw + jnp.array([0, nudge]) / jnp.sqrt(count) * 2
        sds = jax.vmap(spread)(raws)
        density = -(raws**2 + (voted * residual**2).sum() / sds**2) / 2 - count * jnp.log(sds)
        choice = (density[1] - density[0] > bar).astype(int)
        # Cases without votes follow the spread, rather than hold it back.
        return (raws[choice], jnp.where(voted, residual, residual * sds[choice] / sds[0]), fit), None

    first, second = jax.random.split(seed)
    normal = jax.random.normal(first, (SWEEPS, free * cases + 1), jnp.float32)
    logs = jnp.log1p(-jax.random.uniform(second, (SWEEPS, 2 * cases + 1), jnp.float32))
    turns = jnp.exp(logs[:, :cases])
    luck = normal[:, 1:].reshape(SWEEPS, free, cases), turns, logs[:, cases:-1], normal[:, 0], logs[:, -1]
    residual = point.cases * model.centring(data, "residual", terms["case_spread"])[1]
    (raw, residual, _), _ = jax.lax.scan(sweep, (point.shared[place], residual, likelihood(residual)), luck)
    return Point(point.shared.at[place].set(raw), residual / model.centring(data, "residual", spread(raw))[1])
