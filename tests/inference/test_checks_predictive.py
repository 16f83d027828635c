from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hawkdove as hd
from inference.checks.predictive import _logged_votes, statistics
from inference.checks.refits import design_of
from inference.counterfactual.schedule import Schedule
from inference.model.options import Options

LABELS = ["Lower", "Hold", "Raise"]


def by_hand(rows):
    """The statistics of (meeting, round, agent, label) rows, one debate at a time."""
    opening, final, agreed_at, lengths, switches, moves = [], [], [], [], 0, np.zeros((3, 3))
    for meeting in dict.fromkeys(row[0] for row in rows):
        last, first, agreed = {}, {}, []
        for round_ in sorted({row[1] for row in rows if row[0] == meeting}):
            for agent, label in [row[2:] for row in rows if row[:2] == (meeting, round_)]:
                switches += bool(label and last.get(agent) and label != last[agent])
                last[agent] = label or last.get(agent)
            first = first or dict(last)
            agreed.append(len(set(filter(None, last.values()))) == 1)
        for agent, label in first.items():
            if label and last[agent]:
                moves[LABELS.index(label), LABELS.index(last[agent])] += 1
        opening.append(agreed[0])
        final.append(agreed[-1])
        lengths.append(len(agreed))
        agreed_at += [agreed.index(True) + 1] if any(agreed) else []
    debates = [
        np.mean(opening),
        np.mean(final),
        np.mean(agreed_at) if agreed_at else np.nan,
        np.mean(lengths),
    ]
    return [*debates, switches / len(lengths), *(moves / max(moves.sum(), 1)).ravel()]


rounds = st.dictionaries(st.sampled_from("abc"), st.sampled_from([*LABELS, "Hold", None]), min_size=1)


@given(st.lists(st.lists(rounds, min_size=1, max_size=3), max_size=3))
def test_statistics_of_ragged_logs_match_a_count_by_hand(debates):
    debates = [[{"a": "Hold", "b": "Raise"}], *debates]
    rows = [
        (f"m{i}", round_, agent, label)
        for i, debate in enumerate(debates)
        for round_, votes in enumerate(debate)
        for agent, label in votes.items()
    ]
    log = hd.read_log(pd.DataFrame(rows, columns=["meeting", "round", "agent", "label"]))
    schedule = Schedule.of(design_of(log, Options()), np.arange(len(debates)), log.protocol)
    found = statistics(_logged_votes(schedule), np.array([len(debate) for debate in debates]), 3)
    np.testing.assert_allclose(found, by_hand(rows))


def test_the_full_model_reproduces_the_bundled_debates(example_fit):
    table = hd.check(example_fit, draws=300)
    assert list(table.columns) == ["observed", "predicted", "low", "high", "p_value"]
    assert table.loc["unanimous", "observed"] == pytest.approx(50 / 60)
    assert table.loc["rounds", "observed"] == pytest.approx(805 / 7 / 60)
    assert table["predicted"].filter(like="→").sum() == pytest.approx(1)
    assert table["p_value"].min() > 0.02
    assert table.equals(hd.check(example_fit, draws=300))


def test_a_model_in_which_nobody_listens_is_caught(example_fit):
    terms = example_fit.draws.terms
    deaf = terms | {name: np.zeros_like(terms[name]) for name in ("openness", "adoption")}
    deaf["stubbornness"] = np.full_like(terms["stubbornness"], 50)
    table = hd.check(replace(example_fit, draws=example_fit.draws._replace(terms=deaf)), draws=300)
    assert table.loc["unanimous", "high"] < table.loc["unanimous", "observed"]
    assert table.loc["unanimous", "p_value"] == pytest.approx(2 / 301)
    assert "unanimous" in table.attrs["notes"][-1]


def test_bad_arguments_are_refused(example_fit):
    with pytest.raises(hd.HawkdoveError, match="takes a fit"):
        hd.check(example_fit.log)
    with pytest.raises(hd.HawkdoveError, match="level"):
        hd.check(example_fit, level=90)
