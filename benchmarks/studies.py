"""Check `behaviour`, `contrast` and drifting leans on simulated and public logs, and print Markdown.

Run as ``python benchmarks/studies.py [simulated] [models] [personas] [fomc] [--data DIR] [--fits DIR]``.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import binomtest
from suite import Fitter, adversary_votes, run_parts, show

import hawkdove as hd

RUNS, CASES, ROUNDS = 24, 30, 3
LEANS = np.array([-0.6, -0.3, 0.0, 0.3, 0.6])
RETHINKS = 0.15
HAWKS = ("George", "Lacker", "Hoenig", "Plosser")


@dataclass(frozen=True)
class Committee:
    """Five agents who follow a plain rule, not the fitted model's: copy a peer, think again, or stay."""

    shift: float = 0.0
    spread: float = 1.0
    copies: float = 0.25

    def debate(self, cases: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Votes ``[round, case, agent]``."""
        pull = cases[:, None] + self.shift + self.spread * LEANS

        def think() -> np.ndarray:
            return np.digitize(pull + rng.logistic(0, 0.2, pull.shape), [-0.5, 0.5])

        votes = [think()]
        for _ in range(ROUNDS - 1):
            peer = (np.arange(len(LEANS)) + rng.integers(1, len(LEANS), pull.shape)) % len(LEANS)
            luck, copied = rng.random(pull.shape), np.take_along_axis(votes[-1], peer, 1)
            votes.append(np.select([luck < self.copies, luck > 1 - RETHINKS], [copied, think()], votes[-1]))
        return np.array(votes)


ARMS = {"a": Committee(), "b": Committee(), "c": Committee(), "other": Committee(0.3, 0.5, 0.6)}


def simulate(cases: np.ndarray, rng: np.random.Generator) -> tuple[hd.Log, np.ndarray]:
    """A log of all arms, and its votes ``[arm, round, case, agent]``."""
    votes = np.array([arm.debate(cases, rng) for arm in ARMS.values()])
    levels = [ARMS, range(ROUNDS), range(len(cases)), [f"agent_{i}" for i in range(len(LEANS))]]
    rows = pd.MultiIndex.from_product(levels, names=["arm", "round", "case", "agent"]).to_frame(index=False)
    rows["meeting"], rows["persona"] = rows["arm"] + rows["case"].astype(str), rows["agent"]
    return hd.read_log(rows.assign(label=np.array(["Lower", "Hold", "Raise"])[votes.ravel()])), votes


def true_behaviour(arm: Committee, cases: np.ndarray, logged: np.ndarray) -> pd.Series:
    """What `contrast` estimates: gaps over many reruns, and switching in all arms' logged situations."""
    reruns = arm.debate(np.tile(cases, 2000), np.random.default_rng(0))
    gap = (reruns[..., -1] - reruns[..., 0]).mean(1)
    opening = (reruns[0, ..., None] == np.arange(3)).reshape(-1, len(cases), len(LEANS), 3).mean(0)
    own = logged[:, :-1, ..., None] == np.arange(3)
    against = own.sum(-2, keepdims=True) * ~own
    chance = arm.copies * against.sum(-1) / (len(LEANS) - 1) + RETHINKS * (opening * ~own).sum(-1)
    return pd.Series(
        {
            "switch_majority": chance[2 * against.max(-1) > len(LEANS) - 1].mean(),
            "switch_dissenter": chance[against.sum(-1) == 1].mean(),
            "switch_unopposed": chance[against.sum(-1) == 0].mean(),
            "gap_before": gap[0],
            "gap_after": gap[-1],
            "gap_change": gap[-1] - gap[0],
        }
    )


def one_study(seed: int) -> pd.DataFrame:
    """The contrasts of one simulated log, beside the truth."""
    rng = np.random.default_rng(seed)
    cases = rng.normal(0, 0.6, CASES)
    log, votes = simulate(cases, rng)
    fit = hd.fit(log, seed=seed, chains=2, draws=300, retries=0, progress=False)
    rows = hd.contrast(fit, hawks="agent_4", doves="agent_0", draws=200).reset_index()
    truth = true_behaviour(ARMS["other"], cases, votes) - true_behaviour(ARMS["a"], cases, votes)
    rows["arms"] = np.where(rows["first"] == "other", "different", "identical")
    rows["truth"] = rows["quantity"].map(truth).where(rows["arms"] == "different", 0.0)
    return rows.assign(run=seed, rhat=fit.diagnostics.max_rhat)


def simulated(_: Path, __: Fitter) -> None:
    """Three identical arms, and one that is more hawkish, less divided and quicker to copy."""
    rows = pd.concat(map(one_study, range(RUNS)), ignore_index=True)
    rows["held"] = rows["truth"].between(rows["low"], rows["high"]).astype(float).where(rows["truth"].notna())
    rows["above zero"], rows["below zero"] = rows["low"] > 0, rows["high"] < 0
    columns = ["truth", "difference", "held", "above zero", "below zero"]
    table = (
        rows.groupby(["arms", "quantity"], sort=False)[columns]
        .mean()
        .sort_index(level=0, sort_remaining=False)
    )
    runs = rows.groupby(["arms", "run"])["held"].mean().groupby("arms")
    table.attrs["notes"] = [
        *(f"{arms}: {held.mean():.3f} of all intervals held (se {held.sem():.3f})." for arms, held in runs),
        f"{RUNS} logs; the largest R-hat of a fit has the median {rows['rhat'].median():.3f}.",
    ]
    show("simulated arms", table)


def models(data: Path, fitted: Fitter) -> None:
    """Three LLMs' plain committees on the same MMLU questions, in one fit."""
    columns, where = {"case": "question", "arm": "model"}, {"committee": "3plain"}
    fit = fitted(
        "models", hd.read_log(adversary_votes(data, "mmlu"), ordered=False, columns=columns, where=where)
    )
    table = hd.behaviour(fit)
    counts = zip((table["raw"] * table["count"]).round().astype(int), table["count"], strict=True)
    table[["raw_low", "raw_high"]] = [binomtest(k, n).proportion_ci(0.9, "wilson") for k, n in counts]
    table.attrs["notes"].append(str(fit.diagnostics).splitlines()[0])
    show("switching of three LLMs", table.drop(columns="never_observed"))
    show("their contrasts", hd.contrast(fit).loc[["switch_majority", "switch_dissenter"]])


def personas(_: Path, fitted: Fitter) -> None:
    """The bundled log, whose Neutral seats never face a majority."""
    table = hd.behaviour(fitted("seven", hd.example_log()), "persona")
    show("personas facing a majority", table.loc["switch_majority"])


def fomc(data: Path, fitted: Fitter) -> None:
    """The FOMC's real dissents, with fixed leans and with drifting ones."""
    log = hd.fomc.load(data / "fomc").dissents()
    fit = fitted("dissents", log)
    table = fit.agents()[["votes", "lean", "lean_low", "lean_high", "p_hawkish"]].iloc[::-1]
    table["rank"], widths = range(1, len(table) + 1), table["lean_high"] - table["lean_low"]
    dissents = log.votes["label"].isin(["easier", "tighter"]).groupby(log.votes["agent"]).sum()
    table.attrs["notes"] = [
        str(fit.diagnostics).splitlines()[0],
        f"Median width of an interval: {widths[dissents == 0].median():.2f} for those who never dissent, "
        f"{widths[dissents >= 3].median():.2f} for those with three dissents or more.",
    ]
    show("FOMC hawks", table[table.index.str.contains("|".join(HAWKS))])

    fit = fitted("drift", log, drift="smooth")
    table = fit.drift()
    table.attrs["notes"].append(str(fit.diagnostics).splitlines()[0])
    show("Kocherlakota's drift", table[table.index.get_level_values("agent").str.contains("Kocherlakota")])


def main() -> None:
    run_parts(__doc__, simulated, models, personas, fomc)


if __name__ == "__main__":
    main()
