import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hawkdove import HawkdoveError, read_transcripts


def chat(*replies):
    prompt = {"role": "user", "content": "The answer is (D)?"}
    return [message for reply in replies for message in (prompt, {"role": "assistant", "content": reply})]


@pytest.mark.parametrize("as_lines", [True, False])
def test_a_chat_per_agent(tmp_path, as_lines):
    debate = {"id": 7, "answer": [["B", "text"]], "agent_responses": [chat("(A)", "(B)"), chat("Hmm", "(B)")]}
    path = tmp_path / "chats.json"
    path.write_text(json.dumps(debate if as_lines else [debate]))
    with pytest.warns(UserWarning, match="1 of 4 replies"):
        log = read_transcripts(path, list("ABCD"), personas=["adversary", "plain"])
    assert (log.missing, log.ordered) == (1, False)
    assert log.votes[["meeting", "agent", "persona", "label", "truth"]].iloc[0].tolist() == [
        "7", "a0", "adversary", "A", "B"
    ]  # fmt: skip
    assert read_transcripts(path, list("ABCD"), extract=lambda reply: "C").outcomes().loc["7", "C"] == 1
    with pytest.raises(HawkdoveError, match="debate 1: 'Z'"):
        read_transcripts(path, list("ABCD"), extract=lambda reply: "Z")


def test_one_chat_of_named_speakers():
    said = [{"name": name, "content": f"Vote: {vote}"} for name, vote in [("x", "Raise"), ("y", "Hold")] * 2]
    log = read_transcripts([{"messages": [{"role": "system", "content": "Debate."}, *said]}])
    assert log.votes[["round", "turn", "agent", "label"]].to_numpy().tolist() == [
        [0, 0, "x", "Raise"], [0, 1, "y", "Hold"], [1, 0, "x", "Raise"], [1, 1, "y", "Hold"]
    ]  # fmt: skip


@pytest.mark.parametrize("debate", [3, {"text": "x"}, {"chats": "x"}, {"chats": chat("Hold")}, {"chats": []}])
def test_other_shapes_are_refused(debate):
    with pytest.raises(HawkdoveError):
        read_transcripts([debate])


def spoken(log):
    return [" ".join(map(str, row)) for row in log.votes[["round", "agent", "label"]].to_numpy()]


def said(name, text, role=None, **more):
    return {"name": name, "content": text, **({"role": role} if role else {}), **more}


TASK = "Rates are at 5%. Discuss, and end with a line such as\nVote: Lower"
TWO_ROUNDS = [("Ann", "Vote: Raise"), ("Bo", "Vote: Hold"), ("Ann", "Vote: Hold"), ("Bo", "Vote: Hold")]
AS_LOGGED = ["0 Ann Raise", "0 Bo Hold", "1 Ann Hold", "1 Bo Hold"]


@pytest.mark.parametrize("rounds", [1, 2])
@pytest.mark.parametrize("role", ["assistant", "user", None])
@pytest.mark.parametrize(
    "task",
    [
        {"role": "user", "content": TASK},
        said("user", "Vote: Lower", "user"),
        said("User_Proxy", "Vote: Lower"),
        said("Boss", TASK, "user"),
        said("Boss", TASK),
        said("Boss", "Should rates move?"),
        said("Boss", "Inflation is 4%. Vote Lower, Hold or Raise."),
        said("Boss", "The topic is interest rates.", "user"),
        said("Boss", "Vote: Lower", "system"),
    ],
)
def test_whoever_sets_the_task_is_no_voter(task, role, rounds):
    messages = [task, *(said(name, text, role) for name, text in TWO_ROUNDS[: 2 * rounds])]
    assert spoken(read_transcripts([messages])) == AS_LOGGED[: 2 * rounds]


@pytest.mark.parametrize("agents", [None, ["Ann", "Bo"]])
@pytest.mark.parametrize("task", ["Should rates move?", TASK])
def test_an_agent_may_set_the_task_and_then_debate(task, agents):
    messages = [said(name, text, "user") for name, text in [("Bo", task), *TWO_ROUNDS]]
    assert spoken(read_transcripts([{"chat_history": messages}], agents=agents)) == AS_LOGGED


def test_prompts_between_speeches_begin_no_round():
    messages = [
        m for name, text in TWO_ROUNDS for m in (said("Boss", "Your view?", "user"), said(name, text, "user"))
    ]
    assert spoken(read_transcripts([messages])) == AS_LOGGED


