"""Whole fits of simulated logs with known answers, and of real committees."""

from dataclasses import replace
from functools import partial

import numpy as np
import oracle
import pandas as pd
import pytest

import hawkdove as hd
from inference.fit import fit_design
from inference.sampling.driver import Effort, sample

LEANS = {"dove1": -0.45, "dove2": -0.35, "centre1": 0.0, "hawk1": 0.35, "hawk2": 0.45}
SUGGESTIBLE = oracle.Committee(
    LEANS, openness=0.5, stubbornness=0.2, g=0.5, adoption=0.25, crowding=0.5, usual_peers=4
)
QUICK = {"draws": 300, "warmup": 100, "chains": 2, "retries": 0, "progress": False}


@pytest.fixture(scope="module")
def simulated():
    rng = np.random.default_rng(1)
    x = rng.normal(size=1600)
    u = 0.5 * x + rng.normal(0, 0.5, 1600)
    frame = SUGGESTIBLE.frame(u, 3, seed=2)
    log = hd.read_log(frame, evidence=pd.DataFrame({"meeting": frame["meeting"].unique(), "x": x}))
    return hd.fit(log, **QUICK), u


@pytest.mark.slow
def test_known_parameters_are_recovered(simulated):
    fit, u = simulated
    known = {
        "lean": list(LEANS.values()),
        "openness": 0.5,
        "stubbornness": 0.2,
        "adoption": 0.25,
        "precision": 10,
    }
    for name, value in (known | {"evidence_weight": 0.5, "slopes": 0.5, "case_spread": 0.5}).items():
        draws = fit.draws.pooled(name)
        assert (np.abs(draws.mean(0) - value) < 3 * draws.std(0)).all(), name
    assert fit.draws.pooled("lean").std(0).max() < 0.05
    low, high = np.quantile(fit.draws.evidence, [0.05, 0.95], axis=(0, 1))[:, 0]
    assert 0.85 < np.mean((low < u) & (u < high)) < 0.95


@pytest.mark.slow
def test_a_hawk_who_flips_a_suggestible_committee_is_seen_to(simulated):
    fit, u = simulated
    raises = []
    for committee in (SUGGESTIBLE, replace(SUGGESTIBLE, lean=LEANS | {"hawk3": 0.4, "hawk4": 0.4})):
        rng = np.random.default_rng(3)
        endings = [list(committee.debate(each, 3, rng))[-1] for each in np.repeat(u, 3)]
        raises.append(np.mean([oracle.decision(list(votes.values())) == 2 for votes in endings]))
    effect = fit.what_if(add=["hawk", "hawk"], opening="fresh").summary().loc["Raise"]
    assert raises[1] - raises[0] > 0.03
    assert effect["low"] > 0
    assert effect["change"] == pytest.approx(raises[1] - raises[0], abs=0.02)


@pytest.mark.slow
def test_sampling_the_evidence_and_integrating_it_out_give_one_posterior(example_fit):
    joint = fit_design(
        example_fit.design, Effort(4, 600, 160, 0), seed=0, draw=partial(sample, collapse=False)
    )
    assert example_fit.settings["nodes"] > joint.settings["nodes"] == 0
    ours, theirs = example_fit.draws.some(4000), joint.draws.some(4000)
    for name in ours:
        assert (np.abs(ours[name].mean(0) - theirs[name].mean(0)) < 0.25 * ours[name].std(0)).all(), name


@pytest.mark.slow
def test_the_bank_of_englands_hawks_stand_above_its_doves(shared):
    folder = shared / "committees" / "boe_mpc"
    fit = hd.fit(hd.read_log(folder / "votes.csv"), progress=False)
    agents = fit.agents()
    groups = agents.join(pd.read_csv(folder / "hawk_dove_groups.csv", index_col="agent")).drop("Adam Posen")
    assert fit.diagnostics.ok
    assert groups.query("group == 'hawk'")["lean"].min() > groups.query("group == 'dove'")["lean"].max()
    assert agents.filter(regex="openness|stubbornness").isna().all(axis=None)
    assert "openness" in fit.diagnostics.on_prior
    assert "openness" not in fit.idata["posterior"]
    head_count = fit.what_if(remove="Mervyn King")
    assert "head count" in repr(head_count)
    votes = fit.log.votes.query("agent != 'Mervyn King'")
    counted = hd.read_log(votes).outcomes().mean()
    assert head_count.summary().loc[counted.index, "scenario"].to_numpy() == pytest.approx(counted.to_numpy())
    assert "rests on the prior alone" in repr(fit.what_if(rounds=2, draws=40))


