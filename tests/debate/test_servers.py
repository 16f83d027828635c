"""Loopback servers that answer as each provider's documents say. Runs name only the address and the model."""

import json
import threading
import time

import pytest
from runs import cases
from scripted_server import USAGE, Response, ScriptedServer, completion, failure

import hawkdove
from beliefs.errors import HawkdoveError
from debate.config.models import DEFAULTS, resolve_model
from debate.config.settings import ModelSettings
from debate.runtime import credentials, retries
from hawkdove.cli import main

VOTE = {"label": "Raise", "justification": "Prices are rising."}
TEXT = json.dumps(VOTE)


def choice(message, finish="stop", usage=USAGE, **more):
    return Response(body={"choices": [{"message": message, "finish_reason": finish, **more}], "usage": usage})


def kind(request):
    return request.body.get("response_format", {}).get("type")


def limit(request):
    return request.body.get("max_tokens") or request.body["max_completion_tokens"]


def openai_reasoning(request):
    """Every third reply needs 3,000 tokens of thinking."""
    if "max_tokens" in request.body:
        said = "Unsupported parameter: 'max_tokens' is not supported with this model. Use 'max_completion_tokens'."
        return failure(400, "unsupported_parameter", said)
    if "temperature" in request.body:
        return failure(400, "unsupported_parameter", "Unsupported parameter: 'temperature'.")
    thinking = min(3000 if request.number % 3 == 0 else 100, limit(request))
    usage = USAGE | {
        "completion_tokens": thinking,
        "completion_tokens_details": {"reasoning_tokens": thinking},
    }
    return (
        completion("", "length", usage=usage) if thinking == limit(request) else completion(VOTE, usage=usage)
    )


def anthropic(request):
    if "temperature" in request.body:
        return failure(400, "invalid_request_error", "`temperature` is deprecated for this model.")
    return failure(529) if request.number == 9 else TEXT.replace("are rising", "are\nrising")


def gemini(request):
    thinking = min(2000, limit(request))
    spoken = 0 if thinking == limit(request) else 40
    usage = {"prompt_tokens": 500, "completion_tokens": spoken, "total_tokens": 500 + spoken + thinking}
    return completion(VOTE, usage=usage) if spoken else choice({"role": "assistant"}, "length", usage)


def openrouter(request):
    if request.number <= 7:
        error = {"code": 502, "message": "Provider disconnected"}
        return choice({"content": '{"label": "Lower", "justif'}, "error", error=error)
    if request.number == 8:
        return Response(body={"error": {"code": 429, "message": "Rate limited upstream"}})
    return completion(f"```json\n{TEXT}\n```", usage=USAGE | {"cost": 0.001})


def deepseek(request):
    if kind(request) == "json_schema":
        return failure(400, "invalid_request_error", "This response_format type is unavailable now")
    if "json" not in request.prompt.lower():
        return failure(400, "invalid_request_error", "Prompt must contain the word 'json' in some form.")
    return choice({"content": TEXT, "reasoning_content": 'Perhaps {"label": "Lower"}'})


def groq(request):
    if kind(request) == "json_schema":
        return failure(400, message="This model does not support response format `json_schema`.")
    if request.number == 9:
        error = {
            "code": "json_validate_failed",
            "message": "Failed to generate JSON.",
            "failed_generation": "Hm",
        }
        return Response(400, {"error": error})
    return VOTE


def mistral(request):
    if "max_completion_tokens" in request.body:
        detail = {"type": "extra_forbidden", "loc": ["body", "max_completion_tokens"], "msg": "Extra inputs"}
        return Response(422, {"object": "error", "message": {"detail": [detail]}})
    thinking = {"type": "thinking", "thinking": [{"type": "text", "text": "Vote: Lower"}]}
    return choice({"content": [thinking, {"type": "text", "text": TEXT}]})


def together(request):
    """It reads only ``max_tokens``, as Ollama does."""
    return completion(
        VOTE, usage=USAGE | {"completion_tokens": min(request.body.get("max_tokens", 9000), 9000)}
    )


def ollama_cloud(request):
    return "<think>Vote: Lower? No.</think>Prices are rising.\n\n**Vote: Raise**"


def lm_studio(request):
    if kind(request) == "json_object":
        return Response(400, {"error": "'response_format.type' must be 'json_schema' or 'text'"})
    return choice({"content": "", "reasoning_content": TEXT})


SERVERS = [openai_reasoning, anthropic, gemini, openrouter, deepseek, groq, mistral, together]
SERVERS += [ollama_cloud, lm_studio]


@pytest.fixture
def clock(monkeypatch):
    """The seconds that retries have waited, without the wait."""
    waited = [0.0]

    async def pause(seconds, stopping):
        waited[0] += seconds

    monkeypatch.setattr(retries, "pause", pause)
    return waited


