"""The runner under failing servers, budgets, kills and full disks."""

import json
import random
import resource
import signal
import subprocess
import sys
import threading
import time
from collections import Counter

import pytest
from runs import cases, command, records
from scripted_server import Response, ScriptedServer, completion, disagree, failure, fill

import hawkdove
from beliefs.errors import HawkdoveError
from debate.runs.log import journal_log
from hawkdove.cli import main

KEY = "sk-test-0123456789abcdef"


def finals(path):
    votes = [r for r in records(path) if r.get("vote") and "status" not in r]
    return Counter((r["meeting"], r.get("round", 0), r["agent"]) for r in votes)


def wait_until(condition, process):
    while not condition():
        assert process.poll() is None, process.communicate()
        time.sleep(0.002)


@pytest.fixture
def words(server, tmp_path):
    """The command line for so many invented cases."""

    def words(size, *more):
        cases(size).to_csv(tmp_path / "cases.csv", index=False)
        line = ["--cases", tmp_path / "cases.csv", "--base-url", server.url, "--out", tmp_path / "run.jsonl"]
        return [str(word) for word in (*line, *more)]

    return words


def test_calls_overlap_up_to_the_limit(go, server):
    server.latency = 0.1
    go(cases=cases(3), rounds=1, concurrency=10)
    assert 7 < server.most_active <= 10


def test_totals_add_up_what_the_server_charged(go, server):
    usage = {
        "prompt_tokens": 2000,
        "completion_tokens": 100,
        "prompt_tokens_details": {"cached_tokens": 1024},
    }
    server.script = lambda request: completion(fill(request), usage=usage)
    totals = go(rounds=1).totals
    assert (totals.calls, totals.tokens) == (14, 14 * 2100)
    assert totals.cost == pytest.approx(14 * (976 * 0.1 + 1024 * 0.01 + 100 * 0.5) / 1e6)
    assert go(rounds=1).totals == totals
    assert server.count == 14


@pytest.mark.parametrize(
    ("reply", "problem"),
    [
        (completion(None, refusal="I cannot help."), "refused"),
        (completion({"label": "Hold", "justification": "So"}, finish="length"), "cut off"),
        (completion({"label": "Maybe", "justification": ""}), "label is not one of those offered"),
        (failure(400, "content_filter"), "filtered"),
    ],
)
def test_an_unusable_reply_is_retried_then_missing(go, server, reply, problem):
    server.script = lambda request: reply if "Strong Dovish" in request.prompt else fill(request)
    result = go(cases=cases(1), rounds=1)
    assert result.log().votes["label"].isna().tolist() == [False] * 6 + [True]
    assert result.calls()["problem"].dropna().tolist() == [problem] * 3


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (failure(429, "insufficient_quota"), "quota or credit"),
        (failure(402), "quota or credit"),
        (failure(401, "invalid_api_key", f"Incorrect API key provided: {KEY}"), "rejected the API key"),
        (failure(404, "model_not_found"), "does not know the model 'gpt-6-luna'"),
        (failure(403, message=f"{KEY} may not do this"), r"403.*\[key\] may not"),
    ],
)
def test_what_cannot_clear_stops_the_run_at_once(go, server, monkeypatch, tmp_path, reply, message):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.script = lambda request: reply if request.number > 3 else fill(request, justification=KEY)
    with pytest.raises(HawkdoveError, match=message) as caught:
        go(rounds=1, concurrency=1)
    assert server.count == 4
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in str(caught.value) + (tmp_path / "run.jsonl").read_text()
    server.script = fill
    totals = go(rounds=1).totals
    assert (totals.calls, totals.missing, server.count) == (14, 0, 15)


def test_a_mistyped_model_leaves_no_journal_in_the_way(go, server):
    server.script = lambda request: fill(request) if request.body["model"] == "right" else failure(404)
    with pytest.raises(HawkdoveError, match="does not know the model"):
        go(model="rihgt")
    assert go(model="right").finished == 2


@pytest.mark.parametrize(
    ("reply", "sent"), [(failure(500), 10), (failure(429), 4), (Response(200, "<html>"), 4)]
)
def test_a_server_that_stays_down_stops_the_run_and_makes_no_vote_missing(go, server, tmp_path, reply, sent):
    """A 500 may be the prompt's doing, so three cases are tried."""
    server.script = lambda request: reply if request.number > 1 else fill(request)
    with pytest.raises(HawkdoveError, match="to resume from"):
        go(cases=cases(5), concurrency=1, retries=2)
    assert (server.count, len(records(tmp_path / "run.jsonl"))) == (sent, 1)


