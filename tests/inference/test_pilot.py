"""Pilots: the draw, the correction, and the way through the runner and the command line."""

import json
from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scripted_server import ScriptedServer, disagree

import hawkdove as hd
from hawkdove.cli import main
from inference.counterfactual.pilot import inclusion_probabilities, pivotal_sample

LEANS = {"dove1": -0.4, "centre1": 0.0, "hawk1": 0.4}
COMMITTEE = oracle.Committee(LEANS, usual_peers=2)
EVIDENCE = np.random.default_rng(0).normal(0, 0.6, 48)
ZEALOTS = replace(COMMITTEE, lean=LEANS | {"hawk2": 1.5, "hawk3": 1.5}, adoption=0.5).frame(EVIDENCE, 3, 1)
"""A rerun that the fit gets wrong."""


@pytest.fixture(scope="module")
def fit():
    return oracle.truth(hd.read_log(COMMITTEE.frame(EVIDENCE, 3, 0)), COMMITTEE, EVIDENCE, 20)


@pytest.fixture(scope="module")
def scenario(fit):
    return fit.what_if(add=["hawk"] * 2, draws=20)


def rerun(meetings, frame=ZEALOTS):
    return hd.read_log(frame[frame["meeting"].isin(meetings)], oracle.LABELS)


def last_votes(frame):
    return frame.drop_duplicates(["meeting", "agent"], keep="last").groupby("meeting")["label"]


RAISED = (
    last_votes(ZEALOTS).agg(lambda votes: oracle.decision([*map(oracle.LABELS.index, votes)]) == 2).mean()
)


@given(st.lists(st.floats(0.01, 5), min_size=3, max_size=12), st.integers(1, 12))
def test_a_sample_has_its_size(sizes, n):
    n = min(n, len(sizes))
    chances = inclusion_probabilities(np.array(sizes), n)
    assert chances.sum() == pytest.approx(n) and chances.max() <= 1
    assert len(pivotal_sample(chances, np.random.default_rng(0))) == n


def test_meetings_are_drawn_as_often_as_their_chances_say():
    chances, rng = inclusion_probabilities(np.array([1, 9, 2, 4, 0.5, 3, 1.5]), 3), np.random.default_rng(0)
    drawn = np.hstack([pivotal_sample(chances, rng) for _ in range(4000)])
    assert np.bincount(drawn) / 4000 == pytest.approx(chances, abs=0.025)


def test_a_pilot_of_every_meeting_gives_the_count_by_hand(scenario):
    summary = scenario.update(rerun(scenario.pilot(48))).summary()
    unanimous = (last_votes(ZEALOTS).nunique() == 1).mean()
    for column in ("scenario", "rerun_low", "rerun_high"):
        assert summary.loc[["Raise", "unanimous"], column].tolist() == pytest.approx([RAISED, unanimous])


@pytest.mark.slow
def test_pilots_correct_a_wrong_model(scenario):
    rows = pd.DataFrame(
        scenario.update(rerun(scenario.pilot(12, seed))).summary().loc["Raise"] for seed in range(40)
    )
    assert abs(scenario.summary().loc["Raise", "scenario"] - RAISED) > 0.1
    assert rows["scenario"].mean() == pytest.approx(RAISED, abs=0.04)
    assert ((rows["rerun_low"] <= RAISED) & (rows["rerun_high"] >= RAISED)).mean() >= 0.85


def test_a_pilot_with_no_surprise_leaves_doubt(fit):
    unchanged = fit.what_if(draws=20)
    row = unchanged.update(rerun(unchanged.pilot(10), fit.log.votes)).summary().loc["changed"]
    assert row["rerun_high"] - row["rerun_low"] > 0.05


def test_only_the_drawn_meetings_of_that_committee_are_taken(scenario, fit):
    drawn = scenario.pilot(10)
    other = next(name for name in fit.log.meetings if name not in drawn)
    for log, message in [
        (rerun([*drawn, other]), "were not drawn"),
        (rerun(drawn[1:]), "lacks the drawn"),
        (rerun(drawn, fit.log.votes), "whose committee was rerun"),
    ]:
        with pytest.raises(hd.HawkdoveError, match=message):
            scenario.update(log, pilot=drawn)
    with pytest.raises(hd.HawkdoveError, match="from 2 meetings to"):
        scenario.pilot(49)


@pytest.mark.slow
def test_a_pilot_from_the_command_line(tmp_path, capsys, monkeypatch):
    def printed(*words):
        capsys.readouterr()
        assert main([*words, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    monkeypatch.chdir(tmp_path)
    with ScriptedServer() as server:
        server.script = disagree
        run = ["run", "--cases", "example", "--rounds", "2", "--base-url", server.url, "--quiet"]
        assert main([*run, "--out", "first.jsonl"]) == 0
        short = ["--draws", "50", "--warmup", "40", "--retries", "0"]
        assert main(["fit", "first.jsonl", "--out", "fit.nc", *short]) == 0
        question = ["what-if", "fit.nc", "--add", "Strong Hawkish", "--pilot-file", "pilot.csv"]
        drawn = [row["meeting"] for row in printed(*question, "--pilot", "12")["pilot"]]
        calls = len(server.requests)
        change = ["--add", "Strong Hawkish", "--reuse", "first.jsonl", "--meetings", "pilot.csv"]
        assert main([*run, *change, "--out", "pilot.jsonl"]) == 0
        assert len(server.requests) - calls == 12 * (1 + 8)  # the newcomer's opening, and everyone's revision
    assert sorted(hd.read_log("pilot.jsonl").meetings) == sorted(drawn)
    assert "real reruns of 12 of the 60" in " ".join(printed(*question, "--update", "pilot.jsonl")["notes"])
