"""The bundled log from fit to scenario, as a user meets it."""

import dataclasses

import arviz as az
import jax
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import hawkdove as hd
from inference.sampling.convergence import Convergence

PERSONAS = ["Strong Dovish", "Moderately Dovish", *["Neutral"] * 3, "Moderately Hawkish", "Strong Hawkish"]


def assert_sound(fit):
    assert fit.diagnostics.ok
    summary = az.summary(fit.idata, kind="diagnostics", round_to="none")
    assert summary["r_hat"].max() <= 1.01
    assert summary["ess_bulk"].min() >= 400
    assert not fit.idata["sample_stats"]["diverging"].any()
    assert list(fit.agents()["persona"]) == PERSONAS


def test_it_converges_with_the_personas_in_order(example_fit):
    assert_sound(example_fit)
    assert example_fit.agents()["lean"].sum() == pytest.approx(0, abs=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2, 3, 4])
def test_so_do_other_seeds(seed):
    assert_sound(hd.fit(hd.example_log(), seed=seed, progress=False))


def test_a_seed_repeats_whatever_personas_are_called_and_compiles_nothing_again(example_fit, caplog):
    log = hd.example_log()
    short = {"draws": 25, "warmup": 20, "retries": 0, "progress": False}
    renamed = log.votes.assign(persona=lambda votes: votes["persona"].str[::-1])
    with jax.log_compiles():
        fits = [hd.fit(log, **short), hd.fit(hd.read_log(renamed, evidence=log.evidence), **short)]
    assert not [record for record in caplog.records if "Compiling" in record.getMessage()]
    np.testing.assert_array_equal(*(fit.draws.terms["lean"] for fit in fits))
    assert not fits[0].diagnostics.ok


def test_an_added_hawks_intervals_hold_the_real_rerun(example_fit):
    real, logged = hd.example_log("seven_plus_hawk").outcomes(), example_fit.log.outcomes()
    assert real["unanimous"].sum() == 44
    assert real.iloc[:, :3].equals(logged.iloc[:, :3])
    summary = example_fit.what_if(add=["Strong Hawkish"]).summary()
    for quantity, value in {"changed": 0, "unanimous": 44 / 60}.items():
        assert summary.loc[quantity, "rerun_low"] <= value <= summary.loc[quantity, "rerun_high"]
    assert summary.loc["changed", "rerun_high"] < 0.1
    assert summary.loc["unanimous", "logged"] == pytest.approx(50 / 60)


@pytest.mark.parametrize("change", [{}, {"opening": "fresh"}, {"shift": {"inflation": 0}}, {"rounds": 3}])
def test_no_change_has_exactly_no_effect(example_fit, change):
    summary = example_fit.what_if(**change, draws=40).summary()
    assert not summary[["change", "low", "high"]].to_numpy().any()


