"""NumPyro's NUTS transition on the shared terms, with chains in threads over one compiled step."""

import math
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import joblib
import numpy as np
from jax import Array
from numpyro.infer.hmc_util import IntegratorState, build_tree, euclidean_kinetic_energy, velocity_verlet

from beliefs.update import barrier
from inference.compiling import compiled
from inference.model.design import Data
from inference.model.options import Spec
from inference.sampling import mass_matrix
from inference.sampling.gibbs import sweep_cases
from inference.sampling.mass_matrix import Metric
from inference.sampling.proposal import Proposal
from inference.sampling.target import BATCH, Layout, Point, Target, energy
from inference.sampling.transport import TransportMap, learn

MAX_DEPTH = 9
TUNING_DEPTH = 7
"""Shallower trees make warm-up quicker while the mass matrix is poor, and explore less."""
TIGHTENING = 1.5
"""See `transport.learn`. The joint form has none, since its gradients also carry the held residuals' noise."""
CAUTION = 2.5
"""Each retuning divides the rate of rejections by this."""
ROUGH = 0.8
"""A Gaussian in d dimensions takes steps of about 1.3/d^¼. Under this, the posterior has walls to diverge at."""


class State(NamedTuple):
    """Where a chain is, in whitened coordinates."""

    position: Array | np.ndarray
    potential: Array | np.ndarray
    gradient: Array | np.ndarray


class Stats(NamedTuple):
    """How one transition went, under ArviZ's names."""

    acceptance_rate: float
    diverging: float
    n_steps: float
    energy: float
    lp: float


class Frame(NamedTuple):
    """Whitened coordinates of the shared terms. The residuals follow those along the metric's shear."""

    metric: Metric
    transport: TransportMap

    def point(self, position: Array, origin: Point) -> tuple[Point, Array]:
        """The model's coordinates on the way from ``origin``, and the Jacobian's log determinant up to a constant."""
        move, volume = self.transport.move(position)
        shared = self.metric.centre.shared + move
        follow = self.metric.shear @ (shared - origin.shared).astype(jnp.float32)
        return Point(shared, origin.cases + follow), volume

    def state(self, position: Array, origin: Point, density: Callable[[Point], tuple[Array, Point]]) -> State:
        """With the potential and its gradient, from those in the model's coordinates."""
        (point, volume), pull = jax.vjp(lambda at: self.point(at, origin), position)
        value, gradient = density(barrier(point))
        return State(position, value - volume, pull((gradient, -1.0))[0])


@compiled()
def _start(frame: Frame, point: Point, value: Array, gradient: Point) -> State:
    position = frame.transport.whiten(point.shared - frame.metric.centre.shared)
    return frame.state(position, point, lambda _: (value, gradient))


@compiled(0, 1)
def _transition(
    spec: Spec,
    layout: Layout,
    data: Data,
    frame: Frame,
    origin: Point,
    state: State,
    noise: np.ndarray,
    seed: np.ndarray,
) -> tuple[State, Point, Array]:
    """One draw. ``noise`` is the momentum, then the step size and the greatest depth."""

    @jax.custom_vjp
    def potential(position: Array) -> Array:
        return with_gradient(position)[0]

    def density(point: Point) -> tuple[Array, Point]:
        (value, _), gradient = energy(spec, layout, data, point)
        return value, gradient

    def with_gradient(position: Array) -> tuple[Any, Any]:
        return frame.state(position, origin, density)[1:]

    potential.defvjp(with_gradient, lambda gradient, cotangent: (cotangent * gradient,))
    tree = build_tree(
        velocity_verlet(potential, euclidean_kinetic_energy)[1],
        euclidean_kinetic_energy,
        IntegratorState(state.position, noise[:-2], state.potential, state.gradient),
        jnp.ones_like(state.position),
        noise[-2],
        seed,
        max_tree_depth=(noise[-1], MAX_DEPTH),
    )
    accepted, steps = tree.sum_accept_probs / tree.num_proposals, tree.num_proposals
    state = State(tree.z_proposal, tree.z_proposal_pe, tree.z_proposal_grad)
    point, volume = frame.point(tree.z_proposal, origin)
    stats = [accepted, tree.diverging, steps, tree.z_proposal_energy, -state.potential - volume]
    return state, point, jnp.array(stats)


@dataclass
class Chain:
    """One chain's position in the model's coordinates, its step size and its own random numbers."""

    point: Point
    rng: np.random.Generator
    step_size: float = 0.3


