"""The likelihood against plain loops, and its two forms against each other."""

import subprocess
import sys
from functools import cache

import jax
import numpy as np
import oracle
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpyro import handlers
from scipy.special import logsumexp
from scipy.stats import norm

import hawkdove as hd
from beliefs.features import Features
from inference import summaries
from inference.counterfactual.newcomers import _fresh
from inference.export import prior_draws
from inference.model import hierarchy, likelihood
from inference.model.design import Data, Design
from inference.model.options import Options
from inference.model.pooling import Roster
from inference.sampling.target import Target

LEANS = {"dove1": -0.4, "centre1": 0.0, "centre2": 0.1, "hawk1": 0.3}
EVIDENCE = np.linspace(-1.2, 1.2, 12)


@pytest.fixture(scope="module")
def log():
    frame = oracle.Committee(LEANS).frame(EVIDENCE, 3, seed=0)
    frame.loc[[5, 17, 30], "label"] = None
    return hd.read_log(frame)


def design_of(log, **options):
    return Design(log, Options(**options), Features.learn(log.evidence), Roster.of(log))


@cache
def previous_votes(log):
    return list(_previous_votes(log))


def _previous_votes(log):
    """Each row with the codes of the readable votes of the round before."""
    votes = log.votes.assign(code=log.votes["label"].cat.codes, case=lambda v: v["case"].factorize()[0])
    for row in votes.itertuples():
        before = votes[
            (votes["meeting"] == row.meeting) & (votes["round"] == row.round - 1) & (votes["code"] >= 0)
        ]
        yield row, dict(zip(before["agent"], before["code"], strict=True))


def test_lemma2_is_the_papers_equations_12_and_13(log):
    design = design_of(log, model="lemma2")
    draws = prior_draws(design, 3, seed=1) | {"evidence": np.tile(np.float32(EVIDENCE), (3, 1, 1))}
    found = np.exp(summaries.log_likelihood(design, draws))
    for i in range(3):
        emission, kappa, expected = draws["emission"][i].astype(float), float(draws["precision"][i]), []
        for row, heard in previous_votes(log):
            lean, joint = float(draws["lean"][i, 0, list(LEANS).index(row.agent)]), []
            for k, s in enumerate(oracle.POSITIONS):
                p = np.exp(kappa * EVIDENCE[row.case] * s) * np.exp(kappa * (lean * s - s * s / 2))
                for z in heard.values():
                    p *= emission[k, z]
                joint.append(p)
            if row.code >= 0:
                expected.append(sum(emission[k, row.code] * joint[k] / sum(joint) for k in range(5)))
        assert found[i] == pytest.approx(expected, rel=1e-3)


@given(
    st.floats(0, 2),
    st.floats(-1, 2),
    st.floats(1, 90),
    st.floats(0.05, 2),
    st.floats(0, 0.9),
    st.floats(0, 1),
)
def test_beliefs_follow_the_full_rule(log, openness, stubbornness, precision, g, adoption, crowding):
    usual = design_of(log).usual_peers
    committee = oracle.Committee(
        LEANS, openness, stubbornness, precision, g, 0.8, adoption, crowding, 0.3, usual, fading=0.6
    )
    openings = {(r.meeting, r.agent): r.code for r, _ in previous_votes(log) if r.round == 0 and r.code >= 0}
    table = oracle.truth(log, committee, EVIDENCE, draws=1).beliefs()
    before, after = table.filter(like="before_").to_numpy(), table.filter(like="after_").to_numpy()
    for row, heard in previous_votes(log):
        peers = [z for agent, z in heard.items() if agent != row.agent]
        first = openings.get((row.meeting, row.agent))
        belief = committee.belief(
            row.agent, EVIDENCE[row.case], peers, heard.get(row.agent), row.round, first
        )
        seen = belief * committee.emission[:, row.code] if row.code >= 0 else belief
        assert np.allclose(before[row.Index], belief, atol=1e-4)
        assert np.allclose(after[row.Index], seen / seen.sum(), atol=1e-4)


@pytest.mark.parametrize("precision", [5.0, 90.0])
def test_the_grid_integrates_each_case_jointly_over_its_votes(log, precision):
    design = design_of(log)
    committee = oracle.Committee(
        LEANS, precision=precision, crowding=0.3, fading=0.6, usual_peers=design.usual_peers
    )
    terms = {name: values[0] for name, values in oracle.truth(log, committee, EVIDENCE).draws.some(1).items()}
    with jax.enable_x64():
        target = Target.of(design, design.kinds(by_case=False), 192)
        found = jax.jit(lambda data, terms: likelihood.case_grid(target.spec, data, terms).log_marginal())(
            target.data, terms
        )
    dense = np.linspace(-2.5, 2.5, 251)
    sums = np.tile(norm.logpdf(dense, 0, 0.5) + np.log(dense[1] - dense[0]), (len(EVIDENCE), 1))
    for row, heard in previous_votes(log):
        if row.code >= 0:
            sums[row.case] += np.log(
                [committee.chances(row.agent, u, heard, row.round)[row.code] for u in dense]
            )
    assert np.asarray(found)[: len(EVIDENCE)] == pytest.approx(logsumexp(sums, 1), abs=2e-3)


def test_centring_a_pooled_site_leaves_its_prior_alone(log):
    data = Data(None, None, None, None, information={"x": np.array([0.0, 400.0])})
    draw = jax.vmap(lambda key: handlers.seed(hierarchy._pooled, key)(data, "x", np.float32(0.3), (2,)))
    assert np.std(draw(jax.random.split(jax.random.key(0), 20000)), 0) == pytest.approx([0.3, 0.3], rel=0.02)


@pytest.mark.parametrize("persona", ["a", "c", None])
def test_a_fresh_draw_of_a_persona_has_the_hierarchical_models_distribution(persona):
    rng, size, personas = np.random.default_rng(0), 200_000, np.array(list("aaabc"), object)
    effects = {name: rng.normal(0, 0.5, size) for name in ["a", "b", "c", None]}
    members = np.array([effects[name] + rng.normal(0, 0.3, size) for name in personas]).T
    real = effects[persona] + rng.normal(0, 0.3, size) - members.mean(1)
    members -= members.mean(1, keepdims=True)
    drawn = _fresh(members, np.tile([0.5, 0.3], (size, 1)), personas, persona, rng.normal(size=size))
    assert np.cov(drawn, members.T)[0] == pytest.approx(np.cov(real, members.T)[0], abs=0.005)


def test_importing_makes_no_array_and_sets_nothing_for_the_process():
    code = (
        "import jax, hawkdove as hd; hd.fit; assert not jax.live_arrays() and not jax.config.jax_enable_x64"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
