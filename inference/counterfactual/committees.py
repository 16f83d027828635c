"""The two sides of a counterfactual."""

from collections.abc import Sequence
from dataclasses import dataclass

from beliefs.committee import Agent
from inference.counterfactual.simulation import Simulation
from inference.posterior import Posterior


@dataclass(frozen=True, eq=False)
class Committees:
    """The logged committee and a changed one, simulated with the same draws and common random numbers."""

    fit: Posterior
    baseline: Simulation
    changed: Simulation
    newcomers: Sequence[Agent]
    donor: Posterior | None = None
    """The fit whose peer terms are borrowed."""
