import itertools
from pathlib import Path

import pandas as pd
import pytest

from hawkdove import HawkdoveError, read_log

CASES = Path(__file__).parent / "cases"


def votes(*labels, **columns):
    return pd.DataFrame({"meeting": 1, "agent": range(len(labels)), "label": labels, **columns})


def codes(log):
    return log.votes["label"].cat.codes.tolist()


@pytest.mark.parametrize(
    ("cells", "labels", "expected"),
    [
        (["Hike", "Cut", "Unchanged"], ("Cut", "Unchanged", "Hike"), [2, 0, 1]),
        (["No change", "Increase"], ("Lower", "No change", "Increase"), [1, 2]),
        (["rate_cut", "Hold", "Keep rates unchanged"], ("rate_cut", "Hold", "Raise"), [0, 1, 1]),
        (["Hike", "Tighten", "Lower"], ("Lower", "Hold", "Raise"), [2, 2, 0]),
        ([7, 1, 2], ("1", "2", "7"), [2, 0, 1]),
        ([25, -50, 0, -25], ("-50", "-25", "0", "25"), [3, 0, 2, 1]),
        (["+25bp", "0", "-10bp"], ("-10", "0", "25"), [2, 1, 0]),
        (["5.50", "5,25", "5"], ("5", "5.25", "5.5"), [2, 1, 0]),
        ([5.375, 5.125], ("5.125", "5.375"), [1, 0]),
        ([30, 10, 20], ("10", "20", "30"), [2, 0, 1]),
    ],
)
def test_scales_are_recognised(cells, labels, expected):
    log = read_log(votes(*cells))
    assert (log.labels, codes(log), log.ordered) == (labels, expected, True)


@pytest.mark.parametrize("labels", [None, [5, 5.25, 5.5], ["5.00", "5.25", "5.50"]])
def test_decimal_labels(labels):
    log = read_log(CASES / "decimal_labels.csv", labels)
    assert (list(map(float, log.labels)), codes(log)) == ([5, 5.25, 5.5], [0, 1, 2])


def test_the_truth_and_listed_labels_may_use_other_usual_words():
    log = read_log(votes("Hike", "Hold", truth="Raise"))
    assert (log.labels[2], log.votes["truth"][0]) == ("Hike", "Hike")
    assert codes(read_log(votes("Hike", "Cut"), ["Lower", "Hold", "Raise"])) == [2, 0]
    with pytest.raises(HawkdoveError, match="'Hike'"):
        read_log(votes("Hike"), ["Hold", "Raise", "Raise a lot"])


@pytest.mark.parametrize(
    "answers",
    [[16, 52, 900], [16, 52], [3, 7, 12, 18], [10, 20, 900], [0.5, 3.14, 12], [-4, 16, 52], [1990, 1991]],
)
def test_a_quizs_answers_are_no_scale(answers):
    with pytest.raises(HawkdoveError, match="ordered=False"):
        read_log(votes(*answers))
    assert read_log(votes(*answers), ordered=False).labels == tuple(map(str, answers))
    assert read_log(votes(*answers), answers).ordered


def test_close_answers_that_each_belong_to_one_question_are_no_scale():
    with pytest.raises(HawkdoveError, match="ordered=False"):
        read_log(votes(*range(5, 20), meeting=range(15)))
    with pytest.raises(HawkdoveError, match="ordered=False"):
        read_log(votes(3, 7, 8, 10, meeting=[1, 2, 2, 3]))
    assert read_log(votes(1, 2, 3, meeting=range(3))).labels == ("1", "2", "3")
    assert len(read_log(votes(*range(5, 20), *range(5, 20), meeting=range(30))).labels) == 15


@pytest.mark.parametrize("labels", list(itertools.permutations(["Cut", "Hold", "Raise"]))[1:])
def test_the_usual_words_are_put_in_order(labels):
    with pytest.warns(UserWarning, match="dovish to hawkish"):
        log = read_log(votes(labels[0], options=2), labels)
    assert log.labels == ("Cut", "Hold", "Raise")
    assert set(log.votes["options"][0].split("|")) == set(labels[:2])
    with pytest.warns(UserWarning, match="dovish to hawkish"):
        assert codes(read_log(votes(5.25, 4.75, "Hike", was=5), labels, rate_before="was")) == [2, 0, 2]


@pytest.mark.parametrize(
    "labels",
    [
        [25, 0, -25],
        [3, 2, 1],
        ["5.5%", "5.25%"],
        ["Hike 50", "Hike 25", "Hold"],
        ["Raise", "Wait", "Lower"],
        ["Hike 50", "Hike 25"],
        ["Cut 25 bp", "Cut 50 bp"],
        ["Cut to 5", "Cut to 4.75"],
        ["5.25-5.50", "5.00-5.25"],
    ],
)
def test_other_lists_that_run_backwards_are_refused(labels):
    with pytest.raises(HawkdoveError, match="dovish to hawkish"):
        read_log(votes(*labels), labels)
    assert codes(read_log(votes(*labels), labels[::-1])) == list(range(len(labels)))[::-1]
    assert not read_log(votes(*labels), labels, ordered=False).ordered


def test_a_categorical_settles_its_order_with_a_warning():
    frame = votes(1, 3).astype({"label": pd.CategoricalDtype([3, 2, 1], ordered=True)})
    with pytest.warns(UserWarning, match="'3' counts as the most dovish"):
        assert codes(read_log(frame)) == [2, 0]


def test_statas_alphabetical_order_is_no_scale():
    for source in CASES / "encoded.dta", pd.read_stata(CASES / "encoded.dta"):
        assert read_log(source).labels == ("Ease", "Unchanged", "Tighten")
    frame = votes("High").astype({"label": pd.CategoricalDtype(["High", "Low", "Medium"], ordered=True)})
    with pytest.raises(HawkdoveError, match="unknown order"):
        read_log(frame)
