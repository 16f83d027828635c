"""How nearly a new seat copies a logged one of its persona.

Two people of one kind read a case each in their own way. Two seats with one model and one prompt have the same
traits, and often the same reading too. Their *likeness* is the chance that they share a whole meeting's luck.
"""

import numpy as np
import pandas as pd
from scipy.special import softmax
from scipy.stats import beta

from beliefs.io.columns import column_key
from inference.model.design import Design
from inference.summaries import log_likelihood

GRID = np.linspace(0.0025, 0.9975, 200)
PRIOR = 3.0, 1.0
"""The beta prior of likeness among seats with one prompt. A hundred pairs of votes outweigh it."""
ONE_PROMPT = 0.1
"""The prior chance that seats of a persona have one prompt, where the log does not name their model."""
MOST_PAIRS = 2000
DRAWS = 20


def names_models(design: Design) -> bool:
    """Whether the log has a column ``model``, which shows that its members are LLMs."""
    votes = design.log.votes
    return any(column_key(name) == "model" and votes[name].notna().any() for name in votes)


def _pairs(design: Design) -> tuple[np.ndarray, np.ndarray]:
    """Rows of unaided opening votes, and for each the first such row of its persona at that meeting."""
    rows = design.readable[((design.history.round == 0) & (design.peers_heard == 0))[design.readable]]
    personas = design.roster.members["persona"].to_numpy()[design.roster.member[rows]]
    keys = [design.log.votes["meeting"].to_numpy()[rows], personas]
    first = pd.Series(rows).groupby(keys, sort=False).transform("first").to_numpy()
    later = np.flatnonzero((rows != first) & (personas != ""))
    later = later[:: -(-len(later) // MOST_PAIRS) or 1]
    return rows[later], first[later]


def draw_likeness(design: Design, terms: dict[str, np.ndarray], seed: int) -> np.ndarray:
    """One for each draw of the terms; 0 where seats do not have one prompt.

    It is learnt from how much more often seats of a persona open alike than the fit expects of them.
    """
    size, named = len(terms["lean"]), names_models(design)
    rows, first = (np.zeros(0, int),) * 2 if design.log.anonymous else _pairs(design)
    if design.log.anonymous or not (named or len(rows)):
        return np.zeros(size)
    values, share = np.append(0, GRID), 1.0 if named else ONE_PROMPT
    weights = np.append(1 - share, share * softmax(beta.logpdf(GRID, *PRIOR)))
    if len(rows):
        some = {name: draws[np.arange(DRAWS) * size // DRAWS] for name, draws in terms.items()}
        chance = np.exp(log_likelihood(design, some, rows)).mean(0)
        alike = design.history.label[rows] == design.history.label[first]
        fits = np.log(values[:, None] * alike + (1 - values[:, None]) * chance + 1e-300).sum(1)
        weights = softmax(fits + np.log(weights + 1e-300))
    levels = (np.random.default_rng(seed).permutation(size) + 0.5) / size
    return values[np.searchsorted(weights.cumsum()[:-1], levels)]
