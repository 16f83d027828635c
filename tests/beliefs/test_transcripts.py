import json

import pytest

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
