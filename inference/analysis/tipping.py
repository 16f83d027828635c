"""The smallest change that would have turned one meeting's decision."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from beliefs.caveats import InParts, Said, merged
from beliefs.committee import Agent
from beliefs.errors import HawkdoveError, unknown, whole
from beliefs.results import Table, noted, tails
from inference.analysis.sweeps import copies, shaped_like
from inference.caveats import BeyondRange
from inference.counterfactual.endings import differ
from inference.counterfactual.intervals import credible
from inference.counterfactual.intervention import MOST_ADDED
from inference.counterfactual.scenario import Scenario
from inference.counterfactual.schedule import Schedule, find_meetings
from inference.result import Fit, require_fit
from inference.workers import parallel_map

MOVES = 64
"""An indicator moves in steps of this fraction of its logged range."""
COLUMNS = ["change", "of", "size", "decision", "probability", "low", "high"]


class Path(NamedTuple):
    """Ever larger changes of one kind."""

    change: str
    sizes: Sequence[float]
    of: Callable[[int], str]
    scenario: Callable[[int], Scenario]
    """From a place in ``sizes``, as is ``of``."""


@dataclass(frozen=True)
class _Search:
    fit: Fit
    meeting: str
    options: dict[str, Any]

    def what_if(self, **change: Any) -> Scenario:
        return self.fit.what_if(meetings=[self.meeting], **change, **self.options)

    def additions(self, schedule: Schedule, most: int) -> Iterator[Path]:
        """More of each persona, and copies of each member who has none."""
        design = self.fit.design
        sitting = design.roster.members.iloc[design.pooling.member[schedule.role[schedule.agent >= 0]]]
        members = design.roster.members[design.roster.members["arm"] == sitting["arm"].iloc[0]]
        kinds: dict[str, str | Agent] = {name: name for name in members["persona"] if name}
        for name in sitting["agent"][sitting["persona"] == ""]:
            kinds[f"like {name}"] = Agent(f"like {name}", like=name)
        for name, kind in kinds.items():
            yield self._adding(name, kind, most)

    def _adding(self, name: str, kind: str | Agent, most: int) -> Path:
        largest = self.what_if(add=copies(kind, most))
        return Path(
            "add",
            range(1, most + 1),
            lambda _: name,
            lambda i: shaped_like(self.what_if(add=copies(kind, i + 1)), largest),
        )

    def removals(self, scenario: Scenario, decision: int) -> Iterator[Path]:
        """For each rival label, the members in the order in which they stand in its way."""
        schedule, log = scenario.baseline.schedule, self.fit.log
        seated = schedule.agent >= 0
        opening, names = schedule.opening[seated], np.array(schedule.names, object)[schedule.agent[seated]]
        leans = np.mean(scenario.baseline.lineup.traits.lean, 0)[:, schedule.role[seated]]
        orders: dict[tuple[str, ...], None] = {}
        for rival in np.setdiff1d(np.arange(len(log.labels)), decision):
            if log.ordered:
                side = np.sign(rival - decision)
                keys = side * leans[0], np.where(opening >= 0, side * opening, np.inf), opening == rival
            else:
                keys = leans[rival] - leans[decision], opening != decision, opening == rival
            orders[tuple(names[np.lexsort(keys)])] = None
        return (self._removing(order) for order in orders)

    def _removing(self, order: tuple[str, ...]) -> Path:
        return Path(
            "remove",
            range(1, len(order)),
            lambda i: ", ".join(order[: i + 1]),
            lambda i: self.what_if(remove=order[: i + 1]),
        )

    def moves(self) -> Iterator[Path]:
        """Each indicator down and up, by up to its logged range. An embedding's columns are left alone."""
        features, evidence = self.fit.design.features, self.fit.log.evidence
        if evidence is not None and "axes" not in features.arrays:
            for name in features.indicators:
                for side in (-1, 1):
                    yield self._moving(name, side * (evidence[name].max() - evidence[name].min()))

    def _moving(self, name: str, furthest: float) -> Path:
        sizes = (np.arange(1, MOVES + 1) * furthest / MOVES).tolist()
        return Path("move", sizes, lambda _: name, lambda i: self.what_if(shift={name: sizes[i]}))


def _decisions(scenario: Scenario) -> np.ndarray:
    """``[label, draw, repeat]``"""
    return np.stack([debates.decision[..., 0] for debates in scenario.debates(len(scenario.changed))], 1)


