"""A million votes, the approximate method, the simulator's speed, and memory over many fits."""

import argparse
import sys
import tempfile
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import jax
import logs
import numpy as np
import pandas as pd
import psutil
import synthetic
from speed import timed

import hawkdove as hd
from inference.checks.refits import design_of
from inference.fit import options_for
from inference.sampling.driver import prepare

SHORT = ("--chains=2", "--draws=100", "--warmup=60", "--retries=0")


def gradient(folder: Path) -> pd.DataFrame:
    """The time of one gradient in each form of the likelihood."""
    rows = {}
    for size in (10**4, 10**5, 10**6):
        log = hd.read_log(**logs.reading(str(size), folder))
        design, row = design_of(log, options_for(log)), rows.setdefault(size, {})
        for form, collapse in {"collapsed": True, "joint": False}.items():
            with jax.enable_x64():
                target, metric = prepare(design, np.random.default_rng(0), collapse)
                seconds = min(timeit.repeat(lambda t=target, m=metric: t.energy(m.centre), number=10)) / 10
            row[f"{form}, ms"], row[f"{form}, ns a vote"] = 1e3 * seconds, 1e9 * seconds / size
    return pd.DataFrame(rows).T


def million(folder: Path) -> pd.DataFrame:
    """Each command on a million votes, as a process of its own with empty compile caches."""
    files, saved = logs.reading(str(10**6), folder), folder / "fit.nc"
    hawkdove, log = [sys.executable, "-m", "hawkdove"], [files["source"], "--evidence", files["evidence"]]
    commands = {
        "approximate fit": [
            *hawkdove,
            "fit",
            *log,
            "--method",
            "approximate",
            "--out",
            folder / "near.nc",
            "--quiet",
        ],
        "a short NUTS fit": [*hawkdove, "fit", *log, *SHORT, "--out", saved, "--quiet"],
        "beliefs": [sys.executable, "-c", f"import hawkdove; hawkdove.load({str(saved)!r}).beliefs()"],
        "what-if": [*hawkdove, "what-if", saved, "--add", "strong hawk"],
        "report": [*hawkdove, "report", saved, "--out", folder / "report.html"],
    }
    table = pd.DataFrame({name: timed(command, folder / name) for name, command in commands.items()}).T
    exact, near = hd.load(saved), hd.load(folder / "near.nc")
    print(exact.diagnostics, near.diagnostics, _apart(exact, near), sep="\n")
    return table


def _apart(exact: hd.Fit, near: hd.Fit) -> dict[str, float]:
    leans, ours = exact.draws.pooled("lean").astype(float), near.draws.pooled("lean").astype(float)
    gaps, widths = np.abs(ours.mean(0) - leans.mean(0)) / leans.std(0), ours.std(0) / leans.std(0)
    return {"largest gap in a lean, SD": gaps.max(), "smallest ratio of leans' SDs": widths.min()}


def approximate(folder: Path) -> pd.DataFrame:
    """The approximate method against a NUTS fit of the whole log with another seed."""
    rows = {}
    for name in ("bundled", "boe", "mmlu", "4000"):
        log = hd.read_log(**logs.reading(name, folder))
        near = hd.fit(log, method="approximate", progress=False)
        rows[name] = _apart(hd.fit(log, seed=1, progress=False), near) | {"check passed": near.diagnostics.ok}
        print(name, near.diagnostics.warning, file=sys.stderr)
    return pd.DataFrame(rows).T


def simulator(folder: Path) -> pd.DataFrame:
    """Votes a second, as seven seats times three rounds times the debates, each at its best batch size."""
    fit, rng = hd.fit(hd.read_log(**logs.reading("4000", folder)), progress=False), np.random.default_rng(0)
    scenario, cells = fit.what_if(opening="fresh"), len(synthetic.LEANS) * 3

    def rate(simulate: Callable[[], int]) -> float:
        debates = simulate()
        return cells * debates / min(timeit.repeat(simulate, number=1))

    rates = {
        "hawkdove": rate(lambda: sum(each.rounds.size for each in scenario.debates(400))),
        "NumPy": max(
            rate(
                lambda size=size: sum(
                    synthetic.debates(rng.normal(0, 0.7, size), rng).shape[1] for _ in range(20)
                )
            )
            for size in (300, 1000, 3000, 10_000)
        ),
    }
    return (
        pd.DataFrame({"million votes a second": rates})
        .div(1e6)
        .assign(ratio=rates["hawkdove"] / rates["NumPy"])
    )


def scenario(_: Path) -> pd.DataFrame:
    """A scenario's seconds beside its fit's, in one process."""
    marks = [time.perf_counter()]
    fit = hd.fit(hd.example_log(), progress=False)
    for persona in (None, "Strong Hawkish", "Strong Dovish"):
        if persona:
            fit.what_if(add=persona).summary()
        marks.append(time.perf_counter())
    seconds = pd.Series(np.diff(marks), ["fit", "first scenario", "second scenario"])
    return pd.DataFrame({"seconds": seconds, "share of the fit": seconds / seconds["fit"]})


def memory(_: Path) -> pd.DataFrame:
    """Resident memory and compilations over 100 short fits, each of another simulated log of 1,000 votes."""
    compiled, rows = [], {}
    jax.monitoring.register_event_duration_secs_listener(
        lambda event, _, **__: compiled.append(event.endswith("backend_compile_duration"))
    )
    for i in range(1, 101):
        votes, evidence = synthetic.tables(1000, seed=i)
        hd.fit(
            hd.read_log(votes, evidence=evidence), chains=2, draws=50, warmup=40, retries=0, progress=False
        )
        if i in (1, 2, 3, 5, 10, 25, 50, 75, 100):
            rows[i] = {"MB": psutil.Process().memory_info().rss / 1e6, "compilations so far": sum(compiled)}
    return pd.DataFrame(rows).T


def main() -> None:
    parts = {part.__name__: part for part in (scenario, memory, simulator, approximate, gradient, million)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts)
    for name in parser.parse_args().parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            print(f"\n{name}\n\n{parts[name](Path(folder)).to_markdown(floatfmt='.4g')}", flush=True)


if __name__ == "__main__":
    main()
