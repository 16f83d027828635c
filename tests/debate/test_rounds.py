"""The debate protocol, its controls and its grid, seen from the server's side."""

import asyncio
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from runs import cases
from scripted_server import ScriptedServer, disagree, fill

from beliefs.errors import HawkdoveError
from beliefs.rules import Protocol
from debate.runs.runner import dry_run, prompts, run_async
from debate.runtime import journal
from debate.runtime.questions import Question, Unreadable, clip, count_tokens

ALL_SEVEN = [
    "strong_hawk",
    "moderate_hawk",
    "neutral_1",
    "neutral_2",
    "neutral_3",
    "moderate_dove",
    "strong_dove",
]


def test_cases_joined_from_several_frames_keep_their_own_rows(go):
    log = go(cases=cases(3).set_axis([0, 1, 0])).log()
    assert log.evidence["inflation"].to_dict() == {"c0": 0.0, "c1": 0.5, "c2": 1.0}
    assert log.votes.groupby("case")["truth"].first().tolist() == ["Lower", "Hold", "Raise"]


def test_defaults_are_the_papers(go, server):
    server.script = disagree
    log = go(cases=cases(1), rounds=None).log()
    assert log.protocol == Protocol(10, "unanimity")
    assert log.votes["agent"].tolist() == ALL_SEVEN * 10
    assert log.votes["persona"].nunique() == 5
    body = server.requests[0].body
    assert (body["model"], body["temperature"]) == ("gpt-6-luna", 1)
    assert body["response_format"]["json_schema"]["strict"]
    assert list(server.requests[0].properties) == ["label", "justification"]


def test_a_round_shows_the_whole_last_round_and_nothing_of_its_own(go):
    result = go(rounds=3, stop="never")
    votes = result.log().votes
    for row in prompts(result).itertuples():
        heard = votes[(votes["meeting"] == row.meeting) & (votes["round"] == row.round - 1)]
        expected = [f"{each.label}. {each.justification} ({each.persona})" for each in heard.itertuples()]
        assert re.findall(r"^Member \d: (.*)$", row.prompt, re.MULTILINE) == expected
        assert len(re.findall("<(?:opening|revision)", row.prompt)) == len(expected)
        for own in heard[heard["agent"] == row.agent].itertuples():
            assert f"Your latest prediction: {own.label}" in row.prompt


def test_prompts_are_rebuilt_from_the_journal_alone(go, server):
    assert sorted(prompts(go())["prompt"]) == sorted(request.prompt for request in server.requests)


def test_unanimity_ends_a_debate_and_a_missing_vote_blocks_it(go, server):
    def script(request):
        silent = "number 1" in request.prompt and "Your outlook: Strong Dovish" in request.prompt
        return "I cannot say." if silent else fill(request, label="Hold")

    server.script = script
    result = go(rounds=3)
    assert result.log().outcomes()["rounds"].to_dict() == {"c0": 1, "c1": 3}
    assert (result.totals.missing, result.totals.calls) == (3, 7 + 3 * (6 + 3))
    assert not any("Member 7" in request.prompt for request in server.requests)


def test_the_log_carries_truth_and_evidence_that_no_prompt_shows(go, server):
    log = go(cases=cases(2).assign(inflation=[71.5, 72.5])).log()
    assert log.evidence["inflation"].to_dict() == {"c0": 71.5, "c1": 72.5}
    assert log.votes.groupby("case")["truth"].first().tolist() == ["Lower", "Hold"]
    assert not any("71.5" in request.prompt for request in server.requests)


def test_the_papers_experiments_each_drop_their_own_input(go):
    result = go(cases=cases(1), experiments=True, stop="never")
    marks = {
        "text": "Beige Book",
        "indicators": "ndicators",
        "rates": "rate decisions",
        "personas": "outlook",
    }
    for row in prompts(result).itertuples():
        absent = {f"no-{name}" for name, mark in marks.items() if mark not in row.prompt}
        assert absent == {row.arm} - {"full"}
    lengths = result.log().votes.groupby("arm")["round"].max().to_dict()
    assert lengths == {"full": 1, "no-text": 1, "no-indicators": 1, "no-rates": 1, "no-personas": 0}
    assert result.log("no-personas").protocol.rounds == 1
    assert result.log("full").protocol == Protocol(2, "never")


def test_controls_hide_what_they_say(go):
    grid = {"ablations": ["hidden-personas", "hidden-justifications", "placebo"]}
    asked = prompts(go(cases=cases(1), grid=grid, stop="never")).query("round == 1 and agent == 'neutral_1'")
    seen = {
        row.arm: tuple(mark in row.prompt for mark in ("Member 1", "Hawkish", "<opening", "Your latest"))
        for row in asked.itertuples()
    }
    assert seen == {
        "hidden-personas": (True, False, True, True),
        "hidden-justifications": (True, True, False, True),
        "placebo": (False, False, False, True),
    }


