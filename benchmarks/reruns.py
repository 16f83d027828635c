"""Score predictions of real reruns, beside three rivals, and print the results as Markdown.

Run as ``python benchmarks/reruns.py [backtests] [pilots] [--data FOLDER] [--fits FOLDER]``.
"""

from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from pilots import pilots
from rivals import friedkin_johnsen_forecast
from suite import Fitter, Rerun, reruns, run_parts, show

from inference.checks.backtest import ROUNDING, Backtest, Forecast, clustered_error
from inference.counterfactual import discrepancy
from inference.counterfactual.discrepancy import Scales

LEVEL = 0.9
SCALES = [Scales(*pair) for pair in product(np.arange(0, 1.55, 0.1), repeat=2)]
"""The discrepancy's scales are chosen from these."""


class Scored:
    """One rerun, with each method's forecast."""

    def __init__(self, rerun: Rerun) -> None:
        self.rerun, self.test = rerun, Backtest.of(rerun.fit, rerun.log, **rerun.told)
        self.forecasts = {
            "model": self.test.model,
            "head count": self.test.head_count,
            "nothing changes": self.test.unchanged,
            "friedkin-johnsen": friedkin_johnsen_forecast(self.test),
        }
        # A quiz's letters mean nothing across questions, and history is no right answer for a persona.
        log = rerun.log
        self.shares = [*(log.labels if log.ordered else ["accuracy"]), "changed", "unanimous"]
        self.observed = self.test.quantities(self.test.real).iloc[0][self.shares]
        self.sensitivities = self.test.discrepancies(np.ones(3))

    def rows(self, forecast: Forecast, scales: Scales | None = None) -> pd.DataFrame:
        """For each share, the error and the interval score (Gneiting and Raftery, 2007)."""
        novelty = self.test.scenario._outside.novelty
        errors = scales and self.sensitivities.mul(discrepancy.loadings(novelty, scales), axis=0)
        shares = forecast._replace(reruns=forecast.reruns[self.shares])
        rows = self.test.interval(shares, LEVEL, errors).assign(observed=self.observed)
        outside = (rows["low"] - rows["observed"]).clip(0) + (rows["observed"] - rows["high"]).clip(0)
        return rows.assign(
            predicted=shares.reruns.mean(),
            error=(shares.reruns.mean() - self.observed).abs(),
            held=outside < ROUNDING,
            width=rows["high"] - rows["low"],
            interval_score=rows["high"] - rows["low"] + 2 / (1 - LEVEL) * outside,
        ).rename_axis("quantity")


def _left_out_scales(suite: list[Scored]) -> pd.Series:
    """For each group, the scales with the best interval score on the others; under "none", on all."""
    scores = pd.DataFrame(
        [[one.rows(one.test.model, scales)["interval_score"].sum() for scales in SCALES] for one in suite],
        [one.rerun.group for one in suite],
    )
    groups = [*scores.index.unique(), "none"]
    return pd.Series({group: SCALES[scores[scores.index != group].sum().argmin()] for group in groups})


def _brier_scores(some: list[Scored]) -> pd.DataFrame:
    """Of the last votes and of each meeting's unanimity, with the model's lead's standard error by case."""
    cases = np.hstack([one.rerun.group + one.test.seats["case"].astype(str) for one in some])
    votes, unanimity = {}, {}
    for method in some[0].forecasts:
        votes[method] = np.hstack([one.test.errors(one.forecasts[method]) for one in some])
        misses = [one.forecasts[method].unanimous - one.test.real.unanimous.astype(float) for one in some]
        unanimity[method] = np.mean(np.hstack(misses) ** 2)
    return pd.DataFrame(
        {
            "votes": {method: np.nanmean(errors) for method, errors in votes.items()},
            "se": {
                method: clustered_error(errors - votes["model"], cases) for method, errors in votes.items()
            },
            "unanimity": unanimity,
        }
    )


def backtests(data: Path, fitted: Fitter) -> None:
    """Each rerun is scored with the discrepancy that the other groups' reruns give."""
    suite = [Scored(rerun) for rerun in reruns(data, fitted)]
    scales = _left_out_scales(suite)
    show("The discrepancy's scales", pd.DataFrame([*scales], scales.index.rename("left out")))
    rows = pd.concat(
        {
            (one.rerun.set, one.rerun.name, method): one.rows(
                forecast, scales[one.rerun.group] if method == "model" else None
            )
            for one in suite
            for method, forecast in one.forecasts.items()
        },
        names=["set", "rerun", "method"],
    )
    ours = rows.xs("model", level="method")[["observed", "predicted", "low", "high", "held"]]
    show("Each share", ours.join(rows["predicted"].unstack("method").drop(columns="model")))
    show("Mean error", rows["error"].groupby(["set", "quantity", "method"], sort=False).mean().unstack())
    scores = ["error", "held", "width", "interval_score"]
    show("All shares", rows.groupby("method", sort=False)[scores].mean())
    show("The model's, by set", rows.xs("model", level="method").groupby("set", sort=False)[scores].mean())
    sets = dict.fromkeys(one.rerun.set for one in suite)
    briers = {name: _brier_scores([one for one in suite if one.rerun.set == name]) for name in sets}
    show("Brier scores", pd.concat(briers, names=["set", "method"]))


def main() -> None:
    run_parts(__doc__, backtests, pilots)


if __name__ == "__main__":
    main()
