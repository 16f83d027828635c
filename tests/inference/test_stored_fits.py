"""Fits that the first release saved, beside the tables that it gave for them. `stored/fits/write.py` wrote both."""

import json
from dataclasses import asdict
from functools import cache
from pathlib import Path

import pandas as pd
import pytest

import hawkdove as hd

FOLDER = Path(__file__).parents[1] / "stored" / "fits"
NAMES = ["ordered", "unordered", "drift", "one_round", "by_persona", "approximate"]


@cache
def stored(name):
    return hd.load(FOLDER / f"{name}.nc")


def assert_as_first_given(fit, name):
    """Later releases may add columns, settings and fields."""
    then = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
    assert (fit.log.digest, list(fit.log.labels)) == (then["digest"], then["labels"])
    health = {key: getattr(fit.diagnostics, key) for key in then["diagnostics"]}
    facts = {"protocol": asdict(fit.log.protocol), "settings": dict(fit.settings), "diagnostics": health}
    for part, now in json.loads(json.dumps(facts)).items():
        assert {key: now[key] for key in then[part]} == then[part]
    for title, old in then["tables"].items():
        table = getattr(fit.log, title) if title in ("votes", "evidence") else getattr(fit, title)()
        flat = table.reset_index(drop=not any(table.index.names))[old["columns"]]
        now = pd.DataFrame(**json.loads(flat.to_json(orient="split", index=False)))
        pd.testing.assert_frame_equal(now, pd.DataFrame(**old), atol=1e-5, rtol=1e-5, obj=title)


@pytest.mark.parametrize("name", NAMES)
def test_a_stored_fit_opens_whole_and_survives_saving_again(name, tmp_path):
    assert_as_first_given(stored(name), name)
    path = tmp_path / "fit.nc"
    path.write_bytes((FOLDER / f"{name}.nc").read_bytes())
    hd.load(path).save(path)
    assert_as_first_given(hd.load(path), name)


@pytest.mark.parametrize(
    "name", [NAMES[0], *(pytest.param(name, marks=pytest.mark.slow) for name in NAMES[1:])]
)
def test_a_stored_fit_answers_a_what_if(name):
    fit = stored(name)
    first, *_, last = fit.log.labels[:3]
    bloc = [hd.Agent(f"newcomer {seat}", fixed=last) for seat in range(5)]
    summary = fit.what_if(add=bloc, draws=20).summary()
    assert summary.loc[last, "scenario"] > 0.9 > summary.loc[last, "baseline"]
    assert summary.loc[first, "change"] < 0
