"""Which model is fitted: the user's options, and the structure that they and the log give it."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self, get_args

import numpy as np

from beliefs.errors import HawkdoveError, unknown
from inference.model.pooling import contrasts
from inference.model.priors import UNORDERED_UNIT, Priors
from inference.model.terms import WEIGHTS, Structure

Model = Literal["full", "lemma2", "no-peers"]
Sharing = Literal["shared", "persona"]
Slopes = Literal["shared", "persona", "arm"]
MOST_STANCES = 100


@dataclass(frozen=True)
class Options:
    """Which model is fitted. See `inference.fit.fit`."""

    model: Model = "full"
    stances: int = 5
    emission: Sharing = "shared"
    slopes: Slopes = "shared"
    speaker_weights: bool = False
    drift: str | None = None
    priors: Priors = field(default_factory=Priors)
    without: tuple[str, ...] = ()
    """Weights to switch off, such as those that a saved fit is too old to have."""

    def __post_init__(self) -> None:
        for name, kind in {"model": Model, "emission": Sharing, "slopes": Slopes}.items():
            if getattr(self, name) not in get_args(kind):
                raise unknown(name, getattr(self, name), get_args(kind))
        if self.stances not in range(2, MOST_STANCES + 1):
            raise HawkdoveError(
                f"stances must be a whole number from 2 to {MOST_STANCES}, not {self.stances}."
            )
        if self.speaker_weights and self.model != "full":
            raise HawkdoveError("Only the full model has speaker weights.")
        object.__setattr__(self, "without", tuple(self.without))
        for name in self.without:
            if name not in (known := [weight.name for weight in WEIGHTS]):
                raise unknown("weight", name, known)


class Spec(NamedTuple):
    """All that fixes the model's compiled code, apart from the sizes of its arrays."""

    options: Options
    labels: int
    structure: Structure
    nodes: int = 0
    """The size of the quadrature grid in the collapsed form; 0 for the joint form."""

    def debated(self) -> Self:
        """With the weights that the log cannot inform as sampled sites too."""
        return self._replace(structure=self.structure.debated())

    @property
    def axes(self) -> np.ndarray:
        """``[direction, free]``: from the sampled coordinates to leans and evidence."""
        return np.ones((1, 1)) if self.structure.ordered else contrasts(self.labels)

    @property
    def unit(self) -> float:
        """What one unit of the priors on leans and evidence is worth."""
        return 1.0 if self.structure.ordered else UNORDERED_UNIT
