"""Backtests of reruns whose rule is known, and of the bundled one."""

from dataclasses import replace

import numpy as np
import oracle
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hawkdove as hd
from inference.counterfactual.pairing import pair

LEANS = {"dove1": -0.4, "centre1": 0.0, "hawk1": 0.4}
COMMITTEE = oracle.Committee(LEANS, usual_peers=2)
EVIDENCE = np.random.default_rng(0).normal(0, 0.6, 48)
FEW = {"draws": 20}
FORECAST = ["predicted", "low", "high"]


def debates(leans=LEANS, rounds=3, seed=1):
    frame = replace(COMMITTEE, lean=leans).frame(EVIDENCE, rounds, seed)
    truth = np.array(oracle.LABELS)[np.digitize(EVIDENCE, [-0.5, 0.5])]
    return frame.assign(case=frame["meeting"], truth=truth[frame["meeting"].str[1:].astype(int)])


def last_votes(frame):
    return frame.drop_duplicates(["meeting", "agent"], keep="last")


def change(table):
    return table.attrs["notes"][0]


@pytest.fixture(scope="module")
def fit():
    return oracle.truth(hd.read_log(debates(seed=0)), COMMITTEE, EVIDENCE, 20)


def test_the_prediction_is_the_scenario_and_the_rest_plain_counts(fit):
    frame = debates(LEANS | {"hawk2": 0.4})
    hawk = hd.Agent("hawk2", like="hawk1")
    table = hd.backtest(fit, hd.read_log(frame), agents=hawk, **FEW)
    assert change(table) == "Change: added 'hawk2'. Opening votes: fresh. Meetings: 48."
    scenario = fit.what_if(hawk, opening="fresh", **FEW)
    summary, shared = scenario.summary(), [*oracle.LABELS, "unanimous", "rounds"]
    assert table.loc[shared, FORECAST].to_numpy() == pytest.approx(
        summary.loc[shared, ["scenario", "rerun_low", "rerun_high"]].to_numpy(), abs=1e-6
    )

    new, old = last_votes(frame), last_votes(debates(seed=0))
    decisions = [
        rows["label"]
        .map(oracle.LABELS.index)
        .groupby(rows["meeting"])
        .agg(lambda z: oracle.decision(list(z)))
        for rows in (new, old)
    ]
    assert table.loc["changed", "observed"] == pytest.approx((decisions[0] != decisions[1]).mean())
    assert table.loc["accuracy", "observed"] == pytest.approx((new["label"] == new["truth"]).mean())
    assert table.loc["votes Raise", "observed"] == pytest.approx((new["label"] == "Raise").mean())

    chances = scenario.votes().query("round == 2").merge(new, on=["meeting", "agent"], suffixes=("", "_real"))
    errors = (chances["probability"] - (chances["label"].astype(str) == chances["label_real"])) ** 2
    copied = new.merge(old, on=["meeting", "persona"])
    copy_errors = 2 * (copied["label_x"] != copied["label_y"])
    apart = (errors.groupby(chances["meeting"]).sum() - copy_errors.groupby(copied["meeting"]).sum()) / 4
    assert table.loc["brier", ["observed", "unchanged", "se"]].tolist() == pytest.approx(
        [errors.sum() / len(new), copy_errors.mean(), apart.sem()], abs=1e-5
    )
    assert table["held"].mean() >= 0.7
    assert (table["held"] == table["observed"].between(table["low"] - 1e-6, table["high"] + 1e-6)).all()


@pytest.mark.parametrize("opening", ["fresh", "logged"])
def test_scrambled_responses_change_no_prediction_but_a_script_does(fit, opening):
    frame = debates()
    frame.loc[frame["agent"] == "dove1", ["persona", "label"]] = "adversary", "Raise"
    free, rules = frame["agent"] != "dove1", hd.Protocol(3)
    scrambled = frame.assign(
        label=frame["label"].mask(free, np.random.default_rng(0).permutation(frame["label"]))
    )
    shortened = frame[frame["round"] == 0]
    other_script = frame.assign(label=frame["label"].where(free, "Lower"))
    real, *blind, turned = (
        hd.backtest(fit, hd.read_log(rows, protocol=rules), scripted="dove1", opening=opening, **FEW)
        for rows in (frame, scrambled, shortened, other_script)
    )
    assert "replaced 'dove1'; scripted 'dove1'" in change(real)
    for table in blind:
        pd.testing.assert_frame_equal(table[FORECAST], real[FORECAST])
        assert table.loc["brier", "observed"] != real.loc["brier", "observed"]
    assert turned.loc["votes Raise", "predicted"] < real.loc["votes Raise", "predicted"]
    new = last_votes(frame[free])
    assert real.loc["accuracy", "observed"] == pytest.approx((new["label"] == new["truth"]).mean())


def test_the_log_itself_is_a_rerun_with_reused_openings(fit):
    table = hd.backtest(fit, fit.log, **FEW)
    assert change(table) == "Change: none. Opening votes: logged. Meetings: 48."
    assert table["unchanged"].drop("brier").tolist() == pytest.approx(
        table["observed"].drop("brier").tolist()
    )
    assert table.loc["brier", "unchanged"] == 0


@pytest.mark.slow
def test_a_removal_and_another_round_limit_are_found(fit):
    table = hd.backtest(fit, hd.read_log(debates({"dove1": -0.4, "hawk1": 0.4}, rounds=2)), **FEW)
    assert "removed 'centre1'; rounds 2 where the log has 3" in change(table)
    summary = fit.what_if(remove="centre1", rounds=2, opening="fresh", **FEW).summary()
    assert table.loc["unanimous", "predicted"] == pytest.approx(summary.loc["unanimous", "scenario"])


