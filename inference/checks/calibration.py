"""`calibrate`: simulate logs from the prior, fit each, and see whether the intervals hold the truth."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import numpy as np
import pandas as pd
from scipy.stats import kstest

from beliefs.caveats import Remark, Said
from beliefs.committee import Agent
from beliefs.errors import whole
from beliefs.log import Log
from beliefs.results import Table, noted, tails
from beliefs.rules import Stop
from inference.checks import refits
from inference.checks.playing import logged_committee
from inference.counterfactual.intervention import logged_protocol
from inference.counterfactual.scenario import Scenario
from inference.counterfactual.simulated_log import as_log
from inference.export import prior_draws
from inference.model import hierarchy
from inference.model.design import Design, Votes
from inference.model.draws import Draws
from inference.model.options import Options
from inference.model.terms import WEIGHTS, from_prior
from inference.result import Fit
from inference.sampling.driver import Effort
from inference.workers import parallel_map

CHECKED = ("lean", *(weight.name for weight in WEIGHTS))
RERUN = "rerun with a hawk"
RERUN_DRAWS, RERUN_REPEATS = 200, 4
PRIOR_DRAWS = 1000
SMALL = 2048
"""Up to this many kinds of vote, compiling a sampler for each simulated log would take longer than sampling."""

type Terms = dict[str, np.ndarray]


@dataclass(frozen=True, eq=False)
class _Simulated(Design):
    """A simulated log's design. Small arrays come in few sizes, so that runs share compiled code."""

    unit: float
    """The m̄ that the votes were drawn with, which gives λ its meaning."""

    def distinct(self, kinds: np.ndarray) -> Votes:
        votes = super().distinct(kinds)
        size = len(votes.weight)
        spare = max(128, 1 << (size - 1).bit_length()) - size if size < SMALL else 0
        wide = jax.tree.map(lambda x: np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, spare)], "edge"), votes)
        return wide._replace(weight=np.pad(votes.weight, (0, spare)))

    @property
    def usual_peers(self) -> float:
        return self.unit


def simulated(shape: Design, stop: Stop | None, seed: int) -> tuple[_Simulated, Terms]:
    """A log of the same members and meetings drawn from the prior, and the terms that it was drawn with."""
    terms, axes = prior_draws(shape, 1, seed), shape.spec.axes
    expected = hierarchy.expected_evidence(
        {name: values[0] for name, values in terms.items()}, shape.regressors
    )
    residual = axes @ np.random.default_rng([seed, 1]).standard_normal((axes.shape[1], expected.shape[1]))
    terms["evidence"] = (expected + terms["case_spread"] * residual)[None].astype(np.float32)
    play, drift = logged_committee(shape, terms, stop, seed), shape.options.drift
    log = as_log(play.schedule, play.play([0])[0], {}, shape.log.evidence, [drift] if drift else [])
    seats = [pd.MultiIndex.from_frame(each.votes[["meeting", "agent"]]) for each in (shape.log, log)]
    spell = pd.Series(shape.roster.spell, seats[0])[~seats[0].duplicated()].loc[seats[1]].to_numpy()
    roster = replace(shape.roster, spell=spell)
    return _Simulated(log, shape.options, shape.features, roster, shape.usual_peers), terms


def _term_rows(fit: Fit, truth: Terms, level: float) -> list[pd.DataFrame]:
    """A row for each entry of each term that the model fits."""
    rows = []
    for name in CHECKED:
        if (
            name in truth
            and name not in from_prior(fit.design.spec.structure)
            and np.ptp(draws := fit.draws.pooled(name), axis=0).any()
        ):
            draws, true = draws.reshape(len(draws), -1), truth[name].ravel()
            low, high = np.quantile(draws, tails(level), axis=0)
            columns = {"truth": true, "low": low, "high": high, "rank": (draws < true).mean(0)}
            rows.append(pd.DataFrame({"quantity": name, **columns}))
    return rows


def _with_hawk(fit: Fit, like: Fit, seed: int) -> Scenario:
    """Add another of the persona of whoever leans furthest to the last label in the fit ``like``."""
    members = like.design.roster.members
    hawk = members.iloc[like.draws.pooled("lean")[:, -1].mean(0).argmax()]
    agent = (
        Agent("added hawk", persona=hawk["persona"])
        if hawk["persona"]
        else Agent("added hawk", like=hawk["agent"])
    )
    scenario = fit.what_if(agent, seed=seed, arm=hawk["arm"] or None, draws=RERUN_DRAWS)
    brief = {
        side: replace(getattr(scenario, side), repeats=RERUN_REPEATS) for side in ("baseline", "changed")
    }
    return replace(scenario, **brief)


