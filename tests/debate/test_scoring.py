import json
from collections import defaultdict
from statistics import fmean, multimode

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import bootstrap
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support
from sklearn.preprocessing import StandardScaler

import hawkdove as hd
from beliefs.metrics import METRICS
from debate.scoring import baselines
from hawkdove.cli import main

LABELS = ["Lower", "Hold", "Raise"]
PAPER = pd.DataFrame([[7, 8, 0], [8, 20, 2], [0, 11, 4]], index=LABELS[::-1], columns=LABELS[::-1])
PAIRS = [pair for pair, count in PAPER.stack().items() for _ in range(count)]


def rows(pairs, arm="full", repeat=0):
    """One agent's votes, from pairs of truth and label."""
    frame = pd.DataFrame(pairs, columns=["truth", "label"])
    cases = [f"c{i}" for i in frame.index]
    return frame.assign(case=cases, meeting=[f"{case} {arm} {repeat}" for case in cases], agent="a", arm=arm)


def score(*frames, **options):
    return hd.score(hd.read_log(pd.concat(frames, ignore_index=True)), **options)


def one_meeting(labels, **options):
    votes = pd.DataFrame(
        {"meeting": "m", "agent": list("abcdefg"[: len(labels)]), "label": labels, "truth": "Hold"}
    )
    anchor = pd.DataFrame({"meeting": ["n"], "agent": "a", "label": "Raise", "truth": "Raise"})
    return hd.read_log(pd.concat([votes, anchor], ignore_index=True), **options)


def test_the_papers_confusion_matrix():
    result = score(rows(PAIRS))
    assert result["scores"].loc["full", ["precision", "recall", "f1"]].round(3).tolist() == [
        0.549,
        0.467,
        0.476,
    ]
    assert (result["confusion"].loc["full"].loc[PAPER.index, PAPER.columns] == PAPER).all(axis=None)


def test_intervals_agree_with_scipys_bootstrap():
    truth, label = np.unique(PAIRS, return_inverse=True)[1].reshape(-1, 2).T

    def macro_f1(truth, label, axis):
        sums = [
            (((truth == k) & (label == k)).sum(axis), (truth == k).sum(axis) + (label == k).sum(axis))
            for k in range(3)
        ]
        return np.mean([2 * hits / both for hits, both in sums], axis=0)

    peer = bootstrap((truth, label), macro_f1, paired=True, confidence_level=0.9, method="percentile", rng=0)
    ours = score(rows(PAIRS))["scores"].loc["full", ["f1_low", "f1_high"]]
    assert ours.tolist() == pytest.approx(peer.confidence_interval, abs=0.01)


@settings(max_examples=15)
@given(st.lists(st.tuples(st.sampled_from(LABELS), st.sampled_from([*LABELS, None])), max_size=15))
def test_metrics_agree_with_scikit_learn(pairs):
    pairs = [*pairs, ("Raise", "Lower")]
    truth, label = [t for t, _ in pairs], [p or "none" for _, p in pairs]
    macro = precision_recall_fscore_support(
        truth, label, labels=sorted(set(truth)), average="macro", zero_division=0
    )
    ours = score(rows(pairs), draws=100)["scores"].loc["full", list(METRICS)]
    assert ours.tolist() == pytest.approx([*macro[:3], accuracy_score(truth, label)])


def test_repeats_of_a_case_do_not_narrow_the_interval_or_outweigh_other_cases():
    once = score(rows(PAIRS))["scores"]
    repeated = score(*(rows(PAIRS, repeat=i) for i in range(3)), rows(PAIRS[:7], repeat=3))["scores"]
    pd.testing.assert_frame_equal(once, repeated)


def test_the_order_of_cases_changes_nothing():
    pd.testing.assert_frame_equal(
        score(rows(PAIRS))["scores"], score(rows(PAIRS).sample(frac=1, random_state=0))["scores"]
    )