def _outcome(scenario: Scenario, logged: np.ndarray, level: float) -> dict[str, Any]:
    """The chance that the decision differs from the logged one, and what it would most likely be instead."""
    decisions, reference = _decisions(scenario), logged[:, None, None]
    flipped = differ(decisions, reference)
    sd = scenario._error_of(lambda debates: differ(debates.decision, reference).mean())
    low, high = credible(flipped.mean(1), flipped.var(1, ddof=1).mean() / flipped.shape[1], level, sd).clip(
        0, 1
    )
    decision = scenario.fit.log.labels[(decisions.mean((1, 2)) - logged).argmax()]
    chance, caveats = flipped.mean(dtype=float), [note.caveat for note in scenario.notes]
    return {"decision": decision, "probability": chance, "low": low, "high": high, "caveats": caveats}


def _smallest(path: Path, logged: np.ndarray, level: float, chance: float) -> dict[str, Any] | None:
    """Bisect, on the view that a larger change of one kind is no less likely to flip the meeting."""

    def flips(step: int) -> bool:
        return differ(_decisions(path.scenario(step)), logged[:, None, None]).mean(dtype=float) >= chance

    if not path.sizes or not flips(last := len(path.sizes) - 1):
        return None
    found = bisect_left(range(last), True, key=flips)
    outcome = _outcome(path.scenario(found), logged, level)
    return {"change": path.change, "of": path.of(found), "size": path.sizes[found], **outcome}


def flip(
    fit: Fit,
    meeting: object,
    *,
    probability: float = 0.5,
    most: int | None = None,
    level: float = 0.9,
    draws: int = 100,
    **options: Any,
) -> Table:
    """The smallest change of each kind that gives a meeting another decision with at least this probability.

    A row says to ``add`` so many ``of`` a persona, ``remove`` the members named, or ``move`` an indicator by
    ``size``. Changes of members come first, fewest on top; then moves, by their share of the logged range.

    Args:
        most: The most newcomers to try. By default, one more than the meeting has members.
        options: Passed to `Fit.what_if`, such as ``opening`` or ``seed``.
    """
    require_fit(fit, "flip")
    tails(level)
    if not 0 < probability < 1:
        raise HawkdoveError(f"probability is a fraction such as 0.5, not {probability}.")
    if (place := find_meetings(fit.log.meetings, [meeting])[0]) < 0:
        raise unknown("meeting", meeting, fit.log.meetings)
    search = _Search(fit, fit.log.meetings[place], options | {"draws": draws})
    logged, unchanged = fit.log.outcomes()[list(fit.log.labels)].to_numpy()[place], search.what_if()
    if not logged.any():
        raise HawkdoveError(f"The meeting {search.meeting!r} has no readable vote, so no decision to flip.")
    most = min(len(unchanged.baseline.schedule.agent) + 1, MOST_ADDED) if most is None else most
    whole(1, most=most)

    anyway = _outcome(unchanged, logged, level)
    decided = "/".join(np.array(fit.log.labels)[logged > 0])
    notes: list[Said] = [
        f"The logged decision is {decided}. With no change, {anyway['probability']:.0%} of reruns differ."
    ]
    if anyway["probability"] >= probability:
        nothing = {"change": "nothing", "of": "", "size": 0.0, **anyway}
        return noted(pd.DataFrame([nothing], columns=COLUMNS), [*anyway["caveats"], *notes])
    paths = [
        *search.additions(unchanged.baseline.schedule, most),
        *search.removals(unchanged, int(logged.argmax())),
        *search.moves(),
    ]
    ranked = []
    for path, row in zip(
        paths, parallel_map([partial(_smallest, p, logged, level, probability) for p in paths]), strict=True
    ):
        if row:
            rank = (True, row["size"] / path.sizes[-1]) if path.change == "move" else (False, row["size"])
            ranked.append(((*rank, -row["probability"]), row))
    rows = [row for _, row in sorted(ranked, key=lambda pair: pair[0])]
    notes.append(
        f"Kinds of change that are not listed stay under {probability:.0%}, with up to {most} newcomers, "
        "all members but one removed, or an indicator moved by its whole logged range."
    )
    if beyond := [row["of"] for row in rows if BeyondRange() in row["caveats"]]:
        notes.append(InParts(tuple(dict.fromkeys(beyond)), BeyondRange()))
    caveats = merged(each for row in (anyway, *rows) for each in row["caveats"] if each != BeyondRange())
    table = pd.DataFrame(rows, columns=COLUMNS).astype({"size": float}).drop_duplicates(ignore_index=True)
    return noted(table, [*caveats, *notes])
