"""A transport map (Parno and Marzouk, 2018) that makes the shared terms' posterior nearly normal.

Votes identify products of terms, such as a weight times the link's sharpness, so a few leading terms bend all the
others into curved ridges. The map is an autoregressive affine flow on those leaders, then a skew of each term. It
minimises the Fisher divergence from a standard normal at warm-up's draws. A poor map costs time, but never changes
the posterior.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.optimize import minimize

from inference.compiling import compiled
from inference.sampling.mass_matrix import fisher_root

LEADERS = 8
"""More leaders straighten more ridges, and need more draws to fit."""
POINTS = 256
"""A map is fitted to this many draws, some repeated if need be."""
FEWEST_POINTS = 100
RIDGE = 20.0
"""The precision of the normal prior that holds each of the map's numbers near 0."""
ROUNDS, STEPS = 2, 20
MOST_EXCESS = 3.0
"""More variance than this beyond a normal's comes from a few stray draws, and is not allowed for."""


class Coefficients(NamedTuple):
    """The map's own numbers, each ``[term]``, or ``[leader, term]``. All zero, they leave a point as it is."""

    slide: Array
    bow: Array
    flare: Array
    shift: Array
    stretch: Array
    skew: Array
    knee: Array
    """Where the skew sets in."""
    softness: Array

    @classmethod
    def of(cls, numbers: Array | np.ndarray) -> Self:
        """From the rows of one matrix."""
        return cls(*jnp.split(numbers[:-5], 3), *numbers[-5:])


class TransportMap(NamedTuple):
    """From whitened coordinates to the shared terms' distance from their centre."""

    root: np.ndarray
    """``[term, term]``: the linear map that comes first."""
    inverse_root: np.ndarray
    offset: np.ndarray
    scale: np.ndarray
    """Each term's sd, by which the result is multiplied last."""
    leaders: np.ndarray
    """``[leader, term]``, one-hot. Each moves all terms but itself and the leaders before it."""
    numbers: Array | np.ndarray
    """See `Coefficients`."""

    @classmethod
    def linear(cls, root: np.ndarray) -> Self:
        """The map that only multiplies by this root of a covariance."""
        scale, leaders = np.linalg.norm(root, axis=1), np.eye(LEADERS, len(root))
        root, numbers = root / scale[:, None], np.zeros((3 * LEADERS + 5, len(root)))
        return cls(root, np.linalg.inv(root), np.zeros(len(root)), scale, leaders, numbers)

    def _led(self, plain: Array) -> tuple[Array, Array]:
        """The log of each term's stretch, and its shift. Both are all but linear far out, which keeps tails tame."""
        shape, follows = Coefficients.of(self.numbers), 1 - self.leaders.cumsum(0)
        lead = self.leaders @ plain
        arc = jnp.sqrt(4 + lead**2)
        shift = lead @ (follows * shape.slide) + (2 * arc - 4) @ (follows * shape.bow)
        return (2 * lead / arc) @ (follows * shape.flare) + shape.stretch, shift + shape.shift

    def _hyperbola(self) -> tuple[Array, Array, Array]:
        shape = Coefficients.of(self.numbers)
        return jnp.tanh(shape.skew), shape.knee, jnp.exp(2 * shape.softness)

    def forward(self, plain: Array) -> tuple[Array, Array]:
        """The part that is not linear, and the log of its Jacobian's determinant."""
        (stretch, shift), (skew, knee, soft) = self._led(plain), self._hyperbola()
        past = plain * jnp.exp(stretch) + shift - knee
        arc = jnp.sqrt(soft + past**2)
        move = knee + past + skew * (arc - jnp.sqrt(soft + knee**2))
        return self.scale * move, stretch.sum() + jnp.log(1 + skew * past / arc).sum()

    def inverse(self, move: Array) -> Array:
        """The inverse of `forward`. Each pass settles one more leader."""
        skew, knee, soft = self._hyperbola()
        level = move / self.scale - knee + skew * jnp.sqrt(soft + knee**2)
        led = knee + (level - skew * jnp.sqrt(level**2 + soft * (1 - skew**2))) / (1 - skew**2)

        def settle(_: Array, plain: Array) -> Array:
            stretch, shift = self._led(plain)
            return (led - shift) * jnp.exp(-stretch)

        return jax.lax.fori_loop(0, LEADERS + 1, settle, led)

    def move(self, white: Array) -> tuple[Array, Array]:
        """The whole map, and the log of its Jacobian's determinant up to a constant."""
        return self.forward(self.offset + self.root @ white)

    def whiten(self, move: Array) -> Array:
        """The inverse of `move`."""
        return self.inverse_root @ (self.inverse(move) - self.offset)


