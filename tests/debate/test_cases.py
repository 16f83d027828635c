"""A user's own table of cases: options, columns of mixed kinds, and answers that arrive later."""

from pathlib import Path

import pandas as pd
import pytest
from runs import cases
from scripted_server import fill

import hawkdove as hd

CASES = Path(__file__).parent / "cases"
QUIZ = {"labels": list("ABCD"), "ordered": False, "members": [{}, {}], "stop": "never"}


def truths(log):
    return log.votes.groupby("case", sort=False)["truth"].first().tolist()


@pytest.mark.parametrize("options", [["A|B", "A|B|C|D"], [2, 4]])
def test_agents_choose_among_their_cases_options(go, server, options):
    def script(request):
        return fill(request, label="D") if request.step == "revision" else fill(request)

    server.script = script
    log = go(cases=cases(2).assign(truth="A", options=options), **QUIZ).log()
    for request in server.requests:
        short = "number 0" in request.prompt
        assert request.properties["label"]["enum"] == list("AB" if short else "ABCD")
        assert (": B or A." if short else ": D, C, B or A.") in request.prompt
    last = log.votes.query("round == 1")
    assert last["label"].isna().tolist() == [True, True, False, False]
    assert last["options"].tolist() == ["A|B"] * 2 + ["A|B|C|D"] * 2


@pytest.mark.parametrize(
    ("columns", "settings", "message"),
    [
        ({"options": "A|B", "truth": "C"}, {}, "not among its case's options"),
        ({"options": "A|E", "truth": "A"}, {}, "list or a count"),
        ({"options": "A|B", "truth": "A"}, {"members": [{"script": "D"}]}, "Unknown label 'D'"),
    ],
)
def test_what_the_options_rule_out_is_refused(go, server, columns, settings, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        go(cases=cases().assign(**columns), **QUIZ | settings)
    assert server.count == 0


def test_labels_that_run_backwards_make_no_hawk_a_dove(go, server):
    with pytest.raises(hd.HawkdoveError, match="set ordered = false"):
        go(cases=cases().drop(columns="truth"), labels=["Raise 50", "Raise 25", "Hold", "Cut 25"])
    assert server.count == 0
    with pytest.warns(UserWarning, match="dovish to hawkish"):
        assert go(labels=["Raise", "Hold", "Lower"], rounds=1).log().labels == ("Lower", "Hold", "Raise")


def test_a_journal_opens_whatever_the_order_of_its_labels(go):
    path = go(cases=cases().drop(columns="truth"), labels=[50, 25, 0], ordered=False, rounds=1).path
    path.write_text(path.read_text().replace('"ordered":false', '"ordered":true'))
    with pytest.warns(UserWarning, match="'50' counts as the most dovish"):
        assert hd.read_log(path).votes["label"].count() == 14


def test_a_column_of_numbers_and_words_is_text(go, server, tmp_path):
    (tmp_path / "opening.txt").write_text("{{ text }} A: {{ optA }}")
    log = go(cases=CASES / "quiz_cases_mixed_option.csv", templates=tmp_path, rounds=1, **QUIZ).log()
    assert {request.prompt for request in server.requests} == {f"q A: {a}" for a in (12, "Paris", 7, "a cat")}
    assert log.evidence is None


@pytest.mark.filterwarnings("ignore:.*change_bp")
def test_a_truth_that_is_added_or_corrected_is_taken_up_for_free(go, server):
    short = {"members": ["Neutral"], "rounds": 1}
    go(cases=CASES / "cases_without_truth.csv", **short)
    paid, table = server.count, pd.read_csv(CASES / "cases_with_truth.csv")
    result = go(cases=CASES / "cases_with_truth.csv", **short)
    assert truths(hd.read_log(result.path)) == table["truth"].tolist()
    assert "was updated" in str(result)
    assert list(result.log().evidence) == ["inflation"]  # change_bp is now known to be the answer

    table.loc[0, ["truth", "change_bp", "inflation"]] = ["Raise", 25, 9.0]
    log = go(cases=table, **short).log()
    assert (truths(log), log.evidence["inflation"].iloc[0]) == (table["truth"].tolist(), 9)
    assert truths(go(cases=CASES / "cases_without_truth.csv", **short).log()) == table["truth"].tolist()
    assert server.count == paid
