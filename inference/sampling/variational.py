"""The Gaussian nearest to the posterior, by natural-gradient variational inference in whitened coordinates.

There, the best Gaussian is the one under which the gradient g has mean zero and E[g·zᵀ] is the identity.
Each step measures both on mirrored pairs of draws, which is exact for a Gaussian posterior, and moves towards them.
"""

from functools import partial

import jax
import numpy as np

from inference.sampling.mass_matrix import Metric, power
from inference.sampling.target import Point, Target
from inference.workers import in_threads

MOST_STEPS = 16
SETTLED = 0.05
"""The search has settled if its last step moved the centre by fewer sds than this. A fifth of it ends it early."""


def _pair(target: Target, metric: Metric, seed: int) -> tuple[Point, Point]:
    """The mean gradient at z and −z, and what they say of E[g·zᵀ] − I for the shared terms and each case."""
    z = metric.noise(np.random.default_rng(seed))
    with jax.enable_x64():
        there, back = (
            metric.pulled(target.energy(metric.position(Point(side * z.shared, side * z.cases)))[1])
            for side in (1, -1)
        )
    shared, cases = ((one - other) / 2 - at for one, other, at in zip(there, back, z, strict=True))
    mean = Point((there.shared + back.shared) / 2, (there.cases + back.cases) / 2)
    return mean, Point(np.outer(shared, z.shared), np.einsum("ic,jc->cij", cases, z.cases))


def _narrowing(excess: np.ndarray) -> np.ndarray:
    """The factor that whitens a curvature of I + excess, taken no further than a safe step."""
    return power(np.eye(excess.shape[-1]) + excess, -0.5, floor=0.5)


def _step(target: Target, metric: Metric, rate: float, rng: np.random.Generator) -> tuple[Metric, float]:
    """A better Gaussian, and the root mean square of the shared terms' move."""
    pairs, sums = max(len(metric.root), 32), None
    for found in in_threads(partial(_pair, target, metric), rng.integers(2**62, size=pairs).tolist()):
        sums = found if sums is None else jax.tree.map(np.add, sums, found)
    gradient, excess = jax.tree.map(lambda total: total * rate / pairs, sums)
    root, blocks = _narrowing(excess.shared), _narrowing(excess.cases)
    metric = metric._replace(root=metric.root @ root, blocks=np.einsum("ijc,cjk->ikc", metric.blocks, blocks))
    move = Point(-root @ gradient.shared, -np.einsum("cij,jc->ic", blocks, gradient.cases))
    centre = metric.position(Point(*(part.clip(-1, 1) for part in move)))
    return metric._replace(centre=centre), float(np.sqrt(np.mean(move.shared**2)))


def nearest(target: Target, metric: Metric, rng: np.random.Generator) -> tuple[Metric, bool]:
    """From a first guess to the nearest Gaussian, and whether the search settled."""
    for step in range(MOST_STEPS):
        metric, moved = _step(target, metric, min(0.7, 4 / (step + 1)), rng)
        if moved < SETTLED / 5:
            return metric, True
    return metric, moved < SETTLED
