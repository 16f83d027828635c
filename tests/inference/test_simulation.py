"""Scenarios under known parameters, against exact enumeration."""

from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest

import hawkdove as hd
from inference.counterfactual.extrapolation import new_sizes

LEANS = {"dove1": -0.4, "centre1": 0.0, "hawk1": 0.4}
EVIDENCE = [0.6, -0.7]
COMMITTEE = oracle.Committee(LEANS, crowding=0.4, anchoring=0.5, usual_peers=2, fading=0.5)
OPENINGS = [[1, 1, 2], [0, 1, 1]]


def known(turns=False, **protocol):
    rows = [
        (f"2020-0{m + 1}-15", round_, agent, agent[:-1], oracle.LABELS[z])
        for m, votes in enumerate(OPENINGS)
        for round_ in range(3)
        for agent, z in zip(LEANS, votes, strict=True)
    ]
    frame = pd.DataFrame(rows, columns=["meeting", "round", "agent", "persona", "label"])
    evidence = pd.DataFrame({"meeting": frame["meeting"].unique(), "inflation": [3.0, 1.0]})
    log = hd.read_log(frame, evidence=evidence, turns=turns, protocol=hd.Protocol(3, **protocol))
    fit = oracle.truth(log, COMMITTEE, EVIDENCE)
    return fit, replace(COMMITTEE, usual_peers=fit.design.usual_peers)


def exact(committee, evidence=EVIDENCE, rounds=3, turns=False, openings=(None, None)):
    """The decisions' shares, unanimity and rounds over both meetings, and the final votes in each."""
    totals, votes = np.zeros(5), np.zeros((2, len(committee.lean), 3))
    for m, (u, opening) in enumerate(zip(evidence, openings, strict=True)):
        for (final, played), p in committee.endings(u, rounds, turns, opening).items():
            totals += p / 2 * np.array([*np.eye(3)[oracle.decision(final)], len(set(final)) == 1, played])
            votes[m, range(len(final)), final] += p
    return totals, votes


def assert_matches(scenario, expected):
    found = scenario.summary().loc[[*oracle.LABELS, "unanimous", "rounds"], "scenario"]
    assert found.to_numpy() == pytest.approx(expected[0], abs=0.012)
    final = scenario.votes().query("round == round.max()")
    assert final["probability"].to_numpy() == pytest.approx(expected[1].ravel(), abs=0.012)


def logged(agents=LEANS):
    return [{a: z for a, z in zip(LEANS, votes, strict=True) if a in agents} for votes in OPENINGS]


@pytest.mark.parametrize("turns", [False, True])
def test_the_logged_committee(turns):
    fit, committee = known(turns)
    assert_matches(fit.what_if(opening="fresh"), exact(committee, turns=turns))
    assert_matches(fit.what_if(), exact(committee, turns=turns, openings=logged()))


@pytest.mark.parametrize("turns", [False, True])
def test_an_added_member(turns):
    fit, committee = known(turns)
    scenario = fit.what_if(add=hd.Agent("new", like="hawk1", lean=0.9))
    assert_matches(
        scenario, exact(replace(committee, lean=LEANS | {"new": 0.9}), turns=turns, openings=logged())
    )


def test_a_removed_member_changes_the_openings_of_those_who_heard_it():
    fit, committee = known(turns=True)
    smaller = replace(committee, lean={"dove1": -0.4, "hawk1": 0.4})
    assert_matches(fit.what_if(remove="centre1"), exact(smaller, turns=True, openings=logged(["dove1"])))


def test_a_replacement_takes_over_the_seat():
    fit, committee = known()
    scenario = fit.what_if(replace={"dove1": hd.Agent("new", like="hawk1")})
    changed = replace(committee, lean={"new": 0.4, "centre1": 0.0, "hawk1": 0.4})
    assert_matches(scenario, exact(changed, openings=logged(["centre1", "hawk1"])))


def test_other_evidence_redraws_the_openings():
    fit, committee = known()
    assert_matches(fit.what_if(shift={"inflation": 1}), exact(committee, np.add(EVIDENCE, 0.5)))
    assert_matches(
        fit.what_if(evidence={"inflation": 3}), exact(committee, [0.6, 0.3], openings=(logged()[0], None))
    )


