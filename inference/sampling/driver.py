"""From a design to converged draws: choose the likelihood's form, sample, check, and try harder if need be."""

import math
from dataclasses import dataclass
from functools import partial
from itertools import islice

import numpy as np
from tqdm import tqdm

from beliefs.errors import MOST, HawkdoveError, whole
from inference.model.design import Design
from inference.model.draws import Draws
from inference.model.terms import from_prior
from inference.sampling import mass_matrix
from inference.sampling.convergence import MAX_GRID_ERROR, Convergence, assess
from inference.sampling.mass_matrix import Metric
from inference.sampling.nuts import Chain, Sampler, Stats
from inference.sampling.target import BATCH, Target

GRIDS = (32, 48, 64, 96, 128, 192, 256, 384, 512, 768)
FEW_GRIDS = (32, 64, 96, 128, 256, 512, 768)
MANY_CASES = 2000
"""Below this, compiling for one more size of grid costs more than sampling on a finer one."""
SLACK = 200.0
"""See `mass_matrix.locate`. Most unordered residuals owe their precision to a wall, and grow with the spread."""
EVIDENCE_VALUES = 2e7
"""Draws of the cases' evidence are thinned to about this many numbers."""
WATCHED_CASES = 500
STRETCH = 10 * BATCH


@dataclass(frozen=True)
class Effort:
    """How much to sample. See `inference.fit.fit`."""

    chains: int
    draws: int
    warmup: int
    retries: int

    def __post_init__(self) -> None:
        whole(0, retries=self.retries)
        whole(1, chains=self.chains)
        whole(20, draws=self.draws, warmup=self.warmup)
        if self.draws > self.most_draws:
            raise HawkdoveError(
                f"A fit keeps at most {MOST['draws']:,} draws in all, so with {self.chains} chains draws can be "
                f"at most {self.most_draws:,}, not {self.draws:,}."
            )

    @property
    def most_draws(self) -> int:
        """Per chain. Retries stop doubling here."""
        return MOST["draws"] // int(self.chains)

    def doubled(self, times: int) -> "Effort":
        """One try with the draws and warm-up doubled so often, within the limits."""
        draws, warmup = min(self.draws << times, self.most_draws), min(self.warmup << times, MOST["warmup"])
        return Effort(self.chains, draws, warmup, 0)


def _collapsible(design: Design) -> bool:
    return design.log.ordered and design.options.slopes == "shared"


def _grids(design: Design) -> tuple[int, ...]:
    return GRIDS if len(design.regressors) >= MANY_CASES else FEW_GRIDS


def _collapsed(design: Design, kinds: np.ndarray, rng: np.random.Generator) -> tuple[Target, Metric] | None:
    """The collapsed form on the smallest grid that is accurate around the mode, if there is one."""
    grids = _grids(design)
    for size in (32, 128, 256, 768) if grids is GRIDS else (96, 256, 768):
        target, metric = mass_matrix.locate(Target.of(design, kinds, size))
        points = [metric.scatter(rng, 0.7) for _ in range(5)]
        for used in grids:
            if used <= size and target.grid_error(points, used) < MAX_GRID_ERROR / 4:
                return target.on_grid(used), metric
    return None


def prepare(
    design: Design, rng: np.random.Generator, collapse: bool | None = None, slack: float = 0.0
) -> tuple[Target, Metric]:
    """Pick the likelihood's form, unless told, and find the posterior's bulk.

    Collapsing pays where many votes are of one kind; where few are, cases have many votes and sample well.
    """
    if _collapsible(design) and collapse is not False:
        kinds = design.kinds(by_case=False)
        worthwhile = collapse or kinds.max() < max(300, len(kinds) / 4)
        if worthwhile and (found := _collapsed(design, kinds, rng)):
            return found
    return mass_matrix.locate(Target.of(design, design.kinds(by_case=True), 0), slack)


