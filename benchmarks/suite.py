"""The real reruns that predictions are scored on, and the fits that predict them."""

import argparse
from collections.abc import Callable, Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any, NamedTuple

import pandas as pd

import hawkdove as hd
from hawkdove.logs import MORE_HAWKS

type Fitter = Callable[..., hd.Fit]

MODELS = ("gpt35", "llama8b", "qwen14b")
PLAIN, ADVERSARY = "3plain", "a0"


class Rerun(NamedTuple):
    """A committee that was really run again with a change."""

    set: str
    name: str
    group: str
    """What is left out together: the set, or one model of the only set of its kind."""
    fit: hd.Fit
    log: hd.Log
    told: dict[str, Any]
    """What `backtest` cannot see in the rerun's rows."""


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


def reruns(data: Path, fitted: Fitter, quizzes: tuple[str, ...] = ("mmlu", "truthfulqa")) -> Iterator[Rerun]:
    """Added hawks on two sets of cases, and an adversary on two quizzes."""
    for set_, logged, names in (
        ("close_calls", "five", MORE_HAWKS),
        ("fomc_personas", "seven", ["seven_plus_hawk"]),
    ):
        fit = fitted(logged, hd.example_log(logged))
        yield from (Rerun(set_, name, set_, fit, hd.example_log(name), {}) for name in names)
    for quiz in quizzes:
        votes = adversary_votes(data, quiz)
        for model, committees in votes.groupby("model")["committee"].unique().items():
            fit = fitted(f"{quiz}-{model}", quiz_log(votes, model=model, committee=PLAIN))
            for committee in sorted(set(committees) - {PLAIN}):
                log = quiz_log(votes, model=model, committee=committee)
                told = {"scripted": ADVERSARY, "opening": "fresh"}
                yield Rerun(quiz, f"{model} {committee}", model, fit, log, told)


def run_parts(description: str | None, *parts: Callable[[Path, Fitter], None]) -> None:
    """Run the parts that the command line names, or all. A fit that does not converge ends the run."""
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
        if not fit.diagnostics.ok:
            raise SystemExit(f"{name}: {fit.diagnostics.warning}")
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            fit.save(path)
        return fit

    for name in args.parts or by_name:
        by_name[name](args.data, fitted)
