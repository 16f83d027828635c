import json
from pathlib import Path

import pytest

from beliefs.io.replies import read_vote, structured

CASES = [
    json.loads(line) for line in Path(__file__).with_name("replies.jsonl").read_text("utf-8").splitlines()
]


@pytest.mark.parametrize("case", CASES, ids=[case["kind"] for case in CASES])
def test_made_up_replies(case):
    assert read_vote(case["reply"], case["labels"]) == case["right"]


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("I thought the answer is (A), but now my answer is (C).", "C"),
        ("The answer is B. Choice (D) is incorrect, and so is (A) here.", "B"),
        ("Neither fits well.\n\n(D)", "D"),
        ("It cannot be (A). Option (B) is the best answer here.", "B"),
        ("My answer: **C**. Their answer is (A), which is odd.", "C"),
        ("<think>the answer is A</think>B", "B"),
        ("The answer is a matter of taste.", None),
        ("The answer is not (A).", None),
        ("The answer is (A) or (B).", None),
        ("Both (A) and (B) look right.", None),
        ("I cannot say. (X)", None),
    ],
)
def test_letters(reply, label):
    assert read_vote(reply, ["A", "B", "C", "D"]) == label


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Prices could raise concern, but I vote to hold.", "Hold"),
        ('{"reason": "to lower inflation", "vote": "raise"}', "Raise"),
        ("I would not vote to raise.", None),
        ("Lower inflation is welcome.", None),
        ("Lower", "Lower"),
    ],
)
def test_words(reply, label):
    assert read_vote(reply, ["Lower", "Hold", "Raise"]) == label


@pytest.mark.parametrize(
    ("reply", "fields"),
    [
        ('<think>{"label": "Raise"}</think>```json\n{"label": "Hold"}\n```', {"label": "Hold"}),
        ('<think>A draft: {"label": "Raise"}', None),
        ('{"label": "Hold", "why": "a </think> mark"}', {"label": "Hold", "why": "a </think> mark"}),
        ("Here: {'label': 'Hold', why: 'calm',}", {"label": "Hold", "why": "calm"}),
        ('{"label": "Hold", "why": "Prices ar', {"label": "Hold", "why": "Prices ar…"}),
        ('{"why": "x", "label": "Raise', {"why": "x", "label": "Raise…"}),
        ('{"why": "x", "rate": 5.2', {"why": "x"}),
        ('{"rate": 5.25, "wh', {"rate": 5.25}),
        ('{"label": "Hold"} {"label": "Raise"}', None),
        ('{"label": "Hold", "label": "Raise"}', {"label": None}),
        ('Member 2 said {"label": "Raise"}. Mine: {"label": "Hold"}', {"label": "Hold"}),
        ("Vote: Hold", None),
        ("[1, 2]", None),
    ],
)
def test_structured(reply, fields):
    assert structured(reply) == fields
