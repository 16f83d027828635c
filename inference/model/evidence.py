"""The log's evidence with some indicators changed."""

import math
from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from beliefs.errors import HawkdoveError, unknown
from inference.model.design import Design


def with_values(
    design: Design, values: Mapping[str, object], shifts: Mapping[str, float] | None = None
) -> pd.DataFrame | None:
    """The log's evidence, with columns set to ``values`` and moved by ``shifts``."""
    evidence, features = design.log.evidence, design.features
    if not isinstance(values, Mapping) or not isinstance(shifts, Mapping | None):
        raise HawkdoveError(
            "Give the evidence as a mapping from indicator to number, such as {'inflation': 5}."
        )
    changes = [(name, value, False) for name, value in values.items()]
    for name, value, is_shift in changes + [(name, value, True) for name, value in (shifts or {}).items()]:
        if evidence is None:
            raise HawkdoveError(f"{name!r} cannot be changed: the log was read without evidence=.")
        if name not in evidence:
            raise unknown("indicator", name, evidence.columns)
        if name not in features.indicators + features.texts:
            raise HawkdoveError(f"{name!r} never varies in the log, so the fit cannot know what it does.")
        if name in features.texts:
            if is_shift or not isinstance(value, str):
                raise HawkdoveError(f"{name!r} is text: it can only be set to another text.")
        elif not isinstance(value, Real) or not math.isfinite(value):
            raise HawkdoveError(f"{name!r} needs a number, not {value!r}.")
        evidence[name] = evidence[name].fillna(evidence[name].mean()) + value if is_shift else value
    return evidence


def beyond_range(design: Design, regressors: np.ndarray) -> np.ndarray:
    """Which rows of features have one outside the range that was fitted."""
    logged = design.regressors
    return ((regressors > logged.max(0) + 1e-9) | (regressors < logged.min(0) - 1e-9)).any(1)