def test_a_lone_member_is_shown_no_opponent(go, server):
    go(members=["Neutral"], stop="never")
    assert [request.step for request in server.requests].count("revision") == 2
    assert not any("member" in request.prompt.lower() for request in server.requests)


def test_a_confederate_follows_its_script_for_free(go, server):
    script = {"c0": ["Raise", "Lower"], "c1": "Hold"}
    plant = {"persona": "Neutral", "script": script, "justification": "Trust me."}
    votes = go(members=["Neutral", plant], rounds=3, stop="never").log().votes.query("agent == 'confederate'")
    assert votes["label"].tolist() == ["Raise", "Lower", "Lower", "Hold", "Hold", "Hold"]
    assert set(votes["persona"]) == {"Confederate"}
    assert server.count == 6
    assert any("Member 2: Raise. Trust me. (Neutral)" in request.prompt for request in server.requests)


def test_a_rerun_keeps_the_opening_votes_of_those_who_stay(go, server):
    server.script = lambda request: fill(request, seed=request.number)
    first = go(stop="never")
    before = server.count
    second = go(out="rerun.jsonl", stop="never", reuse=first.path, add="Strong Hawkish", remove="neutral_1")
    old, new = (
        each.log().votes.query("round == 0").set_index(["meeting", "agent"])[["label", "justification"]]
        for each in (first, second)
    )
    stayed = old.drop("neutral_1", level="agent")
    assert new.drop("strong_hawk_2", level="agent").equals(stayed)
    assert (second.totals.reused, second.totals.calls, server.count - before) == (12, 16, 16)
    with pytest.raises(HawkdoveError, match="no opening vote"):
        go(out="other.jsonl", reuse=first.path, model="another")


def test_a_grid_crosses_models_committees_and_repeats(go, server):
    with ScriptedServer() as other:
        grid = {
            "models": {"near": {}, "far": {"model": "m2", "base_url": other.url}},
            "committees": {"two": {}, "three": {"add": ["Strong Dovish"]}},
        }
        votes = go(members=["Neutral", "Strong Hawkish"], grid=grid, repeats=2, rounds=1).log().votes
    assert votes.groupby("arm").size().to_dict() == {
        "near/two": 8,
        "near/three": 12,
        "far/two": 8,
        "far/three": 12,
    }
    assert votes.groupby("case")["meeting"].nunique().tolist() == [8, 8]
    assert [{request.body["model"] for request in each.requests} for each in (server, other)] == [
        {"near"},
        {"m2"},
    ]


def test_another_question_needs_no_code(go, server, tmp_path):
    (tmp_path / "prompts").mkdir()
    (tmp_path / "prompts/opening.txt").write_text("{{ description }} {{ charge }} {{ labels | either }}?")
    (tmp_path / "prompts/revision.txt").write_text(
        "{{ charge }} {% for p in peers %}{{ p.label }}{% endfor %}"
    )
    (tmp_path / "trials.csv").write_text("Case;Charge;Truth\nfirst;Theft of {{ 7 * 7 }} hats.;guilty\n")
    (tmp_path / "jury.toml").write_text("""
        cases = "trials.csv"
        templates = "prompts"
        labels = ["Innocent", "Guilty"]
        members = ["Stern", "Stern", {name = "foreman", model = "large"}]
        decision = "chair"
        chair = "foreman"
        personas.Stern = "You doubt excuses."
    """)
    log = go(tmp_path / "jury.toml").log()
    assert log.labels == ("Innocent", "Guilty")
    assert log.protocol == Protocol(10, decision="chair", chair=("foreman",))
    assert set(log.votes["truth"]) == {"Guilty"}
    assert "You doubt excuses. Theft of {{ 7 * 7 }} hats. Innocent or Guilty?" in [
        r.prompt for r in server.requests
    ]
    assert log.votes.groupby("agent")["model"].first()["foreman"] == "large"


def test_it_runs_inside_a_running_loop(go, server, tmp_path):
    async def cell():
        awaited = await run_async(out=tmp_path / "b.jsonl", cases=cases(), rounds=2, base_url=server.url)
        return go(), awaited

    assert [each.finished for each in asyncio.run(cell())] == [2, 2]


def test_a_dry_run_sends_nothing_and_brackets_the_calls(go, server):
    estimate = dry_run(cases=cases(3), rounds=4, repeats=2, base_url=server.url)
    assert server.count == 0
    assert estimate.usage["calls"].to_dict() == {"shortest": 42, "longest": 168}
    shortest = estimate.usage.loc["shortest"]
    assert shortest["cost"] == pytest.approx(
        (0.1 * shortest["input_tokens"] + 0.5 * shortest["output_tokens"]) / 1e6
    )
    go(cases=cases(3), rounds=1)
    assert set(estimate.prompts.query("round == 0")["prompt"]) == {
        request.prompt for request in server.requests
    }