def test_scenarios_repeat_and_agree_with_their_own_tables(example_fit):
    first, again = (example_fit.what_if(add=["Strong Hawkish"] * 3, draws=40) for _ in range(2))
    pd.testing.assert_frame_equal(first.summary(), again.summary())
    shares = first.meetings()["probability"].groupby("label", sort=False).mean()
    assert shares.to_numpy() == pytest.approx(first.summary()["scenario"].iloc[:3].to_numpy(), abs=1e-6)
    assert np.allclose(first.votes().groupby(["meeting", "round", "agent"])["probability"].sum(), 1)
    logs = first.logs(30)
    unanimous = np.mean([log.outcomes()["unanimous"].mean() for log in logs])
    assert unanimous == pytest.approx(first.summary().loc["unanimous", "scenario"], abs=0.05)
    read_again = hd.read_log(logs[0].votes, evidence=logs[0].evidence)
    assert read_again.digest == logs[0].digest
    assert (read_again.votes.groupby("agent")["persona"].first() == "Strong Hawkish").sum() == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"add": "Strong Hawk"}, "Did you mean 'Strong Hawkish'"),
        ({"remove": "nobody"}, "Unknown agent"),
        ({"add": hd.Agent("neutral_1")}, "already sits"),
        ({"add": hd.Agent("x", fixed="Cut")}, "Unknown label"),
        ({"add": hd.Agent("x", fixed={"2000-02-02": "Hold"})}, "no opening vote for '2000-05-16'"),
        ({"meetings": ["1999-01-01"]}, "Unknown meeting"),
        ({"meetings": []}, "no meetings"),
        ({"evidence": {"inflaton": 1}}, "Did you mean 'inflation'"),
        ({"evidence": {"inflation": "high"}}, "needs a number"),
        ({"rounds": 0}, "at least 1"),
        ({"decision": "chair"}, "needs a chair"),
        ({"chair": "nobody"}, "Unknown chair"),
        ({"opening": "new"}, "Unknown opening"),
        ({"remove": list(hd.example_log().votes["agent"].unique())}, "Nobody would be left"),
    ],
)
def test_a_bad_scenario_gets_one_clear_error(example_fit, change, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        example_fit.what_if(**change)


@pytest.mark.parametrize(
    "options",
    [
        {"model": "lemma3"},
        {"method": "vi"},
        {"stances": 1},
        {"draws": 0},
        {"seed": -1},
        {"drift": "era"},
        {"priors": {}},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(hd.HawkdoveError):
        hd.fit(hd.example_log(), **options)


def test_a_scenario_does_not_guess_the_stop_rule(example_fit):
    log = hd.read_log(example_fit.log, protocol=hd.Protocol(3, "unknown"))
    fit = dataclasses.replace(example_fit, design=dataclasses.replace(example_fit.design, log=log))
    with pytest.raises(hd.HawkdoveError, match="stop='unanimity' or stop='never'"):
        fit.what_if()
    assert fit.what_if(stop="never", draws=40).summary().loc["rounds", "scenario"] == 3


def test_stances_and_emission_run_from_dove_to_hawk(example_fit):
    positions = np.linspace(-1, 1, 5)
    stances = example_fit.stances()
    assert np.allclose(stances.sum(axis=1), 1)
    assert (np.diff(stances @ positions) > -0.01).all()
    high, low = (example_fit.stances(at={"previous_change_bp": move}) @ positions for move in (50, -50))
    assert (high > low + 0.2).all()
    assert list(example_fit.emission().idxmax(axis=1)) == ["Lower", "Hold", "Hold", "Hold", "Raise"]


def test_terms_that_the_log_never_tested_are_marked(example_fit):
    agents = example_fit.agents()
    assert set(agents.index[agents["on_prior"] == "openness"]) == {"neutral_1", "neutral_2", "neutral_3"}
    assert "crowding" in example_fit.diagnostics.on_prior


def test_every_table_of_an_unconverged_fit_says_so(example_fit):
    fit = dataclasses.replace(example_fit, convergence=Convergence(1.2, 30, 4, "lean"))
    scenario = fit.what_if(draws=40)
    results = [
        fit.agents(),
        fit.stances(),
        fit.emission(),
        fit.beliefs(),
        scenario,
        scenario.votes(),
        scenario.meetings(),
    ]
    for result in [*results, fit.agents().head(2)[["lean"]]]:
        assert "NOT CONVERGED" in repr(result)
        assert "NOT CONVERGED" in result._repr_html_()


def test_arviz_takes_the_pointwise_log_likelihood(example_fit):
    tree = example_fit.to_arviz(log_likelihood=True)
    assert {"prior", "posterior", "observed_data", "sample_stats"} <= set(tree.children)
    assert "log_likelihood" not in example_fit.idata.children
    chances = np.exp(tree["log_likelihood"]["votes"]).mean(["chain", "draw"])
    assert chances.to_numpy() == pytest.approx(example_fit.beliefs()["probability"].to_numpy(), abs=0.03)


def test_a_saved_fit_opens_whole(example_fit, tmp_path):
    example_fit.save(tmp_path / "fit.nc")
    loaded = hd.load(tmp_path / "fit.nc")
    assert (loaded.diagnostics, loaded.settings) == (example_fit.diagnostics, example_fit.settings)
    assert (loaded.log.protocol, loaded.design.options) == (
        example_fit.log.protocol,
        example_fit.design.options,
    )
    pd.testing.assert_frame_equal(loaded.log.votes, example_fit.log.votes)
    pd.testing.assert_frame_equal(loaded.log.evidence, example_fit.log.evidence)
    xr.testing.assert_equal(loaded.idata, example_fit.idata)
    summaries = (
        fit.what_if(add="Neutral", shift={"rate": 1}, draws=40).summary() for fit in (loaded, example_fit)
    )
    pd.testing.assert_frame_equal(*summaries)
    assert [path.name for path in tmp_path.iterdir()] == ["fit.nc"]


def test_other_files_are_refused(example_fit, tmp_path, monkeypatch):
    path = tmp_path / "fit.nc"
    monkeypatch.setattr("inference.storage.saved_fit.VERSION", 99)
    example_fit.save(path)
    monkeypatch.undo()
    with pytest.raises(hd.HawkdoveError, match="newer hawkdove"):
        hd.load(path)
    for content in (path.read_bytes()[:5000], b"meeting,agent\n"):
        path.write_bytes(content)
        with pytest.raises(hd.HawkdoveError, match="not a saved fit"):
            hd.load(path)


def test_a_fit_cannot_be_changed(example_fit):
    with pytest.raises(dataclasses.FrozenInstanceError):
        example_fit.draws = None
    with pytest.raises(ValueError, match="read-only"):
        example_fit.draws.terms["lean"][0] = 0
