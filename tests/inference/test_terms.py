"""What follows from a term's declaration, and the two forms of the likelihood on logs with every feature."""

import jax
import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import logsumexp
from scipy.stats import norm

import hawkdove as hd
from beliefs.update import Traits
from inference.checks.refits import design_of, options_of
from inference.export import prior_draws
from inference.model import likelihood
from inference.model.quadrature import REACH
from inference.model.terms import WEIGHTS
from inference.sampling.target import Target

AGENTS, CASES = ("a", "b", "c"), 5
DENSE = np.linspace(-9, 9, 3001, dtype=np.float32)
OPTIONS = [
    {"emission": "persona", "speaker_weights": True, "drift": "period"},
    {"model": "lemma2"},
    {"model": "no-peers"},
]


def random_log(seed):
    """Two arms on shared cases, with turns, options, a network, missing votes and evidence."""
    rng, rows = np.random.default_rng(seed), []
    options = [["Lower", "Hold"], oracle.LABELS[1:], *[oracle.LABELS] * (CASES - 2)]
    for meeting in range(2 * CASES):
        case, facts = meeting % CASES, {"arm": f"arm {meeting // CASES}", "period": meeting % 2}
        for round_ in range(4):
            for agent in AGENTS:
                heard = [other for other in AGENTS if other != agent and rng.random() < 0.7]
                vote = {
                    "label": rng.choice(options[case]) if rng.random() < 0.9 else None,
                    "turn": rng.integers(2),
                    "heard": "|".join(heard),
                    "options": "|".join(options[case]),
                }
                seat = {"meeting": meeting, "case": f"c{case}", "round": round_, "agent": agent}
                rows.append(seat | facts | vote | {"persona": "hawk" if agent == "a" else "dove"})
    evidence = pd.DataFrame({"case": [f"c{case}" for case in range(CASES)], "x": rng.normal(size=CASES)})
    return hd.read_log(pd.DataFrame(rows), oracle.LABELS, evidence=evidence)


@jax.jit
def on_dense_grid(terms, data):
    votes = likelihood.vote_model(terms, data)
    return jax.vmap(lambda u: votes.log_likelihood(u[None, None]))(DENSE)


@jax.jit(static_argnums=0)
def collapsed(spec, data, terms):
    return likelihood.case_grid(spec, data, terms).log_marginal()


@pytest.mark.parametrize("options", OPTIONS, ids=["full", "lemma2", "no-peers"])
@settings(max_examples=6)
@given(st.integers(0, 2**20))
def test_the_collapsed_form_on_merged_rows_is_the_integral_of_the_joint_form_on_all(options, seed):
    log = random_log(seed)
    design = design_of(log, options_of(log, options))
    terms = {name: values[0] for name, values in prior_draws(design, 1, seed).items()}
    each = np.asarray(on_dense_grid(terms, design.data(np.arange(len(log.votes)))), float)[:, design.readable]
    by_case = each @ np.eye(CASES)[design.case[design.readable]]
    mean = terms["intercept"] + design.regressors @ terms["slopes"][0]
    prior = norm.logpdf(DENSE[:, None], mean, terms["case_spread"])
    # Terms that are drawn with no regard to the votes can push a case past the grid's ends, as no fit would.
    reach, means = REACH * terms["case_spread"], np.append(mean, terms["intercept"])
    prior[(means.min() - reach > DENSE) | (means.max() + reach < DENSE)] = -np.inf
    with jax.enable_x64():
        target = Target.of(design, design.kinds(by_case=False), 768)
        found = np.asarray(collapsed(target.spec, target.data, terms))[:CASES]
    assert found == pytest.approx(logsumexp(by_case + prior, 0) - logsumexp(prior, 0), abs=0.02)


def test_rows_are_merged_only_over_what_the_model_does_not_read():
    votes = pd.DataFrame(
        {"meeting": 1, "round": [0, 0, 1, 1, 2, 2], "agent": ["a", "b"] * 3, "label": "Hold"}
    )
    log = hd.read_log(votes)

    def kinds_of_a(**options):
        return design_of(log, options_of(log, options)).kinds(by_case=False)[::2].tolist()

    assert len(set(kinds_of_a())) == 3
    assert len(set(kinds_of_a(without=["fading"]))) == len(set(kinds_of_a(model="lemma2"))) == 2
    assert len(set(kinds_of_a(model="no-peers"))) == 1


def test_every_weight_has_its_place_in_the_rule_and_its_prior_in_the_methods(example_fit):
    assert {weight.name for weight in WEIGHTS} == {*Traits._fields[1:], "voice"}
    paragraph = hd.methods(example_fit)
    for weight in WEIGHTS:
        if weight.prior:
            assert getattr(hd.Priors(), weight.name) == weight.prior
            assert f"{weight.about} ({weight.prior[0]:g}, {weight.prior[1]:g})" in paragraph
            assert weight.name in example_fit.idata.posterior
