"""New members for a scenario."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

from beliefs.errors import HawkdoveError

type Script = str | int | Mapping[Any, str | int | None]
"""One label, or a mapping from meeting or ``(meeting, round)`` to a label, or to None for a missing vote."""


@dataclass(frozen=True)
class Agent:
    """A new member. With a name alone, it is a fresh draw from the committee as a whole."""

    name: str
    persona: str | None = None
    """Draw its lean, openness and stubbornness afresh from this persona of the log."""
    like: str | None = None
    """Copy them from this agent of the log."""
    lean: float | None = None
    """State its lean, on the scale of `Fit.agents`. The other traits come from ``persona`` or ``like``."""
    fixed: Script | None = None
    """Script its votes. Those that a mapping leaves out follow from ``persona``, ``like`` or ``lean``."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise HawkdoveError(f"A new agent needs a name, not {self.name!r}.")
        if self.persona is not None and self.like is not None:
            raise HawkdoveError(f"Give {self.name!r} a persona= or an agent to be like=, not both.")
        if self.lean is not None and not (isinstance(self.lean, Real) and math.isfinite(self.lean)):
            raise HawkdoveError(f"The lean of {self.name!r} must be a number, not {self.lean!r}.")

    @property
    def only_scripted(self) -> bool:
        """Whether it has a script and nothing else to go by."""
        return self.fixed is not None and self.persona is None and self.like is None and self.lean is None
