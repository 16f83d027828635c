"""A simulated Friedkin-Johnsen model's forecast of a rerun whose rounds are simultaneous.

Its rule is the one that `compare` scores. Members open as in a head count, and after fresh openings as they did in
any repeat of the case. Every vote is readable but a script's.
"""

from itertools import islice

import numpy as np
import pandas as pd

from beliefs.hearing import MISSING, one_hot
from beliefs.simulate import FREE
from inference.checks.backtest import Backtest, Forecast
from inference.checks.baselines import INNER_FOLDS, Clues, friedkin_johnsen
from inference.counterfactual import head_count
from inference.counterfactual.endings import Ending

REPEATS = 200
CASE_OPENINGS, CASE_LATER = 3, 4
"""Sources in `Clues.counts`. A rerun's later votes are not known, so the rule is fitted without them."""


def _best_setting(train: Clues, ordered: bool) -> int:
    def scores(held: np.ndarray) -> list[float]:
        test = train.only(held)
        chances = (odds * test.allowed for odds in friedkin_johnsen(train.only(~held), test, ordered))
        return [np.log((p[np.arange(len(p)), test.label] / p.sum(1)) + 1e-9).sum() for p in chances]

    folds = [scores(train.case % INNER_FOLDS == fold) for fold in range(INNER_FOLDS)]
    return int(np.sum(folds, 0).argmax())


def _draw(odds: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A label for each row of ``[..., label]``."""
    totals = odds.cumsum(-1)
    return (totals < rng.random((*totals.shape[:-1], 1)) * totals[..., -1:]).sum(-1)


def _opening_odds(test: Backtest) -> np.ndarray:
    """``[seat, meeting, label]``"""
    schedule = test.scenario.changed.schedule
    odds = np.moveaxis(head_count.opening_votes(test.scenario), 0, -1)
    if test.opening == "fresh":
        odds = np.einsum("sml,mn->snl", odds, schedule.case[:, None] == schedule.case)
    return odds + 1e-9 * schedule.allowed.T


def _debates(test: Backtest, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The latest votes, ``[repeat, seat, meeting]``, and the debates' lengths."""
    design, schedule = test.plan.fit.design, test.scenario.changed.schedule
    clues, labels, ordered = Clues.of(design), len(design.log.labels), design.log.ordered
    clues.counts[:, CASE_LATER] = 0
    train, first = clues.only(clues.round > 0), clues.only(clues.round == 0)
    setting, openings = _best_setting(train, ordered), np.zeros((len(design.regressors), labels))
    np.add.at(openings, (first.case, first.label), 1)

    def cast(round_: int, free: np.ndarray) -> np.ndarray:
        votes = np.where(schedule.script[round_] == FREE, free, schedule.script[round_])
        return np.where(schedule.agent >= 0, votes, MISSING)

    def marks(votes: np.ndarray) -> np.ndarray:
        return np.moveaxis(one_hot(votes, labels), 0, -1).astype(np.float32)

    odds = _opening_odds(test)
    opening = latest = cast(0, _draw(np.broadcast_to(odds, (REPEATS, *odds.shape)), rng))
    case, member = (
        np.broadcast_to(each, latest.shape).ravel()
        for each in (schedule.case, test.scenario.changed.lineup.twin[0][schedule.role])
    )
    allowed, rounds = design.log.allowed().T[case], np.ones((REPEATS, len(schedule.case)), int)
    for round_ in range(1, len(schedule.turn)):
        own = marks(latest)
        running = (own.any(1).sum(-1) > 1) | (schedule.protocol.stop == "never")
        sources = own, own.sum(1, keepdims=True) - own, marks(opening), openings[schedule.case], 0
        counts = np.stack(np.broadcast_arrays(*sources), -2).reshape(len(case), -1, labels)
        asked = Clues(0 * case, case, member, 0 * case + round_, allowed, counts, design.regressors[case])
        chances = next(islice(friedkin_johnsen(train, asked, ordered), setting, None)) * allowed
        votes = cast(round_, _draw(chances, rng).reshape(latest.shape))
        latest, rounds = np.where(running[:, None] & (votes >= 0), votes, latest), rounds + running
    return latest, rounds


def friedkin_johnsen_forecast(test: Backtest, seed: int = 0) -> Forecast:
    """From the fitted log alone, with the rerun's seats and scripts."""
    schedule = test.scenario.changed.schedule
    latest, rounds = _debates(test, np.random.default_rng(seed))
    votes = one_hot(latest, len(schedule.log.labels)).astype(float)
    endings: list[Ending] = [
        head_count.counted(schedule, votes[:, repeat])._replace(rounds=rounds[repeat])
        for repeat in range(REPEATS)
    ]
    return Forecast(
        pd.concat(map(test.quantities, endings), ignore_index=True),
        votes.mean(1)[:, test.seats["seat"], test.seats["column"]],
        np.mean([ending.unanimous for ending in endings], 0),
    )
