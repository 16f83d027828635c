"""The model as a log density over flat arrays, compiled once for each structure and size."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import handlers
from numpyro.infer.util import log_density

from beliefs import rules
from inference.compiling import compiled
from inference.model import hierarchy, likelihood
from inference.model.design import Data, Design, padded
from inference.model.hierarchy import Terms
from inference.model.options import Spec
from inference.model.quadrature import KindCounts, Spacing

BATCH = 25

type Layout = tuple[tuple[str, tuple[int, ...]], ...]


class Point(NamedTuple):
    """A position, or a gradient."""

    shared: rules.Array
    """Every sampled site but the residuals, flattened."""
    cases: rules.Array
    """``[free direction, case]``: the residuals. It has no cases in the collapsed form."""


def slices(layout: Layout) -> dict[str, slice]:
    """Where each site lies in `Point.shared`."""
    ends = np.cumsum([np.prod(shape, dtype=int) for _, shape in layout])
    return {
        name: slice(end - np.prod(shape, dtype=int), end)
        for (name, shape), end in zip(layout, ends, strict=True)
    }


def sites(layout: Layout, point: Point) -> dict[str, Array]:
    """The sampled sites' values at a point."""
    parts = jnp.split(point.shared, [place.stop for place in slices(layout).values()][:-1])
    shared = {name: part.reshape(shape) for (name, shape), part in zip(layout, parts, strict=True)}
    return shared | {"raw_residual": jnp.asarray(point.cases)}


@compiled(0, 1)
def energy(spec: Spec, layout: Layout, data: Data, point: Point) -> tuple[tuple[Array, Terms], Point]:
    """The negative log posterior density, the prior sd of each pooled site, and the density's gradient."""

    def potential(at: Point) -> tuple[Array, Terms]:
        density, trace = log_density(
            likelihood.collapsed if spec.nodes else likelihood.joint, (spec, data), {}, sites(layout, at)
        )
        return -density, {name: trace[f"sd_{name}"]["value"] for name in data.information}

    return jax.value_and_grad(potential, has_aux=True)(point)


@compiled(0, 1, 2)
def _constrain(
    spec: Spec, layout: Layout, cases: bool, data: Data, points: Point, seeds: np.ndarray
) -> Terms:
    def one(point: Point, seed: Array) -> Terms:
        keys = jax.random.split(seed, 3)
        with (
            handlers.trace() as trace,
            handlers.seed(rng_seed=keys[0]),
            handlers.substitute(data=sites(layout, point)),
        ):
            terms = hierarchy.prior(spec.debated(), data)
            if cases and not spec.nodes:
                hierarchy.case_evidence(spec, data, terms)
        found = {
            name: site["value"]
            for name, site in trace.items()
            if site["type"] == "deterministic" and name[:3] != "sd_"
        }
        if cases and data.spacing:
            shifted = data._replace(spacing=data.spacing._replace(shift=jax.random.uniform(keys[1])))
            found["evidence"] = likelihood.case_grid(spec, shifted, terms).draw(keys[2])[None]
        return {name: value.astype(jnp.float32) for name, value in found.items()}

    return jax.lax.map(lambda pair: one(*pair), (points, seeds))


@compiled(0)
def _trace(spec: Spec, data: Data) -> dict[str, Array]:
    trace = handlers.trace(handlers.seed(hierarchy.prior, 0)).get_trace(spec, data)
    return {name: site["value"] for name, site in trace.items() if site["type"] == "sample"}


@dataclass(frozen=True, eq=False)
class Target:
    """A model bound to its data. Make and use it with 64-bit arithmetic enabled."""

    spec: Spec
    data: Data
    layout: Layout

    @classmethod
    def of(cls, design: Design, kinds: np.ndarray, nodes: int) -> Self:
        """The collapsed form on a grid of so many nodes, or the joint form for 0. ``kinds`` must match."""
        spec, votes = design.spec._replace(nodes=nodes), design.distinct(kinds)
        cases = padded(len(design.regressors))
        regressors = np.pad(design.regressors, ((0, cases - len(design.regressors)), (0, 0)))
        counts = (
            KindCounts.of(design.case[design.readable], kinds, (cases, len(votes.weight))) if nodes else None
        )
        data = Data(design.pooling, regressors, np.float64(design.usual_peers), votes, counts)
        shapes = jax.eval_shape(partial(_trace, spec._replace(nodes=0)), data)
        layout = tuple((name, site.shape) for name, site in shapes.items())
        pooled = {name[4:]: shape for name, shape in layout if name[4:] in hierarchy.POOLED}
        pooled |= {} if nodes else {"residual": (spec.axes.shape[1], cases)}
        information = {name: np.zeros(shape) for name, shape in pooled.items()}
        target = cls(spec, jax.device_put(data._replace(information=information)), layout)
        return target.on_grid(nodes) if nodes else target

    @cached_property
    def origin(self) -> Point:
        """The prior's median."""
        cases = 0 if self.spec.nodes else len(self.data.regressors)
        return Point(
            np.zeros(max(s.stop for s in slices(self.layout).values())),
            np.zeros((self.spec.axes.shape[1], cases)),
        )

    def informed(self, information: dict[str, np.ndarray]) -> Self:
        """The same posterior in other coordinates. See `Data.information`."""
        return replace(self, data=self.data._replace(information=jax.device_put(information)))

    def energy(self, point: Point) -> tuple[float, Point]:
        """The negative log density and its gradient, as NumPy values."""
        (value, _), gradient = energy(self.spec, self.layout, self.data, point)
        return float(value), Point(*map(np.asarray, gradient))

    def prior_sds(self, point: Point) -> dict[str, np.ndarray]:
        """The prior sd of each pooled site's entries."""
        return jax.device_get(energy(self.spec, self.layout, self.data, point)[0][1])

    def on_grid(self, nodes: int) -> Self:
        """The collapsed form with another number of nodes."""
        spacing = jax.device_put(Spacing(np.float64(nodes), np.float64(0.5)))
        return replace(self, spec=self.spec._replace(nodes=nodes), data=self.data._replace(spacing=spacing))

    def grid_error(self, points: Sequence[Point], used: int) -> float:
        """The root mean square error of the log density on so many nodes, seen by shifting the grid."""
        spacings = [Spacing(np.float64(used), shift) for shift in np.arange(3) / 3]
        trials = [replace(self, data=self.data._replace(spacing=jax.device_put(s))) for s in spacings]
        return float(
            np.sqrt(np.var([[t.energy(point)[0] for t in trials] for point in points], axis=1).mean())
        )

    def constrain(
        self, points: Sequence[Point], rng: np.random.Generator, cases: bool = True
    ) -> dict[str, np.ndarray]:
        """The terms at up to `BATCH` points, and the cases' evidence. What was not sampled is drawn here."""
        filled = [*points, *[points[0]] * (BATCH - len(points))]
        batch = Point(*(np.stack(part) for part in zip(*filled, strict=True)))
        terms = _constrain(
            self.spec,
            self.layout,
            cases,
            self.data,
            batch,
            rng.integers(2**32, size=(BATCH, 2), dtype=np.uint32),
        )
        return {name: np.array(value)[: len(points)] for name, value in terms.items()}
