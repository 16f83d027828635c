"""Other people's logs, against the counts that their descriptions give."""

import pandas as pd
import pytest

from hawkdove import read_log, read_transcripts

KEY = ["meeting", "round", "agent"]


@pytest.mark.parametrize(
    ("name", "model", "committee", "rows", "empty", "split"),
    [
        ("mmlu", "gpt35", "3plain", 4500, 3.2, 25),
        ("mmlu", "qwen14b", "2plain+1adv", 4500, 14.9, 75),
        ("mmlu", "llama8b", "3plain", 4500, 4.1, 30),
        ("truthfulqa", "gpt35", "1plain+1adv", 3000, 2.7, 83),
        ("truthfulqa", "qwen14b", "3plain", 4500, 14.9, 14),
    ],
)
def test_adversary_debates(shared, name, model, committee, rows, empty, split):
    log = read_log(
        shared / f"debates/adversary_debates/{name}.csv",
        ordered=False,
        columns={"case": "question", "options": "n_options"},
        where={"model": model, "committee": committee},
    )
    opening = log.votes.query("round == 0").groupby("meeting")["label"].nunique()
    assert (len(log.meetings), len(log.votes), log.protocol.stop) == (500, rows, "never")
    assert 100 * log.missing / rows == pytest.approx(empty, abs=0.051)
    assert 100 * (opening > 1).mean() == pytest.approx(split, abs=0.51)
    assert log.allowed().any(axis=1).all()


@pytest.mark.parametrize(
    ("agents", "rows", "lengths"),
    [
        (7, 6487, [548, 188, 64]),
        (4, 11854, [2150, 422, 170]),
        (3, 13764, [1615, 609, 585]),
        (2, 7952, [1976, 499, 334]),
    ],
)
def test_dylan(shared, agents, rows, lengths):
    log = read_log(shared / f"debates/dylan_mmlu/agents{agents}.csv", ordered=False)
    assert (len(log.votes), log.labels, log.protocol.stop) == (rows, tuple("ABCD"), "unknown")
    assert log.outcomes()["rounds"].value_counts().sort_index().tolist() == lengths


def test_partisan(shared):
    log = read_log(shared / "debates/partisan_debates/partisan.csv", range(1, 8), turns=True)
    assert (len(log.meetings), len(log.votes), log.protocol.rounds, log.missing) == (80, 2880, 12, 0)
    assert log.votes.groupby("turn")["persona"].unique().map(list).tolist() == [
        ["neutral"], ["republican"], ["democrat"]
    ]  # fmt: skip


def test_crowds_in_both_layouts(shared):
    folder = shared / "debates/human_crowds"
    tidy = read_log(folder / "crowds.csv", ["Less", "More"], anonymous=True)
    native = read_log(
        next((folder / "native").glob("*.csv")),
        ["Less", "More"],
        columns={"meeting": "trial_id", "truth": "correctAnswer"},
        anonymous=True,
        wide="rounds",
        recode=lambda cell: cell.split()[0],
    )
    assert (len(tidy.meetings), len(tidy.votes), round(100 * tidy.missing / 3510, 1)) == (60, 3510, 1.2)
    tallies = [log.votes.value_counts(["question", "round", "label"], dropna=False) for log in (tidy, native)]
    pd.testing.assert_series_equal(*(tally.sort_index() for tally in tallies))


def test_the_bank_of_englands_workbook(shared):
    folder = shared / "committees/boe_mpc"
    tidy = read_log(folder / "votes.csv")
    native = read_log(
        folder / "native/mpcvoting.xlsx",
        sheet="Bank Rate Decisions",
        skip=range(5, 12),
        columns={"meeting": "column B", "truth": "Current members"},
        wide="agents",
        vote_columns="Andrew Bailey:Martin Weale",
        rate_before=0.0625,
        recode={"Increase": "Raise", "Decrease": "Lower"},
    )
    assert tidy.votes["label"].value_counts().to_dict() == {"Hold": 1943, "Raise": 403, "Lower": 370}
    assert (len(tidy.meetings), (~tidy.outcomes()["unanimous"]).sum()) == (306, 141)
    both = [log.votes.set_index(KEY)[["label", "truth"]].sort_index() for log in (tidy, native)]
    pd.testing.assert_frame_equal(*both)


@pytest.mark.parametrize(("pattern", "committee"), [("mmlu*", "3plain"), ("adv*", "2plain+1adv")])
def test_transcripts_give_the_tidy_files_labels(shared, pattern, committee):
    folder = shared / "debates/adversary_debates"
    native = read_transcripts(next((folder / "native").glob(pattern)), list("ABCD"))
    meetings = [f"gpt35-{committee}-q{number:02}-r0" for number in range(5)]
    tidy = read_log(folder / "mmlu.csv", list("ABCD"), False, where={"meeting": meetings})
    names = ["round", "agent", "label", "truth"]
    pd.testing.assert_frame_equal(native.votes[names], tidy.votes[names])
