import io

import numpy as np
import pandas as pd
import pytest

from beliefs.io.evidence import read_evidence
from hawkdove import HawkdoveError, example_log, read_log

DAYS = ["2024-03-20", "2024-01-31"]
VOTES = pd.DataFrame({"meeting": DAYS, "agent": "a", "label": "Hold"})
REPEATS = pd.DataFrame({"meeting": [1, 2, 3], "question": [1, 1, 2], "agent": "a", "label": "Hold"})


def attach(source, votes=VOTES, **options):
    return read_log(
        votes, evidence=io.StringIO(source) if isinstance(source, str) else source, **options
    ).evidence


@pytest.mark.parametrize(
    "source",
    [
        "meeting,cpi\n2024-01-31,3.1\n2024-03-20,\n2024-05-01,oops\n",
        "Date;cpi;Decision;rate_after\n31.01.2024;3,1;Hold;5\n20.03.2024;n/a;Hold;5\n",
        ",meeting,cpi\n0,1/31/24,3.1%\n1,3/20/24,\n",
        "held,cpi\n31 Jan 2024,3.1\n20 March 2024,.\n",
        "case,cpi\n45322,3.1\n45371,\n45322,3.1\n",
        pd.DataFrame({"cpi": [np.nan, 3.1]}, pd.to_datetime(DAYS)),
    ],
)
def test_spellings_join(source):
    expected = pd.DataFrame({"cpi": [np.nan, 3.1]}, pd.Index(DAYS, name="case"))
    pd.testing.assert_frame_equal(attach(source), expected)


@pytest.mark.parametrize(
    "source", ["question,x\n2,7\n1,5\n", "meeting,x\n1,5\n2,5\n3,7\n", "case,x\n1,5\n2,7\n"]
)
def test_numbered_meetings_are_not_taken_for_numbered_cases(source):
    assert attach(source, REPEATS, columns={"case": "question"})["x"].to_dict() == {"1": 5, "2": 7}


@pytest.mark.parametrize(
    ("source", "votes", "message"),
    [
        ("meeting,x\n2024-01-31,1\n", VOTES, "no evidence for meeting or case '2024-03-20'"),
        ("meeting,x\n2024-01-31,1\n2024-03-20,high\n", VOTES, "line 3: 'high' in column 'x' is not a number"),
        ("meeting,x\n01/02/2024,1\n", VOTES, "day or the month first"),
        ("meeting,truth\n2024-01-31,Hold\n2024-03-20,Hold\n", VOTES, "holds no evidence"),
        ("x,y\n1.5,2\n3.5,4\n", VOTES, "no column 'meeting' or 'case'"),
        ("meeting,x\n1,5\n2,6\n3,7\n", REPEATS.rename(columns={"question": "case"}), "line 3.*must agree"),
        ("meeting,x\n1,5\n2,5\n", REPEATS.rename(columns={"question": "case"}), "no evidence for.*'3'"),
    ],
)
def test_errors(source, votes, message):
    with pytest.raises(HawkdoveError, match=message):
        attach(source, votes)


def test_texts_stay_text_and_answers_become_numbers():
    evidence = attach("meeting,book,crisis\n2024-01-31,Prices rose 3%,TRUE\n2024-03-20,None,false\n")
    assert evidence.to_dict("list") == {"book": ["None", "Prices rose 3%"], "crisis": [0, 1]}


def test_the_decision_under_another_name_is_left_out():
    log = example_log()
    truth = log.votes.groupby("case")["truth"].first()
    leaky = log.evidence.assign(action=truth.str.upper(), change_bp=25 * (truth.cat.codes - 1))
    with pytest.warns(UserWarning, match="gives away"):
        pd.testing.assert_frame_equal(read_log(log, evidence=leaky).evidence, log.evidence)


def test_evidence_for_new_cases_takes_the_form_of_a_logs():
    like = attach("meeting,cpi_change,book\n2024-01-31,1,Firm\n2024-03-20,2,Soft\n")
    new = read_evidence(io.StringIO("Book,meeting,CPI change,other\n12,1 May 2024,,x\n"), like)
    expected = pd.DataFrame({"cpi_change": [np.nan], "book": ["12"]}, pd.Index(["2024-05-01"], name="case"))
    pd.testing.assert_frame_equal(new, expected)
    assert read_evidence(pd.DataFrame({"x": [1, 2]}))["x"].to_dict() == {"0": 1, "1": 2}
    with pytest.raises(HawkdoveError, match="'book'"):
        read_evidence(pd.DataFrame({"cpi_change": [1]}), like)
