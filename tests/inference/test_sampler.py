"""The sampler's parts against exact answers and ArviZ."""

import arviz as az
import jax
import numpy as np
import oracle
import pandas as pd
import pytest
from scipy.special import softmax

import hawkdove as hd
from inference.checks.refits import design_of
from inference.model.options import Options
from inference.sampling.convergence import assess, rhat_and_ess
from inference.sampling.gibbs import sweep_cases
from inference.sampling.proposal import Proposal
from inference.sampling.target import Point, Target, slices

LEANS = {"dove1": -0.4, "centre1": 0.0, "centre2": 0.1, "hawk1": 0.3}
EVIDENCE = np.linspace(-1.2, 1.2, 12)


@pytest.fixture(scope="module")
def log():
    frame = oracle.Committee(LEANS).frame(EVIDENCE, 3, seed=0)
    frame.loc[[5, 17, 30], "label"] = None
    return hd.read_log(frame)


@pytest.mark.slow
def test_gibbs_updates_alone_sample_the_regression_and_spread_that_the_grid_gives(log):
    evidence = pd.DataFrame({"meeting": log.meetings, "x": np.sin(np.arange(12)) + EVIDENCE})
    design = design_of(hd.read_log(log.votes, evidence=evidence), Options("lemma2"))
    rng, names = np.random.default_rng(0), ["raw_case_spread", "raw_intercept", "raw_slopes"]
    with jax.enable_x64():
        grid, joint = (Target.of(design, design.kinds(by_case=not nodes), nodes) for nodes in (128, 0))
        centred = {"residual": rng.uniform(0, 20, joint.origin.cases.shape)}
        joint = joint.informed(joint.data.information | centred)
        places = [slices(joint.layout)[name].start for name in names]
        ranges = np.linspace(-3, 3, 25), np.linspace(-1.2, 1.2, 17), np.linspace(-0.6, 2, 18)
        raws, only = np.reshape(np.meshgrid(*ranges), (3, -1)).T, np.eye(len(grid.origin.shared))[places]
        exact = softmax([-grid.energy(grid.origin._replace(shared=raw @ only))[0] for raw in raws])
        # A proposal that knows nothing of the posterior must only cost time.
        blind = [Point(*(rng.normal(size=part.shape) for part in joint.origin)) for _ in range(25)]
        proposal, point, drawn = Proposal.of(joint, blind, rng), joint.origin, []
        for seed in rng.integers(2**32, size=(1500, 2), dtype=np.uint32):
            point = jax.device_get(sweep_cases(joint.spec, joint.layout, joint.data, proposal, point, seed))
            drawn.append(point.shared[places])
    mean = exact @ raws
    sd = np.sqrt(exact @ (raws - mean) ** 2)
    assert (np.mean(drawn[20:], 0) - mean) / sd == pytest.approx(0, abs=0.1)
    assert np.std(drawn[20:], 0) / sd == pytest.approx(1, abs=0.08)


def test_rhat_and_ess_agree_with_arviz():
    rng = np.random.default_rng(0)
    draws = rng.normal(size=(4, 500, 3))
    for i in range(1, 500):
        draws[:, i] += np.array([0.0, 0.5, 0.9]) * draws[:, i - 1]
    draws[0, :, 1] += 0.5
    draws[..., 2] = draws[..., 2].round()
    rhat, ess = rhat_and_ess(draws)
    tree = az.from_dict({"posterior": {"x": draws}})
    assert rhat == pytest.approx(az.rhat(tree)["x"].to_numpy(), abs=1e-6)
    assert ess == pytest.approx(az.ess(tree, method="bulk")["x"].to_numpy(), rel=0.05)


@pytest.mark.slow
def test_a_one_round_fit_is_not_judged_on_the_terms_of_later_rounds(log, monkeypatch):
    judged = {}

    def watched(terms, divergences):
        judged.update(terms)
        return assess(terms, divergences)

    monkeypatch.setattr("inference.sampling.driver.assess", watched)
    opening = hd.read_log(log.votes[log.votes["round"] == 0])
    fit = hd.fit(opening, chains=2, draws=25, warmup=20, retries=0, progress=False)
    later = {"openness", "stubbornness", "anchoring", "adoption", "crowding", "fading"}
    assert later <= set(fit.draws.terms)
    assert {"lean", "lapse", "evidence"} <= set(judged)
    assert later.isdisjoint(judged)
    assert fit.convergence.min_ess == assess(judged, 0).min_ess
