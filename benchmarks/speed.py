"""Effective draws per whole-process second: hawkdove against the same model in other tools.

Each fit is a process of its own, and they run one after another. PyMC needs its own environment:
``python -m venv /tmp/pymc && /tmp/pymc/bin/pip install pymc nutpie``, then ``--pymc /tmp/pymc/bin/python``.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
import pandas as pd
import synthetic
from arviz_stats.base import array_stats
from peers import prepared

import hawkdove as hd

PEERS = Path(__file__).parent / "peers"
SIZES = {"bundled": (4, 1000, 1000), "4000": (4, 500, 500), "100000": (2, 100, 100)}
"""The peers' chains, warm-up and draws. hawkdove always runs with its defaults."""


def timed(command: list[object], cache: Path, limit: float) -> dict[str, float] | None:
    """Run a process with its compile caches in this folder. None if it was stopped at the limit."""
    caches = {
        "JAX_COMPILATION_CACHE_DIR": str(cache / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "NUMBA_CACHE_DIR": str(cache / "numba"),
        "PYTENSOR_FLAGS": f"base_compiledir={cache / 'pytensor'}",
    }
    start = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], env=os.environ | caches)
    timer = threading.Timer(limit, process.kill)
    timer.start()
    _, status, usage = os.wait4(process.pid, 0)
    timer.cancel()
    if time.perf_counter() - start >= limit:
        return None
    if status:
        raise SystemExit(f"{command[1]} failed")
    return {
        "seconds": time.perf_counter() - start,
        "CPU s": usage.ru_utime + usage.ru_stime,
        "GB": usage.ru_maxrss / 1e6,
    }


def summary(path: Path) -> pd.DataFrame:
    """Per scalar term: its mean, that mean's Monte Carlo error, bulk ESS and R-hat, by ArviZ."""
    with np.load(path) as saved:
        terms = [saved[name].reshape(*saved[name].shape[:2], -1).astype(float) for name in prepared.TERMS]
    # hawkdove thins very many cases' evidence, whose ESS would only count the draws kept.
    rows, axes = [], {"chain_axis": 0, "draw_axis": 1}
    for name, draws in zip(prepared.TERMS, terms, strict=True):
        if name != "evidence" or draws.shape[2] <= 1000:
            figures = {kind: getattr(array_stats, kind)(draws, **axes) for kind in ("mcse", "ess", "rhat")}
            rows.append(pd.DataFrame({"mean": draws.mean((0, 1)), **figures}))
    return pd.concat(rows, ignore_index=True)


def race(name: str, folder: Path, pythons: dict[str, str], caches: list[str], limit: float) -> pd.DataFrame:
    """Fit one log with every tool."""
    example = hd.example_log()
    votes, evidence = (
        (example.votes, example.evidence.reset_index()) if name == "bundled" else synthetic.tables(int(name))
    )
    files = [folder / "votes.csv", folder / "evidence.csv"]
    votes.to_csv(files[0], index=False)
    evidence.to_csv(files[1], index=False)
    prepared.write(hd.read_log(files[0], evidence=files[1]), folder / "data.npz")
    out, rows, reference = folder / "draws.npz", {}, None
    commands = {"hawkdove": [sys.executable, PEERS / "ours.py", *files, out]}
    commands |= {
        tool: [python, PEERS / f"{tool}.py", folder / "data.npz", out, *SIZES[name]]
        for tool, python in pythons.items()
    }
    for tool, command in commands.items():
        for cache in caches:
            row = timed(command, folder / tool, limit)
            if row is None:
                # The most that it could have shown: every draw independent, and done the moment it was stopped.
                rows[tool, cache] = {"seconds": limit, "ESS/s": SIZES[name][0] * SIZES[name][2] / limit}
                continue
            terms = summary(out)
            reference = terms if reference is None else reference
            apart = (terms["mean"] - reference["mean"]) / np.hypot(terms["mcse"], reference["mcse"])
            with np.load(out) as saved:
                row |= {"steps": float(saved["steps"]), "divergences": int(saved["divergences"])}
            row |= {"R-hat": terms["rhat"].max(), "ESS": terms["ess"].min(), "largest z": apart.abs().max()}
            rows[tool, cache] = row | {"ESS/s": row["ESS"] / row["seconds"]}
            print(name, tool, cache, rows[tool, cache], file=sys.stderr)
    table = pd.DataFrame(rows).T.rename_axis(["tool", "cache"]).reset_index()
    ours = table[table["tool"] == "hawkdove"].set_index("cache")["ESS/s"]
    return table.assign(ratio=table["cache"].map(ours) / table["ESS/s"])


def scenario_cost() -> pd.DataFrame:
    """A scenario's seconds beside its fit's, in one process."""
    marks = [time.perf_counter()]
    fit = hd.fit(hd.example_log(), progress=False)
    for persona in (None, "Strong Hawkish", "Strong Dovish"):
        if persona:
            fit.what_if(add=persona).summary()
        marks.append(time.perf_counter())
    seconds = pd.Series(np.diff(marks), ["fit", "first scenario", "second scenario"])
    return pd.DataFrame({"seconds": seconds, "share of the fit": seconds / seconds["fit"]})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=[*SIZES, "scenario"])
    parser.add_argument("--pymc", metavar="PYTHON", help="an interpreter that has PyMC and nutpie")
    parser.add_argument("--limit", type=float, default=3600, help="stop a fit after so many seconds")
    parser.add_argument("--warm", action="store_true", help="fit again with the compile caches filled")
    args = parser.parse_args()
    pythons = {"plain_numpyro": sys.executable} | ({"nutpie_pymc": args.pymc} if args.pymc else {})
    for name in args.parts or [*SIZES, "scenario"]:
        if name == "scenario":
            print(f"\n{scenario_cost().to_markdown(floatfmt='.2f')}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            table = race(name, Path(folder), pythons, ["cold", "warm"] if args.warm else ["cold"], args.limit)
        print(f"\n{name}\n\n{table.to_markdown(index=False, floatfmt='.4g')}", flush=True)


if __name__ == "__main__":
    main()
