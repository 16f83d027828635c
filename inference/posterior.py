"""A fit's data: what every question about it starts from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from beliefs.log import Log
from inference.diagnostics import Diagnostics, diagnose
from inference.model.design import Design
from inference.model.draws import Draws
from inference.sampling.convergence import Audit, Convergence


@dataclass(frozen=True, eq=False)
class Posterior:
    """Draws, with the design that they were fitted to and how well they mixed."""

    design: Design
    draws: Draws
    convergence: Convergence
    settings: Mapping[str, Any]
    """The seed, the sampler's settings, an approximation's audit and the packages' versions."""

    def __post_init__(self) -> None:
        for array in (*self.draws.terms.values(), self.draws.evidence, *self.draws.stats.values()):
            array.setflags(write=False)

    @property
    def log(self) -> Log:
        """The log that was fitted."""
        return self.design.log

    @cached_property
    def diagnostics(self) -> Diagnostics:
        """Whether the fit converged, which terms rest on the prior, and advice."""
        audit = Audit(**self.settings["audit"]) if "audit" in self.settings else None
        return diagnose(self.design, self.draws.terms, self.convergence, audit)
