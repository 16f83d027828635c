"""The approximate method against exact Gaussians and against NUTS."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import oracle
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hawkdove as hd
from inference.sampling import approximation, variational
from inference.sampling.mass_matrix import Metric
from inference.sampling.target import Point


def lean_gap(exact, near):
    theirs = exact.pooled("lean")
    return np.abs((near.pooled("lean").mean(0) - theirs.mean(0)) / theirs.std(0)).max()


@settings(max_examples=5)
@given(st.integers(0, 1000), st.integers(1, 3))
def test_a_gaussian_posterior_is_found_from_a_wrong_start(seed, free):
    rng, size, cases = np.random.default_rng(seed), 6, 4
    roots = rng.normal(size=(size, size)) / 4, rng.normal(size=(cases, free, free)) / 4
    corner, blocks = (np.eye(len(root.T)) + root @ root.swapaxes(-1, -2) for root in roots)
    mean = Point(rng.normal(size=size), rng.normal(size=(free, cases)))

    def energy(at):
        return 0.0, Point(
            corner @ (at.shared - mean.shared), np.einsum("cij,jc->ic", blocks, at.cases - mean.cases)
        )

    origin = Point(np.zeros(size), np.zeros((free, cases)))
    start = Metric(
        origin, np.eye(size), np.zeros((free, cases, size)), np.eye(free)[..., None].repeat(cases, 2)
    )
    found, settled = variational.nearest(SimpleNamespace(energy=energy), start, rng)
    assert settled
    for ours, real in zip(found.centre, mean, strict=True):
        assert ours == pytest.approx(real, abs=0.05)
    assert found.root @ found.root.T == pytest.approx(np.linalg.inv(corner), abs=0.05)
    assert np.einsum("ijc,kjc->cik", found.blocks, found.blocks) == pytest.approx(
        np.linalg.inv(blocks), abs=0.05
    )


@pytest.fixture(scope="module")
def near():
    """Its audit is too short to converge."""
    return hd.fit(
        hd.example_log(), method="approximate", draws=250, warmup=40, chains=2, retries=0, progress=False
    )


def test_leans_and_evidence_lie_near_those_of_nuts(near, example_fit):
    assert lean_gap(example_fit.draws, near.draws) < 0.2
    exact = example_fit.draws.evidence
    assert (np.abs(near.draws.evidence.mean((0, 1)) - exact.mean((0, 1))) < 0.3 * exact.std((0, 1))).all()


def test_an_audit_without_converged_chains_vouches_for_nothing(near):
    assert not near.diagnostics.ok
    assert "FAILED ITS CHECK: do not report these numbers. The NUTS run" in repr(near.agents())


@pytest.mark.parametrize(
    ("change", "said"),
    [
        ({}, "APPROXIMATE: a Gaussian"),
        ({"lean_excess": 0.3, "lean_gap": 0.4}, "lean is off by 0.40"),
        ({"worst": "adoption", "worst_excess": 0.6, "worst_gap": 0.7}, "adoption is off by 0.70"),
        ({"settled": False}, "has not settled"),
    ],
)
def test_every_result_says_that_it_is_approximate(near, example_fit, tmp_path, change, said):
    audit = near.settings["audit"] | {"lean_excess": 0.0, "worst_excess": 0.0, "settled": True} | change
    fit = dataclasses.replace(
        near, convergence=example_fit.convergence, settings=near.settings | {"audit": audit}
    )
    fit.save(tmp_path / "fit.nc")
    loaded = hd.load(tmp_path / "fit.nc")
    assert (loaded.diagnostics, loaded.diagnostics.ok) == (fit.diagnostics, not change)
    for result in (loaded, loaded.agents(), loaded.what_if(draws=40), hd.methods(loaded)):
        assert said in str(result)
    assert "Gaussian variational approximation" in hd.methods(loaded)


def test_arviz_gets_one_chain_and_no_sampler_statistics(near):
    assert (near.idata["posterior"].sizes["chain"], near.idata["posterior"].sizes["draw"]) == (1, 500)
    assert "sample_stats" not in near.idata.children
    assert "APPROXIMATE" in near.idata.attrs["diagnostics"]


def test_the_audit_takes_whole_cases_with_their_own_evidence(example_fit, monkeypatch):
    monkeypatch.setattr(approximation, "AUDITED_VOTES", 200)
    whole = example_fit.design
    part = approximation._some_cases(whole, np.random.default_rng(0))
    rows = whole.log.votes["case"].isin(part.log.cases).to_numpy()
    assert 200 <= rows.sum() == len(part.log.votes) < 230
    np.testing.assert_allclose(part.regressors[part.case], whole.regressors[whole.case[rows]])
    np.testing.assert_array_equal(part.history.peers, whole.history.peers[..., rows])
    np.testing.assert_array_equal(part.roster.spell, whole.roster.spell[rows])


@pytest.mark.slow
def test_a_large_log_passes_its_audit_and_gives_the_known_leans(monkeypatch):
    monkeypatch.setattr(approximation, "AUDITED_VOTES", 4000)
    monkeypatch.setattr("inference.sampling.driver.EVIDENCE_VALUES", 1e6)
    leans = {"dove1": -0.3, "centre1": 0.0, "hawk1": 0.3}
    evidence = np.random.default_rng(0).normal(0, 0.6, 3000)
    fit = hd.fit(
        hd.read_log(oracle.Committee(leans).frame(evidence, 3, seed=0)), method="approximate", progress=False
    )
    assert fit.diagnostics.ok, fit.diagnostics
    assert fit.diagnostics.audit.cases < 1000
    assert fit.agents()["lean"].to_dict() == pytest.approx(leans, abs=0.04)
    # Thinned evidence stays paired with its own draw of the terms.
    some = fit.draws.some(300)
    assert fit.draws.stride > 1
    assert np.corrcoef(some["evidence"].std((1, 2)), some["case_spread"])[0, 1] > 0.5