def test_a_silently_truncated_prompt_gives_no_vote(go, server, tmp_path):
    server.script = lambda request: completion(fill(request), usage={"prompt_tokens": 4096})
    long = cases(1).assign(text="Growth was steady. " * 2000)
    with pytest.raises(HawkdoveError, match="read only 4096 tokens"):
        go(cases=long, rounds=1, concurrency=1)
    assert not finals(tmp_path / "run.jsonl")
    server.script = fill
    totals = go(cases=long, rounds=1).totals
    assert (totals.calls, totals.votes) == (8, 7)


def test_a_model_that_only_thinks_stops_the_run(go, server):
    usage = {"completion_tokens": 1024, "completion_tokens_details": {"reasoning_tokens": 1024}}
    server.script = lambda request: completion("", finish="length", usage=usage)
    with pytest.raises(HawkdoveError, match="larger --max-tokens"):
        go(concurrency=1)
    assert [request.body["max_tokens"] for request in server.requests] == [1024, 4096, 16384]


def test_a_key_goes_to_its_own_server_alone(go, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OTHER_KEY", "other-0123456789")
    with ScriptedServer() as plain, ScriptedServer() as keyed:
        address = keyed.url + "?token=in-the-address"
        members = [{}, {"base_url": plain.url}, {"base_url": address, "api_key_env": "OTHER_KEY"}]
        result = go(members=members, rounds=1)
    sent = [each.requests[0].headers["authorization"] for each in (server, plain, keyed)]
    assert sent == [f"Bearer {KEY}", "Bearer none", "Bearer other-0123456789"]
    assert not any(secret in result.path.read_text() for secret in ("0123456789", "in-the-address"))


@pytest.mark.parametrize(("limit", "small", "large"), [("budget", 0.002, 1), ("token_budget", 9000, 10**6)])
def test_a_budget_covers_every_sitting_and_is_never_passed(go, server, limit, small, large):
    server.script = disagree
    for _ in range(2):
        stopped = go(**{limit: small})
        assert 0.5 * small < (stopped.totals.cost if limit == "budget" else stopped.totals.tokens) <= small
        assert "budget" in stopped.stopped
        assert stopped.totals.calls == server.count
    last = go(**{limit: large})
    assert (last.stopped, last.finished, last.totals.calls, server.count) == (None, 2, 28, 28)


def test_unfinished_debates_do_not_pass_for_finished(go, server):
    server.script = disagree
    with pytest.raises(HawkdoveError, match="no finished meeting"):
        go(token_budget=5000, concurrency=1).log()
    result = go(token_budget=12000, concurrency=1)
    assert result.totals.votes > 14
    with pytest.warns(UserWarning, match="1 of 2 meetings"):
        assert hawkdove.read_log(result.path).meetings.tolist() == ["c0"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"rounds": 3}, "rounds was 2 and is now 3"),
        ({"temperature": 0}, "temperature was 1.0 and is now 0.0"),
        ({"add": "Neutral"}, "seats was 7 and is now 8"),
        ({"cases": cases().assign(month="May")}, r"cases\[c0\].fields.month was 'March'"),
    ],
)
def test_a_changed_configuration_is_refused(go, change, message):
    before = go(token_budget=3000).path.read_bytes()
    with pytest.raises(HawkdoveError, match=message):
        go(**change)
    assert go(token_budget=0).path.read_bytes() == before


def test_a_server_may_move_and_a_swapped_model_is_noted(go):
    def swapped(request):
        reply = completion(fill(request))
        return Response(body=reply.body | {"model": "another"})

    go(token_budget=3000)
    with ScriptedServer(swapped) as moved:
        result = go(base_url=moved.url)
    assert result.finished == 2
    assert "more than one model: 'scripted', 'another'" in str(result)


def test_another_file_is_never_overwritten(go, tmp_path):
    (tmp_path / "run.jsonl").write_text("precious")
    with pytest.raises(HawkdoveError, match="not a journal"):
        go()
    assert (tmp_path / "run.jsonl").read_text() == "precious"


def test_a_second_writer_is_refused(go, server):
    asked, release = threading.Event(), threading.Event()
    server.script = lambda request: (asked.set(), release.wait(), fill(request))[2]
    first = threading.Thread(target=go)
    first.start()
    asked.wait()
    try:
        with pytest.raises(HawkdoveError, match="Another run"):
            go()
    finally:
        release.set()
        first.join()


