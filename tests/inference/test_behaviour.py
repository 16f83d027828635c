"""Behaviour and contrasts under known parameters, against plain loops; and on real logs."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
import oracle
import pandas as pd
import pytest

import hawkdove as hd
from inference.analysis.behaviour import denoised

LEANS = {"dove1": -0.4, "centre1": 0.0, "centre2": 0.0, "hawk1": 0.4}
COMMITTEE = oracle.Committee(LEANS, usual_peers=3, anchoring=0.3)
EVIDENCE = np.random.default_rng(0).normal(0, 0.6, 40)
FEW = {"draws": 20}


@pytest.fixture(scope="module")
def frame():
    return COMMITTEE.frame(EVIDENCE, 3, 0)


@pytest.fixture(scope="module")
def fit(frame):
    evidence = pd.DataFrame({"meeting": frame["meeting"].unique(), "inflation": 3 * EVIDENCE})
    return oracle.truth(hd.read_log(frame, evidence=evidence), COMMITTEE, EVIDENCE, 20)


def by_round(frame):
    """Each meeting's evidence and its rounds, as mappings from agent to code."""
    codes = frame.assign(z=frame["label"].map(oracle.LABELS.index))
    for u, (_, rows) in zip(EVIDENCE, codes.groupby("meeting"), strict=True):
        yield u, [dict(zip(votes["agent"], votes["z"], strict=True)) for _, votes in rows.groupby("round")]


def revisions(frame, committee=COMMITTEE):
    rows = []
    for u, rounds in by_round(frame):
        for last, now in pairwise(rounds):
            for agent, own in last.items():
                against = Counter(z for z in last.values() if z != own)
                kind = (
                    "majority" if max(against.values()) > 1 else "dissenter" if against.total() == 1 else None
                )
                stays = committee.chances(agent, u, last, 1, rounds[0][agent])[own]
                rows.append((f"switch_{kind}", agent, 1 - stays, now[agent] != own))
    return pd.DataFrame(rows, columns=["quantity", "agent", "estimate", "raw"]).query(
        "quantity != 'switch_None'"
    )


def test_switching_against_plain_loops(fit, frame):
    table, groups = hd.behaviour(fit, **FEW), revisions(frame).groupby(["quantity", "agent"])
    expected = groups.mean().assign(count=groups.size())
    assert table.loc[expected.index, expected.columns].to_numpy() == pytest.approx(
        expected.to_numpy(), abs=1e-5
    )
    unopposed = table.loc["switch_unopposed"]
    assert unopposed["never_observed"].all() and unopposed["estimate"].isna().all()
    centres = revisions(frame).query("agent.str.startswith('centre') and quantity == 'switch_dissenter'")
    by_persona = hd.behaviour(fit, "persona", **FEW)
    assert by_persona.loc[("switch_dissenter", "centre"), "estimate"] == pytest.approx(
        centres["estimate"].mean()
    )


def test_standard_situations_against_plain_loops(fit, frame):
    table = hd.behaviour(fit, situations="standard", **FEW)
    for kind, against in {"majority": 3, "dissenter": 1, "unopposed": 0}.items():
        chances = []
        for u, (opening, *later) in by_round(frame):
            own = opening["hawk1"]
            heard = [[z] * against + [own] * (3 - against) for z in range(3) if abs(z - own) == 1]
            stays = [
                (COMMITTEE.belief("hawk1", u, peers, own, True) @ COMMITTEE.emission)[own] for peers in heard
            ]
            chances += [1 - np.mean(stays)] * bool(later)
        assert table.loc[(f"switch_{kind}", "hawk1"), "estimate"] == pytest.approx(np.mean(chances), abs=1e-5)
    assert table.loc["switch_unopposed", "never_observed"].all()


def opening_vote(agent, shift=0.0):
    return np.mean([COMMITTEE.chances(agent, u + shift, {}, 0) @ np.arange(3) for u in EVIDENCE])


