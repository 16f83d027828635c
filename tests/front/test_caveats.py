"""Caveats keep their kind on the way to a plot or a table, and their words never decide anything."""

import copy
import io
import json
import pickle

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.text import Text

import hawkdove as hd
from beliefs.caveats import InParts, Remark, concerning, for_readers, merged, worded
from beliefs.results import noted, notes_in
from hawkdove.plot.canvas import Key, notes_of, offscreen
from inference.caveats import Approximate, BeyondRange, Extrapolated, NotConverged, OnPriorColumn, Untested

WARNINGS = [
    NotConverged(("Slow.",)),
    NotConverged(("Stuck.",)),
    Approximate("Close."),
    Approximate("Far.", "No."),
]
OTHERS = [Extrapolated(0.2), Untested(("a",)), BeyondRange(), OnPriorColumn(), Remark("On x.", ("x",))]
LOOKALIKES = [
    "on_prior is my own word.",
    "+1: 20% of this scenario lies outside my office; see extrapolation()",
    "APPROXIMATE dates, on openness, from a regression that HAS NOT CONVERGED.",
    "† Died in office.",
]


def table(*said):
    return noted(pd.DataFrame({"lean": [1.0], "openness": [2.0], "on_prior": ["openness"]}), said)


def through_parquet(frame):
    return pd.read_parquet(io.BytesIO(frame.to_parquet()))


@pytest.mark.parametrize(
    "journey",
    [copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t)), lambda t: t.head(1).round(1), through_parquet],
)
def test_notes_stay_strings_and_a_warning_stays_a_warning(journey):
    after = journey(table(Extrapolated(0.25), WARNINGS[0], "Mine.", None, "", "Mine."))
    warning = "THE FIT HAS NOT CONVERGED: do not report these numbers. Slow."
    share = "25% of this scenario lies outside what the log has shown; see extrapolation()."
    assert after.attrs["notes"] == json.loads(json.dumps(after.attrs["notes"])) == [share, warning, "Mine."]
    assert notes_of(after, False, "A legend.", Key("† A key.")) == [warning, "† A key."]


def test_a_pickled_note_keeps_its_caveat():
    assert [note.caveat for note in notes_in(pickle.loads(pickle.dumps(table(*OTHERS))))] == OTHERS


def test_a_users_words_are_never_taken_for_ours():
    frame = table(OnPriorColumn())
    frame.attrs["notes"] += LOOKALIKES
    assert notes_of(frame, True)[1:] == merged(LOOKALIKES) == LOOKALIKES
    assert notes_of(frame, False) == []
    assert "names terms" in hd.table(frame, "csv", columns="openness")
    leans = hd.table(frame, "csv", columns="lean")
    assert "names terms" not in leans and " ".join(LOOKALIKES) in leans


def test_a_confusion_plot_keeps_the_scores_caveats_but_not_those_on_baselines():
    labels = ["Raise", "Hold", "Lower", "Hold"]
    votes = pd.DataFrame({"meeting": range(4), "agent": "a", "round": 0, "label": labels, "truth": "Hold"})
    scores = hd.score(hd.read_log(votes), draws=100)
    assert any("regression baselines" in note for note in scores["scores"].attrs["notes"])
    scores["scores"].attrs["notes"].append("My regression.")
    with offscreen():
        footer = " ".join(text.get_text() for text in hd.plot.confusion(scores).findobj(Text)).split()
    assert "regression." in footer and "baselines," not in footer


def test_a_sweeps_shares_are_one_sentence_for_readers():
    steps = [InParts(("+1",), Extrapolated(0.1)), InParts(("+2", "+3"), Extrapolated(0.304))]
    notes = for_readers([*steps, InParts(("+3",), Untested(("a",))), Extrapolated(0.5)])
    assert notes == [
        "50% of this scenario lies outside what the log has shown.",
        "Outside what the log has shown: 10% at +1, 30% at +2, +3.",
        f"+3: {Untested(('a',))}",
    ]
    assert for_readers(notes) == notes


def test_merged_scenarios_name_everybody_and_drop_their_own_shares():
    notes = merged([Untested(("c", "b")), Extrapolated(0.3), Untested(("a",)), "Said: x.", "Said: y."])
    assert notes == [str(Untested(("a", "b", "c"))), "Said: x.", "Said: y."]


@settings(max_examples=50, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(WARNINGS + OTHERS)), st.booleans())
def test_nothing_drops_a_warning(caveats, in_parts):
    caveats = [InParts(("+1",), each) for each in caveats] if in_parts else caveats
    warnings = {str(each) for each in caveats if (each.caveat if in_parts else each) in WARNINGS}
    notes = concerning([], for_readers(merged(worded(caveats))))
    assert set(notes_of(table(*notes), False)) == warnings
