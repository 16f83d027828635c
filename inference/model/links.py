"""Link functions: how a term follows from its prior's median and a normal deviation."""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import logit, ndtri

from beliefs.rules import Array

LOG_2 = math.log(2)


class Link(NamedTuple):
    """A monotone map that takes a deviation of zero to the median."""

    scale: str
    """Its name in a methods paragraph."""
    value: Callable[[float, Array], Array]
    """From the median and a deviation."""
    deviation: Callable[[float, np.ndarray], np.ndarray]
    """From the median and a value."""
    support: tuple[float, float]


def _softplus(median: float, deviation: Array) -> Array:
    return median * jax.nn.softplus(2 * LOG_2 * deviation) / LOG_2


def _inverse_softplus(median: float, value: np.ndarray) -> np.ndarray:
    soft = np.maximum(LOG_2 * value.astype(float) / median, 1e-30)
    return (soft + np.log(-np.expm1(-soft))) / (2 * LOG_2)


IDENTITY = Link("their own scale", lambda m, d: m + d, lambda m, v: v - m, (-math.inf, math.inf))
LOG = Link("the log scale", lambda m, d: m * jnp.exp(d), lambda m, v: np.log(v / m), (0, math.inf))
SOFTPLUS = Link("a softplus scale", _softplus, _inverse_softplus, (0, math.inf))
"""Follows `LOG` around the median and turns linear above it, where exp would make the posterior steep."""
LOGIT = Link(
    "the log-odds scale",
    lambda m, d: jax.nn.sigmoid(float(logit(m)) + d),
    lambda m, v: logit(v) - logit(m),
    (0, 1),
)
PROBIT = Link(
    "the probit scale",
    lambda m, d: jax.scipy.special.ndtr(float(ndtri(m)) + d),
    lambda m, v: ndtri(v) - ndtri(m),
    (0, 1),
)
"""With a median of 0.5 and an sd of 1, the term is uniform."""