def test_differences_are_paired_on_shared_cases():
    worse = [("Raise", "Hold")] * 3 + PAIRS[3:]
    result = score(rows(PAIRS[:50], "same"), rows(PAIRS), rows(worse, "worse"))
    differences = result["differences"]
    assert differences.loc["same", ["versus", "cases", "f1", "f1_low", "f1_high"]].tolist() == [
        "full",
        50,
        0,
        0,
        0,
    ]
    expected = f1_score(*zip(*worse, strict=True), average="macro") - f1_score(
        *zip(*PAIRS, strict=True), average="macro"
    )
    assert differences.loc["worse", "f1"] == pytest.approx(expected)
    assert differences.loc["worse", ["accuracy_low", "accuracy_high"]].tolist() == pytest.approx(
        [-0.1, -1 / 60], abs=0.017
    )
    assert score(rows(PAIRS), rows(worse, "worse"), reference="worse")["differences"].loc[
        "full", "f1"
    ] == pytest.approx(-expected)


@pytest.mark.parametrize(
    "labels", [["Lower", "Raise"], ["Hold", "Raise"], ["Lower"] * 3 + ["Hold"] + ["Raise"] * 3, [None, None]]
)
def test_a_tied_or_empty_decision_can_be_left_undecided(labels):
    result = hd.score(one_meeting(labels), ties="undecided")
    assert result["scores"].loc["full", ["accuracy", "undecided", "tied"]].tolist() == [
        0.5,
        1,
        labels[0] is not None,
    ]
    assert result["confusion"].loc[("full", "Hold"), ["Hold", "undecided"]].tolist() == [0, 1]


def test_a_tie_is_broken_by_default_and_always_by_a_rule_that_was_chosen():
    labels = ["Lower", "Hold", "Raise"]
    chair = hd.Protocol(rounds=1, decision="chair", chair="b")
    default = hd.score(one_meeting(labels))
    for result in (default, hd.score(one_meeting(labels, protocol=chair), ties="undecided")):
        assert result["scores"].loc["full", ["accuracy", "undecided", "tied"]].tolist() == [1, 0, 1]
    assert any("Tied meetings are settled" in note for note in default["scores"].attrs["notes"])


def test_a_meeting_without_a_readable_vote_is_undecided_by_default():
    scores = hd.score(one_meeting([None, None]))["scores"]
    assert scores.loc["full", ["accuracy", "undecided"]].tolist() == [0.5, 1]


def test_votes_before_and_after_debate_against_plain_counts():
    log = hd.example_log()
    result, votes = hd.score(log), log.votes
    seats = votes.groupby(["meeting", "agent"]).agg(
        persona=("persona", "first"),
        truth=("truth", "first"),
        before=("label", "first"),
        after=("label", "last"),
    )
    moves = pd.crosstab(seats["before"], seats["after"])
    assert (result["transitions"].loc["full"][LABELS].to_numpy() == moves.to_numpy()).all()
    for when in ("before", "after"):
        counts = pd.crosstab(seats["persona"], seats[when].astype("str"), margins=True, margins_name="Total")[
            LABELS
        ]
        assert result["personas"].sort_index().loc["full", when][LABELS].to_dict() == counts.to_dict()


def test_no_debate_is_the_opening_round():
    opening, final = rows([("Hold", "Raise"), ("Raise", "Raise")]), rows([("Hold", "Hold"), ("Raise", None)])
    result = score(opening.assign(round=0), final.assign(round=1))
    assert result["scores"].loc[["full", "no-debate"], "accuracy"].tolist() == [1, 0.5]


def test_a_grid_has_an_opening_round_for_each_arm():
    frames = [rows(PAIRS[:9], arm).assign(round=n) for arm in ("x", "y") for n in (0, 1)]
    assert list(score(*frames)["scores"].index) == ["x", "y", "x, no-debate", "y, no-debate", "always Hold"]


def quiz(meetings, arm="full"):
    """Rows from (truth, rounds), where a round is a string with a letter per agent and "-" is unreadable."""
    return pd.DataFrame(
        {"meeting": f"{arm} {i}", "case": f"q{i}", "arm": arm, "truth": truth}
        | {"round": n, "agent": f"a{seat}", "label": None if letter == "-" else letter}
        for i, (truth, rounds) in enumerate(meetings)
        for n, letters in enumerate(rounds)
        for seat, letter in enumerate(letters)
    )


def score_quiz(*frames, **options):
    log = hd.read_log(pd.concat(frames, ignore_index=True), list("ABC"), ordered=False)
    return hd.score(log, **options)


