"""A real llama.cpp server on loopback, as `.ci/llama` installs it."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx2
import pytest
from runs import cases, records
from scripted_server import fill

import hawkdove
from beliefs.errors import HawkdoveError

pytestmark = pytest.mark.slow
MODEL = "SmolLM2-135M-Instruct"
CHAT_TEMPLATE = 40  # tokens, at most


@pytest.fixture(scope="module")
def llama():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    home = Path(os.environ.get("HAWKDOVE_LLAMA") or cache / "hawkdove/llama")
    if not (home / f"{MODEL}.gguf").exists():
        pytest.skip("needs .ci/llama")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} --ctx-size 8192 --parallel 1 --threads 1 --no-mmap --seed 0"
    line = ["nice", "-n", "19", home / "env/bin/llama-server", "-m", home / f"{MODEL}.gguf", *options.split()]
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while not _ready(port):
                assert process.poll() is None
                time.sleep(0.2)
            yield {"base_url": f"http://127.0.0.1:{port}/v1", "model": MODEL, "concurrency": 1}
        finally:
            process.kill()


def _ready(port):
    try:
        return httpx2.get(f"http://127.0.0.1:{port}/health").is_success
    except httpx2.TransportError:
        return False


def test_one_short_debate_is_run_and_scored(llama, shared, tmp_path):
    short = {"members": ["Strong Hawkish", "Neutral", "Strong Dovish"], "rounds": 2, "stop": "never"}
    meeting = {"data": shared / "fomc", "since": "2018-05", "until": "2018-05"}
    result = hawkdove.run(out=tmp_path / "run.jsonl", max_characters=60, **llama | short | meeting)
    votes = result.log().votes
    assert len(votes) == votes["label"].count() == 6
    assert result.calls()["input_tokens"].min() > 300
    assert "scores" in hawkdove.score(result.path)


def test_minifeds_default_budgets_fit_an_8192_token_context(llama, go, server, shared):
    """Every reply is as long as it may be, and every check fails. The real tokenizer does the counting."""

    def count(text):
        address = llama["base_url"].removesuffix("v1") + "tokenize"
        return len(httpx2.post(address, json={"content": text}, timeout=60).json()["tokens"])

    def script(request):
        texts = [key for key, kind in request.properties.items() if "enum" not in kind]
        return fill(request, **dict.fromkeys(texts, prose[: 5000 // max(len(texts), 1)]))

    prose = hawkdove.fomc.load(shared / "fomc").beige_book("2008-09-16")["summary"]
    server.script = script
    go(protocol="minifed", data=shared / "fomc", since="2018-09", until="2018-09")
    sent = [count(request.prompt) + CHAT_TEMPLATE for request in server.requests]
    print(f"{len(sent)} calls, longest prompt {max(sent)}, at most {sum(sent) + 1024 * len(sent)} tokens")
    assert max(sent) + 1024 <= 8192
    assert sum(sent) + 1024 * len(sent) <= 300_000


def test_the_servers_own_refusal_of_a_long_prompt_is_understood(llama, tmp_path):
    with pytest.raises(HawkdoveError, match="too long"):
        hawkdove.run(out=tmp_path / "run.jsonl", cases=cases(1).assign(text="Growth was 1. " * 3000), **llama)


def test_the_server_honours_the_limit_on_a_reply(llama, tmp_path):
    one = {"cases": cases(1), "members": ["Neutral"], "rounds": 1, "attempts": 1, "max_tokens": 4}
    with pytest.raises(HawkdoveError, match=r"cut off.*Raise --max-tokens"):
        hawkdove.run(out=tmp_path / "run.jsonl", **llama | one)
    calls = [record for record in records(tmp_path / "run.jsonl") if record["type"] == "call"]
    assert [(call["problem"], call["output_tokens"]) for call in calls] == [("cut off", 4)] * 2
