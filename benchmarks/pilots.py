"""Pilots of a fifth of a rerun, drawn many times from reruns that were held in full. See ``reruns.py``."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from suite import Fitter, Rerun, reruns, show

from inference.checks.backtest import ROUNDING, Backtest

DRAWS = 200
QUANTITIES = {"close_calls": ["changed", "unanimous"], "mmlu": ["accuracy", "changed", "unanimous"]}


def _trials(rerun: Rerun, names: list[str]) -> Iterator[pd.DataFrame]:
    """For each draw, the pilot's errors beside those of as many meetings drawn evenly and used alone."""
    test = Backtest.of(rerun.fit, rerun.log, **rerun.told)
    scenario, log = test.scenario, test.plan.pairing.rerun
    real = test.quantities(test.real).iloc[0][names]
    by_meeting = test._measures.by_meeting(test.real, scenario._logged.decision)
    partners = pd.Series(log.meetings, rerun.fit.log.meetings[test.plan.pairing.logged])
    votes, size = log.votes, len(log.meetings) // 5
    scenario.summary()  # so that every update shares its simulations
    for seed in range(DRAWS):
        drawn = scenario.pilot(size, seed)
        held = partners[drawn]
        rows = votes[votes["meeting"].isin(held)].reset_index(drop=True)
        rows["meeting"] = rows["meeting"].map(pd.Series(held.index, held))
        summary = scenario.update(replace(log, _votes=rows), test.plan.scripted, pilot=drawn).summary()
        summary = summary.loc[names]
        even = np.random.default_rng(seed).choice(len(partners), size, replace=False)
        alone = [by_meeting[name].count[even].sum() / by_meeting[name].base[even].sum() for name in names]
        yield pd.DataFrame(
            {
                "no pilot": (test.model.reruns[names].mean() - real).abs(),
                "pilot": (summary["scenario"] - real).abs(),
                "a fifth alone": (alone - real).abs(),
                "held": real.between(summary["rerun_low"] - ROUNDING, summary["rerun_high"] + ROUNDING),
                "width": summary["rerun_high"] - summary["rerun_low"],
            }
        )


def pilots(data: Path, fitted: Fitter) -> None:
    """From the default model, and from one that is wrong on purpose."""
    trials = {}
    for rerun in (rerun for rerun in reruns(data, fitted, ("mmlu",)) if rerun.set in QUANTITIES):
        deaf = fitted(f"{rerun.set}-{rerun.group}-no-peers", rerun.fit.log, model="no-peers")
        for model, fit in {"full": rerun.fit, "no-peers": deaf}.items():
            found = _trials(rerun._replace(fit=fit), QUANTITIES[rerun.set])
            trials[rerun.set, model, rerun.name] = pd.concat(found)
    table = pd.concat(trials, names=["set", "model", "rerun", "quantity"])
    means = table.groupby(["set", "model", "quantity"], sort=False).mean()
    each = table["held"].groupby(table.index.names, sort=False).mean()
    means["least held"] = each.groupby(["set", "model", "quantity"]).min()
    show(f"Mean errors and coverage over {DRAWS} pilots of each rerun", means)