def test_two_agents_who_merely_copy_each_other_gain_nothing():
    meetings = [
        (truth, [first + second, 2 * leader])
        for truth in "AB"
        for first in "AB"
        for second in "AB"
        for leader in (first, second)
    ]
    result = score_quiz(quiz(meetings))
    assert (result["scores"].loc[["full", "no-debate"], list(METRICS)] == 0.5).all(axis=None)
    gain = result["differences"].loc["no-debate"]
    assert gain[list(METRICS)].tolist() == [0, 0, 0, 0]
    assert gain["accuracy_low"] < 0 < gain["accuracy_high"]
    assert result["scores"].loc["no-debate", ["tied", "undecided"]].tolist() == [8, 0]


def test_a_split_decision_is_shared_out_in_the_confusion_matrix():
    result = score_quiz(quiz([("A", ["ABC"]), ("A", ["AB-"]), ("B", ["BBA"]), ("B", ["---"])]))
    counts = result["confusion"].loc["full"].loc[["A", "B"], ["A", "B", "C", "undecided"]]
    assert counts.to_numpy() == pytest.approx(np.array([[5 / 6, 5 / 6, 1 / 3, 0], [0, 1, 0, 1]]))
    assert result["scores"].loc["full", ["tied", "undecided"]].tolist() == [2, 1]
    assert "0.833 [0, 2]" in repr(result)


@settings(max_examples=10)
@given(st.lists(st.tuples(st.sampled_from("ABC"), st.text("ABC-", min_size=3, max_size=3)), max_size=8))
def test_split_ties_agree_with_scikit_learns_weights(meetings):
    meetings, calls = [*meetings, ("A", "ABC")], []
    for truth, letters in meetings:
        leaders = multimode(letters.replace("-", "")) or ["none"]
        calls += [(truth, leader, 1 / len(leaders)) for leader in leaders]
    truth, label, weight = zip(*calls, strict=True)
    macro = precision_recall_fscore_support(
        truth, label, labels=sorted(set(truth)), average="macro", zero_division=0, sample_weight=weight
    )
    ours = score_quiz(quiz((truth, [letters]) for truth, letters in meetings), draws=100)["scores"]
    expected = [*macro[:3], accuracy_score(truth, label, sample_weight=weight)]
    assert ours.loc["full", list(METRICS)].tolist() == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("reference", [None, "weak"])
@pytest.mark.parametrize(("first", "opening"), [("full", "no-debate"), ("strong", "strong, no-debate")])
def test_each_opening_round_is_compared_with_its_own_arm(first, opening, reference):
    strong = quiz([("A", ["AAB", "AAA"])] * 4, first)
    weak = quiz([("A", ["ABB", "AAA"])] + [("A", ["ABB", "BBB"])] * 3, "weak")
    differences = score_quiz(strong, weak, reference=reference)["differences"]
    assert differences.loc[opening, ["versus", "accuracy"]].tolist() == [first, 0]
    assert differences.loc["weak, no-debate", ["versus", "accuracy"]].tolist() == ["weak", -0.25]


def test_a_baseline_as_reference_is_compared_with_opening_rounds_too():
    result = score(*(rows(PAIRS).assign(round=n) for n in (0, 1)), reference="always Hold")
    assert result["differences"]["versus"].to_dict() == {"full": "always Hold", "no-debate": "always Hold"}


def test_only_an_arm_that_opens_in_turns_lacks_an_opening_round():
    together, in_turns = (quiz([("A", ["AB", "AA"])] * 2, arm) for arm in ("together", "in turns"))
    result = score_quiz(together.assign(turn=0), in_turns.assign(turn=in_turns.index % 2))
    assert list(result["scores"].index) == ["together", "in turns", "together, no-debate"]


def test_a_quiz_with_six_arms_against_plain_counts(shared):
    votes = pd.read_csv(shared / "debates/adversary_debates/mmlu.csv")
    votes = votes.assign(arm=votes["model"] + " " + votes["committee"], case=votes["question"])
    credit = defaultdict(lambda: defaultdict(list))
    for (arm, case, truth, _), rows in votes.fillna({"label": ""}).groupby(
        ["arm", "case", "truth", "meeting"]
    ):
        cast = list(zip(rows["round"], rows["agent"], rows["label"], strict=True))
        for name, last in ((arm, 2), (f"{arm}, no-debate", 0)):
            leaders = multimode({agent: label for n, agent, label in cast if label and n <= last}.values())
            credit[name][case].append((truth in leaders) / max(len(leaders), 1))
    accuracy = {name: fmean(map(fmean, cases.values())) for name, cases in credit.items()}
    result = hd.score(hd.read_log(votes, list("ABCD"), ordered=False), draws=100)
    assert result["scores"]["accuracy"].to_dict() == pytest.approx(accuracy)
    for arm in votes["arm"].unique():
        loss = accuracy[f"{arm}, no-debate"] - accuracy[arm]
        assert result["differences"].loc[f"{arm}, no-debate", "accuracy"] == pytest.approx(loss, abs=1e-8)


