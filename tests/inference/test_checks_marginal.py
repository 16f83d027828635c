"""The held-out probability against dense grids and the law of total probability."""

from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.linalg import null_space
from scipy.special import log_softmax, logsumexp

import hawkdove as hd
from inference.checks.marginal import marginal
from inference.checks.refits import design_of, options_of
from inference.export import prior_draws
from inference.model import hierarchy, likelihood
from inference.model.draws import each_draw


def brute_force(design, draws, residuals, log_weights):
    """Average over the draws, and over standard residuals ``[point, direction]`` that all cases share."""
    data, later = design.data(design.readable), design.log.votes["round"].to_numpy()[design.readable] > 0
    of_case = data.votes.case[:, None] == np.arange(len(design.regressors))

    @jax.jit
    def one(terms):
        mean, votes = (
            hierarchy.expected_evidence(terms, data.regressors)[:, data.votes.case],
            likelihood.vote_model(terms, data),
        )
        each = jax.vmap(lambda point: votes.log_likelihood(mean + terms["case_spread"] * point[:, None]))(
            residuals
        )
        return (each * ~later) @ of_case, each @ of_case

    per_draw = [
        logsumexp(np.array(one(terms), float) + log_weights[:, None], 1) for terms in each_draw(draws)
    ]
    return np.diff(logsumexp(per_draw, 0, 1 / len(per_draw)), axis=0, prepend=0)


def test_ordered_labels_match_a_dense_grid(example_fit):
    design, draws = example_fit.design, example_fit.draws.some(8)
    nodes = np.linspace(-8, 8, 2001)
    exact = brute_force(design, draws, nodes[:, None], log_softmax(-(nodes**2) / 2))
    found = marginal(design, np.arange(60), draws, design.usual_peers, 0)
    assert np.abs(found.score - exact).max() < 0.1
    np.testing.assert_allclose(found.score.sum(1), exact.sum(1), atol=0.35)
    assert 0.3 < ((found.score - exact) ** 2).sum() / found.variance.sum() < 3

    some = np.array([3, 20, 59])
    np.testing.assert_allclose(
        marginal(design, some, draws, design.usual_peers, 1).score, exact[:, some], atol=0.1
    )


def quiz(rng):
    """Six questions of four meetings each, where the first question rules out D, with unreadable votes."""
    rows = [
        (f"q{case}-{repeat}", f"q{case}", round_, agent, rng.choice([*"ABC", None], p=chances))
        for case, chances in enumerate(rng.dirichlet([0.6, 0.6, 0.6, 0.2], 6))
        for repeat, round_, agent in product(range(4), range(2), "abc")
    ]
    votes = pd.DataFrame(rows, columns=["meeting", "case", "round", "agent", "label"])
    votes["options"] = np.where(votes["case"] == "q0", "A|B|C", "A|B|C|D")
    return hd.read_log(votes, list("ABCD"), ordered=False)


@pytest.mark.slow
def test_unordered_labels_match_a_dense_grid_in_three_directions():
    log = quiz(np.random.default_rng(0))
    design = design_of(log, options_of(log, {"speaker_weights": True}))
    draws, nodes = prior_draws(design, 2, 0), np.sinh(np.linspace(-2.4, 2.4, 60))
    weights = log_softmax(np.log(np.gradient(nodes)) - nodes**2 / 2)
    places = np.indices([len(nodes)] * 3).reshape(3, -1).T
    exact = brute_force(design, draws, nodes[places] @ null_space(np.ones((1, 4))).T, weights[places].sum(1))
    found = marginal(design, np.arange(6), draws, design.usual_peers, 0)
    np.testing.assert_allclose(found.score, exact, atol=0.06)


@pytest.mark.slow
@pytest.mark.parametrize("ordered", [True, False])
def test_every_course_of_a_debate_adds_up_to_one(ordered):
    courses = list(product(["Lower", "Hold", "Raise"], repeat=4))
    rows = [
        (f"m{i}", j // 2, "ab"[j % 2], label)
        for i, course in enumerate(courses)
        for j, label in enumerate(course)
    ]
    votes = pd.DataFrame(rows, columns=["meeting", "round", "agent", "label"])
    log = hd.read_log(votes, ["Lower", "Hold", "Raise"], ordered=ordered)
    design = design_of(log, options_of(log, {}))
    opening, later = np.exp(marginal(design, np.arange(81), prior_draws(design, 50, 0), 1.0, 0).score)
    assert opening[::9].sum() == pytest.approx(1, abs=0.02)
    np.testing.assert_allclose(later.reshape(9, 9).sum(1), 1, atol=0.04)