@dataclass
class Sampler:
    """Chains that share a frame and a step size. Their draws do not depend on the number of cores."""

    target: Target
    frame: Frame
    chains: list[Chain]
    tick: Callable[[], object]
    """Called after every draw."""
    rejection: float | None = None
    """The rate that the step size aims at, once tuned."""
    proposal: Proposal | None = None
    """In the joint form, `sweep_cases` runs under this before each draw."""
    _stop: threading.Event = field(default_factory=threading.Event)

    @classmethod
    def at(cls, target: Target, metric: Metric, chains: list[Chain], tick: Callable[[], object]) -> Self:
        """Before any tuning."""
        sampler, rng = (
            cls(target, Frame(metric, TransportMap.linear(metric.root)), chains, tick),
            chains[0].rng,
        )
        if not target.spec.nodes:
            sampler.proposal = jax.device_put(
                Proposal.of(target, [metric.scatter(rng) for _ in range(BATCH)], rng)
            )
            # NumPyro's handlers share one stack, so the threads must find this traced.
            seed = np.zeros(2, np.uint32)
            sweep_cases(target.spec, target.layout, target.data, sampler.proposal, chains[0].point, seed)
        return sampler

    def each[T](self, work: Callable[[Chain], T]) -> list[T]:
        """Do the work for every chain, a thread to a core."""

        def scoped(chain: Chain) -> T:
            with jax.enable_x64():
                return work(chain)

        with ThreadPoolExecutor(min(len(self.chains), joblib.cpu_count())) as pool:
            try:
                return list(pool.map(scoped, self.chains))
            except BaseException:
                self._stop.set()
                raise

    def iterate(self, chain: Chain, depth: int = MAX_DEPTH) -> Iterator[tuple[Point, Stats]]:
        """The chain's draws, without end."""
        target, frame, state = self.target, jax.device_put(self.frame), None
        model = target.spec, target.layout, target.data
        while not self._stop.is_set():
            seeds = chain.rng.integers(2**32, size=(2, 2), dtype=np.uint32)
            if self.proposal:
                chain.point, state = sweep_cases(*model, self.proposal, chain.point, seeds[0]), None
            if state is None:
                (value, _), gradient = energy(*model, chain.point)
                state = _start(frame, chain.point, value, gradient)
            noise = np.append(chain.rng.standard_normal(len(state.position)), [chain.step_size, depth])
            state, point, numbers = _transition(*model, frame, chain.point, state, noise, seeds[1])
            chain.point = Point(*map(np.asarray, point))
            self.tick()
            yield chain.point, Stats(*np.asarray(numbers).tolist())
        raise CancelledError

    def _tune(self, draws: int, rejection: float) -> list[Point]:
        """Adapt the step size to a rate of rejections, by Robbins-Monro. Returns some later draws."""
        stride = math.ceil(draws * len(self.chains) * max(self.frame.metric.centre.cases.size, 1) / 2e7)

        def tune(chain: Chain) -> tuple[list[Point], np.floating]:
            points, sizes = [], []
            for i, (point, stats) in enumerate(islice(self.iterate(chain, TUNING_DEPTH), draws)):
                chain.step_size *= math.exp((stats.acceptance_rate + rejection - 1) * 2 / (i + 2) ** 0.5)
                sizes.append(chain.step_size)
                if i >= draws // 5 and i % stride == 0:
                    points.append(point)
            return points, np.log(sizes[draws // 3 :]).mean()

        points, sizes = zip(*self.each(tune), strict=True)
        for chain in self.chains:
            chain.step_size = math.exp(np.mean(sizes))
        return [point for some in points for point in some]

    def warm_up(self, draws: int) -> None:
        """Refine the frame twice from all chains' draws, then settle the step size, with more care each time."""
        rejection = self.rejection / CAUTION if self.rejection else 0.12
        for window in (draws // 4, draws // 2):
            points = self._tune(window, rejection)
            metric, moves, gradients = mass_matrix.refine(self.target, self.frame.metric, points)
            self.frame = Frame(
                metric, learn(metric.root, moves, gradients, 0 if self.proposal else TIGHTENING)
            )
            if self.proposal and len(points) >= BATCH:
                self.proposal = jax.device_put(Proposal.of(self.target, points, self.chains[0].rng))
        size = len(self.frame.transport.root)
        if not self.rejection and self.chains[0].step_size * size**0.25 < ROUGH:
            rejection /= CAUTION
        self._tune(draws - draws // 4 - draws // 2, rejection)
        self.rejection = rejection
