"""Who heard whom, from the log to scenarios, simulated logs and backtests."""

import itertools

import numpy as np
import oracle
import pandas as pd
import pytest

import hawkdove as hd

LEANS = {"dove1": -0.4, "centre1": 0.0, "hawk1": 0.4}
COMMITTEE = oracle.Committee(LEANS, openness=0.8, adoption=0.3, usual_peers=1)
RING = {"dove1": "hawk1", "centre1": "dove1", "hawk1": "centre1"}
ALL = {agent: "|".join(other for other in LEANS if other != agent) for agent in LEANS}
NOBODY = dict.fromkeys(LEANS)
SPLIT, AGREED = ["Lower", "Hold", "Raise"], ["Hold"] * 3


def log_of(hears, openings=(SPLIT,), stop="never"):
    rows = [
        (f"m{meeting}", round_, agent, agent[:-1], label, hears[agent] if round_ else None)
        for meeting, labels in enumerate(openings)
        for round_ in range(1 if labels == AGREED else 2)
        for agent, label in zip(LEANS, labels, strict=True)
    ]
    votes = pd.DataFrame(rows, columns=["meeting", "round", "agent", "persona", "label", "heard"])
    return hd.read_log(votes, protocol=hd.Protocol(2, stop))


def known(log):
    return oracle.truth(log, COMMITTEE, np.zeros(len(log.meetings)), draws=40)


def second_votes(scenario):
    votes = scenario.votes().query("round == 1 and meeting == 'm0'")
    return votes.pivot(index="agent", columns="label", values="probability")


def by_hand(agent, heard):
    opening = dict(zip(LEANS, range(3), strict=True))
    return (
        COMMITTEE.belief(agent, 0.0, [opening[name] for name in heard], opening[agent], 1)
        @ COMMITTEE.emission
    )


def test_in_a_ring_each_responds_to_its_neighbour_alone_in_the_fit_and_the_simulator():
    fit = known(log_of(RING))
    simulated, fitted = (
        second_votes(fit.what_if(draws=40)),
        fit.beliefs().query("round == 1").set_index("agent"),
    )
    for code, agent in enumerate(LEANS):
        assert fitted.loc[agent, "probability"] == pytest.approx(
            by_hand(agent, [RING[agent]])[code], abs=1e-4
        )
        assert simulated.loc[agent].to_numpy() == pytest.approx(by_hand(agent, [RING[agent]]), abs=0.02)


def test_a_column_in_which_all_hear_all_changes_nothing():
    log = log_of(ALL)
    plain = hd.read_log(log.votes.drop(columns="heard"), protocol=log.protocol)
    named, unnamed = (known(each).what_if(add="hawk", draws=40) for each in (log, plain))
    assert named.changed.schedule.hears is None
    pd.testing.assert_frame_equal(named.summary(), unnamed.summary())


def test_silencing_those_who_heard_nobody_changes_nothing_and_a_newcomer_is_not_heard():
    fit = known(log_of(NOBODY))
    assert not fit.what_if(peers=False, draws=40).summary()[["change", "low", "high"]].to_numpy().any()
    added = second_votes(fit.what_if(add=hd.Agent("loud", fixed="Raise"), draws=40))
    pd.testing.assert_frame_equal(added.drop("loud"), second_votes(fit.what_if(draws=40)), atol=0.02)
    assert "openness" in fit.diagnostics.on_prior and "stubbornness" not in fit.diagnostics.on_prior


def test_a_debate_that_ended_at_once_goes_on_in_the_network_of_the_others():
    fit = known(log_of(RING, [AGREED, SPLIT], "unanimity"))
    (log,) = fit.what_if(stop="never", rounds=3, draws=40).logs()
    later = log.votes[log.votes["round"] > 0]
    assert len(later) == 12 and (later["heard"] == later["agent"].map(RING)).all()
    assert log.votes["heard"][log.votes["round"] == 0].isna().all()


def test_a_newcomer_joins_a_ring_and_a_removed_member_leaves_a_gap():
    fit = known(log_of(RING))
    (log,) = fit.what_if(add=hd.Agent("new", like="hawk1"), remove="dove1", draws=40).logs()
    heard = log.votes[log.votes["round"] == 1].set_index("agent")["heard"].to_dict()
    assert heard == {"centre1": "new", "hawk1": "centre1|new", "new": "centre1|hawk1"}


def test_silenced_members_are_logged_as_hearing_nobody():
    (log,) = known(log_of(ALL)).what_if(peers=False, draws=40).logs()
    assert log.votes["heard"].isna().all()


def test_a_backtest_takes_the_network_from_the_rerun():
    fit, rerun = known(log_of(RING)), log_of(NOBODY)
    rerun = hd.read_log(rerun.votes.iloc[[2, 1, 0, 5, 4, 3]], protocol=rerun.protocol)
    predicted = hd.backtest(fit, rerun, draws=40)["predicted"]
    alone = [by_hand(agent, []) for agent in LEANS]
    agreed = sum(np.prod([chances[z] for chances in alone]) for z in range(3))
    assert predicted.filter(like="votes").to_numpy() == pytest.approx(np.mean(alone, 0), abs=0.02)
    assert predicted["unanimous"] == pytest.approx(agreed, abs=0.03)


def test_results_count_each_members_latest_readable_vote():
    said = {"dove1": ["Lower", "Hold", None], "centre1": ["Hold"] * 3, "hawk1": ["Hold", None, None]}
    rows = [("m", r, agent, said[agent][r]) for r, agent in itertools.product(range(3), said)]
    log = hd.read_log(pd.DataFrame(rows, columns=["meeting", "round", "agent", "label"]))
    fit, script = known(log), {a: {("m", r): z for r, z in enumerate(votes)} for a, votes in said.items()}
    assert log.outcomes().loc["m", ["unanimous", "rounds"]].tolist() == [True, 3]
    summary = fit.what_if(script=script, stop="unanimity", draws=40).summary()
    assert summary.loc[["unanimous", "rounds"], "scenario"].tolist() == [1, 3], "the stop rule still waits"
    observed = hd.check(fit, draws=20)["observed"]
    assert observed[["unanimous", "rounds to agree", "switches"]].tolist() == [1, 2, 1]
    assert hd.backtest(fit, log, draws=20).loc[["unanimous", "votes Hold"], "observed"].tolist() == [1, 1]


def test_agreement_rises_in_a_real_log_that_loses_votes(shared):
    where = {"model": "qwen14b", "committee": "3plain"}
    log = hd.read_log(shared / "debates/adversary_debates/mmlu.csv", ordered=False, where=where)
    opening = hd.read_log(log, ordered=False, where={"round": 0})
    assert [each.outcomes()["unanimous"].sum() for each in (opening, log)] == [401, 459]
