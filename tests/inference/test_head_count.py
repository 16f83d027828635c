"""Added hawks on the bundled close calls, beside a count by hand and the real reruns."""

from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest

import hawkdove as hd
from hawkdove.logs import MORE_HAWKS
from inference.caveats import RestsOnTies
from inference.counterfactual import discrepancy
from inference.counterfactual.likeness import draw_likeness

LEANS = {"dove1": -0.4, "centre1": 0.0, "hawk1": 0.4}
COMMITTEE = oracle.Committee(LEANS, usual_peers=2)
EVIDENCE = np.random.default_rng(0).normal(0, 0.6, 48)
FRAME = COMMITTEE.frame(EVIDENCE, 3, 0)


def known(frame=FRAME, leans=LEANS):
    return oracle.truth(hd.read_log(frame), replace(COMMITTEE, lean=leans), EVIDENCE, 20)


@pytest.mark.parametrize(
    "change", [{"add": ["hawk"] * 2}, {"add": [hd.Agent(n, fixed="Raise") for n in "xy"]}]
)
def test_the_head_count_is_the_rule_on_the_opening_votes(change):
    opening = FRAME.query("round == 0").pivot(index="meeting", columns="agent", values="label")
    before = opening.map(oracle.LABELS.index)
    copy = before["hawk1"] if change["add"][0] == "hawk" else 2
    after = before.assign(x=copy, y=copy)
    old, new = (votes.apply(lambda row: oracle.decision(list(row)), axis=1) for votes in (before, after))
    found = known().what_if(**change, draws=20).summary()["head_count"]
    assert found[["changed", "Raise", "unanimous", "rounds"]].tolist() == pytest.approx(
        [(old != new).mean(), (new == 2).mean(), (after.nunique(axis=1) == 1).mean(), 1]
    )


def test_a_seat_is_a_copy_as_far_as_the_log_shows_it():
    def likeness(frame, leans):
        fit = known(frame, leans)
        return draw_likeness(fit.design, fit.draws.some(20), 0).mean()

    pair = LEANS | {"hawk2": 0.4}
    apart = replace(COMMITTEE, lean=pair).frame(EVIDENCE, 3, 0)
    alike = pd.concat([FRAME, FRAME.query("agent == 'hawk1'").assign(agent="hawk2")])
    assert likeness(FRAME, LEANS) == 0
    assert likeness(FRAME.assign(model="one"), LEANS) > 0.6
    assert likeness(alike, pair) > 0.85
    assert likeness(apart, pair) < 0.1


def test_the_discrepancy_widens_intervals_and_moves_no_mean(monkeypatch):
    def summary():
        return known().what_if(peers=False, draws=20).summary()

    wide = summary()
    monkeypatch.setattr(discrepancy, "loadings", lambda _: np.zeros(3))
    plain = summary()
    pd.testing.assert_series_equal(wide["scenario"], plain["scenario"])
    widths = [(each["high"] - each["low"])["unanimous"] for each in (wide, plain)]
    assert widths[0] > 1.5 * widths[1]


def test_a_reruns_interval_reaches_a_log_that_the_fit_does_not_reproduce():
    deaf = replace(COMMITTEE, openness=0.0, adoption=0.0, stubbornness=3.0)
    row = oracle.truth(hd.read_log(FRAME), deaf, EVIDENCE, 20).what_if(draws=20).summary().loc["unanimous"]
    assert row["logged"] - row["baseline"] > 0.2
    assert row["rerun_low"] < row["baseline"] and row["logged"] < row["rerun_high"]


def test_silenced_peers_count_as_new():
    assert known().what_if(peers=False, draws=20).extrapolation().loc["silenced peers", "share"] > 0.9


@pytest.mark.slow
def test_added_hawks_change_as_many_close_calls_as_they_really_did():
    fit = hd.fit(hd.example_log("five"), progress=False)
    assert fit.diagnostics.ok
    for name, changed in zip(MORE_HAWKS, (9, 13, 17), strict=True):
        row = hd.backtest(fit, hd.example_log(name), draws=100).loc["changed"]
        assert row["observed"] == pytest.approx(changed / 60)
        assert row["held"] and abs(row["predicted"] - row["observed"]) < 2 / 60
    one, two = (fit.what_if(add=["Strong Hawkish"] * added, draws=40).notes for added in (1, 2))
    assert [any(isinstance(note.caveat, RestsOnTies) for note in notes) for notes in (one, two)] == [
        True,
        False,
    ]
