from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

import hawkdove as hd
from inference.checks.calibration import simulated, summarise
from inference.checks.refits import design_of, options_of


def normal_model(runs, width):
    """Five standard normal means, each seen once with noise of 1, under a posterior scaled by ``width``."""
    rng = np.random.default_rng(0)
    truth = rng.standard_normal(5 * runs)
    posterior = norm((truth + rng.standard_normal(len(truth))) / 2, width * 0.5**0.5)
    columns = {
        "truth": truth,
        "low": posterior.ppf(0.05),
        "high": posterior.ppf(0.95),
        "rank": posterior.cdf(truth),
    }
    return pd.DataFrame({"run": np.arange(runs).repeat(5), "quantity": "mean", **columns})


def test_an_exact_posterior_passes_and_a_narrow_one_fails():
    exact, narrow = (summarise(normal_model(1000, width)).loc["mean"] for width in (1, 0.6))
    assert exact["se"] == pytest.approx((0.9 * 0.1 / 5000) ** 0.5, rel=0.1)
    assert exact["coverage"] == pytest.approx(0.9, abs=3 * exact["se"])
    assert exact["width"] == pytest.approx(2 * norm.ppf(0.95) * 0.5**0.5)
    assert narrow["coverage"] == pytest.approx(2 * norm.cdf(0.6 * norm.ppf(0.95)) - 1, abs=0.02)
    assert narrow["rank_p"] < 0.001 < exact["rank_p"]


def shape(meetings, **options):
    rows = [
        (f"m{meeting}", round_, f"agent{seat}", f"persona{seat // 2}", "AB"[(seat + meeting) % 2])
        for meeting, round_, seat in product(range(meetings), range(2), range(4))
    ]
    return hd.read_log(
        pd.DataFrame(rows, columns=["meeting", "round", "agent", "persona", "label"]), ["A", "B"], **options
    )


def test_bad_arguments_are_refused_before_any_fit():
    for options, message in [
        ({"runs": 1}, "at least 2"),
        ({"level": 90}, "level"),
        ({"model": "ful"}, "'full'"),
    ]:
        with pytest.raises(hd.HawkdoveError, match=message):
            hd.calibrate(shape(2), **options)
    with pytest.raises(hd.HawkdoveError, match="takes a log or a fit"):
        hd.calibrate("votes.csv")


@pytest.mark.slow
def test_simulated_logs_keep_changing_members_apart():
    votes = shape(6).votes.query("not (agent == 'agent0' and meeting < 'm3')")
    log = hd.read_log(votes.assign(arm=np.where(votes["meeting"] < "m5", "x", "y")), ["A", "B"])
    design, truth = simulated(design_of(log, options_of(log, {})), None, 0)
    members = design.roster.members.iloc[design.roster.member]
    assert (
        members[["arm", "agent"]].to_numpy().tolist()
        == design.log.votes[["arm", "agent"]].to_numpy().tolist()
    )
    assert len(design.log.votes) == len(votes)
    assert truth["lean"].shape == (1, 1, 8)


@pytest.mark.slow
def test_intervals_cover_the_truth_on_a_few_simulated_logs():
    table = hd.calibrate(shape(16), runs=20, draws=150, warmup=80, retries=0, jobs=1, progress=False)
    pooled = table.loc[["lean", "openness", "stubbornness"]]
    assert pooled["coverage"].between(0.75, 1).all()
    assert 0.8 < pooled["coverage"].mean() < 0.98
    assert (pooled["rank_p"] > 0.001).all()
    assert table.loc["lean", "width"] < 0.7 * table.loc["lean", "prior_width"]
    rerun = table.filter(like="rerun with a hawk", axis=0)
    assert len(rerun) == 4
    assert rerun["coverage"].min() >= 0.8
    assert rerun["width"].max() < 0.6
