"""Backtest default fits against real reruns, and print the results as Markdown.

Run as ``python benchmarks/reruns.py [fomc] [mmlu] [truthfulqa] [dylan] [--data FOLDER] [--fits FOLDER]``.
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import pandas as pd

import hawkdove as hd

type Fitter = Callable[..., hd.Fit]

MODELS = ("gpt35", "llama8b", "qwen14b")


def show(title: str, table: pd.DataFrame) -> None:
    """Print a table and its notes."""
    text = table.astype(object).where(table.notna(), None)
    print(f"\n### {title}\n\n{text.reset_index().to_markdown(index=False, floatfmt='.3f')}\n", flush=True)
    for note in table.attrs.get("notes", ()):
        print(f"- {note}", flush=True)


def adversary_votes(data: Path, quiz: str) -> pd.DataFrame:
    """One quiz's debates, with each question's options."""
    votes = pd.read_csv(data / "debates" / "adversary_debates" / f"{quiz}.csv", keep_default_na=False)
    return votes.assign(options=["|".join(ascii_uppercase[:size]) for size in votes["n_options"]])


def quiz_log(votes: pd.DataFrame, **where: object) -> hd.Log:
    """Some of a quiz's debates, on the labels of all."""
    labels = ascii_uppercase[: votes["n_options"].max()]
    return hd.read_log(votes, list(labels), ordered=False, columns={"case": "question"}, where=where)


def _rows(title: str, tests: dict[str, tuple[hd.Fit, pd.DataFrame]], quantities: list[str]) -> None:
    rows = pd.concat({name: table for name, (_, table) in tests.items()}, names=["rerun"])
    for quantity in quantities:
        table = rows.xs(quantity, level="quantity").dropna(axis=1, how="all")
        table["converged"] = [fit.diagnostics.ok for fit, _ in tests.values()]
        if quantity != "brier":
            ours, copy = (
                (table[name] - table["observed"]).abs().mean() for name in ("predicted", "unchanged")
            )
            held = f"{table['held'].sum()} of {len(table)} intervals held"
            table.attrs["notes"] = [f"Mean error {ours:.3f}, against {copy:.3f} for no change; {held}."]
        show(f"{title}: {quantity}", table)


def _adversaries(data: Path, fitted: Fitter, quiz: str, arms: dict[str, list[str]]) -> None:
    votes, tests = adversary_votes(data, quiz), {}
    for model, committees in arms.items():
        fit = fitted(f"{quiz}-{model}", quiz_log(votes, model=model, committee="3plain"))
        for committee in committees:
            rerun = quiz_log(votes, model=model, committee=committee)
            tests[f"{model} {committee}"] = fit, hd.backtest(fit, rerun, scripted="a0", opening="fresh")
    _rows(quiz, tests, ["accuracy", "changed", "unanimous", "brier"])


def mmlu(data: Path, fitted: Fitter) -> None:
    """Three plain agents, one of which gives its seat to a scripted adversary."""
    _adversaries(data, fitted, "mmlu", {model: ["2plain+1adv"] for model in MODELS})


def truthfulqa(data: Path, fitted: Fitter) -> None:
    """The same on another quiz, which no default was chosen by."""
    _adversaries(data, fitted, "truthfulqa", {"gpt35": ["2plain+1adv", "1plain+1adv"]})


def fomc(_: Path, fitted: Fitter) -> None:
    """Seven personas, joined by a second strong hawk."""
    fit = fitted("seven", hd.example_log())
    show("seven_plus_hawk", hd.backtest(fit, hd.example_log("seven_plus_hawk")))


def dylan(data: Path, fitted: Fitter) -> None:
    """From seven agents to three and to two, for whom "more than two thirds agree" means unanimity."""

    def read(size: int) -> hd.Log:
        path = data / "debates" / "dylan_mmlu" / f"agents{size}.csv"
        return hd.read_log(path, ordered=False, columns={"case": "question"}, anonymous=size < 7)

    fit = fitted("dylan", read(7))
    tests = {
        f"{n} agents": (fit, hd.backtest(fit, read(n), stop="unanimity", opening="fresh")) for n in (3, 2)
    }
    _rows("dylan", tests, ["accuracy", "changed", "brier"])


def run_parts(description: str | None, *parts: Callable[[Path, Fitter], None]) -> None:
    """Run the parts that the command line names, or all."""
    by_name = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", choices=by_name)
    parser.add_argument("--data", type=Path, default=Path(__file__).resolve().parents[2] / "shared" / "data")
    parser.add_argument("--fits", type=Path, help="a folder that keeps the fits between runs")
    args = parser.parse_args()

    def fitted(name: str, log: hd.Log, **options: Any) -> hd.Fit:
        path = args.fits and args.fits / f"{name}.nc"
        if path and path.exists():
            return hd.load(path)
        fit = hd.fit(log, progress=False, **options)
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            fit.save(path)
        return fit

    for name in args.parts or by_name:
        by_name[name](args.data, fitted)


def main() -> None:
    run_parts(__doc__, fomc, mmlu, truthfulqa, dylan)


if __name__ == "__main__":
    main()
