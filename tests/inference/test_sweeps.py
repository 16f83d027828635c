"""Sweeps under known parameters, against single scenarios and head counts."""

import jax
import numpy as np
import oracle
import pandas as pd
import pytest

import hawkdove as hd

LEANS = {"dove1": -0.8, "centre1": 0.0, "centre2": 0.0, "hawk1": 0.8, "hawk2": 0.8}
VOTES = {"2020-01-15": [0, 1, 1, 2, 1], "2020-02-15": [1, 2, 2, 2, 2]}
FEW = {"draws": 20}


def voted(leans=LEANS, **reading):
    """A fit of one-round votes, where a scenario is a head count."""
    rows = [
        (meeting, agent, agent[:-1], oracle.LABELS[z])
        for meeting, votes in VOTES.items()
        for agent, z in zip(LEANS, votes, strict=True)
    ]
    evidence = pd.DataFrame({"meeting": list(VOTES), "inflation": [1.0, 3.0]})
    frame = pd.DataFrame(rows, columns=["meeting", "agent", "persona", "label"])
    log = hd.read_log(frame, evidence=evidence, **reading)
    return oracle.truth(
        log, oracle.Committee(leans, precision=60, emission=oracle.link(9, 1e-4)), [0.2, 1.0], 20
    )


@pytest.fixture(scope="module")
def fit():
    return voted()


@pytest.mark.slow
def test_each_step_is_the_scenario_with_that_many_and_compiles_nothing(fit, caplog):
    hawk = hd.Agent("hawk", like="hawk1")
    table = hd.sweep(fit, hawk, most=3, opening="fresh", **FEW)
    assert table.index.names == ["added", "quantity"]
    assert (table.loc[0, "change"] == 0).all()
    alone = fit.what_if([hawk, hd.Agent("hawk 2", like="hawk1")], opening="fresh", **FEW).summary()
    pd.testing.assert_frame_equal(table.loc[2], alone)
    with jax.log_compiles():
        hd.sweep(fit, hawk, most=6, **FEW)
    assert sum("Compiling" in line and "_play" in line for line in caplog.messages) == 1


def test_scripted_newcomers_are_counted(fit):
    table = hd.sweep(fit, hd.Agent("x", fixed="Raise"), most=3, **FEW)
    assert table.xs("Raise", level="quantity")["scenario"].tolist() == [0.5, 0.5, 0.5, 1.0]


def test_influence_is_a_head_count_without_each(fit):
    table = hd.influence(fit, **FEW)
    for place, agent in enumerate(LEANS):
        rest = [votes[:place] + votes[place + 1 :] for votes in VOTES.values()]
        moves = np.subtract([*map(oracle.decision, rest)], [*map(oracle.decision, VOTES.values())])
        expected = [2, (moves != 0).mean(), moves.mean(), np.mean([len(set(votes)) == 1 for votes in rest])]
        assert table.loc[agent, ["meetings", "changed", "shift", "unanimous"]].tolist() == pytest.approx(
            expected
        )
    assert table.loc["dove1", "unanimous"] == 0.5


@pytest.mark.slow
def test_influence_counts_a_members_own_meetings_and_the_side_that_it_held_up():
    rows = [("a", "hawk1", "Raise"), ("a", "hawk2", "Raise"), ("a", "dove1", "Hold"), ("b", "dove1", "Hold")]
    log = hd.read_log(pd.DataFrame(rows, columns=["meeting", "agent", "label"]))
    table = hd.influence(oracle.truth(log, oracle.Committee(LEANS), [0.0, 0.0], 20), **FEW)
    assert table.index[-1] == "dove1"
    assert table.loc["hawk1", ["meetings", "changed", "shift", "shift_high"]].tolist() == [1, 1, -1, -1]
    assert table.loc["dove1", ["meetings", "changed"]].tolist() == [1, 0]


def test_flip_finds_the_smallest_change_of_each_kind(fit):
    table = hd.flip(fit, "15 January 2020", probability=0.9, **FEW)
    members, moves = (table[(table["change"] == "move") == kind] for kind in (False, True))
    assert members["size"].is_monotonic_increasing
    assert (table["probability"] >= 0.9).all()
    added = members[members["change"] == "add"].set_index("of")
    assert added.loc["hawk", "size"] == 3 and "centre" not in added.index
    assert added.loc["hawk", "decision"] == "Raise"
    for row in members[members["change"] == "remove"].itertuples():
        rest = [z for agent, z in zip(LEANS, VOTES["2020-01-15"], strict=True) if agent not in row.of]
        assert oracle.LABELS[oracle.decision(rest)] == row.decision != "Hold"
    rise = moves.set_index("decision").loc["Raise", "size"]
    for size, flips in ((rise, True), (rise - 2 / 64, False)):
        scenario = fit.what_if(meetings="2020-01-15", shift={"inflation": size}, **FEW)
        assert (scenario.meetings()["probability"].iloc[1] <= 0.1) == flips


def test_a_meeting_that_a_rerun_would_flip_anyway_needs_no_change():
    table = hd.flip(voted(dict.fromkeys(LEANS, 0.9)), "2020-01-15", opening="fresh", **FEW)
    assert table[["change", "size", "decision"]].to_numpy().tolist() == [["nothing", 0, "Raise"]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: hd.sweep(fit, "hawk", most=0), "at least 1"),
        (lambda fit: hd.sweep(fit, "hawk", most=10**9), "at most 200"),
        (lambda fit: hd.sweep(fit, "hwak"), "Did you mean 'hawk'"),
        (lambda fit: hd.sweep(fit.log, "hawk"), "takes a fit"),
        (lambda fit: hd.flip(fit, "2020-03-15"), "Unknown meeting"),
        (lambda fit: hd.flip(fit, "2020-01-15", probability=50), "fraction"),
        (lambda fit: hd.flip(fit, "2020-01-15", most=10**9), "at most 200"),
        (lambda fit: hd.influence(fit, meetings="never"), "Unknown meeting"),
    ],
)
def test_bad_input(fit, call, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        call(fit)
