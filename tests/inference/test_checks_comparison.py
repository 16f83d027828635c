import json
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import hawkdove as hd
from hawkdove.cli import main
from inference.checks import baselines
from inference.checks.baselines import RIVALS, Clues
from inference.checks.comparison import paired, split
from inference.checks.refits import design_of
from inference.model.options import Options

LABELS = ["Lower", "Hold", "Raise"]
COLUMNS = ["meeting", "case", "round", "agent", "label"]
QUICK = {"folds": 2, "progress": False, "jobs": 1}


def followers(cases, seed=0):
    """Openings are uniform. Then a stays put, and b copies it with probability 0.9 or votes uniformly."""
    rng, rows = np.random.default_rng(seed), []
    for case in range(cases):
        a, b, noise = rng.choice(LABELS, 3)
        votes = [a, b, a, a if rng.random() < 0.9 else noise]
        rows += [(f"m{case}", f"m{case}", i // 2, "ab"[i % 2], label) for i, label in enumerate(votes)]
    return pd.DataFrame(rows, columns=COLUMNS)


@pytest.mark.parametrize(
    ("rival", "ordered"),
    [
        ("transitions", True),
        ("friedkin-johnsen", False),
        pytest.param("boosting", True, marks=pytest.mark.slow),
    ],
)
def test_rivals_reach_the_entropy_of_a_known_process(rival, ordered):
    votes = followers(500)
    later = votes["label"][votes["round"] == 1].to_numpy().reshape(-1, 2)
    best = np.log(np.where(later[:, 0] == later[:, 1], 0.9 + 0.1 / 3, 0.1 / 3)).mean() / 2
    row = hd.compare(hd.read_log(votes, LABELS, ordered=ordered), rival, **QUICK).iloc[0]
    assert -np.log(3) - 0.03 < row["opening"] < -np.log(3) + 0.005
    assert best - 0.05 < row["later"] < best + 0.005


@pytest.mark.parametrize("rival", RIVALS)
def test_a_rival_gives_every_course_of_a_repeated_case_a_joint_probability(rival, monkeypatch):
    """A rival that saw a vote before scoring it would add up to more than one."""
    monkeypatch.setattr(baselines, "TREES", (10,))
    rng, slots = np.random.default_rng(0), list(product(range(2), range(2), "ab"))
    unseen = list(product("AB", repeat=8))
    seen = [np.where(rng.random(8) < 0.85, *rng.permutation(["A", "B"])) for _ in range(40)]
    rows = [
        (f"c{case}-{repeat}", f"c{case}", round_, agent, label)
        for case, course in enumerate(unseen + seen)
        for (round_, repeat, agent), label in zip(slots, course, strict=True)
    ]
    design = design_of(hd.read_log(pd.DataFrame(rows, columns=COLUMNS), ["A", "B"]), Options())
    opening, later = np.exp(baselines.rival_scores(RIVALS[rival], design, np.arange(256)))
    assert opening[::16].sum() == pytest.approx(1)
    np.testing.assert_allclose(later.reshape(16, 16).sum(1), 1)
    assert opening[0] > 1.5 * opening[3 * 16]  # the second meeting agrees with the first, or opposes it


def test_rivals_see_the_repeats_that_the_model_sees():
    rows = [("x", 0, "A"), ("x", 1, "B"), ("y", 0, "B"), ("y", 1, None), ("y", 2, "A")]
    votes = pd.DataFrame(rows, columns=["meeting", "round", "label"]).assign(agent="a", case="q")
    counts = Clues.of(design_of(hd.read_log(votes, ["A", "B"]), Options())).counts
    assert counts[:, 2].tolist() == [[0, 0], [1, 0], [0, 0], [0, 1]]
    assert counts[:, 3].tolist() == [[0, 0], [1, 1], [1, 0], [1, 1]]
    assert counts[:, 4].tolist() == [[0, 0], [0, 0], [0, 0], [0, 1]]


def test_a_fold_learns_nothing_from_its_held_out_cases():
    votes = followers(6).assign(case=lambda rows: "c" + (rows.index // 8).astype(str))
    votes.loc[votes["case"] == "c0", "agent"] += "_visitor"
    evidence = pd.DataFrame({"case": ["c0", "c1", "c2"], "x": [900, 1, 3], "text": ["secret", "up", "down"]})
    train, every = split(hd.read_log(votes, evidence=evidence), Options(), np.array([0]))
    assert list(train.log.meetings) == ["m2", "m3", "m4", "m5"]
    assert list(train.features.arrays["words_0"]) == ["down", "up"]
    assert every.regressors[:, 0].tolist() == [898, -1, 1]
    np.testing.assert_allclose(train.regressors, every.regressors[1:])
    assert train.roster.members["agent"][train.roster.member].tolist() == train.log.votes["agent"].tolist()
    assert train.pooling.basis.shape == every.pooling.basis.shape == (4, 3)


@given(st.integers(0, 999), st.integers(2, 30), st.integers(1, 9))
def test_standard_errors_are_those_of_a_paired_t_test(seed, cases, votes):
    scores = np.random.default_rng(seed).normal(size=(2, cases))
    _, difference, error = paired(np.pad(scores, ((0, 0), (0, 3))), np.r_[[votes] * cases, 0, 0, 0])
    assert difference[0] == error[0] == 0
    assert difference[1] / error[1] == pytest.approx(stats.ttest_rel(scores[1], scores[0]).statistic)


def test_standard_errors_of_unequal_cases_match_the_bootstrap():
    rng = np.random.default_rng(0)
    votes = rng.integers(1, 40, 300)
    scores = rng.normal([[-1], [-2]], 0.5, (2, 300)) * votes
    picks = rng.integers(300, size=(4000, 300))
    again = (scores[1] - scores[0])[picks].sum(1) / votes[picks].sum(1)
    assert paired(scores, votes)[2][1] == pytest.approx(again.std(), rel=0.05)


def test_cases_add_up_to_the_table_and_a_one_round_log_has_no_later_score():
    log = hd.read_log(followers(12).query("round == 0"))
    table, cases = (hd.compare(log, "transitions", by_case=each, **QUICK) for each in (False, True))
    assert cases["opening"].sum() / cases["opening_votes"].sum() == pytest.approx(table["opening"].item())
    assert table.filter(like="later").isna().all(axis=None)
    assert "12 cases" in table.attrs["notes"][-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": ["ful"]}, "Did you mean 'full'"),
        ({"models": []}, "nothing to compare"),
        ({"folds": 1}, "at least 2"),
        ({"folds": 61}, "the log has 60"),
        ({"variants": {"full": {}}}, "name of a model"),
        ({"variants": ["mine"]}, "maps a name"),
        ({"variants": {"mine": {"stance": 3}}}, "Did you mean 'stances'"),
        ({"drift": "year"}, "Unknown drift"),
        ({"jobs": 0}, "workers"),
    ],
)
def test_bad_arguments_are_refused_before_any_fit(options, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        hd.compare(hd.example_log(), **options)


def test_the_command_prints_json(tmp_path, capsys):
    followers(20).to_csv(tmp_path / "log.csv", index=False)
    words = ["--only", "transitions", "--only", "friedkin-johnsen", "--folds", "2", "--jobs", "1", "--json"]
    assert main(["compare", str(tmp_path / "log.csv"), *words]) == 0
    expected = hd.compare(hd.read_log(tmp_path / "log.csv"), ["transitions", "friedkin-johnsen"], **QUICK)
    rows = json.loads(capsys.readouterr().out)["comparison"]
    assert [row["later_diff"] for row in rows] == pytest.approx(expected["later_diff"].tolist())


@pytest.mark.slow
def test_full_wins_where_one_agent_follows_another_and_short_folds_are_flagged():
    votes = followers(120)
    votes.loc[votes["meeting"] == "m0", "agent"] += "_visitor"
    log = hd.read_log(votes, LABELS, ordered=False)
    table = hd.compare(log, ["full", "no-peers"], draws=20, warmup=60, retries=0, **QUICK)
    assert table.loc["no-peers", "later_diff"] < -3 * table.loc["no-peers", "later_se"]
    assert -0.35 < table.loc["full", "later"] < -0.05
    assert not table["converged"].any()
    assert "'full' HAS NOT CONVERGED in 2 of 2 folds" in table.attrs["notes"][1]


@pytest.mark.slow
def test_a_dask_cluster_gives_the_same_table():
    from distributed import Client

    log = hd.read_log(followers(32), LABELS, ordered=False)
    options = QUICK | {"models": ["no-peers", "transitions"], "draws": 50, "warmup": 40, "retries": 0}
    alone = hd.compare(log, **options)
    cluster = Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None)
    with cluster, joblib.parallel_config("dask"):
        spread = hd.compare(log, **options | {"jobs": -1})
        assert all(cluster.run(lambda dask_worker: dask_worker.state.executed_count >= 4).values())
    pd.testing.assert_frame_equal(spread, alone)