def _rerun_rows(fit: Fit, truth: Terms, level: float, seed: int) -> pd.DataFrame:
    """What the true terms make of a hawk, once, beside the fit's interval for such a rerun."""
    terms = {name: values[None] for name, values in truth.items() if name != "evidence"}
    oracle = replace(fit, draws=Draws(terms, truth["evidence"][None], 1, {}))
    real = _with_hawk(oracle, fit, seed + 1)
    rerun = real._measures(real.changed.ending(real.changed.play([0])[0]), real._logged.decision)
    summary = _with_hawk(fit, fit, seed + 2).summary(level)
    names = ["decisions" if name in fit.log.labels else name for name in summary.index]
    rows = pd.DataFrame(
        {
            "quantity": [f"{RERUN}: {name}" for name in names],
            "truth": rerun[:, 0],
            "low": summary["rerun_low"].to_numpy(),
            "high": summary["rerun_high"].to_numpy(),
        }
    )
    varies = fit.log.protocol.stop == "unanimity" and fit.log.protocol.rounds > 1
    return rows[varies | (summary.index != "rounds")]


def _run(
    log: Log, options: Options, stop: Stop | None, effort: Effort, level: float, seed: int
) -> pd.DataFrame:
    design, truth = simulated(refits.design_of(log, options), stop, seed)
    fit = refits.refit(design, effort, seed)
    rows = pd.concat([*_term_rows(fit, truth, level), _rerun_rows(fit, truth, level, seed)])
    return rows.assign(converged=refits.mixed(fit))


def _prior_widths(shape: Design, level: float, seed: int) -> pd.Series:
    draws = prior_draws(shape, PRIOR_DRAWS, seed)
    bounds = {name: np.quantile(draws[name], tails(level), axis=0) for name in CHECKED if name in draws}
    return pd.Series({name: (high - low).mean() for name, (low, high) in bounds.items()}, dtype=float)


def summarise(rows: pd.DataFrame) -> pd.DataFrame:
    """Per quantity, from the rows of ``calibrate(by_run=True)``. Entries of one run are not independent."""
    held = (rows["low"] - 1e-6 <= rows["truth"]) & (rows["truth"] <= rows["high"] + 1e-6)
    by_run = rows.assign(held=held, width=rows["high"] - rows["low"]).groupby(["quantity", "run"], sort=False)
    runs = by_run[["held", "width"]].mean().groupby("quantity", sort=False)
    in_turn = by_run.cumcount() == rows["run"] % by_run["held"].transform("size")
    ranks = rows[in_turn].dropna(subset="rank").groupby("quantity")["rank"]
    columns = {"coverage": runs["held"].mean(), "se": runs["held"].sem(), "width": runs["width"].mean()}
    return pd.DataFrame(columns).assign(rank_p=ranks.agg(lambda each: kstest(each, "uniform").pvalue))


def calibrate(
    source: Log | Fit,
    runs: int = 200,
    level: float = 0.9,
    seed: int = 0,
    *,
    stop: Stop | None = None,
    by_run: bool = False,
    chains: int = 2,
    draws: int = 400,
    warmup: int = 160,
    retries: int = 2,
    jobs: int = -1,
    progress: bool = True,
    **options: Any,
) -> Table:
    """Simulation-based calibration on logs with this one's members, meetings, evidence and protocol.

    Per quantity: the share of intervals that hold the truth (``coverage``, with its ``se`` over runs), their
    mean ``width`` beside the ``prior_width``, and ``rank_p``, the p-value of a test that the truth's rank
    among the draws is uniform. The log's own votes play no part.

    Args:
        source: A log, or a fit whose log and options are used.
        stop: The stop rule to simulate, where the log's cannot be reproduced.
        by_run: Return each run's ``truth``, ``low``, ``high`` and ``rank`` instead.
        retries: How often a run that has not converged is fitted again, twice as long each time.
        jobs: How many joblib workers; −1 is one per core.
        options: Those of `fit` that define the model, such as ``model`` and ``priors``.
    """
    log, given = refits.log_and_options(source, "calibrate")
    whole(0, seed=seed)
    whole(2, runs=runs)
    tails(level)
    effort, shape = (
        Effort(chains, draws, warmup, retries),
        refits.design_of(log, refits.options_of(log, given | options)),
    )
    logged_protocol(shape, stop)
    prior_widths, seeds = (
        _prior_widths(shape, level, seed),
        np.random.default_rng(seed).integers(2**30, size=runs),
    )
    work = [partial(_run, log, shape.options, stop, effort, level, each) for each in seeds.tolist()]
    rows = pd.concat(dict(enumerate(parallel_map(work, jobs, progress, "Runs"))), names=["run", None])
    rows = rows.reset_index("run").reset_index(drop=True)
    failed = rows["run"][~rows["converged"]].nunique()
    notes: list[Said] = [f"{level:.0%} intervals over {runs} logs simulated from the prior."]
    if failed:
        warning = (
            f"{failed} of those fits HAVE NOT CONVERGED ({refits.STANDARD}). They are counted all the same."
        )
        notes.append(Remark(warning, is_warning=True))
    if by_run:
        return noted(rows, notes)
    table = summarise(rows)
    table.insert(3, "prior_width", prior_widths)
    return noted(table, notes)
