"""The priors that users can set: one for each term that declares a default."""

import math
from dataclasses import dataclass, field, fields, make_dataclass
from typing import Any

from beliefs.errors import HawkdoveError
from beliefs.rules import Array
from inference.model.terms import TERMS, Prior

UNORDERED_UNIT = 5.0
"""Unordered leans and evidence are log-odds. One unit of their priors is worth this many."""

_Fields: Any = make_dataclass(
    "_Fields",
    [(name, Prior, field(default=term.prior)) for name, term in TERMS.items() if term.prior],
    frozen=True,
)


@dataclass(frozen=True)
class Priors(_Fields):
    """Each field is a term's ``(median, sd)``. The prior is normal on the scale of the term's link.

    The slopes' sd is divided by the root of the number of features. The manual's page on the model lists the terms.
    """

    def __post_init__(self) -> None:
        for each in fields(self):
            given, (least, most) = getattr(self, each.name), TERMS[each.name].link.support
            try:
                median, sd = (float(number) for number in given)
            except (TypeError, ValueError):
                median = sd = math.nan
            if not (least < median < most and 0 < sd < math.inf):
                raise HawkdoveError(
                    f"The prior {each.name}={given!r} must be (median, sd), with a positive sd "
                    f"and a median that the term can take, such as {each.default}."
                )
            object.__setattr__(self, each.name, (median, sd))

    def of(self, term: str) -> Prior:
        """A term's median and sd. One without a prior of its own is relative, and centred on 1."""
        return getattr(self, term, (1.0, 0.0))

    def value(self, term: str, standard: Array, offset: Array = 0.0) -> Array:
        """The term at a standard normal number, moved by ``offset`` on its link's scale."""
        median, sd = self.of(term)
        return TERMS[term].link.value(median, sd * standard + offset)