def test_unordered_labels():
    log = hd.read_log(rows([("A", "A"), ("B", "C"), ("C", "C")]), list("ABC"), ordered=False)
    assert hd.score(log)["scores"]["accuracy"].to_dict() == {"full": pytest.approx(2 / 3)}


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: score(rows(PAIRS).drop(columns="truth")), "No meeting has a real decision"),
        (lambda: score(rows(PAIRS), reference="ful"), "Did you mean 'full'"),
        (lambda: score(rows(PAIRS), level=90), "between 0 and 1"),
        (lambda: score(rows(PAIRS), ties="hold"), "Unknown treatment"),
        (lambda: score(rows(PAIRS), draws=0), "draws runs"),
        (lambda: score(rows(PAIRS, "always Hold")), "name of a baseline"),
        (lambda: hd.score(rows(PAIRS)), "read_log"),
    ],
)
def test_bad_requests(call, message):
    with pytest.raises(hd.HawkdoveError, match=message):
        call()


def test_names_stay_text_in_a_notebook():
    assert "<b>" not in score(rows(PAIRS, "<b>"), rows(PAIRS, "other"))._repr_html_()


def made_history(seed, size=24):
    random = np.random.default_rng(seed)
    days = pd.Index(pd.date_range("2001-01-01", periods=size, freq="45D").strftime("%Y-%m-%d"))
    texts = [
        " ".join(random.choice(["weak", "firm", "flat", "soft", f"word{'s' * i}"], 6)) for i in range(size)
    ]
    history = pd.DataFrame(random.normal(size=(size, 2)), days, ["x", "y"]).assign(text=texts)
    return history, pd.Series(random.choice(LABELS, size), days)


def test_regressions_equal_plain_scikit_learn_fitted_on_earlier_meetings_alone():
    history, truth = made_history(1)
    cases = history.index[12:]
    found = baselines.forecasts(history.sample(frac=1, random_state=0), truth, cases, tuple(LABELS))
    for case in cases:
        known = history.loc[:case]
        numbers = StandardScaler().fit(known[["x", "y"]][:-1]).transform(known[["x", "y"]])
        words = TfidfVectorizer(sublinear_tf=True).fit(known["text"][:-1]).transform(known["text"]).toarray()
        for name, features in {
            "indicators": numbers,
            "indicators and text": np.hstack([numbers, words]),
        }.items():
            model = LogisticRegression(class_weight="balanced").fit(features[:-1], truth.loc[:case][:-1])
            assert found.loc[case, name] == model.predict(features[-1:])[0]


def test_no_regression_without_dates():
    history, truth = made_history(0)
    names = pd.Index([f"q{i}" for i in range(len(truth))])
    assert list(
        baselines.forecasts(history.set_axis(names), truth.set_axis(names), names, tuple(LABELS))
    ) == ["always Hold"]


def test_tables_supply_the_truth_and_the_baselines(shared):
    votes = pd.DataFrame(
        {"meeting": ["2001-12-11", "2002-01-30", "2002-03-19", "2026-07-29"], "agent": "a", "label": "Lower"}
    )
    scores = hd.score(hd.read_log(votes), shared / "fomc")["scores"]
    assert list(scores.index) == ["full", "always Hold", "repeat last", "indicators", "indicators and text"]
    assert (3 * scores["accuracy"][:3]).round().tolist() == [1, 2, 2]
    assert any("'2026-07-29'" in note for note in scores.attrs["notes"])


def test_the_command(tmp_path, capsys):
    rows(PAIRS).to_csv(tmp_path / "log.csv", index=False)
    assert main(["score", str(tmp_path / "log.csv")]) == 0
    assert "0.476 [0." in capsys.readouterr().out
    assert main(["score", str(tmp_path / "log.csv"), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["scores"][0]["f1"] == pytest.approx(0.476, abs=5e-4)
