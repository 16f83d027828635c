"""The probability of a case that a fit has not seen, with its residual integrated jointly over its votes.

Posterior draws and residuals are averaged over together, by adaptive importance sampling. A third of the
residuals come from the prior, which bounds the weights; the rest from two Student distributions per case,
which move to where its opening votes, and all its votes, put the evidence.
"""

from typing import NamedTuple, Self

import jax
import numpy as np
from jax import Array
from scipy.special import gammaln, logsumexp, softmax

from inference.compiling import compiled
from inference.model import hierarchy, likelihood
from inference.model.design import Data, Design, padded
from inference.model.hierarchy import Terms

FREEDOM = 5.0
ADAPTATIONS = 4
BATCHES = 10
BATCH = 400
"""Each batch takes this many points from each of the three sources."""
MOST_VALUES = 4096
"""Cases are scored in groups of at most this many cases times directions."""


class Marginal(NamedTuple):
    """Arrays are ``[(opening, later given opening), case]``."""

    score: np.ndarray
    variance: np.ndarray
    """What sampling the residuals adds to each score."""


@compiled()
def _log_likelihood(draws: Terms, data: Data, later: Array, evidence: Array) -> Array:
    """``[source, draw, (opening, all), case]``, at evidence ``[source, draw, direction, case]``."""
    cases = evidence.shape[-1]

    def one(terms: Terms, point: Array) -> Array:
        each = (
            likelihood.vote_model(terms, data).log_likelihood(point[:, data.votes.case]) * data.votes.weight
        )
        parts = jax.ops.segment_sum(each, data.votes.case + cases * later, 2 * cases)
        return parts.reshape(2, cases).cumsum(0)

    return jax.lax.map(lambda points: jax.lax.map(lambda pair: one(*pair), (draws, points)), evidence)


class _Student(NamedTuple):
    """One distribution per case. Points are ``[case, point, direction]``."""

    centre: np.ndarray
    root: np.ndarray

    @classmethod
    def fitted(cls, points: np.ndarray, log_weights: np.ndarray) -> Self:
        """To weighted points. Weights that rest on too few of them are flattened first."""
        enough = 10 * points.shape[2]
        for _ in range(30):
            weights = softmax(log_weights, 1)
            if not (few := (weights**2).sum(1, keepdims=True) > 1 / enough).any():
                break
            log_weights = np.where(few, 0.7 * log_weights, log_weights)
        centre = weights[:, None] @ points
        spread = (points - centre).swapaxes(1, 2) @ (weights[..., None] * (points - centre))
        return cls(centre, np.linalg.cholesky(spread + 1e-10 * np.eye(points.shape[2])))

    def draw(self, rng: np.random.Generator) -> np.ndarray:
        cases, _, free = self.centre.shape
        widths = np.sqrt(FREEDOM / rng.chisquare(FREEDOM, (cases, BATCH, 1)))
        return self.centre + (widths * rng.standard_normal((cases, BATCH, free))) @ self.root.swapaxes(1, 2)

    def log_density(self, points: np.ndarray) -> np.ndarray:
        free = points.shape[2]
        distance = (((points - self.centre) @ np.linalg.inv(self.root).swapaxes(1, 2)) ** 2).sum(2)
        constant = gammaln((FREEDOM + free) / 2) - gammaln(FREEDOM / 2) - free / 2 * np.log(FREEDOM * np.pi)
        volume = np.log(np.diagonal(self.root, axis1=1, axis2=2)).sum(1, keepdims=True)
        return constant - volume - (FREEDOM + free) / 2 * np.log1p(distance / FREEDOM)


class _Group:
    """Some cases' votes, under a fit's draws."""

    def __init__(self, design: Design, usual_peers: float, draws: dict[str, np.ndarray], cases: np.ndarray):
        rows = design.readable[np.isin(design.case[design.readable], cases)]
        weight = np.arange(padded(len(rows))) < len(rows)
        rows = np.append(rows, np.zeros(len(weight) - len(rows), int))
        place = np.searchsorted(cases, design.case[rows]) * weight
        votes = design.votes(rows, weight)._replace(case=place.astype(np.int32))
        regressors = design.regressors[np.pad(cases, (0, padded(len(cases)) - len(cases)))]
        self.data = Data(design.pooling, regressors, usual_peers, votes)
        self.later = design.log.votes["round"].to_numpy()[rows] > 0
        self.draws, self.axes, self.cases = draws, design.spec.axes, len(cases)

    def batch(self, students: list[_Student], rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Points, and log weights ``[(opening, all), case, point]``. With no students, from the prior."""
        order = np.resize(rng.permutation(len(self.draws["lean"])), BATCH)
        draws = {name: values[order] for name, values in self.draws.items()}
        expected = jax.vmap(hierarchy.expected_evidence, (0, None))(
            jax.device_put(draws), self.data.regressors
        )
        mean = np.tile(np.asarray(expected).transpose(2, 0, 1) @ self.axes, (1, 3, 1))
        sd = np.tile(draws["case_spread"].astype(float), 3)[:, None]
        noise = rng.standard_normal(mean.shape)
        points = mean + sd * noise
        for i, student in enumerate(students, 1):
            points[:, i * BATCH : (i + 1) * BATCH] = student.draw(rng)
        prior = -(((points - mean) / sd) ** 2 / 2 + np.log(sd) + np.log(2 * np.pi) / 2).sum(2)
        sources = [prior, *(student.log_density(points) for student in students)]
        proposal = np.logaddexp.reduce(sources) - np.log(len(sources))
        evidence = (points @ self.axes.T).transpose(1, 2, 0).reshape(3, BATCH, len(self.axes), -1)
        found = _log_likelihood(draws, self.data, self.later, evidence.astype(np.float32))
        return points, np.asarray(found).reshape(3 * BATCH, 2, -1).transpose(1, 2, 0) + prior - proposal

    def marginal(self, rng: np.random.Generator) -> Marginal:
        students: list[_Student] = []
        for _ in range(ADAPTATIONS):
            points, weights = self.batch(students, rng)
            students = [_Student.fitted(points, part) for part in weights]
        batches = [logsumexp(self.batch(students, rng)[1], 2, 1 / (3 * BATCH)) for _ in range(BATCHES)]
        total = logsumexp(batches, 0, 1 / BATCHES)
        variance = np.diff(np.exp(batches - total), axis=1, prepend=0).var(0, ddof=1) / BATCHES
        return Marginal(np.diff(total, axis=0, prepend=0)[:, : self.cases], variance[:, : self.cases])


def marginal(
    design: Design, cases: np.ndarray, draws: dict[str, np.ndarray], usual_peers: float, seed: int
) -> Marginal:
    """Score these cases of a design, in rising order, under draws fitted where ``usual_peers`` were heard."""
    rng, draws = np.random.default_rng(seed), {k: v for k, v in draws.items() if k != "evidence"}
    groups = np.array_split(cases, -(-len(cases) * len(design.spec.axes) // MOST_VALUES))
    found = [_Group(design, usual_peers, draws, group).marginal(rng) for group in groups]
    return Marginal(*map(np.hstack, zip(*found, strict=True)))
