"""The mass matrix, as whitened coordinates in which NUTS needs few steps. It starts from a Laplace approximation.

Cases are independent given the shared terms, so the Hessian is an arrowhead matrix: a dense corner for the shared
terms, a small block per case, and a border that joins them. One gradient per shared term measures it all.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import minimize

from beliefs.rules import Array
from inference.sampling.target import Point, Target, slices

STEP = 1e-3
"""Of the finite differences. A smaller one would drown in single-precision rounding, a larger in curvature."""
PROBES = 32
"""The curvature that the residuals follow is the mean over this many draws."""


class Metric(NamedTuple):
    """An affine map from whitened coordinates to the model's."""

    centre: Point
    root: np.ndarray
    """``[shared, shared]``: a square root of the shared terms' covariance."""
    shear: np.ndarray
    """``[direction, case, shared]``: how the residuals follow the shared terms."""
    blocks: np.ndarray
    """``[direction, direction, case]``: a square root of each residual's covariance given those."""

    def position(self, white: Point) -> Point:
        """From whitened coordinates to the model's."""
        move = self.root @ white.shared
        own = (self.blocks * white.cases).sum(1)
        return Point(
            self.centre.shared + move, self.centre.cases + self.shear @ move.astype(np.float32) + own
        )

    def along_shear(self, gradient: Point) -> Array:
        """The gradient by the shared terms, as the residuals follow them."""
        shear = self.shear.reshape(-1, len(self.root))
        return gradient.shared + gradient.cases.reshape(-1).astype(np.float32) @ shear

    def pulled(self, gradient: Point) -> Point:
        """A gradient in whitened coordinates."""
        return Point(self.along_shear(gradient) @ self.root, (self.blocks * gradient.cases[:, None]).sum(0))

    def noise(self, rng: np.random.Generator, width: float = 1.0) -> Point:
        """A normal draw in whitened coordinates."""
        return Point(*(width * rng.standard_normal(part.shape) for part in self.centre))

    def scatter(self, rng: np.random.Generator, width: float = 1.0) -> Point:
        """A draw from the Gaussian that the map makes standard, narrowed by ``width``."""
        return self.position(self.noise(rng, width))


def power(matrix: np.ndarray, exponent: float, floor: float = 1e-8) -> np.ndarray:
    """A power of symmetric matrices on the last two axes, with eigenvalues made positive."""
    values, vectors = np.linalg.eigh((matrix + matrix.swapaxes(-1, -2)) / 2)
    return (vectors * np.maximum(np.abs(values), floor)[..., None, :] ** exponent) @ vectors.swapaxes(-1, -2)


class Curvature(NamedTuple):
    """The Hessian of the negative log density."""

    corner: np.ndarray
    border: np.ndarray
    """``[direction, case, shared]``"""
    blocks: np.ndarray
    """``[case, direction, direction]``"""

    @classmethod
    def at(cls, target: Target, points: Sequence[Point]) -> Self:
        """The mean over these points, by finite differences of the gradient."""
        free, cases = target.origin.cases.shape
        size = len(target.origin.shared)
        corner, border, blocks = (
            np.zeros((size, size)),
            np.zeros((free, cases, size)),
            np.zeros((cases, free, free)),
        )
        for point in points:
            here = target.energy(point)[1]
            for i, nudge in enumerate(STEP * np.eye(size)):
                there = target.energy(Point(point.shared + nudge, point.cases))[1]
                corner[i] += there.shared - here.shared
                border[..., i] += there.cases - here.cases
            for i, nudge in enumerate(STEP * np.eye(free) if cases else ()):
                there = target.energy(Point(point.shared, point.cases + nudge[:, None]))[1]
                blocks[:, i] += (there.cases - here.cases).T
        return cls(*(part / (STEP * len(points)) for part in (corner, border, blocks)))

    def metric(self, centre: Point) -> Metric:
        """The map that whitens a Gaussian of this curvature. No direction is much wider than its prior."""
        roots = power(self.blocks, -0.5, floor=0.5)
        shear = -np.einsum("cij,jcs->ics", roots @ roots, self.border)
        marginal = self.corner + np.tensordot(self.border, shear, ([0, 1], [0, 1]))
        return Metric(
            centre, power(marginal, -0.5, floor=0.5), shear.astype(np.float32), roots.transpose(1, 2, 0)
        )


