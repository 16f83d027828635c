from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from hawkdove import example_log, read_log

LEAKY = Path(__file__).parent / "cases" / "leak_one_blank.csv"
LOG = example_log()
TRUTH = LOG.votes.groupby("case", sort=False)["truth"].first()
SIGN = TRUTH.cat.codes - 1.0
VOTES = {
    "all": LOG.votes,
    "no cuts": LOG.votes.query("truth != 'Lower'"),
    "no truth": LOG.votes.drop(columns="truth"),
    "short": LOG.votes[LOG.votes["case"].isin(LOG.cases[:6])],
}


@pytest.mark.parametrize("votes", VOTES)
def test_a_change_with_a_blank_is_left_out(votes):
    with pytest.warns(UserWarning, match="'change_bp'") as caught:
        log = read_log(VOTES[votes], evidence=LEAKY)
    assert (list(log.evidence), len(caught)) == (list(LOG.evidence), 1)


@pytest.mark.parametrize("votes", ["all", "no cuts"])
@pytest.mark.parametrize(
    "cells",
    [
        SIGN + 2,
        SIGN.map({0: 1, -1: 2, 1: 3}),
        SIGN * -0.25,
        (SIGN * np.arange(1, 61)).mask(np.arange(60) % 7 == 0),
        SIGN.map({-1: "eased", 0: "no change", 1: "tightened"}),
        SIGN.map({-1: "L", 0: "H", 1: "R"}),
        SIGN.map({-1: "Cut", 0: "Hold", 1: "Hike"}) + [" 25", " 50", ""] * 20,
        (SIGN > 0) * 1.0,
        LOG.evidence["rate"] + SIGN / 4,
    ],
)
def test_any_coding_of_the_truth_is_left_out(votes, cells):
    with pytest.warns(UserWarning, match="'x' gives away"):
        assert list(read_log(VOTES[votes], evidence=LOG.evidence.assign(x=cells)).evidence) == list(
            LOG.evidence
        )


def test_without_a_truth_the_committees_own_decision_is_the_answer():
    votes = pd.DataFrame({"meeting": TRUTH.index, "agent": "a", "label": TRUTH.array})
    with pytest.warns(UserWarning, match="'x' gives away"):
        assert read_log(votes, evidence=(SIGN + 2).to_frame("x")).evidence is None


def test_the_rate_after_each_meeting_is_left_out_and_the_rate_before_stays():
    after = 5 + SIGN.cumsum() / 4
    with pytest.warns(UserWarning, match="'x' gives away"):
        assert read_log(LOG, evidence=after.to_frame("x")).evidence is None
    assert list(read_log(LOG, evidence=after.shift().to_frame("x")).evidence) == ["x"]


@pytest.mark.parametrize(
    "column", [{"fed": TRUTH.astype("str")}, {"d_rate": SIGN / 4}, {"New target": 5 + SIGN.cumsum() / 4}]
)
def test_without_a_truth_the_real_decision_is_known_by_its_words_or_name(column):
    with pytest.warns(UserWarning, match="left out"):
        log = read_log(VOTES["no truth"], evidence=LOG.evidence.assign(**column))
    assert list(log.evidence) == list(LOG.evidence)


def test_a_column_named_like_the_move_may_have_a_slip():
    slipped = (25 * SIGN).mask(np.arange(60) == 2, 50)
    with pytest.warns(UserWarning, match="gives away"):
        assert "RateChange" not in read_log(LOG, evidence=LOG.evidence.assign(RateChange=slipped)).evidence


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("votes", VOTES)
def test_honest_indicators_stay(votes):
    honest = LOG.evidence.assign(
        separating=SIGN + np.linspace(-0.4, 0.4, 60),
        futures=(25 * SIGN).mask(np.arange(60) % 20 == 2, -25),
        crisis=(np.arange(60) == 3) * 1.0,
        step=np.arange(60) % 3,
        change=LOG.evidence["inflation_change"],
        last_action=TRUTH.astype("str").shift(),
    )
    assert list(read_log(VOTES[votes], evidence=honest).evidence) == list(honest)
