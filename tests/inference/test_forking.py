"""Work in a process pool, after work in its parent, gives a result or an error and never hangs."""

import json
import multiprocessing
import subprocess
import sys
from pathlib import Path

import pytest

import hawkdove as hd

STORED = Path(__file__).parents[1] / "stored" / "fits" / "ordered.nc"
PATIENCE = 120
WORK = {
    "load": lambda fit: hd.load(STORED).agents(),
    "fit": lambda fit: hd.fit(fit.log, progress=False),
    "approximate": lambda fit: hd.fit(fit.log, method="approximate", progress=False),
    "stances": lambda fit: fit.stances(),
    "beliefs": lambda fit: fit.beliefs(),
    "what_if": lambda fit: fit.what_if(rounds=2, draws=20).summary(),
    "predict": lambda fit: fit.predict(
        fit.log.evidence.reset_index(), fit.log.meetings[0], draws=20
    ).meetings(),
    "idata": lambda fit: fit.idata,
    "sweep": lambda fit: hd.sweep(fit, hd.Agent("new", lean=0.5), 1, draws=20),
    "influence": lambda fit: hd.influence(fit, draws=20),
    "flip": lambda fit: hd.flip(fit, fit.log.meetings[0], draws=20),
    "attribution": hd.attribution,
    "behaviour": hd.behaviour,
    "check": hd.check,
    "compare": lambda fit: hd.compare(fit, folds=2, progress=False),
    "calibrate": lambda fit: hd.calibrate(fit, runs=2, progress=False),
}


def attempt(name):
    WORK[name](hd.load(STORED))
    return "a result"


def in_pool(method, names):
    found = {}
    with multiprocessing.get_context(method).Pool(1) as pool:
        for name in names:
            try:
                found[name] = pool.apply_async(attempt, [name]).get(PATIENCE)
            except hd.HawkdoveError as error:
                found[name] = str(error)
    return found


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.slow
def test_a_forked_pool_works_before_the_parent_has_and_names_the_way_out_afterwards():
    # A process of its own, in which JAX has not started.
    run = subprocess.run([sys.executable, __file__], capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    before, after, spawned = json.loads(run.stdout)
    assert before == spawned == {"stances": "a result"}
    assert after.pop("load") == "a result"
    assert {name: said for name, said in after.items() if "get_context('spawn')" not in said} == {}


if __name__ == "__main__":
    before = in_pool("fork", ["stances"])
    attempt("stances")
    print(json.dumps([before, in_pool("fork", WORK), in_pool("spawn", ["stances"])]))
