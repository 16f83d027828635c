"""A Gaussian in place of NUTS for very large logs, audited against NUTS on a random subset of cases."""

from collections.abc import Iterator
from itertools import batched
from typing import Any

import numpy as np
from tqdm import tqdm

from inference.model.design import Design
from inference.model.draws import Draws
from inference.sampling import variational
from inference.sampling.convergence import MAX_GRID_ERROR, Audit, Convergence, rhat_and_ess
from inference.sampling.driver import Effort, evidence_stride, prepare, sample
from inference.sampling.target import BATCH, Point

AUDITED_VOTES = 20_000
UNAUDITED = ("emission", "cutpoints", "sharpness")
"""The link's terms are often open on one side, where they change no vote's probability."""


def _draw(design: Design, size: int, rng: np.random.Generator) -> tuple[Draws, int, bool]:
    """Independent draws as one chain, the size of the grid, and whether the search settled on a fine one."""
    target, metric = prepare(design, rng)
    metric, settled = variational.nearest(target, metric, rng)
    if target.spec.nodes:
        settled &= (
            target.grid_error([metric.scatter(rng) for _ in range(4)], target.spec.nodes) < MAX_GRID_ERROR
        )
    cases, stride = len(design.regressors), evidence_stride(design, size, size)

    def constrained(points: Iterator[Point], with_cases: bool) -> dict[str, np.ndarray]:
        batches = [target.constrain(some, rng, with_cases) for some in batched(points, BATCH)]
        return {name: np.concatenate([batch[name] for batch in batches]) for name in batches[0]}

    noise = rng.standard_normal((size, len(metric.root)))
    whole = (metric.position(metric.noise(rng)._replace(shared=shared)) for shared in noise[::stride])
    evidence = constrained(whole, True)["evidence"][..., :cases]
    brief = (Point(shared, np.empty((1, 0))) for shared in metric.centre.shared + noise @ metric.root.T)
    terms = {name: values[None] for name, values in constrained(brief, False).items()}
    return Draws(terms, evidence[None], stride, {}), target.spec.nodes, settled


def _some_cases(design: Design, rng: np.random.Generator) -> Design:
    """Random whole cases with about `AUDITED_VOTES` readable votes, under the same roster and scaling."""
    sizes = np.bincount(design.case[design.readable], minlength=len(design.regressors))
    order = rng.permutation(len(sizes))
    cases = np.sort(order[: np.searchsorted(sizes[order].cumsum(), AUDITED_VOTES) + 1])
    return design if len(cases) == len(sizes) else design.only(cases)


def _gaps(exact: Draws, near: Draws, whole: Draws | None) -> dict[str, tuple[float, float, float]]:
    """Per term, the worst gap between means in posterior sds, that beyond Monte Carlo error, and sd ratio.

    With ``whole``, the gap beyond error is in the sds of that fit, which has more votes.
    """
    found = {}
    for name, values in exact.terms.items():
        values = values.reshape(*values.shape[:2], -1).astype(float)
        if name not in UNAUDITED and (free := np.ptp(values, (0, 1)) > 0).any():
            ours, theirs = near.terms[name].reshape(-1, len(free))[:, free], values[..., free]
            sd, gap = theirs.std((0, 1)), np.abs(ours.mean(0, dtype=float) - theirs.mean((0, 1)))
            beyond = gap / sd - 3 * np.sqrt(1 / rhat_and_ess(theirs)[1] + 1 / len(ours))
            if whole is not None:
                beyond *= ours.std(0) / whole.terms[name].reshape(-1, len(free))[:, free].std(0)
            found[name] = float((gap / sd).max()), float(beyond.max()), float((ours.std(0) / sd).min())
    return found


def approximate(
    design: Design, effort: Effort, seed: int, progress: bool
) -> tuple[Draws, Convergence, dict[str, Any]]:
    """As `driver.sample`. The convergence is that of the audit's NUTS run, and the settings hold the audit."""
    rng, size = np.random.default_rng(seed), effort.chains * effort.draws
    with tqdm(desc="Approximating", bar_format="{desc}", disable=not progress, leave=False):
        draws, nodes, settled = _draw(design, size, rng)
        part = _some_cases(design, rng)
        near = draws if part is design else _draw(part, size, rng)[0]
    exact, convergence, _ = sample(part, effort, seed, progress)
    # Integrated evidence leaves a posterior that more votes make more Gaussian. Otherwise the error stays.
    gaps = _gaps(exact, near, None if nodes else draws)
    leans = [gaps[name] for name in ("lean", "spell_lean") if name in gaps] or [(0.0, 0.0, 1.0)]
    worst = max(gaps, key=lambda name: gaps[name][1])
    audit = Audit(
        cases=len(part.regressors),
        votes=len(part.readable),
        lean_gap=max(gap for gap, _, _ in leans),
        lean_excess=max(beyond for _, beyond, _ in leans),
        worst=worst,
        worst_gap=gaps[worst][0],
        worst_excess=gaps[worst][1],
        width=min(ratio for _, _, ratio in gaps.values()),
        settled=bool(settled),
    )
    return draws, convergence, {"nodes": nodes, "audit": audit._asdict()}
