"""The situations in which members vote, numbered so that two committees' can be compared."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from beliefs.hearing import Heard
from inference.model.design import Design

OPPOSITIONS = 4
"""How many peers differ from an agent's own vote: none, up to half, most, or all."""
PATTERNS = 2 * 2 * OPPOSITIONS
"""Those, in the first round of talk or a later one, on a contested case or an easy one."""
EASY = 0.8
"""A case is easy if this share of its logged opening votes agree."""


def easy_cases(design: Design) -> np.ndarray:
    """Per case, whether its opening votes mostly agree."""
    rows = design.readable[design.history.round[design.readable] == 0]
    counts = np.zeros((len(design.log.labels), len(design.regressors)))
    np.add.at(counts, (design.history.label[rows], design.case[rows]), 1)
    return counts.max(0) >= EASY * counts.sum(0)


def situation(easy: Array, heard: Heard, round_: Array) -> Array:
    """Each vote's pattern plus `PATTERNS` times the peers that it heard; −1 for an unaided opening vote."""
    total, count = heard.peers.sum(0), heard.count.astype(jnp.int16)
    against = jnp.where(heard.own.any(0), 1 - (heard.peers * heard.own).sum(0) / jnp.maximum(total, 1e-9), 0)
    opposition = (against > 1e-4).astype(jnp.int16) + (against > 0.5001) + (against > 0.9999)
    pattern = opposition + jnp.int16(OPPOSITIONS) * ((round_ > 1) + jnp.int16(2) * easy)
    return jnp.where((count > 0) | heard.talking, pattern + PATTERNS * count, -1)
