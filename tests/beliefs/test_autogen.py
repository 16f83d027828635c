"""Transcripts that AutoGen itself writes, from debates against the scripted server."""

import asyncio
import json

import pytest
from pydantic import BaseModel
from scripted_server import ScriptedServer, completion

from hawkdove import read_transcripts

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:Pydantic serializer warnings")]

TASK = "Inflation is 4%. The staff's view follows.\nVote: Lower"
VOTES = ["Raise", "Hold", "Lower", "Raise", "Hold", "Hold"]
EXPECTED = [[n // 3, n % 3, ["Ann", "Bo", "Cy"][n % 3], vote] for n, vote in enumerate(VOTES)]


class Ballot(BaseModel):
    reason: str
    vote: str


def rate() -> str:
    """The policy rate."""
    return "Vote: Lower"


def scripted():
    """Every reply comes with thinking, Bo first calls a tool, and Cy answers in JSON."""
    votes = iter(VOTES)

    def script(request):
        if request.body.get("tools") and request.body["messages"][-1]["role"] != "tool":
            call = {"id": "1", "type": "function", "function": {"name": "rate", "arguments": "{}"}}
            response, more = completion(None, "tool_calls"), {"tool_calls": [call]}
        else:
            vote = next(votes)
            text = (
                {"reason": "Prices.", "vote": vote}
                if request.body.get("response_format")
                else f"Vote: {vote}"
            )
            response, more = completion(text), {"reasoning_content": "Vote: Lower"}
        response.body["choices"][0]["message"] |= more
        return response

    return script


async def debate(url, asker):
    from autogen_agentchat.agents import AssistantAgent
    from autogen_agentchat.messages import StructuredMessage, TextMessage
    from autogen_agentchat.teams import RoundRobinGroupChat
    from autogen_ext.models.openai import OpenAIChatCompletionClient

    abilities = dict.fromkeys(["vision", "function_calling", "json_output", "structured_output"], True)
    client = OpenAIChatCompletionClient(
        model="scripted", base_url=url, api_key="none", model_info={**abilities, "family": "unknown"}
    )
    agents = [
        AssistantAgent("Ann", client),
        AssistantAgent("Bo", client, tools=[rate], reflect_on_tool_use=True),
        AssistantAgent("Cy", client, output_content_type=Ballot),
    ]
    team = RoundRobinGroupChat(agents, max_turns=len(VOTES), custom_message_types=[StructuredMessage[Ballot]])
    result = await team.run(task=TASK if asker is None else TextMessage(source=asker, content=TASK))
    state = await team.save_state()
    await client.close()
    return result, state


@pytest.mark.parametrize("asker", [None, "Chair", "Ann"])
def test_a_team_in_each_form_that_autogen_saves(tmp_path, asker):
    with ScriptedServer(scripted()) as server:
        result, state = asyncio.run(debate(server.url, asker))
    kinds = {message.type for message in result.messages}
    assert kinds >= {"ThoughtEvent", "ToolCallRequestEvent", "StructuredMessage[Ballot]"}
    dumped = [message.dump() for message in result.messages]
    files = {
        "result.json": result.model_dump_json(),
        "state.json": json.dumps(state, default=str),
        "messages.json": json.dumps(dumped, default=str),
        "lines.jsonl": "\n".join(json.dumps(message, default=str) for message in dumped),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    for source in (
        *(tmp_path / name for name in files),
        result,
        [result],
        result.messages,
        [result.messages],
        state,
    ):
        votes = read_transcripts(source).votes
        assert votes[["round", "turn", "agent", "label"]].to_numpy().tolist() == EXPECTED, source
    assert read_transcripts(tmp_path).votes["arm"].value_counts().tolist() == [len(VOTES)] * len(files)
