"""What members do: when they switch, how far apart they vote, and what they respond to."""

from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
import pandas as pd
from scipy.stats import binom

from beliefs.caveats import Said
from beliefs.errors import HawkdoveError, listing, unknown, whole
from beliefs.results import Table, noted, tails
from beliefs.rules import Stop
from inference.analysis.polarisation import camps, gaps
from inference.analysis.reactions import SWITCHES, Reactions, Situations
from inference.analysis.units import By, Measure, Names, Units
from inference.counterfactual.intervals import shrunk
from inference.result import Fit, require_fit

MISFIT = 0.001
"""A count this far into a tail of what the fit expects is pointed out."""
_SITUATIONS = {
    "own": "Switching is averaged over the situations that each met in the log.",
    "shared": "Switching is averaged over the situations that the same seat met in any arm.",
    "standard": "Switching is for standard situations: in each logged round 1, all peers, one or none vote "
    "for a neighbouring label. The log may seldom show these, and the intervals trust the model's shape.",
}
_SHARING = {"shared": "all members", "persona": "a persona's members in all arms", "arm": "an arm's members"}


@dataclass(frozen=True)
class Survey:
    """What `behaviour` and `contrast` are asked."""

    fit: Fit
    units: Units
    situations: Situations
    hawks: Names | None
    doves: Names | None
    stop: Stop | None
    seed: int
    draws: int

    def __post_init__(self) -> None:
        if self.situations not in get_args(Situations):
            raise unknown("situations", self.situations, get_args(Situations))
        whole(20, draws=self.draws)
        if (self.hawks is not None or self.doves is not None) and not (
            self.units.by == "arm" and self.fit.log.ordered
        ):
            raise HawkdoveError(
                "hawks= and doves= set an arm's gap, which needs by='arm' and ordered labels."
            )

    def measure(self, responses: bool) -> tuple[dict[str, Measure], list[Said]]:
        """Every quantity that the log has, and the notes on them."""
        fit, design = self.fit, self.fit.design
        reactions = Reactions(design, fit.draws.some(self.draws), self.units)
        found: dict[str, Any] = {}
        notes: list[Said] = [fit.diagnostics.warning, self.units.note]
        if design.talks:
            found |= reactions.switches(self.situations)
            notes.append(_SITUATIONS[self.situations])
        if design.talks and design.options.model != "full":
            notes.append(f"The {design.options.model} model fixes how members respond to peers: go by raw.")
        if fit.log.ordered:
            found |= self._gaps(notes)
        if fit.log.ordered and responses and (slopes := reactions.responses()):
            found |= slopes
            sharing = _SHARING[design.options.slopes]
            notes.append(
                f"A response is in labels per sd of the indicator. The fit's slopes are shared by {sharing}."
            )
        return found, notes

    def _gaps(self, notes: list[Said]) -> dict[str, Measure]:
        fit, sides, stop = self.fit, None, self.stop
        words = (
            f"A gap is the {self.units.by}'s mean vote less that of the others at its meetings, in labels."
        )
        if self.units.by == "arm":
            hawks, doves, words = camps(fit, self.units, self.hawks, self.doves)
            sides = hawks, doves
        notes.append(words)
        after = fit.log.protocol.rounds > 1
        if stop is None and fit.log.protocol.stop == "unknown":
            stop, after = "never", False
            notes.append("For the gap after the debate, name a stop rule to simulate with stop=.")
        scenario = fit.what_if(opening="fresh", seed=self.seed, stop=stop, draws=self.draws)
        return gaps(scenario, self.units, sides, after)


def denoised(draws: np.ndarray, noise: np.ndarray | None) -> np.ndarray:
    """Simulated draws, pulled together until the part of their spread that is ``noise`` is gone."""
    return draws if noise is None else shrunk(draws, (noise**2).mean(0))


def _misfits(found: dict[str, Measure], units: Units) -> str | None:
    """Name the raw counts of switches that the fit would hardly ever produce."""
    odd = []
    for name in filter(found.__contains__, SWITCHES):
        draws, count, raw, _ = found[name]
        seen, chance = np.round(raw * count), draws.clip(0, 1)
        tail = np.minimum(binom.cdf(seen, count, chance).mean(0), binom.sf(seen - 1, count, chance).mean(0))
        odd += [f"{name} of {unit}" for unit in units.index[tail < MISFIT]]
    return f"The fit does not reproduce the raw count, so go by that: {listing(odd)}." if odd else None


def behaviour(
    fit: Fit,
    by: By | None = None,
    *,
    situations: Situations = "own",
    hawks: Names | None = None,
    doves: Names | None = None,
    exclude: Names | None = None,
    stop: Stop | None = None,
    level: float = 0.9,
    seed: int = 0,
    draws: int = 400,
) -> Table:
    """Each agent's, persona's or arm's behaviour: an ``estimate`` beside the ``raw`` value and its ``count``.

    ``switch_majority`` is the chance of changing one's vote when most peers back one other label,
    ``switch_dissenter`` when just one of several differs, and ``switch_unopposed`` when none does. Ordered
    labels also have ``gap_before``, ``gap_after`` and ``gap_change``, and a ``response_`` to each indicator.

    Args:
        by: ``"agent"``, ``"persona"`` or ``"arm"``. By default arms if there are several, else agents.
        situations: Average switching over those that each met (``"own"``), that its seat met in any arm
            (``"shared"``), or over ``"standard"`` ones. Only the last estimates what was ``never_observed``.
        hawks: With ``doves``, the agents or personas between whom an arm's gap lies. By default the extremes.
        exclude: Agents or personas to leave out. By default a run's confederates.
        stop: The stop rule to simulate for the gap after debate, where the log's cannot be reproduced.
    """
    require_fit(fit, "behaviour")
    bounds, units = tails(level), Units.group(fit.design, by, exclude)
    found, notes = Survey(fit, units, situations, hawks, doves, stop, seed, draws).measure(responses=True)
    if not found:
        raise HawkdoveError("Unordered votes without a debate show none of these behaviours. See Fit.agents.")
    tables = {}
    for name, measure in found.items():
        low, high = np.quantile(denoised(measure.draws, measure.noise), bounds, axis=0)
        columns = {"estimate": measure.draws.mean(0), "low": low, "high": high, "raw": measure.raw}
        counts = {"count": measure.seen.round().astype(int), "never_observed": measure.seen == 0}
        tables[name] = pd.DataFrame(columns | counts, units.index)
    if situations == "own":
        notes.append(_misfits(found, units))
    return noted(pd.concat(tables, names=["quantity"]), notes)