def test_gaps_and_responses_against_plain_loops(fit, frame):
    arm, agents = hd.behaviour(fit, "arm", **FEW).xs("all", level="arm"), hd.behaviour(fit, **FEW)
    rounds = [each for _, each in by_round(frame)]
    for name, moment in {"gap_before": 0, "gap_after": -1}.items():
        assert arm.loc[name, "raw"] == pytest.approx(
            np.mean([r[moment]["hawk1"] - r[moment]["dove1"] for r in rounds])
        )
    before = arm.loc["gap_before"]
    assert before["estimate"] == pytest.approx(opening_vote("hawk1") - opening_vote("dove1"), abs=0.01)
    assert before["high"] - before["low"] < 0.02, "known parameters leave no doubt, however few the repeats"
    reruns = [rounds[-1] for seed in range(40) for _, rounds in by_round(COMMITTEE.frame(EVIDENCE, 3, seed))]
    assert arm.loc["gap_after", "estimate"] == pytest.approx(
        np.mean([r["hawk1"] - r["dove1"] for r in reruns]), abs=0.04
    )
    others = np.mean([opening_vote(agent) for agent in LEANS if agent != "hawk1"])
    assert agents.loc[("gap_before", "hawk1"), "estimate"] == pytest.approx(
        opening_vote("hawk1") - others, abs=0.01
    )

    response = agents.loc[("response_inflation", "hawk1")]
    assert response["estimate"] == pytest.approx(
        opening_vote("hawk1", 0.25) - opening_vote("hawk1", -0.25), abs=1e-5
    )
    slope = np.polyfit(EVIDENCE / EVIDENCE.std(), [each[0]["hawk1"] for each in rounds], 1)[0]
    assert response["raw"] == pytest.approx(slope)


def test_a_count_that_the_fit_cannot_produce_is_pointed_out(fit):
    wrong = oracle.truth(fit.log, replace(COMMITTEE, stubbornness=9, adoption=0.0), EVIDENCE, 20)
    notes = ["\n".join(hd.behaviour(each, **FEW).attrs["notes"]) for each in (fit, wrong)]
    assert "does not reproduce" not in notes[0] and "switch_majority of hawk1" in notes[1]


def two_arms(other, confederate=False):
    """A fit in which the arm "b" follows another committee's adoption and leans."""
    frames = {"a": COMMITTEE.frame(EVIDENCE, 3, 0), "b": other.frame(EVIDENCE, 3, 1)}
    rows = pd.concat(
        each.assign(arm=arm, case=each["meeting"], meeting=arm + each["meeting"])
        for arm, each in frames.items()
    )
    if confederate:
        rows = rows.replace({"persona": {"dove": "Confederate"}})
    fit = oracle.truth(hd.read_log(rows), COMMITTEE, EVIDENCE, 20)
    terms = {
        name: values.repeat(2, -1) if values.shape[2:] == (1,) and name != "intercept" else values.copy()
        for name, values in fit.draws.terms.items()
    }
    terms["adoption"][..., 1], terms["lean"][..., 4:] = other.adoption, list(other.lean.values())
    return replace(fit, draws=fit.draws._replace(terms=terms)), frames