def test_a_first_speaker_without_a_vote_is_still_an_agent():
    messages = [said(name, text, "user") for name, text in [("Ann", "Hard to say."), *TWO_ROUNDS[1:]]]
    with pytest.warns(UserWarning, match="1 of 4"):
        assert spoken(read_transcripts([messages])) == ["0 Ann nan", *AS_LOGGED[1:]]


def test_agents_names_the_voters():
    messages = [m for name, text in TWO_ROUNDS for m in (said(name, text), said("Judge", "Verdict: Lower"))]
    assert spoken(read_transcripts([messages], agents=["Ann", "Bo"])) == AS_LOGGED
    person = [said("Human", "Vote: Raise"), said("Bo", "Vote: Hold")]
    assert spoken(read_transcripts([person], agents=["Human", "Bo"])) == ["0 Human Raise", "0 Bo Hold"]
    with pytest.raises(HawkdoveError, match="'Cy', who never speaks"):
        read_transcripts([messages], agents=["Ann", "Cy"])


def test_thinking_tools_and_peers_in_an_agents_chat_are_not_its_replies():
    ann = [
        {"role": "assistant", "content": [{"type": "text", "text": "Vote: Lower"}, {"type": "tool_use"}]},
        {"role": "model", "parts": [{"text": "Vote: Lower", "thought": True}, {"text": "Raise"}]},
        {"type": "human", "content": "Vote: Lower"},
        {"type": "ai", "data": {"content": {"vote": "Hold"}}},
    ]
    bo = [said(name, text, "assistant") for name, text in TWO_ROUNDS]
    assert spoken(read_transcripts([{"chats": {"Ann": ann, "Bo": bo}}])) == AS_LOGGED
    with pytest.raises(HawkdoveError, match="has replies by"):
        read_transcripts([{"chats": [ann, bo]}])


def test_an_unfamiliar_role_loses_no_agent():
    by_role = [{"role": name, "content": text} for name, text in TWO_ROUNDS]
    with_parts = [said(name, text, "hawk" if name == "Ann" else "assistant") for name, text in TWO_ROUNDS]
    for messages in (by_role, with_parts, [*with_parts, said("Ann", "TERMINATE")]):
        assert spoken(read_transcripts([messages])) == AS_LOGGED
    with pytest.raises(HawkdoveError, match="chat of 'a1'"):
        read_transcripts([{"chats": [chat("Hold"), [{"role": "debater", "content": "Hold"}]]}])


def test_messages_may_give_their_rounds():
    messages = [said(name, "Hold", round=number) for name, number in [("Ann", 1), ("Bo", 2), ("Ann", 2)]]
    assert spoken(read_transcripts([messages])) == ["0 Ann Hold", "1 Bo Hold", "1 Ann Hold"]


def test_a_speaker_who_never_votes_is_named():
    messages = [m for name, text in TWO_ROUNDS for m in (said(name, text), said("Clerk", "Noted."))]
    with pytest.warns(UserWarning, match="'Clerk' never voted"):
        read_transcripts([messages])


