"""Results in plain words. Each sentence says only what its interval supports."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from beliefs.results import tails
from inference.counterfactual.endings import ACCURACIES

if TYPE_CHECKING:
    from inference.result import Fit

MOST_NAMES = 8
MOST_ARMS = 6
FEW_VOTES = 100
"""With fewer votes that follow peers' than this, their weight is mostly the prior's."""
_PARTS = {"persona": "lean", "evidence": "evidence", "own_vote": "own votes", "peers": "peers' votes"}


def count(number: int, noun: str) -> str:
    """Such as "1 vote" or "2,000 votes"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def series(names: Iterable[object], most: int = MOST_NAMES) -> str:
    """Such as "a, b and c", with a count for those past ``most``."""
    words = [str(name) for name in names]
    if len(words) > most:
        words = [*words[:most], f"{len(words) - most} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def _percent(share: float) -> str:
    return f"{100 * share:z.1f}".removesuffix(".0") + "%"


def _points(share: float) -> str:
    return f"{100 * share:+z.1f}".replace("-", "−")


def _hawks(agents: pd.DataFrame, level: float) -> str:
    doubt, sure = tails(level)
    placed = agents.dropna(subset="p_hawkish")
    if placed.empty:
        return "No two members with votes sat together, so there is nobody to compare."
    sides = {
        "hawkish": placed.index[placed["p_hawkish"] >= sure][::-1],
        "dovish": placed.index[placed["p_hawkish"] <= doubt],
    }
    said = [
        f"More {side} than their colleagues: {series(names)}." for side, names in sides.items() if len(names)
    ]
    if not said:
        return f"The votes set no member apart from its colleagues with a probability of {_percent(sure)}."
    rest = len(agents) - sum(map(len, sides.values()))
    said.append(f"Each has a probability of at least {_percent(sure)}.")
    return " ".join(said + [f"The votes leave the side of {count(rest, 'member')} open."] * bool(rest))


def _favourites(agents: pd.DataFrame, labels: Iterable[str]) -> str:
    keen = {label: agents.index[agents[f"lean_{label}_low"] > 0] for label in labels}
    said = [f"Leaning towards {label}: {series(names)}." for label, names in keen.items() if len(names)]
    return " ".join(said) or "No member leans clearly more than the others towards any label."


def leans(fit: "Fit", agents: pd.DataFrame, level: float) -> list[str]:
    """Who is a hawk, in each arm."""
    arms = list(agents.index.unique("arm")) if agents.index.nlevels > 1 else []
    parts = {f"Arm {arm}. ": agents.xs(arm) for arm in arms[:MOST_ARMS]} or {"": agents}
    said = [
        start + (_hawks(rows, level) if fit.log.ordered else _favourites(rows, fit.log.labels))
        for start, rows in parts.items()
    ]
    return said + [f"The table has {count(len(arms) - MOST_ARMS, 'more arm')}."] * (len(arms) > MOST_ARMS)


def debates(fit: "Fit", outcomes: pd.DataFrame, switches: pd.Series) -> list[str]:
    """What the log shows without any model."""
    agreed = f"{outcomes['unanimous'].sum():,} of {count(len(outcomes), 'meeting')} ended unanimous."
    if not fit.design.talks:
        return [agreed, "Nobody had heard another vote, so the log says nothing about who moves whom."]
    return [
        f"{agreed} Members changed their vote {count(switches.sum(), 'time')}, "
        f"at {count((switches > 0).sum(), 'meeting')}."
    ]


def moves(fit: "Fit", table: pd.DataFrame, untested: np.ndarray) -> list[str]:
    """What weighs most once the talking starts, among members whose response to peers the log tests."""
    if not fit.design.talks:
        return []
    if fit.design.options.model != "full":
        return [f"The {fit.design.options.model} model fixes the weight of peers, so that is not a finding."]
    tested = table[(fit.design.peers_heard[table.index] > 0) & ~untested]
    sizes = tested[list(_PARTS)].abs().mean().sort_values(ascending=False).loc[lambda size: size > 0]
    if sizes.empty:
        return ["Nobody faced an opposing majority, so how far peers move a member rests on the prior."]
    if len(tested) < FEW_VOTES:
        return [f"Only {count(len(tested), 'vote')} can test how far peers move a member: too few to say."]
    shares = series(f"{_PARTS[part]} {size / sizes.sum():.0%}" for part, size in sizes.items())
    whose = "members who faced an opposing majority" if untested.any() else "members"
    return [f"Once the talking starts, the pull on the beliefs of {whose} divides on average into {shares}."]


def effect(title: str, summary: pd.DataFrame) -> list[str]:
    """What a scenario changes."""

    def moved(name: str, what: str, of: str = "meetings") -> str:
        row = summary.loc[name]
        return (
            f"{what} would go from {_percent(row['baseline'])} to {_percent(row['scenario'])} of {of} "
            f"({_points(row['change'])} points; interval {_points(row['low'])} to {_points(row['high'])})."
        )

    said = []
    if "changed" in summary.index:
        size, low, high = map(_percent, summary.loc["changed", ["change", "low", "high"]])
        said.append(f"{size} of decisions would change (interval {low} to {high}).")
        if "head_count" in summary:
            said.append(
                f"Counting opening votes alone gives {_percent(summary.loc['changed', 'head_count'])}."
            )
    labels = summary.drop(["changed", "unanimous", "tied", "rounds", *ACCURACIES], errors="ignore")
    clear = labels["change"][(labels["low"] > 0) | (labels["high"] < 0)]
    for label in clear.index[clear.abs().rank(ascending=False, method="first") <= 3]:
        said.append(moved(label, f"The decision {label}"))
    if "unanimous" in summary.index:
        said.append(moved("unanimous", "Unanimity"))
    if "accuracy" in summary.index:
        said.append(moved("accuracy", "Right answers", "last votes"))
    return [" ".join([f"{title}:", *said])] * bool(said)


def predictions(table: pd.DataFrame, whose: str) -> list[str]:
    """How many observed values lie in their predicted intervals."""
    rows = table.dropna(subset=["observed", "low", "high"])
    held = rows["observed"].between(rows["low"] - 1e-9, rows["high"] + 1e-9)
    names = [" ".join(name) if isinstance(name, tuple) else name for name in rows.index[~held]]
    missed = f" Outside them: {series(names)}." if names else ""
    return [
        f"The predicted intervals hold {held.sum()} of {count(len(rows), 'statistic')} of {whose}.{missed}"
    ]


def scores(table: pd.DataFrame) -> list[str]:
    """The first arm's score against the real decisions."""
    row = table.iloc[0]
    span = "" if pd.isna(row["f1_low"]) else f" (interval {row['f1_low']:.2f} to {row['f1_high']:.2f})"
    return [
        f"Against the real decisions of {count(int(row['cases']), 'case')}, the arm {table.index[0]} "
        f"has a macro F1 of {row['f1']:.2f}{span}. The table sets it beside simple baselines."
    ]