@pytest.mark.slow
def test_rules_that_the_rows_do_not_show_are_the_logged_ones(fit):
    frame = debates()
    quick = frame[frame.groupby("meeting")["round"].transform("max") == 0]
    assert hd.read_log(quick).protocol == hd.Protocol(1, "never")
    assert change(hd.backtest(fit, hd.read_log(quick), **FEW)).startswith("Change: none.")


@pytest.mark.slow
def test_repeats_of_one_logged_meeting_have_their_own_luck(fit):
    repeats = [debates(seed=seed) for seed in range(1, 5)]
    repeats = [rows.assign(meeting=rows["case"] + f"/{i}") for i, rows in enumerate(repeats)]
    stranger = repeats[0].head(3).assign(meeting="new", case="new")
    once = hd.backtest(fit, hd.read_log(repeats[0]), **FEW)
    table = hd.backtest(fit, hd.read_log(pd.concat([*repeats, stranger]), protocol=hd.Protocol(3)), **FEW)
    widths = [(each["high"] - each["low"])["accuracy"] for each in (table, once)]
    assert widths[0] / widths[1] == pytest.approx(0.5, abs=0.1)
    assert table.attrs["notes"][1].startswith("Left out, as the fit lacks their cases: 1 ")


@pytest.mark.slow
def test_anonymous_seats_change_in_number():
    def anonymous(size):
        seats = {f"seat{i}": 0.0 for i in range(size)}
        return hd.read_log(debates(seats, seed=size).drop(columns="persona"), anonymous=True)

    fit = oracle.truth(anonymous(4), replace(COMMITTEE, lean={"anyone": 0.0}), EVIDENCE, 20)
    table = hd.backtest(fit, anonymous(2), **FEW)
    assert "2 anonymous seats where the log has 4" in change(table)
    assert table.loc["rounds", "predicted"] < table.loc["rounds", "unchanged"]


@pytest.mark.slow
def test_the_reruns_own_evidence_is_used():
    def log(rise):
        inflation = pd.DataFrame({"case": debates()["case"].unique(), "inflation": EVIDENCE + rise})
        return hd.read_log(debates(), evidence=inflation)

    fit = oracle.truth(log(0), COMMITTEE, EVIDENCE, 20)
    table = hd.backtest(fit, log(1), **FEW)
    assert "other evidence at 48 meetings. Opening votes: fresh" in change(table)
    summary = fit.what_if(shift={"inflation": 1}, opening="fresh", **FEW).summary()
    assert table.loc["Raise", "predicted"] == pytest.approx(summary.loc["Raise", "scenario"])
    assert fit.log.evidence["inflation"].tolist() == EVIDENCE.tolist()


CASES = st.lists(st.sampled_from("abc"), min_size=1, max_size=8)


@given(CASES, CASES)
def test_partners_share_the_case_and_are_used_evenly(old, new):
    def log(cases, prefix):
        names = [f"{prefix}{i}" for i in range(len(cases))]
        return hd.read_log(pd.DataFrame({"meeting": names, "case": cases, "agent": "x", "label": "Hold"}))

    pairing = pair(log(old, "old"), log([*new, old[0]], "new"), None)
    assert [old[place] for place in pairing.logged] == [case for case in [*new, old[0]] if case in old]
    uses = pd.Series(np.bincount(pairing.logged, minlength=len(old))).groupby(np.array(old))
    assert (uses.max() - uses.min() <= 1).all()


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (lambda rows: rows.assign(case="x" + rows["case"]), {}, "are not the fit's"),
        (lambda rows: rows.replace({"persona": {"dove": "owl"}}), {}, "never seen the persona 'owl'"),
        (lambda rows: rows.assign(arm=np.where(rows["case"] < "m00010", "a", "b")), {}, "Read one of them"),
        (lambda rows: rows, {"scripted": "dove"}, "Did you mean 'dove1'"),
        (lambda rows: rows, {"scripted": list(LEANS)}, "nothing to predict"),
        (lambda rows: rows, {"agents": hd.Agent("dove1", fixed="Hold")}, "scripted='dove1'"),
        (lambda rows: rows, {"agents": "hawk"}, "takes Agents"),
        (lambda rows: rows, {"opening": "old"}, "Unknown opening"),
        (lambda rows: rows, {"rounds": 2}, "at least 3"),
        (lambda rows: rows, {"arm": "a"}, "Unknown arm"),
        (lambda rows: rows[(rows["round"] < 2) | (rows["case"] < "m00024")], {}, "Say which rule"),
    ],
)
def test_bad_input(fit, rows, options, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        hd.backtest(fit, hd.read_log(rows(debates())), **options, **FEW)


def test_other_labels_are_refused(fit):
    with pytest.raises(hd.HawkdoveError, match="same labels="):
        hd.backtest(fit, hd.read_log(debates(), labels=["Cut", "Hold", "Hike"]))


def test_the_bundled_rerun_is_predicted_as_well_as_by_copying(example_fit):
    table = hd.backtest(example_fit, hd.example_log("seven_plus_hawk"), draws=100)
    assert change(table) == "Change: added 'strong_hawk_2'. Opening votes: logged. Meetings: 60."
    assert table.loc[["changed", "unanimous"], "observed"].tolist() == pytest.approx([0, 44 / 60])
    assert table.loc[["changed", "unanimous"], "held"].all()
    brier = table.loc["brier"]
    assert brier["unchanged"] == pytest.approx(20 / 480)
    assert brier["observed"] <= brier["unchanged"] + brier["se"]