def saved(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path


CHATS = [chat("(A)", "(B)"), chat("(B)", "(B)")]
BY_QUESTION = {"Which gas?": [CHATS, "B"], "Which metal?": [CHATS[::-1], "C"]}


@pytest.mark.parametrize(
    "value",
    [
        BY_QUESTION,
        [BY_QUESTION],
        {"results": BY_QUESTION, "calls": {"Which gas?": 4}},
        {question: [chats, f"({answer})", "chemistry"] for question, (chats, answer) in BY_QUESTION.items()},
        {
            question: {"agent_contexts": chats, "answer": answer}
            for question, (chats, answer) in BY_QUESTION.items()
        },
    ],
)
def test_files_by_question(tmp_path, value):
    for source in (saved(tmp_path / "mmlu_2_2.json", value), value):
        votes = read_transcripts(source, list("ABCD")).votes
        assert "".join(votes["label"]) == "ABBBBABB"
        assert votes[["case", "truth"]].drop_duplicates().to_numpy().tolist() == [
            ["Which gas?", "B"], ["Which metal?", "C"]
        ]  # fmt: skip
        assert "turn" not in votes


def test_trials_of_one_question_share_its_case(tmp_path):
    log = read_transcripts(saved(tmp_path / "trials.json", [BY_QUESTION] * 3), list("ABCD"))
    assert (len(log.meetings), len(log.cases)) == (6, 2)


@pytest.mark.parametrize(
    ("value", "meetings"),
    [
        ([["Raise", "Hold"], ["Hold", "Hold"]], 1),
        ([[["Raise", "Hold"], ["Hold", "Hold"]]] * 3, 3),
        ([said(*pair) for pair in TWO_ROUNDS], 1),
        ([[said(*pair) for pair in TWO_ROUNDS]] * 3, 3),
    ],
)
def test_bare_lists(tmp_path, value, meetings):
    log = read_transcripts(saved(tmp_path / "chats.json", value))
    assert log.votes["label"].tolist() == ["Raise", "Hold", "Hold", "Hold"] * meetings


def test_only_shared_chats_are_spoken_in_turns():
    log = read_transcripts([{"chats": [["Raise"], ["Hold"]]}, [said(*pair) for pair in TWO_ROUNDS[:2]]])
    assert log.votes["turn"].tolist() == [0, 0, 0, 1]


@pytest.fixture
def folder(tmp_path):
    for name in ("run10.json", "run2.json", ".hidden.json"):
        saved(tmp_path / "runs" / name, BY_QUESTION)
    (tmp_path / "runs/notes.txt").write_text("Two runs.")
    return tmp_path / "runs"


def test_an_arm_for_each_file(folder):
    for source in (folder, str(folder), [folder / "run2.json", str(folder / "run10.json")]):
        log = read_transcripts(source, list("ABCD"))
        assert list(log.meetings) == ["run2/0", "run2/1", "run10/0", "run10/1"]
        assert (list(log.votes["arm"].unique()), len(log.cases)) == (["run2", "run10"], 2)
    assert "arm" not in read_transcripts(folder, list("ABCD"), keys={"arm": None}).votes


def test_arms_by_name_and_by_folder(folder, tmp_path):
    other = saved(tmp_path / "other/run2.json", BY_QUESTION)

    def sizes(source):
        return read_transcripts(source, list("ABCD")).votes.groupby("arm")["meeting"].nunique().to_dict()

    assert sizes({"plain": folder, "hard": other}) == {"plain": 4, "hard": 2}
    assert sizes([folder, other.parent]) == {"runs": 4, "other": 2}
    assert sizes([folder / "run2.json", other]) == {"runs/run2": 2, "other/run2": 2}
    saved(other, [{"arm": arm, "chats": CHATS} for arm in ("x", "y")])
    assert sizes(other.parent) == {"run2/x": 1, "run2/y": 1}


def test_personas_for_each_arm(folder):
    personas = {"run2": ["plain", "plain"], "run10": {"a0": "adversary", "a1": "plain"}}
    votes = read_transcripts(folder, list("ABCD"), personas=personas).votes
    assert votes[votes["agent"] == "a0"].groupby("arm")["persona"].first().to_dict() == {
        "run2": "plain", "run10": "adversary"
    }  # fmt: skip
    with pytest.raises(HawkdoveError, match="run3"):
        read_transcripts(folder, list("ABCD"), personas={"run3": ["x", "y"]})


def test_errors_name_the_file(folder, tmp_path):
    with pytest.raises(HawkdoveError, match=r"debate 2 of .*run2\.json: 'C'"):
        read_transcripts(folder, list("AB"))
    with pytest.raises(HawkdoveError, match="one file"):
        read_transcripts([folder / "run2.json"] * 2)
    with pytest.raises(HawkdoveError, match=r"no \.json or \.jsonl file"):
        read_transcripts(tmp_path)
    saved(folder / "config.json", {"seed": 1})
    with pytest.raises(HawkdoveError, match=r"config\.json, debate 1 has no 'chats'"):
        read_transcripts(folder, list("ABCD"))


WORDS = st.sampled_from(
    [
        "chats",
        "role",
        "assistant",
        "user",
        "content",
        "name",
        "source",
        "type",
        "answer",
        "id",
        "Hold",
        "results",
    ]
)
ANY_JSON = st.recursive(
    WORDS | st.none() | st.integers(0, 2),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=12,
)


@pytest.mark.filterwarnings("ignore:.*no readable label")
@settings(max_examples=150)
@given(ANY_JSON, st.sampled_from(["as it is", "as chats", "as a message's content"]))
def test_any_json_gives_a_log_or_our_error(value, place):
    debate = {
        "as it is": [value],
        "as chats": {"chats": value},
        "as a message's content": [said("Ann", "Hold"), said("Bo", value)],
    }[place]
    with suppress(HawkdoveError):
        assert len(read_transcripts([debate]).votes) > 0
