"""Time every public function and command at a usual size and at ten times it.

Compiling is included, unless an earlier run has filled the cache.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from functools import cache, partial
from pathlib import Path

import matplotlib.pyplot as plt
import pandas as pd
import runner
import synthetic

import hawkdove as hd

type Jobs = Iterator[tuple[str, Callable[[], object]]]

HAWK = "strong hawk"
BRIEF = {"folds": 2, "draws": 100, "warmup": 80, "retries": 0}


def command(*words: object) -> Callable[[], object]:
    line = [sys.executable, "-m", "hawkdove", *map(str, words)]
    return partial(subprocess.run, line, check=True, capture_output=True)


def readers(votes: pd.DataFrame, evidence: pd.DataFrame, folder: Path) -> Jobs:
    writers = {
        "csv": partial(votes.to_csv, index=False),
        "jsonl": partial(votes.to_json, orient="records", lines=True),
        "parquet": votes.to_parquet,
        "xlsx": partial(votes.to_excel, index=False),
    }
    evidence.to_csv(folder / "evidence.csv", index=False)
    for kind, write in writers.items():
        write(folder / f"votes.{kind}")
        yield (
            f"read_log, {kind}",
            partial(hd.read_log, folder / f"votes.{kind}", evidence=folder / "evidence.csv"),
        )
    chats = [
        {
            "id": meeting,
            "agent_responses": [
                [{"role": "assistant", "content": f"My vote is {label}."} for label in said]
                for _, said in rows.groupby("agent")["label"]
            ],
        }
        for meeting, rows in votes.groupby("meeting")
    ]
    (folder / "chats.jsonl").write_text("\n".join(map(json.dumps, chats)))
    yield "read_transcripts", partial(hd.read_transcripts, folder / "chats.jsonl")


def fits(log: hd.Log, folder: Path) -> Jobs:
    fitted = cache(partial(hd.fit, log, progress=False))
    yield "fit", fitted
    fit, plot = fitted(), hd.plot
    for name in ("agents", "stances", "emission", "beliefs", "to_arviz"):
        yield name, getattr(fit, name)
    fit.save(folder / "fit.nc")
    yield "save", partial(fit.save, folder / "fit.nc")
    yield "load", partial(hd.load, folder / "fit.nc")
    scenario = fit.what_if(HAWK)
    yield "what_if", lambda: fit.what_if(HAWK).summary()
    yield "its votes and meetings", lambda: (scenario.votes(), scenario.meetings())
    yield "predict", lambda: fit.predict(log.evidence.reset_index()).meetings()
    tables = {
        "backtest": cache(partial(hd.backtest, fit, scenario.logs()[0])),
        "sweep": cache(partial(hd.sweep, fit, HAWK, 2)),
        **{name: cache(partial(getattr(hd, name), fit)) for name in ("influence", "check")},
    }
    for name, table in tables.items():
        yield name, table
        yield (
            f"plot.{name}",
            lambda name=name: getattr(plot, name)(tables[name]()).savefig(folder / "plot.png"),
        )
    yield "flip", partial(hd.flip, fit, log.meetings[0])
    for name in ("attribution", "behaviour", "contrast", "methods"):
        yield name, partial(getattr(hd, name), fit)
    yield "table of beliefs", partial(hd.table, fit.beliefs(), "latex")
    for name in ("leans", "stances", "emission", "debate", "attribution", "chains"):
        yield f"plot.{name}", lambda name=name: getattr(plot, name)(fit).savefig(folder / "plot.png")
    yield "plot.scenario", lambda: plot.scenario(scenario).savefig(folder / "plot.png")
    plt.close("all")
    yield "report", partial(hd.report, fit, folder / "report.html")
    yield "compare, briefly", partial(hd.compare, log, progress=False, **BRIEF)
    yield "calibrate, briefly", partial(hd.calibrate, log, 2, draws=100, warmup=80, retries=0, progress=False)


def commands(folder: Path) -> Jobs:
    saved, log = folder / "fit.nc", [folder / "votes.csv", "--evidence", folder / "evidence.csv"]
    yield "hawkdove --help", command("--help")
    yield "hawkdove demo", command("demo", "--out", folder)
    yield "hawkdove fit", command("fit", *log, "--out", saved)
    yield "hawkdove what-if", command("what-if", saved, "--add", HAWK)
    yield "hawkdove report", command("report", saved, "--out", folder / "report.html")
    yield "hawkdove compare, briefly", command("compare", saved, *(f"--{k}={v}" for k, v in BRIEF.items()))


def journals(calls: int, folder: Path) -> Jobs:
    path, size = folder / "run.jsonl", max(calls // runner.CALLS_EACH, 3)
    cases = runner.CASES.iloc[[0] * size].assign(
        case=[f"meeting {i}" for i in range(size)],
        truth=[("Lower", "Hold", "Raise")[i % 3] for i in range(size)],
    )
    with runner.serving(0) as url:
        run = cache(partial(hd.run, out=path, base_url=url, cases=cases, concurrency=32, progress=False))
        yield "dry_run", partial(hd.dry_run, base_url=url, cases=cases)
        yield "run", run
        run()
        yield "resuming a journal", run.__wrapped__
    yield "read_log, journal", partial(hd.read_log, path)
    scores = cache(partial(hd.score, path))
    yield "score", scores
    yield "plot.confusion", lambda: hd.plot.confusion(scores()).savefig(folder / "plot.png")
    yield "hawkdove score", command("score", path)


def timings(size: int, seed: int, only: list[str]) -> dict[str, float]:
    votes, evidence = synthetic.tables(size, seed)
    found = {}
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), hd.read_log(votes, evidence=evidence)
        for jobs in (
            readers(votes, evidence, folder),
            fits(log, folder),
            commands(folder),
            journals(size, folder),
        ):
            for title, job in jobs:
                if not only or any(text in title for text in only):
                    start = time.perf_counter()
                    job()
                    found[title] = time.perf_counter() - start
                    print(f"{size} {title}: {found[title]:.2f}", file=sys.stderr, flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--votes", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", nargs="+", default=[])
    args = parser.parse_args()
    plt.switch_backend("agg")
    table = pd.DataFrame(
        {size: timings(size, args.seed, args.only) for size in (args.votes, 10 * args.votes)}
    )
    print(table.assign(growth=table.iloc[:, 1] / table.iloc[:, 0]).to_markdown(floatfmt=".2f"))


if __name__ == "__main__":
    main()
