"""Compiled code is reused, memory stays bounded, and work goes to a cluster."""

import os
import subprocess
import sys
from functools import partial
from importlib.resources import files

import jax
import joblib
import numpy as np
import oracle
import pandas as pd
import pytest

import hawkdove as hd
from inference.sampling.target import Target, energy

SHORT = {"chains": 2, "draws": 25, "warmup": 20, "retries": 0, "progress": False}


def test_a_log_with_fewer_meetings_compiles_nothing(example_fit, caplog):
    log = example_fit.log
    fewer = hd.read_log(log.votes[log.votes["meeting"].isin(log.meetings[4:])], evidence=log.evidence)
    with jax.log_compiles():
        hd.fit(fewer, **SHORT)
    assert [line for line in caplog.messages if "Compiling" in line] == []


def test_no_matrix_product_of_the_gradient_is_left_to_a_gpus_low_precision(example_fit):
    design = example_fit.design
    with jax.enable_x64():
        target = Target.of(design, design.kinds(by_case=False), 128)
        code = (
            jax.jit(partial(energy, target.spec, target.layout)).lower(target.data, target.origin).as_text()
        )
    products = [line for line in code.splitlines() if "stablehlo.dot_general" in line]
    assert products
    assert [line for line in products if "HIGHEST" not in line] == []


@pytest.mark.slow
def test_a_second_run_of_a_command_finds_all_its_code_compiled(tmp_path):
    seven = files("hawkdove") / "example" / "seven.csv"
    line = [sys.executable, "-m", "hawkdove", "what-if", seven, "--add=Neutral", "--draws=25", "--warmup=20"]
    settings = {k: v for k, v in os.environ.items() if not k.startswith("JAX_")} | {
        "XDG_CACHE_HOME": str(tmp_path)
    }
    kept = []
    for _ in range(2):
        subprocess.run([*line, "--retries=0"], env=settings, check=True, capture_output=True)
        kept.append(sorted(tmp_path.rglob("*-cache")))
    assert kept[0]
    assert kept[1] == kept[0]


LONG_TRAJECTORIES = """
import resource, jax, numpy as np, pandas as pd, hawkdove as hd
from inference.sampling import nuts
from inference.sampling import driver
from inference.checks.refits import design_of
from inference.model.options import Options

votes = hd.example_log().votes.drop(columns="case")
log = hd.read_log(pd.concat([votes.assign(meeting=votes["meeting"] + f" {i}") for i in range(60)]))
rng = np.random.default_rng(0)
with jax.enable_x64():
    target, metric = driver.prepare(design_of(log, Options()), rng)
    chains = [nuts.Chain(metric.scatter(own, 0.1), own, 1e-3) for own in rng.spawn(2)]
    sampler = nuts.Sampler.at(target, metric, chains, lambda: None)
    for depth in (2, 9):
        sampler.each(lambda chain: next(sampler.iterate(chain, depth)))
        print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6)
"""


@pytest.mark.slow
def test_memory_does_not_grow_with_a_trajectorys_length():
    result = subprocess.run(
        [sys.executable, "-c", LONG_TRAJECTORIES], capture_output=True, text=True, check=True
    )
    short, long = map(float, result.stdout.split())
    assert long < short + 0.4


@pytest.mark.slow
def test_sweeps_and_calibration_give_the_same_tables_on_a_dask_cluster():
    from distributed import Client

    committee, evidence = (
        oracle.Committee({"dove1": -0.3, "centre1": 0.0, "hawk1": 0.3}),
        np.linspace(-1, 1, 12),
    )
    fit = oracle.truth(hd.read_log(committee.frame(evidence, 2, seed=0)), committee, evidence, 20)
    hawk, brief = hd.Agent("new", like="hawk1"), SHORT | {"model": "lemma2"}
    asked = [
        lambda jobs: hd.sweep(fit, hawk, 2, draws=20),
        lambda jobs: hd.influence(fit, draws=20),
        lambda jobs: hd.flip(fit, fit.log.meetings[0], draws=20),
        lambda jobs: hd.calibrate(fit.log, 2, jobs=jobs, **brief),
    ]
    alone = [ask(1) for ask in asked]
    cluster = Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, joblib.parallel_config("dask"):
        done = [0]
        for ask, table in zip(asked, alone, strict=True):
            pd.testing.assert_frame_equal(ask(-1), table)
            done += cluster.run(lambda dask_worker: dask_worker.state.executed_count).values()
    assert (np.diff(done) >= 2).all()


def test_scenarios_on_other_numbers_of_meetings_share_compiled_code(example_fit, caplog):
    def ask(meetings):
        example_fit.what_if(meetings=example_fit.log.meetings[:meetings], draws=20).summary()

    ask(60)
    with jax.log_compiles():
        for meetings in (45, 23, 9):
            ask(meetings)
    assert [line for line in caplog.messages if "Compiling" in line] == []
