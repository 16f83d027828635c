import pandas as pd
import pytest

from beliefs.errors import HawkdoveError
from beliefs.io.read import read_log

VOTES = pd.DataFrame({"meeting": 1, "agent": ["Ann Lee", "Bo", "O'Neil, C"], "label": "Hold"})


def heard(log):
    return log.votes["heard"].fillna("").tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "Bo|O'Neil, C",
        " bo | ann  lee|O'NEIL, C|Bo|",
        '["Bo", "O\'Neil, C"]',
        "['Bo', \"O'Neil, C\"]",
        "['Bo' \"O'Neil, C\"]",
        ["Bo", "O'Neil, C"],
    ],
)
def test_names_take_the_logs_spelling_without_the_agents_own(cell):
    log = read_log(VOTES.assign(heard=[cell, None, "ann lee"]))
    assert heard(log) == ["Bo|O'Neil, C", "", "Ann Lee"]


@pytest.mark.parametrize("nobody", [None, "", "NA", "[]", []])
def test_an_empty_column_is_kept(nobody, tmp_path):
    log = read_log(VOTES.assign(heard=[nobody] * 3))
    assert log.votes["heard"].isna().all()
    assert log.digest != read_log(VOTES).digest
    log.votes.to_csv(tmp_path / "votes.csv", index=False)
    assert read_log(tmp_path / "votes.csv").digest == log.digest
    assert heard(read_log(log, where={"meeting": 1})) == ["", "", ""]


def test_anonymous_seats_and_later_rounds_keep_their_own_cells():
    votes = pd.DataFrame({"meeting": 1, "round": [1, 1, 0, 0], "agent": [1, 2, 1, 2], "label": "Hold"})
    assert heard(read_log(votes.assign(heard=[2, None, None, None]), anonymous=True)) == ["", "", "2", ""]


@pytest.mark.parametrize("name", ["Cy", "Nobody Known"])
def test_a_name_from_outside_the_meeting_is_refused(name, tmp_path):
    path = tmp_path / "votes.csv"
    path.write_text(f"meeting,agent,label,heard\n1,Ann,Hold,Bo\n1,Bo,Hold,Ann|{name}\n2,Cy,Hold,\n")
    with pytest.raises(HawkdoveError, match=f"line 3: 'heard' names '{name}', who does not sit at"):
        read_log(path)


def test_a_log_without_the_column_keeps_its_digest():
    assert read_log(VOTES).digest.startswith("7d72a7578785195d")