@pytest.mark.slow
def test_the_neutral_debater_lies_between_the_parties(shared):
    path = shared / "debates" / "partisan_debates" / "partisan.csv"
    fit = hd.fit(hd.read_log(path, labels=range(1, 8), turns=True), progress=False)
    assert fit.diagnostics.ok
    assert list(fit.agents().index) == ["republican", "neutral", "democrat"]


def quiz(seed):
    """Anonymous seats answer repeated questions of three or four options, then mostly copy a peer."""
    rng, rows = np.random.default_rng(seed), []
    for question in range(60):
        size = 3 + question % 2
        chances = rng.dirichlet(np.ones(size))
        for repeat in range(3):
            first = rng.choice(size, 4, p=chances)
            copied = [rng.choice(np.delete(first, i)) for i in range(4)]
            second = np.where(rng.random(4) < 0.7, copied, rng.choice(size, 4, p=chances))
            for round_, votes in enumerate([first, second]):
                rows += [
                    (f"{question}/{repeat}", round_, f"seat{i}", "ABCD"[z], question, size)
                    for i, z in enumerate(votes)
                ]
    return pd.DataFrame(rows, columns=["meeting", "round", "agent", "label", "case", "options"])


@pytest.mark.slow
def test_unordered_labels_with_anonymous_seats_and_limited_options(tmp_path):
    fit = hd.fit(hd.read_log(quiz(0), ordered=False, anonymous=True), **QUICK)
    fit.save(tmp_path / "quiz.nc")
    fit = hd.load(tmp_path / "quiz.nc")
    assert list(fit.agents().index) == ["anyone"]
    assert fit.draws.pooled("adoption").mean() == pytest.approx(0.7, abs=0.15)
    assert np.allclose(fit.stances().sum(axis=1), 1)
    votes = fit.what_if(add=hd.Agent("new"), remove="seat0", opening="fresh").votes()
    of_three = votes["meeting"].str.split("/").str[0].astype(int) % 2 == 0
    assert not votes.loc[of_three & (votes["label"] == "D"), "probability"].any()
    assert votes.loc[~of_three & (votes["label"] == "D"), "probability"].mean() > 0.1


@pytest.mark.slow
def test_slopes_and_emissions_per_persona_and_speaker_weights(tmp_path):
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    frames = [
        oracle.Committee({f"{name}{i}": 0.0 for i in range(3)}).frame(slope * x, 1, seed)
        for seed, (name, slope) in enumerate({"alert": 0.9, "calm": 0.3}.items())
    ]
    frame = pd.concat(frames)
    frame = pd.concat([frame, frame.assign(round=1)])
    words = np.where(x > 0, "prices rose", "prices fell")
    log = hd.read_log(
        frame, evidence=pd.DataFrame({"meeting": frames[0]["meeting"].unique(), "x": x, "note": words})
    )
    hd.fit(log, emission="persona", slopes="persona", speaker_weights=True, **QUICK).save(tmp_path / "fit.nc")
    fit = hd.load(tmp_path / "fit.nc")
    offsets = fit.idata["posterior"]["slope_offsets"].sel(feature="x")
    assert (offsets.sel(agent="alert0") > offsets.sel(agent="calm0")).mean() > 0.95
    assert fit.emission().shape == (10, 3)
    assert fit.agents()["speaker_weight"].between(0.5, 2).all()
    hawkish = fit.stances(at={"x": 1.5})["strong_hawk"]
    assert hawkish["alert0"] > hawkish["calm0"] + 0.2
    assert fit.what_if(add="alert", shift={"x": 1}).summary().loc["Raise", "low"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("model", "weight"), [("lemma2", 1), ("no-peers", 0)])
def test_the_simpler_models_fix_their_peer_terms(model, weight):
    fit = hd.fit(hd.example_log(), model, **QUICK)
    agents = fit.agents()
    assert (agents[["openness", "stubbornness"]] == weight).all(axis=None)
    assert "not findings" in repr(agents)
    assert (agents.index[0], agents.index[-1]) == ("strong_dove", "strong_hawk")