def test_another_round_limit_and_silenced_peers():
    fit, committee = known()
    assert_matches(fit.what_if(rounds=2), exact(committee, rounds=2, openings=logged()))
    deaf = replace(committee, openness=0, adoption=0)
    assert_matches(fit.what_if(peers=False), exact(deaf, openings=logged()))


def test_nobody_hears_a_private_opening():
    fit, committee = known(private_opening=True, stop="never")
    second = fit.what_if().votes().query("round == 1 and agent == 'hawk1'")["probability"]
    expected = [
        committee.belief("hawk1", u, [], votes[2], True) for u, votes in zip(EVIDENCE, OPENINGS, strict=True)
    ]
    assert second.to_numpy() == pytest.approx((expected @ committee.emission).ravel(), abs=0.012)


def test_scripts_and_the_chairs_casting_vote():
    fit, _ = known()
    script = {"hawk1": "Raise", "centre1": "raise", "dove1": "Lower"}
    tie = {
        "add": hd.Agent("new", fixed={"2020-01-15": "Lower", ("15 Feb 2020", 0): "Lower"}),
        "script": script,
    }
    assert list(fit.what_if(**tie).summary().loc[["Hold", "tied", "unanimous"], "scenario"]) == [1, 1, 0]
    assert fit.what_if(**tie, chair="hawk1").summary().loc["Raise", "scenario"] == 1


def test_a_missing_vote_keeps_a_debate_going_and_counts_for_no_label():
    fit, _ = known()
    silent = dict.fromkeys(fit.log.meetings)
    summary = fit.what_if(script={"hawk1": "Raise", "centre1": silent, "dove1": silent}).summary()
    assert list(summary.loc[["Raise", "unanimous", "rounds"], "scenario"]) == [1, 1, 3]


def test_meetings_intervals_hold_no_simulation_noise():
    table = known()[0].what_if(opening="fresh").meetings()
    assert table["probability"].between(0.1, 0.9).any()
    assert (table["high"] - table["low"]).max() < 0.06  # one repeat's worth of noise would give 0.1


def test_a_new_meeting_integrates_over_its_unknown_evidence():
    fit, committee = known()
    nodes, weights = np.polynomial.hermite_e.hermegauss(14)
    expected = np.zeros(3)
    for node, weight in zip(nodes, weights / weights.sum(), strict=True):
        for (final, _), p in committee.endings(1.0 + 0.5 * node, 3).items():
            expected[oracle.decision(final)] += weight * p
    prediction = fit.predict(pd.DataFrame({"meeting": ["next"], "inflation": [4.0]}))
    assert prediction.meetings()["probability"].to_numpy() == pytest.approx(expected, abs=0.015)


def test_a_new_meeting_keeps_to_its_own_options():
    new = pd.DataFrame({"meeting": ["floor", "free"], "inflation": -2.0, "Options": ["hold|raise", None]})
    lower = known()[0].predict(new, draws=20).meetings()["probability"].xs("Lower", level="label")
    assert lower["floor"] == 0
    assert lower["free"] > 0.9


def test_new_situations_widen_the_interval_of_a_fit_that_has_no_doubt_of_its_own():
    fit, _ = known()
    widths, shares = [], []
    for size in (1, 3):
        scenario = fit.what_if(add=[hd.Agent(f"new {i}", like="hawk1", fixed="Raise") for i in range(size)])
        widths.append(np.ptp(scenario.summary().loc["unanimous", ["low", "high"]].to_numpy()))
        shares.append(scenario.extrapolation().loc["in all", "share"])
    assert 0 < shares[0] < shares[1] < 1
    assert 0.02 < widths[0] < widths[1]


def test_sizes_are_new_by_their_distance_from_those_logged():
    assert new_sizes(np.array([2, 2, 4]), 8)[[1, 2, 3, 4, 8]] == pytest.approx([0.5, 0, 0.25, 0, 0.5])


@pytest.mark.parametrize("turns", [False, True])
def test_a_debate_does_not_depend_on_the_tile_or_the_call_that_it_is_played_in(turns):
    few = replace(known(turns)[0].what_if(opening="fresh").changed, repeats=8)
    many = replace(few, repeats=4096)  # in several tiles
    together = list(few.each(few.play, range(17)))
    assert len(together) == 17
    for number in (0, 16):
        (alone,) = many.play([number])
        assert (alone.votes[:, :, :8] == together[number].votes).all()
        assert (alone.decision[:, :8] == together[number].decision).all()