@pytest.mark.slow
@pytest.mark.filterwarnings("error::pandas.errors.PerformanceWarning")
def test_arms_are_compared_in_the_same_situations():
    same, _ = two_arms(COMMITTEE)
    table = hd.contrast(same, **FEW).xs(("b", "a"), level=["first", "second"])
    assert table.loc[["lean", "switch_majority", "switch_dissenter"], "difference"].abs().max() < 1e-6
    assert abs(hd.contrast(same, situations="own", **FEW).loc["switch_majority", "difference"].item()) > 1e-3

    other = replace(COMMITTEE, adoption=0.6, lean={name: lean / 2 + 0.1 for name, lean in LEANS.items()})
    fit, frames = two_arms(other)
    table = hd.contrast(fit, reference="b", **FEW).xs(("a", "b"), level=["first", "second"])
    a, b = (
        pd.concat(revisions(rows, committee) for rows in frames.values())
        .groupby("quantity")["estimate"]
        .mean()
        for committee in (COMMITTEE, other)
    )
    assert table.loc[a.index, "difference"].tolist() == pytest.approx((a - b).tolist(), abs=1e-5)
    assert table.loc["lean", ["difference", "p_positive"]].tolist() == pytest.approx([-0.1, 0])
    assert table.loc["gap_before", "p_positive"] == 1

    namesakes = hd.contrast(fit, "agent", reference="a", **FEW).loc["lean", "difference"]
    assert namesakes.to_dict() == pytest.approx(
        {(f"b: {x}", f"a: {x}"): other.lean[x] - LEANS[x] for x in LEANS}
    )


@pytest.mark.slow
def test_confederates_do_not_count_for_their_arm():
    fit, frames = two_arms(COMMITTEE, confederate=True)
    table, rows = hd.behaviour(fit, **FEW), revisions(frames["a"]).query("quantity == 'switch_majority'")
    assert table.loc[("switch_majority", "a"), "count"] == (rows["agent"] != "dove1").sum()
    assert "Left out: 'dove1'." in table.attrs["notes"]
    assert hd.behaviour(fit, exclude=[], **FEW).loc[("switch_majority", "a"), "count"] == len(rows)


def test_the_noise_of_simulating_is_taken_out_of_the_spread():
    signal, error, another = np.random.default_rng(0).normal(size=(3, 20_000, 1))
    assert denoised(signal + 2 * error, 2 * another).std() == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: hd.contrast(fit, "arm"), "only one arm"),
        (lambda fit: hd.contrast(fit, reference="hawk"), "Did you mean 'hawk1'"),
        (lambda fit: hd.contrast(fit.log), "takes a fit"),
        (lambda fit: hd.behaviour(fit, "model"), "Unknown grouping"),
        (lambda fit: hd.behaviour(fit, situations="all"), "Unknown situations"),
        (lambda fit: hd.behaviour(fit, hawks="hawk"), "needs by='arm'"),
        (lambda fit: hd.behaviour(fit, "arm", hawks="hawk", doves="hawk1"), "among both"),
        (lambda fit: hd.behaviour(fit, exclude="owl"), "Unknown agent or persona"),
        (lambda fit: hd.behaviour(fit, exclude=list(LEANS)), "Every member"),
        (lambda fit: hd.behaviour(fit, level=90), "fraction"),
    ],
)
def test_bad_input(fit, call, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        call(fit)


def test_the_bundled_neutral_seats_never_faced_a_majority(example_fit):
    table = hd.behaviour(example_fit, "persona", draws=100)
    majority = table.loc["switch_majority"]
    assert majority.index[majority["never_observed"]].tolist() == ["Neutral"]
    seen = majority.drop("Neutral")
    assert seen["raw"].between(seen["low"], seen["high"]).all()
    assert (
        not hd.contrast(example_fit, "persona", draws=100)
        .index.get_level_values(0)
        .str.contains("response")
        .any()
    )


@pytest.mark.slow
def test_a_fit_tells_a_different_arm_from_identical_ones(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from studies import one_study

    rows = one_study(seed=1000)
    identical, different = (rows[rows["arms"] == kind] for kind in ("identical", "different"))
    assert ((identical["low"] <= 0) & (identical["high"] >= 0)).mean() >= 0.7
    found = different.groupby("quantity")[["difference", "truth", "p_positive"]].mean()
    assert (found.loc[["lean", "switch_majority"], "p_positive"] > 0.95).all()
    assert found.loc["gap_before", "p_positive"] < 0.05
    assert found.loc["switch_majority", "difference"] == pytest.approx(
        found.loc["switch_majority", "truth"], abs=0.1
    )