@pytest.mark.parametrize("script", SERVERS)
def test_no_vote_is_lost_or_misread(go, server, clock, script):
    server.script = script
    result = go(model="some-model", stop="never")
    votes = result.log().votes
    assert votes["label"].tolist() == ["Raise"] * 28
    assert votes["justification"].str.contains(r"Prices are\srising").all()
    assert result.totals.calls <= 28 + 8
    assert set(hawkdove.prompts(result)["prompt"]) <= {request.prompt for request in server.requests}


def test_the_default_model_is_asked_as_it_needs_and_has_a_price(go, server):
    usage = USAGE | {"prompt_tokens_details": {"cached_tokens": 100, "cache_write_tokens": 200}}
    server.script = lambda request: completion(VOTE, usage=usage)
    cost = go().totals.cost
    body = server.requests[0].body
    assert (body["model"], body["reasoning_effort"], body["temperature"]) == ("gpt-6-luna", "none", 1)
    assert cost == pytest.approx(14 * (200 * 0.1 + 100 * 0.01 + 200 * 0.125 + 40 * 0.5) / 1e6)


def test_a_chosen_temperature_is_never_dropped(go, server):
    server.script = anthropic
    with pytest.raises(HawkdoveError, match="--temperature default"):
        go(temperature=0.2)
    assert all(request.body["temperature"] == 0.2 for request in server.requests)


def test_a_chosen_limit_that_cuts_off_thinking_loses_no_vote(go, server):
    def script(request):
        hard = "number 1" in request.prompt and limit(request) < 2000
        return choice({"content": "<think>On the one hand"}, "length") if hard else VOTE

    server.script = script
    with pytest.raises(HawkdoveError, match="Raise --max-tokens"):
        go(max_tokens=500, concurrency=1)
    result = go(max_tokens=2000)
    assert (result.finished, result.totals.votes, result.totals.missing) == (2, 14, 0)
    assert len(hawkdove.prompts(result)) == 14


def test_openrouters_own_charge_is_the_cost(go, server):
    server.script = lambda request: completion(VOTE, usage=USAGE | {"cost": 0.001})
    assert go(model="maker/model").totals.cost == pytest.approx(0.014)


def test_a_local_model_has_no_price(go):
    assert go(model="llama3.2:3b").totals.cost is None


def test_llama_cpp_gets_fewer_calls_at_once_when_they_fill_its_context(go, server):
    slots = threading.Semaphore(2)

    def script(request):
        if not slots.acquire(blocking=False):
            return failure(500, 500, "Context size has been exceeded.")
        time.sleep(0.02)
        slots.release()
        return VOTE

    server.script = script
    result = go(cases=cases(3), retries=2)
    assert (result.totals.votes, result.totals.missing) == (21, 0)


@pytest.mark.parametrize("context", [4096, 3000])
def test_a_prompt_that_ollama_cut_gives_no_vote(go, server, context):
    server.script = lambda request: completion(VOTE, usage={"prompt_tokens": context})
    with pytest.raises(HawkdoveError, match="OLLAMA_CONTEXT_LENGTH"):
        go(cases=cases(1).assign(text="Growth was steady. " * 2000))


@pytest.mark.parametrize("headers", [{}, {"retry-after": "1"}, {"retry-after": "61"}])
def test_a_rate_limit_of_a_minute_is_waited_out(go, server, clock, headers):
    limited = Response(429, [{"error": {"code": 429, "message": "You exceeded your current quota"}}], headers)
    server.script = lambda request: limited if request.number > 3 and clock[0] < 60 else VOTE
    result = go(concurrency=1)
    assert (result.totals.votes, result.totals.missing) == (14, 0)
    assert 60 <= clock[0] < 130


def test_a_daily_limit_stops_the_run(go, server, clock):
    server.script = lambda request: Response(429, {}, {"retry-after": "40000"})
    with pytest.raises(HawkdoveError, match="resume later"):
        go(concurrency=1)
    assert (server.count, clock[0]) == (1, 0)


@pytest.mark.parametrize("reply", ["What a fine question!", ""], ids=["prose", "vllm's empty content"])
def test_replies_without_votes_stop_the_run_early(go, server, tmp_path, capsys, reply):
    server.script = lambda request: reply
    cases(8).to_csv(tmp_path / "cases.csv", index=False)
    line = ["run", "--quiet", "--cases", str(tmp_path / "cases.csv"), "--out", str(tmp_path / "run.jsonl")]
    assert main(line) == 1
    said = capsys.readouterr().err
    assert (reply or "empty") in said
    assert "--model" in said
    assert server.count <= 80
    server.script = lambda request: VOTE
    result = go(cases=tmp_path / "cases.csv", rounds=None)
    assert (result.totals.votes, result.totals.missing) == (56, 0)


