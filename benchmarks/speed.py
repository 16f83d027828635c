"""Effective draws per whole-process second: hawkdove against the same model in other tools.

Each fit is a process of its own, and they run one after another. docs/benchmarks.md says how to install the peers.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import logs
import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from peers import prepared

import hawkdove as hd

PEERS = Path(__file__).parent / "peers"
TOOLS = {"hawkdove": "ours", "Stan": "cmdstan", "nutpie": "nutpie_pymc", "NumPyro": "plain_numpyro"}
SIZES = dict.fromkeys(("bundled", "boe", "mmlu", "4000"), (2, 500, 1000)) | {"100000": (2, 100, 100)}
"""The peers' chains, warm-up and draws. hawkdove always runs with its defaults."""
SLOW = {("Stan", "bundled"): (2, 300, 400), ("Stan", "mmlu"): (2, 300, 400), ("Stan", "4000"): (2, 150, 150)}
FEW = (2, 1, 2)
COMPILING: dict[object, float] = {}


def timed(command: list[object], cache: Path, limit: float = 3600) -> dict[str, float] | None:
    """Run a process with its compile caches in this folder. None if it was stopped at the limit."""
    caches = {
        "JAX_COMPILATION_CACHE_DIR": str(cache / "jax"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "NUMBA_CACHE_DIR": str(cache / "numba"),
        "PYTENSOR_FLAGS": f"base_compiledir={cache / 'pytensor'}",
        "STAN_CACHE_DIR": str(cache / "stan"),
    }
    start, words = time.perf_counter(), ["timeout", str(limit), *map(str, command)]
    process = subprocess.Popen(words, env=os.environ | caches, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    if status and seconds < limit:
        raise SystemExit(f"{' '.join(words)} failed")
    return None if status else {"seconds": seconds, "GB": usage.ru_maxrss / 1e6}


def summary(path: Path) -> pd.DataFrame:
    """Per scalar term: its mean and sd, their Monte Carlo errors, bulk ESS and R-hat, by ArviZ."""
    frames, axes = {}, {"chain_axis": 0, "draw_axis": 1}
    with np.load(path) as saved:
        terms = {name: saved[name] for name in prepared.TERMS if name in saved and saved[name].size}
    for name, values in terms.items():
        draws = values.reshape(*values.shape[:2], -1).astype(float)
        # hawkdove thins very many cases' evidence, whose ESS would only count the draws kept.
        if draws.shape[2] <= 1000 and np.ptp(draws, (0, 1)).all():
            figures = {kind: getattr(array_stats, kind)(draws, **axes) for kind in ("mcse", "ess", "rhat")}
            figures |= {"sd": draws.std((0, 1)), "sd_mcse": array_stats.mcse(draws, method="sd", **axes)}
            frames[name] = pd.DataFrame({"mean": draws.mean((0, 1)), **figures})
    return pd.concat(frames)


def agreement(ours: pd.DataFrame, theirs: pd.DataFrame) -> dict[str, float]:
    """Differences of posterior means and sds in Monte Carlo errors: about 1 in the mean if both are right."""
    means = (theirs["mean"] - ours["mean"]) / np.hypot(theirs["mcse"], ours["mcse"])
    sds = (theirs["sd"] - ours["sd"]) / np.hypot(theirs["sd_mcse"], ours["sd_mcse"])
    z = pd.concat([means, sds]).dropna()
    return {"compared": len(z), "rms z": (z**2).mean() ** 0.5, "largest z": z.abs().max()}


def _our_command(reading: dict[str, object], out: Path) -> list[object]:
    return [sys.executable, PEERS / "ours.py", json.dumps(reading), out]


def _ours(reading: dict[str, object], out: Path, cache: Path) -> dict[str, float]:
    cold, warm = (timed(_our_command(reading, out), cache) for _ in range(2))
    assert cold and warm
    return {"cold": cold["seconds"], "warm": warm["seconds"], "GB": max(cold["GB"], warm["GB"])}


def _peer_command(tool: str, out: Path, args: argparse.Namespace) -> list[object]:
    python = sys.executable if tool == "NumPyro" else args.python
    return [python, PEERS / f"{TOOLS[tool]}.py", out.with_name("data.npz"), out]


def _peer(tool: str, name: str, out: Path, cache: Path, args: argparse.Namespace) -> dict[str, float] | None:
    """One full run. What compiling adds is the difference between a cold and a warm run of a few draws."""
    command = _peer_command(tool, out, args)
    key = tool if tool == "Stan" else (tool, name)  # one Stan program serves every log
    if key not in COMPILING:
        cold, warm = (timed([*command, *FEW], cache) for _ in range(2))
        assert cold and warm
        COMPILING[key] = cold["seconds"] - warm["seconds"]
    if not (run := timed([*command, *SLOW.get((tool, name), SIZES[name])], cache, args.limit[name])):
        return None
    # NumPyro compiles the number of draws into its program, so its full run is a cold one.
    again = COMPILING[key] * (tool == "NumPyro")
    warm_seconds = run["seconds"] - again
    return {"cold": warm_seconds + COMPILING[key], "warm": warm_seconds, "GB": run["GB"], "again": again}


def _prepare(name: str, folder: Path, args: argparse.Namespace) -> tuple[dict[str, object], Path]:
    """Write a log's files. Returns the arguments of `read_log`, and where each tool leaves its draws."""
    reading = logs.reading(name, folder, args.data)
    prepared.write(hd.read_log(**reading), folder / "data.npz")
    return reading, folder / "draws.npz"


def posteriors(name: str, folder: Path, args: argparse.Namespace) -> pd.DataFrame:
    """Fit one log once with every tool, and only compare the posteriors."""
    (reading, out), rows = _prepare(name, folder, args), {}
    timed(_our_command(reading, out), folder)
    ours = summary(out)
    for tool in args.peers:
        if not timed([*_peer_command(tool, out, args), *args.agreement], folder):
            raise SystemExit(f"{tool} did not finish")
        theirs = summary(out)
        rows[tool] = agreement(ours, theirs) | {"R-hat": theirs["rhat"].max(), "ESS": theirs["ess"].min()}
        print(name, tool, rows[tool], file=sys.stderr, flush=True)
    return pd.DataFrame(rows).T


def race(name: str, folder: Path, args: argparse.Namespace) -> pd.DataFrame:
    """Fit one log with every tool."""
    reading, out = _prepare(name, folder, args)
    rows, terms = {}, {}
    for tool in ["hawkdove", *args.peers]:
        cache = folder / (tool if tool == "Stan" else f"{tool}-{name}")
        row = _peer(tool, name, out, cache, args) if terms else _ours(reading, out, cache)
        if row is None:
            # The most that it could have shown: every draw independent, and done the moment it was stopped.
            least = args.limit[name] - COMPILING.get((tool, name), 0) * (tool == "NumPyro")
            rows[tool] = dict.fromkeys(("cold", "warm", "sampling"), least) | {
                "ESS": np.prod(SIZES[name][::2])
            }
            continue
        with np.load(out) as saved:
            row |= {key: float(saved[key]) for key in ("sampling", "steps", "divergences")}
        row["sampling"] -= row.pop("again", 0)
        found = terms[tool] = summary(out)
        rows[tool] = row | {"R-hat": found["rhat"].max(), "ESS": found["ess"].min()}
        rows[tool] |= agreement(terms["hawkdove"], found) if len(terms) > 1 else {}
        print(name, tool, rows[tool], file=sys.stderr, flush=True)
    table = pd.DataFrame(rows).T
    for clock in ("cold", "warm", "sampling"):
        rate = table["ESS"] / table[clock]
        table[f"{clock} ESS/s"], table[f"{clock} ratio"] = rate, rate["hawkdove"] / rate
    return table


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "logs", nargs="*", help=f"of {', '.join(SIZES)}; with --agreement, any number of votes"
    )
    parser.add_argument("--peers", nargs="*", choices=[*TOOLS][1:], default=[*TOOLS][1:])
    parser.add_argument("--python", default=sys.executable, help="one that has PyMC, nutpie and CmdStanPy")
    parser.add_argument("--data", type=Path, default=logs.DATA)
    parser.add_argument("--patience", type=float, default=75, help="a peer's seconds on 100,000 votes")
    parser.add_argument(
        "--agreement",
        nargs=3,
        type=int,
        metavar=("CHAINS", "WARMUP", "DRAWS"),
        help="time nothing, and compare the posteriors from peers' runs of this length",
    )
    args = parser.parse_args()
    if not args.agreement and not SIZES.keys() >= set(args.logs):
        parser.error(f"the timed logs are {', '.join(SIZES)}")
    args.limit = dict.fromkeys(SIZES, 900) | {"100000": args.patience}
    with tempfile.TemporaryDirectory() as folder:
        for name in args.logs or SIZES:
            table = (posteriors if args.agreement else race)(name, Path(folder), args)
            print(f"\n{name}\n\n{table.to_markdown(floatfmt='.4g')}", flush=True)


if __name__ == "__main__":
    main()