def test_the_recall_audit_sees_the_date_alone_and_can_be_added_later(go, server, shared):
    settings = {
        "data": shared / "fomc",
        "since": "2018-03",
        "until": "2018-05",
        "rounds": 1,
        "mask_dates": True,
    }
    go(**settings)
    assert not any(re.search("2018|March|April", request.prompt) for request in server.requests)
    server.script = lambda request: {"label": "Raise" if "March 21, 2018" in request.prompt else "Hold"}
    result = go(**settings, recall=True)
    assert journal.recalled(result).to_numpy().tolist() == [
        ["2018-03-21", "gpt-6-luna", "Raise"],
        ["2018-05-02", "gpt-6-luna", "Hold"],
    ]
    assert (server.count, len(result.log().votes)) == (16, 14)
    assert all(len(request.prompt) < 300 for request in server.requests[-2:])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"round": 3}, "Did you mean 'rounds'"),
        ({"rounds": 0}, "rounds"),
        ({"cases": 3}, "cases: this takes a path"),
        ({"grid": {"models": [{"model": "a"}, {"model": "a", "temperature": 0}]}}, "a name for each"),
        ({"grid": {"models": {"gpt-4o": {"temperature": "hot"}}}}, "grid.models.gpt-4o.temperature: "),
        ({"add": "Strong Hawk"}, "Did you mean 'Strong Hawkish'"),
        ({"remove": "neutral"}, "Unknown member"),
        ({"members": [{"name": "a"}, {"name": "a"}]}, "Two members"),
        ({"members": [{"persna": "Neutral"}]}, "members.1.persna.*Did you mean 'persona'"),
        ({"members": [{"script": "Cut"}]}, "Unknown label 'Cut'"),
        ({"members": [{"script": {"c0": "Hold"}}]}, "no vote for the case 'c1'"),
        ({"grid": {"ablations": ["no-txt"]}}, "Did you mean 'no-text'"),
        ({"cases": cases().drop(columns="rates")}, "no column 'rates'"),
        ({"cases": cases().assign(case="same")}, "twice"),
        ({"cases": cases().assign(truth="Maybe")}, "Maybe"),
        ({"decision": "chair"}, "needs a chair"),
        ({"decision": "median", "ordered": False}, "no median"),
        ({"model": "unpriced", "budget": 1}, "needs the price"),
        ({"recall": True}, "applies to FOMC meetings"),
        ({"forget": True}, "only with --protocol minifed"),
        ({"base_url": "localhost:8080"}, "must look like"),
        ({"api_key": "sk-secret"}, "environment variable"),
        ({"api_key_env": "HAWKDOVE_UNSET_KEY"}, "set the environment variable HAWKDOVE_UNSET_KEY"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_sent(go, server, tmp_path, settings, message):
    with pytest.raises(HawkdoveError, match=message):
        go(**settings)
    assert server.count == 0
    assert not (tmp_path / "run.jsonl").exists()


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("opening.txt", "{{ truth }}", "the answer"),
        ("opening.txt", "\n{% if %}", "opening.txt, line 2"),
        ("revision.txt", "{{ peers[0].nonsense }}", "revision.txt"),
        ("openning.txt", "Hello", "No prompt uses 'openning.txt'"),
    ],
)
def test_bad_templates_are_refused_before_anything_is_sent(go, server, tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(HawkdoveError, match=message):
        go(templates=tmp_path)
    assert server.count == 0


VOTE = Question("opening", "a", None, "", {"label": ["Hold", "Raise"], "justification": None})


@pytest.mark.parametrize(
    "reply",
    [
        '```json\n{"label": "Raise", "justification": "x"}\n```',
        '<think>{"label": "Hold"}</think>{"Label": " raise", "justification": "x"}',
    ],
)
def test_a_wrapped_answer_is_read(reply):
    assert VOTE.read(reply) == {"label": "Raise", "justification": "x"}


def test_a_vote_in_words_is_read_with_all_that_was_said():
    said = "Vote: Hold. A vote to raise would be premature."
    assert VOTE.read(f"<think>Vote: Raise</think>{said}") == {"label": "Hold", "justification": said}


@pytest.mark.parametrize(
    "reply",
    [
        "A vote to raise would be premature.",
        '<think>{"label": "Raise", "justification": "x"}',
        '{"justification": "x", "label": "Rai',
        '{"label": "Raise or Hold", "justification": "x"}',
        '{"label": "Raise", "justification": "x"} {"label": "Hold", "justification": "y"}',
    ],
)
def test_a_doubtful_answer_is_no_vote(reply):
    with pytest.raises(Unreadable):
        VOTE.read(reply)


@given(st.text('{}[]":, \\labeHd1', max_size=30))
def test_noise_is_only_ever_unreadable(reply):
    with pytest.raises(Unreadable):
        VOTE.read(reply)


@given(st.text(), st.integers(1, 20))
def test_clipping_keeps_a_start_within_the_budget(text, tokens):
    assert count_tokens(clip(text, tokens)) <= tokens
    assert " ".join(text.split()).startswith(clip(text, tokens).removesuffix("…"))
