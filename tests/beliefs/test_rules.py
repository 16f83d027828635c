"""The decision and stop rules against a literal reading of their description."""

import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from beliefs import rules
from hawkdove import Protocol, read_log


def decision(votes, size, rule="plurality", ordered=True, chair=None):
    """Each label's share, from a list of readable votes."""
    tally = Counter(votes)
    top = [label for label, count in tally.items() if count == max(tally.values())]
    winners = top
    if rule == "chair" and chair in top:
        winners = [chair]
    elif votes and ordered and (rule == "median" or len(top) > 1):
        line = sorted(votes)
        between = range(line[(len(line) - 1) // 2], line[len(line) // 2] + 1)
        nearest = min(abs(label - (size - 1) / 2) for label in between)
        winners = [label for label in between if abs(label - (size - 1) / 2) == nearest]
    return [1 / len(winners) if label in winners else 0 for label in range(size)]


@pytest.mark.parametrize("size", [2, 3, 4, 5])
@pytest.mark.parametrize(
    ("rule", "ordered"),
    [("plurality", True), ("plurality", False), ("median", True), ("chair", True), ("chair", False)],
)
def test_every_small_committee(size, rule, ordered):
    ballots = [
        (votes, chair)
        for members in range(9)
        for votes in itertools.combinations_with_replacement(range(size), members)
        for chair in [None, *set(votes)]
    ]
    counts = np.array([np.bincount(votes, minlength=size) if votes else [0] * size for votes, _ in ballots]).T
    chairs = np.array([[label == chair for label in range(size)] for _, chair in ballots], int).T
    expected = [decision(list(votes), size, rule, ordered, chair) for votes, chair in ballots]
    np.testing.assert_allclose(rules.decide(counts, rule, ordered, chairs).T, expected)


rounds = st.dictionaries(st.sampled_from("abcd"), st.sampled_from([0, 1, 1, 1, 2, None]), min_size=1)
debates = st.lists(st.lists(rounds, min_size=1, max_size=3), min_size=1, max_size=4)


def as_frame(meetings):
    rows = [
        (f"m{m}", r, agent, label)
        for m, debate in enumerate(meetings)
        for r, votes in enumerate(debate)
        for agent, label in votes.items()
    ]
    return pd.DataFrame(rows, columns=["meeting", "round", "agent", "label"])


def agreed(debate):
    latest = {agent: label for votes in debate for agent, label in votes.items()}
    return None not in latest.values() and len(set(latest.values())) == 1


@given(debates, st.sampled_from(["plurality", "median", "chair"]))
def test_outcomes(meetings, rule):
    frame = as_frame(meetings)
    chairs = (frame["agent"].iloc[-1], "a")
    log = read_log(
        frame, range(3), protocol=Protocol(3, decision=rule, chair=chairs[: 1 + (chairs[0] != "a")])
    )
    for debate, (_, row) in zip(meetings, log.outcomes().iterrows(), strict=True):
        readable = {agent: label for votes in debate for agent, label in votes.items() if label is not None}
        chair = next((name for name in chairs if any(name in votes for votes in debate)), None)
        tally = sorted(Counter(readable.values()).values())
        assert list(row[["0", "1", "2"]]) == decision(
            list(readable.values()), 3, rule, True, readable.get(chair)
        )
        assert row["unanimous"] == (len(tally) == 1)
        assert row["tied"] == (len(tally) > 1 and tally[-1] == tally[-2])
        assert row["rounds"] == len(debate)


@given(debates, st.booleans())
def test_the_stop_rule_is_inferred_only_if_it_gives_the_logged_lengths(meetings, stop):
    def until_agreed(debate, limit):
        return next((n for n in range(1, len(debate) + 1) if agreed(debate[:n])), limit)

    if stop:
        meetings = [[*debate, *debate, *debate][: until_agreed(debate * 3, 3)][:3] for debate in meetings]
    limit = max(map(len, meetings))
    expected = "unknown"
    if all(len(debate) == limit for debate in meetings):
        expected = "never"
    elif all(len(debate) == until_agreed(debate, limit) for debate in meetings):
        expected = "unanimity"
    assert read_log(as_frame(meetings), range(3)).protocol == Protocol(limit, expected)