def find_mode(target: Target, start: Point, held: Sequence[str]) -> Point:
    """Climb from ``start``, keeping the sites named in ``held`` where they are."""
    size, free = len(start.shared), np.ones(len(start.shared) + start.cases.size)
    for name, place in slices(target.layout).items():
        free[place] = name not in held

    def unpack(flat: np.ndarray) -> Point:
        return Point(flat[:size], flat[size:].reshape(start.cases.shape))

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = target.energy(unpack(flat))
        return value, free * np.append(gradient.shared, gradient.cases)

    flat = np.append(start.shared, start.cases)
    options = {"maxiter": 300, "maxcor": 30, "ftol": 1e-8}
    return unpack(minimize(objective, flat, jac=True, method="L-BFGS-B", options=options).x)


def locate(target: Target, slack: float = 0.0) -> tuple[Target, Metric]:
    """Find the posterior's bulk, and choose how far to centre each pooled term there.

    Spreads stay at their prior medians during the search: the joint mode would sink into their funnels.
    A residual is centred only as far as its precision exceeds ``slack`` times its prior's.
    """
    places = slices(target.layout)
    spreads = [name for name in places if name.endswith(("_spread", "_drift"))]
    held = [name for name in spreads if not (target.spec.nodes and name == "raw_case_spread")]
    mode = find_mode(target, target.origin, held)
    curvature = Curvature.at(target, [mode])
    for name in held:
        curvature.corner[places[name]] = curvature.corner[:, places[name]] = curvature.border[
            ..., places[name]
        ] = 0
    root, sds = curvature.metric(mode).root, target.prior_sds(mode)
    precisions = Point(1 / (root**2).sum(1), np.einsum("cii->ic", curvature.blocks))
    widths = Point(np.ones_like(mode.shared), np.sqrt(np.maximum(precisions.cases - slack, 1)))
    information = {}
    for name in target.data.information:
        if name == "residual":
            width = widths.cases
        else:
            place = places[f"raw_{name}"]
            widths.shared[place] = np.sqrt(np.maximum(precisions.shared[place], 1))
            width = widths.shared[place].reshape(target.data.information[name].shape)
        information[name] = (width**2 - 1) / sds[name] ** 2
    target, mode = target.informed(information), Point(mode.shared * widths.shared, mode.cases * widths.cases)
    if target.spec.nodes:
        mode = find_mode(target, mode, ())
    return target, Curvature.at(target, [mode]).metric(mode)


def fisher_root(root: np.ndarray, moves: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """A better root of a covariance, from draws' distances from their centre and gradients, ``[draw, term]``.

    It minimises the Fisher divergence, as nutpie does. The covariance is the geometric mean of the draws' and
    the inverse of the gradients', which is exact for a Gaussian from far fewer draws than either alone needs.
    """
    size, trust = len(root), 5 + len(root) / 10
    spread, stiffness = (
        (x @ x.T + trust * np.eye(size)) / (len(moves) + trust)
        for x in (np.linalg.solve(root, moves.T), (gradients @ root).T)
    )
    half, inverse_half = power(stiffness, 0.5), power(stiffness, -0.5)
    return root @ power(inverse_half @ power(half @ spread @ half, 0.5) @ inverse_half, 0.5)


def refine(target: Target, metric: Metric, points: Sequence[Point]) -> tuple[Metric, np.ndarray, np.ndarray]:
    """Improve a metric from draws. Also returns what `fisher_root` took from them."""
    centre = Point(*(np.mean(part, 0) for part in zip(*points, strict=True)))
    if centre.cases.size:
        some = points[:: max(len(points) // PROBES, 1)]
        metric = Curvature.at(target, some).metric(centre)._replace(root=metric.root)
    moves = np.array([point.shared - centre.shared for point in points])
    gradients = np.array([metric.along_shear(target.energy(point)[1]) for point in points])
    return metric._replace(centre=centre, root=fisher_root(metric.root, moves, gradients)), moves, gradients
