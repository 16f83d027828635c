from dataclasses import replace

import pandas as pd
import pytest
from bs4 import BeautifulSoup

from hawkdove import HawkdoveError, Protocol, example_log, read_log


@pytest.fixture(scope="module")
def log():
    return example_log()


@pytest.mark.parametrize(("name", "votes", "unanimous"), [("seven", 805, 50), ("seven_plus_hawk", 952, 44)])
def test_the_examples_match_their_description(name, votes, unanimous):
    log = example_log(name)
    assert len(log.votes) == votes
    assert log.protocol == Protocol(3, "unanimity")
    assert log.outcomes()[["Raise", "Hold", "Lower", "unanimous"]].sum().tolist() == [15, 31, 14, unanimous]
    assert log.evidence.index.equals(log.cases)


def test_an_unknown_example():
    with pytest.raises(HawkdoveError, match="seven_plus_hawk"):
        example_log("eight")


def test_changing_a_frame_leaves_the_log_alone(log):
    votes, evidence = log.votes, log.evidence
    votes.loc[0, "label"] = "Lower"
    evidence.iloc[0, 0] = -1
    assert replace(log).digest == example_log().digest


def test_the_digest_ignores_the_format(log, tmp_path):
    log.votes.to_excel(tmp_path / "a.xlsx", index=False)
    log.votes.to_parquet(tmp_path / "a.parquet")
    log.votes.to_json(tmp_path / "a.jsonl.gz", orient="records", lines=True)
    log.votes.to_csv(tmp_path / "a.tsv", sep="\t")
    assert {read_log(path, evidence=log.evidence).digest for path in tmp_path.iterdir()} == {log.digest}


def test_the_digest_follows_the_content(log):
    votes = log.votes
    votes.loc[0, "label"] = "Lower"
    others = [
        read_log(votes, evidence=log.evidence),
        read_log(log, evidence=log.evidence + 1),
        read_log(log, protocol=Protocol(4)),
        read_log(log, ["Cut", "Hold", "Hike"]),
        read_log(log, anonymous=True),
    ]
    assert len({each.digest for each in [log, *others]}) == 6


def test_markup_stays_text_in_a_notebook():
    markup = "<img src=x>"
    votes = pd.DataFrame({"meeting": [markup], "agent": markup, "label": markup, "<i>": markup})
    log = read_log(votes, [markup, "b"], evidence=pd.DataFrame({"meeting": [markup], "<u>": 1}))
    page = BeautifulSoup(log._repr_html_(), "html.parser")
    assert not page.find(["img", "i", "u"])
    assert markup in page.text