def test_a_journal_cut_anywhere_resumes_without_paying_twice(go, server):
    server.script = lambda request: "No." if "Your outlook: Neutral" in request.prompt else fill(request)
    # The hawk answers first: until a model has given one readable vote, an unreadable one is asked once more.
    settings = {"members": ["Strong Hawkish", "Neutral"], "cases": cases(1), "concurrency": 1}
    whole = go(**settings)
    data, votes = whole.path.read_bytes(), finals(whole.path)
    ends = [at for at, byte in enumerate(data) if byte == 10]
    for size in [
        0,
        10,
        ends[0],
        ends[2],
        ends[3] + 1,
        *random.Random(0).sample(range(ends[0], len(data)), 4),
    ]:
        whole.path.write_bytes(data[:size])
        before, kept = server.count, sum(end <= size for end in ends[1:-1])
        assert go(**settings).totals.calls == 8
        assert (finals(whole.path), server.count - before) == (votes, 8 - kept)


def test_damage_and_later_versions_are_named(go):
    path = go().path
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join([*lines[:3], b"{oops\n", *lines[3:]]))
    with pytest.raises(HawkdoveError, match="line 4 is damaged"):
        journal_log(path)
    path.write_bytes(lines[0].replace(b'"version":2', b'"version":3'))
    with pytest.raises(HawkdoveError, match="version 3"):
        go()


def test_the_command_line_looks_runs_and_reports(words, server, capsys):
    assert main(["run", *words(2, "--dry-run")]) == 0
    assert "Report number 0" in capsys.readouterr().out
    assert server.count == 0
    assert main(["run", *words(2, "--rounds", 1, "--price", 1, 2, "--json")]) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["totals"]["cost"] == pytest.approx(14 * 580 / 1e6)
    assert "14 calls, 7,560 tokens, $0.0081" in printed.err


@pytest.mark.slow
def test_running_loads_no_jax_and_reading_no_client(words, tmp_path):
    for work, unwanted in [
        (f"from hawkdove.cli import main; main({['run', *words(1)]})", "'jax'"),
        (f"import hawkdove; hawkdove.read_log({str(tmp_path / 'run.jsonl')!r})", "'jax', 'openai'"),
    ]:
        code = f"{work}; import sys; assert not {{{unwanted}}} & sys.modules.keys()"
        subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("mishap", ["ctrl-c", "full disk"])
def test_the_same_command_resumes_after(words, server, tmp_path, mishap):
    server.script, server.latency = disagree, 0.05
    line, path = words(2, "--rounds", 5), tmp_path / "run.jsonl"
    if mishap == "ctrl-c":
        process = command(*line, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        wait_until(lambda: server.count > 20, process)
        process.send_signal(signal.SIGINT)
    else:
        process = command(
            *line, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000))
        )
    errors = process.communicate()[1]
    assert process.returncode == (130 if mishap == "ctrl-c" else 1)
    assert errors.count("\n") == 1, errors
    kept = path.read_bytes().rpartition(b"\n")[0]
    before = server.count
    assert main(["run", *line]) == 0
    assert path.read_bytes().startswith(kept)
    assert list(finals(path).values()) == [1] * 70
    assert 0 < server.count - before == 70 - kept.count(b'"type":"call"') < 70


@pytest.mark.slow
def test_twenty_kills_amid_faults_lose_no_vote_and_duplicate_none(words, go, server, tmp_path):
    def steady(request):
        return fill(request, justification="As the data suggest.")

    def faulty(request):
        # At most one unreadable reply per prompt, so that no vote runs out of attempts.
        luck = random.Random(request.number).random()
        if luck < 0.08 and request.prompt not in garbled:
            garbled.add(request.prompt)
            return '{"lab'
        faults = [failure(429), failure(500), Response(200, '{"choices": ['), Response(delay=1.5)]
        return faults[request.number % 4] if luck > 0.8 else steady(request)

    server.script, garbled = steady, set()
    expected = go(out="calm.jsonl", cases=cases(24), rounds=5, stop="unanimity").log().votes
    server.script, server.latency = faulty, 0.02
    line, path = words(24, "--rounds", 5, "--timeout", 1, "--retries", 20), tmp_path / "run.jsonl"
    draw, kept = random.Random(0), b""
    for _ in range(20):
        target = server.count + draw.randint(1, 40)
        process = command(*line)
        wait_until(lambda: server.count >= target, process)  # noqa: B023
        time.sleep(draw.random() / 30)
        process.kill()
        process.communicate()
        assert process.returncode == -signal.SIGKILL
        assert path.read_bytes().startswith(kept)
        kept = path.read_bytes().rpartition(b"\n")[0]
    assert main(["run", *line]) == 0
    assert path.read_bytes().startswith(kept)
    assert set(finals(path).values()) == {1}
    assert journal_log(path).votes.equals(expected)
    assert sum(record.get("status") == "retried" for record in records(path)) > 10