@compiled()
def _misfit(
    transport: TransportMap, moves: Array, gradients: Array
) -> tuple[tuple[Array, tuple[Array, Array]], Array]:
    """The Fisher divergence from a normal, the draws and gradients straightened, and the divergence's gradient."""

    def divergence(numbers: Array) -> tuple[Array, tuple[Array, Array]]:
        trial = transport._replace(numbers=numbers)

        def straightened(move: Array, gradient: Array) -> tuple[Array, Array]:
            plain = trial.inverse(move)
            return plain, jax.vjp(trial.forward, plain)[1]((gradient, -1.0))[0]

        plain, pulls = jax.vmap(straightened)(moves, gradients)
        return (plain @ transport.inverse_root.T - pulls @ transport.root).var(0).sum(), (plain, pulls)

    return jax.value_and_grad(divergence, has_aux=True)(transport.numbers)


def learn(root: np.ndarray, moves: np.ndarray, gradients: np.ndarray, tightening: float) -> TransportMap:
    """A map from draws' distances from their centre and the gradients there, both ``[draw, term]``.

    ``root`` is the best linear map. The leaders are the terms along which it fails most. The divergence
    weighs long tails and steep walls alike, but chains are only as good as their slowest direction. So those
    that stay far from normal are drawn in, to the power ``tightening`` of their excess spread.
    """
    transport, count = TransportMap.linear(root), min(len(moves), POINTS)
    if count < FEWEST_POINTS:
        return transport
    errors = (moves / transport.scale) @ transport.inverse_root.T - gradients @ root
    worst = np.argsort(-(errors @ transport.root.T).var(0))[:LEADERS]
    transport = transport._replace(leaders=np.eye(LEADERS, len(worst)) @ np.eye(len(root))[worst])
    some = np.linspace(0, len(moves) - 1, POINTS).round().astype(int)
    draws = jax.device_put((moves[some], gradients[some]))

    def objective(flat: np.ndarray, transport: TransportMap) -> tuple[float, np.ndarray]:
        (value, _), slope = _misfit(transport._replace(numbers=flat.reshape(transport.numbers.shape)), *draws)
        return float(value) + RIDGE / count * flat @ flat, np.ravel(slope) + 2 * RIDGE / count * flat

    for _ in range(ROUNDS):
        found = minimize(
            objective, transport.numbers.ravel(), (transport,), "L-BFGS-B", True, options={"maxiter": STEPS}
        )
        if not np.isfinite(found.fun):
            return TransportMap.linear(root)
        transport = transport._replace(numbers=found.x.reshape(transport.numbers.shape))
        plain, pulls = map(np.asarray, _misfit(transport, *draws)[0][1])
        linear = fisher_root(transport.root, plain - plain.mean(0), pulls - pulls.mean(0))
        offset = plain.mean(0) - linear @ linear.T @ pulls.mean(0)
        transport = transport._replace(root=linear, inverse_root=np.linalg.inv(linear), offset=offset)
    excess, axes = np.linalg.eigh(np.cov((plain @ transport.inverse_root.T - pulls @ transport.root).T) / 2)
    linear = transport.root @ axes * (1 + np.minimum(excess, MOST_EXCESS)) ** (tightening / 2)
    return transport._replace(root=linear, inverse_root=np.linalg.inv(linear))