def evidence_stride(design: Design, total: int, per_chain: int) -> int:
    """Of so many draws, every how many keeps its cases' evidence."""
    values = total * len(design.regressors) * len(design.spec.axes)
    return min(math.ceil(values / EVIDENCE_VALUES), max(per_chain // 50, 1))


class _Run:
    """The draws since the last tuning."""

    def __init__(self, sampler: Sampler, cases: int, stride: int) -> None:
        self.sampler, self.cases, self.stride = sampler, cases, stride
        self.batches: list[list[dict[str, np.ndarray]]] = [[] for _ in sampler.chains]
        self.size = self.divergences = 0

    def _stretch(self, chain: Chain, draws: int) -> list[dict[str, np.ndarray]]:
        steps, batches = self.sampler.iterate(chain), []
        for at in range(self.size, self.size + draws, BATCH):
            points, stats = zip(*islice(steps, min(BATCH, self.size + draws - at)), strict=True)
            terms = self.sampler.target.constrain(points, chain.rng)
            evidence = terms.pop("evidence")[..., : self.cases]
            every = math.ceil(self.cases / WATCHED_CASES) if self.stride > 1 else 1
            kept = evidence[-at % self.stride :: self.stride].copy()
            batches.append(
                terms | {"evidence": evidence[..., ::every].copy(), "kept": kept, "stats": np.array(stats)}
            )
        return batches

    def extend(self, size: int, until_divergence: bool) -> None:
        """Sample on until each chain has ``size`` draws."""
        while self.size < size and not (until_divergence and self.divergences):
            draws = min(STRETCH, size - self.size)
            stretches = self.sampler.each(partial(self._stretch, draws=draws))
            for batches, stretch in zip(self.batches, stretches, strict=True):
                batches += stretch
                self.divergences += sum(
                    int(batch["stats"][:, Stats._fields.index("diverging")].sum()) for batch in stretch
                )
            self.size += draws

    def result(self) -> tuple[Draws, Convergence]:
        """The draws so far, and how well they have mixed."""
        terms = {
            name: np.stack([np.concatenate([batch[name] for batch in chain]) for chain in self.batches])
            for name in self.batches[0][0]
        }
        kept, stats = (
            terms.pop("kept"),
            dict(zip(Stats._fields, np.moveaxis(terms.pop("stats"), -1, 0), strict=True)),
        )
        stats |= {"diverging": stats["diverging"] > 0, "n_steps": stats["n_steps"].astype(int)}
        unused = from_prior(self.sampler.target.spec.structure)
        convergence = assess({name: terms[name] for name in terms if name not in unused}, self.divergences)
        del terms["evidence"]
        return Draws(terms, kept, self.stride, stats), convergence


def _refine_grid(sampler: Sampler, grids: tuple[int, ...], tolerance: float) -> float:
    """Measure the grid's error where the chains are, and move to a finer one if it is too large."""
    target = sampler.target
    if not target.spec.nodes:
        return 0.0
    error = target.grid_error([chain.point for chain in sampler.chains], target.spec.nodes)
    if error > tolerance:
        sampler.target = target.on_grid(next((n for n in grids if n > target.spec.nodes), grids[-1]))
    return error


def sample(
    design: Design, effort: Effort, seed: int, progress: bool, collapse: bool | None = None
) -> tuple[Draws, Convergence, dict[str, float]]:
    """Draw from the posterior. Also returns the sampler's final settings.

    Each retry either retunes with smaller steps and starts the draws again (after a divergence, with chains
    far apart, or with too coarse a grid), or doubles the draws.
    """
    rng, cases = np.random.default_rng(seed), len(design.regressors)
    with tqdm(
        total=effort.chains * (effort.warmup + effort.draws),
        desc="Preparing",
        disable=not progress,
        leave=False,
    ) as bar:
        target, metric = prepare(design, rng, collapse, 0.0 if design.log.ordered else SLACK)
        chains = [Chain(metric.scatter(own, 0.7), own) for own in rng.spawn(effort.chains)]
        sampler = Sampler.at(target, metric, chains, bar.update)
        size, tunings, run = effort.draws, 0, None
        stride = evidence_stride(design, effort.chains * size, size)
        for retry in range(effort.retries + 1):
            if run is None:
                warmup = effort.warmup * (2 if tunings else 1)
                bar.total = bar.n + effort.chains * (warmup + size)
                bar.set_description("Retuning" if tunings else "Tuning")
                sampler.warm_up(warmup)
                _refine_grid(sampler, _grids(design), MAX_GRID_ERROR / 2)
                run, tunings = _Run(sampler, cases, stride), tunings + 1
            bar.total = bar.n + effort.chains * (size - run.size)
            bar.set_description("Sampling")
            run.extend(size, until_divergence=retry < effort.retries)
            draws, convergence = run.result()
            settings = {
                "nodes": sampler.target.spec.nodes,
                "step_size": chains[0].step_size,
                "retries": retry,
            }
            convergence = convergence._replace(
                grid_error=_refine_grid(sampler, _grids(design), MAX_GRID_ERROR)
            )
            if convergence.ok:
                break
            if convergence.divergences or convergence.max_rhat > 1.1 or not convergence.exact:
                run = None
            else:
                size = min(2 * size, effort.most_draws)
    return draws, convergence, settings
