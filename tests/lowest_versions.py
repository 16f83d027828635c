"""One pass through every dependency, which `.ci/lowest` takes with each of them at its floor."""

import pandas as pd
import pytest
from runs import cases
from scripted_server import ScriptedServer

import hawkdove as hd


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with ScriptedServer() as server:
        out = tmp_path_factory.mktemp("run") / "run.jsonl"
        return hd.run(cases=cases(6), rounds=2, base_url=server.url, out=out, progress=False)


@pytest.fixture(scope="module")
def fit(run):
    log = hd.read_log(run.path, evidence=cases(6)[["case", "inflation", "text"]])
    return hd.fit(log, chains=2, draws=40, warmup=40, retries=0, progress=False)


def test_a_run_is_read_and_scored(run):
    log = hd.read_log(run.path)
    assert (len(log.meetings), log.missing) == (6, 0)
    assert all(isinstance(table, pd.DataFrame) for table in hd.score(run.path, draws=100).values())


@pytest.mark.parametrize(("suffix", "writer"), [("csv", "csv"), ("parquet", "parquet"), ("xlsx", "excel")])
def test_a_table_is_read(run, tmp_path, suffix, writer):
    votes = hd.read_log(run.path).votes[["meeting", "round", "agent", "label"]]
    getattr(votes, f"to_{writer}")(tmp_path / f"votes.{suffix}", index=False)
    pd.testing.assert_frame_equal(hd.read_log(tmp_path / f"votes.{suffix}").votes[votes.columns], votes)


def test_a_fit_is_saved_loaded_and_reported(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    loaded = hd.load(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(loaded.agents(), fit.agents())
    scenario = loaded.what_if(add=[hd.Agent(f"hawk {i}", fixed="Raise") for i in range(8)], draws=20)
    assert scenario.summary().loc["Raise", "scenario"] > 0.9
    page = hd.report(loaded, tmp_path / "report.html", results={"Eight more hawks": scenario})
    assert "Eight more hawks" in page.read_text("utf-8")
    assert r"Zo\"e" in hd.table(loaded, "latex", caption="Zoë")


def test_arviz_takes_the_fit(fit):
    import arviz

    assert len(arviz.summary(fit.idata, var_names=["lean"])) == len(fit.agents())
    assert hd.plot.chains(fit).axes
