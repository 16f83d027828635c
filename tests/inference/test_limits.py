"""Sizes that cannot finish are refused before any work starts."""

from pathlib import Path

import pytest

import hawkdove as hd
from hawkdove.cli import main
from inference.sampling.driver import Effort

STORED = Path(__file__).parents[1] / "stored" / "fits" / "ordered.nc"
EFFORT = ["chains", "draws", "warmup", "retries"]
SIZES = {
    "fit": (lambda fit, **size: hd.fit(fit.log, **size), [*EFFORT, "stances"]),
    "compare": (hd.compare, [*EFFORT, "folds", "jobs"]),
    "calibrate": (hd.calibrate, [*EFFORT, "runs"]),
    "check": (hd.check, ["draws"]),
    "behaviour": (hd.behaviour, ["draws"]),
    "influence": (hd.influence, ["draws", "rounds"]),
    "what_if": (hd.Fit.what_if, ["draws", "rounds"]),
    "predict": (lambda fit, **size: fit.predict(fit.log.evidence, **size), ["draws"]),
    "sweep": (lambda fit, **size: hd.sweep(fit, hd.Agent("new", lean=1), **size), ["most", "draws"]),
    "logs": (lambda fit, **size: fit.what_if(draws=20).logs(**size), ["n"]),
    "table": (lambda fit, **size: hd.table(fit.agents(), **size), ["digits"]),
}


@pytest.fixture(scope="module")
def fit():
    return hd.load(STORED)


@pytest.mark.parametrize(("call", "name"), [(call, name) for call in SIZES for name in SIZES[call][1]])
def test_a_billion_is_refused_by_name(fit, call, name):
    with pytest.raises(hd.HawkdoveError, match=name):
        SIZES[call][0](fit, **{name: 10**9})


def test_the_draws_of_all_chains_count_together(fit):
    with pytest.raises(hd.HawkdoveError, match="with 8 chains draws can be at most 125,000"):
        hd.fit(fit.log, chains=8, draws=125_001)


def test_retries_double_no_further_than_the_limits():
    assert Effort(4, 1000, 160, 10).doubled(2) == Effort(4, 4000, 640, 0)
    assert Effort(4, 1000, 160, 10).doubled(10) == Effort(4, 250_000, 100_000, 0)


@pytest.mark.parametrize("command", ["fit", "compare"])
def test_a_command_says_the_limit(fit, command, tmp_path, capsys):
    fit.log.votes.to_csv(path := tmp_path / "votes.csv", index=False)
    assert main([command, str(path), "--draws", "1000000000"]) != 0
    assert "draws can be at most 1,000,000" in capsys.readouterr().err
