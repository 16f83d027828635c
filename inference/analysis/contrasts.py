"""Differences between the arms, personas or agents of one fit."""

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, unknown
from beliefs.results import Table, noted, tails
from beliefs.rules import Stop
from inference.analysis.behaviour import Survey, denoised
from inference.analysis.reactions import RESPONSE, Situations
from inference.analysis.units import By, Measure, Names, Units, ratio, summing
from inference.result import Fit, require_fit

MOST_PAIRS = 10_000
_AT_ONCE = 1000


def _leans(fit: Fit, units: Units) -> dict[str, Measure]:
    """The mean lean of each unit's members that have a readable vote."""
    votes, leans = fit.design.roster.members["votes"].to_numpy(), fit.draws.pooled("lean")
    by_unit = summing(units.of, len(units), votes > 0)
    names = ["lean"] if fit.log.ordered else [f"lean_{label}" for label in fit.log.labels]
    return {
        name: Measure(
            ratio(leans[:, i] @ by_unit, by_unit.sum(0)), votes @ by_unit, np.full(len(units), np.nan)
        )
        for i, name in enumerate(names)
    }


def _names(units: Units) -> pd.Index:
    return pd.Index([": ".join(name) if isinstance(name, tuple) else name for name in units.index])


def _pairs(units: Units, reference: str | None) -> tuple[np.ndarray, np.ndarray]:
    """Each unit with those before it, or with the reference: within an arm, and namesakes across arms."""
    if len(units) < 2:
        raise HawkdoveError(
            f"The fit has only one {units.by}. Use another by=, or fit a log whose 'arm' column has several."
        )
    levels = units.index.to_frame().to_numpy().T
    same = np.array([codes[:, None] == codes for codes in (pd.factorize(level)[0] for level in levels)])
    chosen = (~same).sum(0) == 1
    if reference is None:
        chosen = np.tril(chosen)
    elif reference in _names(units):
        chosen = (_names(units) != reference)[:, None] & (_names(units) == reference)
    elif (named := levels == reference).any():
        level = named.any(1).argmax()
        chosen &= named[level] & ~same[level]
    else:
        raise unknown("reference", reference, dict.fromkeys(levels.ravel()))
    if not chosen.any():
        raise HawkdoveError(f"No {units.by} has another in its arm, or a namesake in another. Use by='arm'.")
    if chosen.sum() > MOST_PAIRS:
        raise HawkdoveError(
            f"These are {chosen.sum():,} pairs, and the limit is {MOST_PAIRS:,}. Name a reference=."
        )
    first, second = np.nonzero(chosen)
    return first, second


def _own_slopes(fit: Fit, units: Units, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Which pairs the fit lets respond differently to the evidence. Elsewhere, equality is no finding."""
    slopes, kept = fit.design.options.slopes, units.of >= 0
    if slopes == "shared" or (slopes, units.by) == ("persona", "arm"):
        return np.zeros(len(first), bool)
    owner = fit.design.roster.members[slopes][kept].groupby(units.of[kept]).first().to_numpy()
    return owner[first] != owner[second]


def _differences(
    measure: Measure, first: np.ndarray, second: np.ndarray, bounds: list[float]
) -> pd.DataFrame:
    noise = None if measure.noise is None else measure.noise[:, first] - measure.noise[:, second]
    apart, means = denoised(measure.draws[:, first] - measure.draws[:, second], noise), measure.draws.mean(0)
    low, high = np.quantile(apart, bounds, axis=0)
    return pd.DataFrame(
        {
            "difference": means[first] - means[second],
            "low": low,
            "high": high,
            "p_positive": ((np.sign(apart) + 1) / 2).mean(0),
            "raw": measure.raw[first] - measure.raw[second],
            "never_observed": (measure.seen[first] == 0) | (measure.seen[second] == 0),
        }
    )


def contrast(
    fit: Fit,
    by: By | None = None,
    *,
    reference: str | None = None,
    situations: Situations = "shared",
    hawks: Names | None = None,
    doves: Names | None = None,
    exclude: Names | None = None,
    stop: Stop | None = None,
    level: float = 0.9,
    seed: int = 0,
    draws: int = 400,
) -> Table:
    """The ``first`` less the ``second`` of each pair, in lean and in what `behaviour` measures.

    ``p_positive`` is the probability that the difference is positive. The arguments are `behaviour`'s, except
    that arms are compared in the same situations by default.

    Args:
        reference: The arm, persona or agent to compare the others with. By default, all pairs.
    """
    require_fit(fit, "contrast")
    bounds, units = tails(level), Units.group(fit.design, by, exclude)
    (first, second), names = _pairs(units, reference), _names(units)
    own_slopes = _own_slopes(fit, units, first, second)
    found, notes = Survey(fit, units, situations, hawks, doves, stop, seed, draws).measure(any(own_slopes))
    if fit.log.ordered and fit.design.features.indicators and not own_slopes.all():
        kind = "arm" if units.by == "arm" else "persona"
        notes.append(f"Responses are not compared where the fit shares the slopes. See fit(slopes={kind!r}).")
    index = pd.MultiIndex([names, names], [first, second], names=["first", "second"])
    parts, tables = np.array_split(np.arange(len(first)), len(first) // _AT_ONCE + 1), {}
    for name, measure in (_leans(fit, units) | found).items():
        table = pd.concat(_differences(measure, first[part], second[part], bounds) for part in parts)
        tables[name] = table.set_axis(index)[own_slopes | (not name.startswith(RESPONSE))]
    return noted(pd.concat(tables, names=["quantity"]), notes)