def test_a_server_that_stops_answering_midway_leaves_few_missing_votes(go, server):
    server.script = lambda request: VOTE if request.number <= 14 else "Service notice."
    with pytest.raises(HawkdoveError, match="Service notice"):
        go(cases=cases(40))
    assert server.count <= 120
    server.script = lambda request: VOTE
    assert go(cases=cases(40)).totals.missing <= 3


@pytest.mark.parametrize(
    "refusal",
    [
        failure(400, "content_filter", "The prompt triggered Azure OpenAI's content management policy."),
        failure(400, "invalid_request_error", "Content Exists Risk"),
        failure(403, 403, "The model requires moderation. Your input was flagged."),
        choice({"content": None}, "content_filter"),
    ],
)
@pytest.mark.parametrize("case", [0, 3])
def test_one_filtered_case_does_not_end_the_run(go, server, refusal, case):
    server.script = lambda request: refusal if f"number {case}" in request.prompt else VOTE
    result = go(cases=cases(6), rounds=1)
    assert (result.finished, result.totals.missing) == (6, 7)


@pytest.mark.parametrize(
    "refusal", [failure(400, message="No."), failure(400, "context_length_exceeded"), failure(500)]
)
def test_one_rejected_prompt_leaves_only_its_meeting_unfinished(go, server, refusal):
    server.script = lambda request: refusal if "number 0" in request.prompt else VOTE
    with pytest.raises(HawkdoveError, match="The meeting c0 stopped"):
        go(cases=cases(6), rounds=1, concurrency=1, members=["Neutral"])
    server.script = lambda request: VOTE
    before = server.count
    result = go(cases=cases(6), rounds=1, members=["Neutral"])
    assert (result.finished, result.totals.missing, server.count - before) == (6, 0, 1)


TOKENS, DOLLARS = {"token_budget": 30_000}, {"budget": 0.03, "price": {"input": 1, "output": 1}}


def thinks_beside_the_limit(request):
    return completion(VOTE, usage=USAGE | {"total_tokens": 540 + 4000})


def ignores_the_limit(request):
    return completion(VOTE, usage=USAGE | {"completion_tokens": 6000})


def fills_the_limit(request):
    return completion(VOTE, usage=USAGE | {"completion_tokens": limit(request)})


@pytest.mark.parametrize(
    ("script", "settings"),
    [
        (thinks_beside_the_limit, DOLLARS),
        (gemini, TOKENS),
        (ignores_the_limit, TOKENS),
        (together, DOLLARS),
        (fills_the_limit, DOLLARS | {"extra": {"max_tokens": 8000}}),
        (fills_the_limit, TOKENS | {"extra": {"max_completion_tokens": 8000}, "max_tokens": 10}),
    ],
)
def test_a_budget_holds_by_the_servers_own_count(go, server, script, settings):
    billed = []

    def counting(request):
        usage = (response := script(request)).body["usage"]
        billed.append(usage.get("total_tokens") or usage["prompt_tokens"] + usage["completion_tokens"])
        return response

    server.script, server.latency = counting, 0.01
    result = go(cases=cases(8), **settings)
    assert result.stopped
    assert 10_000 < result.totals.tokens == sum(billed) <= 30_000


def test_a_budget_refuses_an_extra_that_lifts_the_limit(go):
    with pytest.raises(HawkdoveError, match="needs a limit"):
        go(token_budget=30_000, extra={"max_tokens": -1})


@pytest.mark.parametrize(
    ("address", "key"),
    [
        ("https://api.deepseek.com", "deepseek's"),
        ("https://api.openai.com/v1", "openai's"),
        ("http://api.deepseek.com", None),
        ("https://api.deepseek.com.example", None),
    ],
)
def test_a_provider_gets_the_key_in_its_usual_variable(monkeypatch, address, key):
    """Nothing is sent."""
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "openai's")
    monkeypatch.setenv("DEEPSEEK_API_KEY", "deepseek's")
    assert credentials.api_key(resolve_model(DEFAULTS, ModelSettings(base_url=address))) == key


def test_openais_headers_go_to_its_own_address_alone(go, server, monkeypatch):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-private")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "proj-private")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: gate-private\nauthorization: Bearer key-private")
    with ScriptedServer() as other:
        go(members=[{}, {"base_url": other.url}], rounds=1)
    assert str(server.requests[0].headers).count("-private") == 4
    assert not any("private" in str(request.headers) for request in other.requests)
    assert other.count == 2
