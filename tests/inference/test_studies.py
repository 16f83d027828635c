"""Whole studies, from a grid's file or the FOMC's tables to the table that goes into print."""

import random
import time

import pytest
from runs import cases, command
from scripted_server import ScriptedServer, fill

import hawkdove as hd

QUICK = {"chains": 2, "draws": 300, "retries": 0, "progress": False}


@pytest.mark.slow
def test_a_grid_survives_a_kill_and_its_contrasts_find_the_hawkish_model(tmp_path):
    def script(request):
        hawkish = request.body["model"] == "hawkish" and random.Random(request.prompt + "!").random() < 0.7
        return fill(request, justification="As the data suggest.", **{"label": "Raise"} if hawkish else {})

    journal, config = tmp_path / "run.jsonl", tmp_path / "grid.toml"
    cases(12).to_csv(tmp_path / "cases.csv", index=False)
    with ScriptedServer(script, latency=0.01) as server:
        config.write_text(f"""
            cases = "cases.csv"
            base_url = "{server.url}"
            members = ["Strong Hawkish", "Neutral", "Strong Dovish"]
            rounds = 2
            repeats = 2
            grid.models = ["plain", "hawkish"]
            grid.ablations = ["full", "placebo"]
        """)
        process = command(config, "--out", journal)
        while server.count < 100:
            assert process.poll() is None, process.communicate()
            time.sleep(0.002)
        process.kill()
        process.communicate()
        at_the_kill = server.count
        resumed = command(config, "--out", journal)
        assert resumed.communicate() and resumed.returncode == 0
        assert server.count > at_the_kill

    log = hd.read_log(journal)
    assert log.votes.groupby("arm")["meeting"].nunique().tolist() == [24] * 4
    fit = hd.fit(log, slopes="arm", **QUICK)
    table = hd.contrast(fit, reference="plain/full", draws=100).droplevel("second")
    assert (table.loc["lean", "low"][["hawkish/full", "hawkish/placebo"]] > 0).all()
    assert table.loc[("lean", "plain/placebo"), "difference"] < table.loc[("lean", "hawkish/full"), "low"]
    assert {"switch_majority", "gap_after", "response_inflation"} <= set(table.index.unique("quantity"))

    rerun = hd.read_log(journal, where={"arm": "hawkish/placebo"})
    assert hd.backtest(fit, rerun, draws=50).loc["Raise", "predicted"] > 0.6
    assert hd.backtest(fit, rerun, arm="plain/full", draws=50).loc["Raise", "predicted"] < 0.6


@pytest.mark.slow
def test_a_real_member_turns_from_hawk_to_dove_and_borrowed_peers_are_declared(shared, example_fit):
    log = hd.fomc.load(shared / "fomc").dissents("2010-01-01", "2014-12-31")
    fit = hd.fit(log, drift="smooth", **QUICK)
    leans = fit.drift()["lean"]
    (name,) = (name for name in leans.index.unique("agent") if "Kocherlakota" in name)
    assert leans[name, "2011"] > leans[name, "2014"]
    hawks = fit.agents().filter(regex="George|Lacker|Hoenig|Plosser", axis=0)
    assert len(hawks) == 4 and (hawks["p_hawkish"] > 0.9).all()
    scenario = fit.what_if(remove=name, rounds=2, peers_from=example_fit, draws=20)
    assert any("borrowed" in note for note in scenario.summary().attrs["notes"])
    assert hd.behaviour(fit, draws=20).index.unique("quantity").tolist() == ["gap_before"]
