"""Journals that the first release wrote open whole, and resume, in this one."""

import hashlib
import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from scripted_server import fill

import hawkdove as hd

STORED = Path(__file__).parents[1] / "stored" / "journals"
each_journal = pytest.mark.parametrize("name", ["debate", "grid", "minifed"])


def expected(name):
    return json.loads((STORED / f"{name}.json").read_text())


def cells(lines):
    return pd.read_csv(io.StringIO("\n".join(lines)), dtype="str")


def digests(prompts):
    return {hashlib.sha256(prompt.encode()).hexdigest()[:12] for prompt in prompts}


def script(request):
    """As when the journals were written, with a reply that is still unreadable in place of a vote in words."""
    if "Orders fell" in request.prompt and "Your outlook: Strong Dovish" in request.prompt:
        return "No comment."
    texts = [key for key, kind in request.properties.items() if "enum" not in kind]
    return fill(request, **dict.fromkeys(texts, "As the papers suggest."))


def assert_same_votes(log, name):
    votes = log.votes.drop(columns="heard", errors="ignore")
    assert cells(votes.to_csv(index=False).splitlines()).equals(cells(expected(name)["votes"]))


@each_journal
def test_a_stored_journal_opens_whole(name):
    path = STORED / f"{name}.jsonl"
    log = hd.read_log(path)
    assert_same_votes(log, name)
    assert ("heard" in log.votes) == (name == "grid")
    assert "heard" in log.votes or log.digest == expected(name)["digest"]
    assert digests(hd.prompts(path)["prompt"]) == set(expected(name)["prompts"])
    assert hd.score(path, STORED / "fomc" if name == "minifed" else None)


@each_journal
@pytest.mark.parametrize("ending", ["", "-cut"])
def test_a_stored_journal_resumes_with_its_own_model_and_prompts(go, server, tmp_path, name, ending):
    path = Path(shutil.copyfile(STORED / f"{name}{ending}.jsonl", tmp_path / "run.jsonl"))
    kept = path.read_bytes().rpartition(b"\n")[0]
    server.script = script
    result = go(STORED / f"{name}.toml")
    assert path.read_bytes().startswith(kept)
    assert_same_votes(result.log(), name)
    assert result.totals.cost == pytest.approx(expected(name)["cost"])
    whole = (STORED / f"{name}.jsonl").read_bytes()
    assert server.count == whole.count(b'"reply":') - kept.count(b'"reply":')
    assert digests(request.prompt for request in server.requests) <= set(expected(name)["prompts"])
    assert {request.body["model"] for request in server.requests} <= {"gpt-4o-mini", "tiny"}


def test_a_rerun_takes_its_model_and_openings_from_a_stored_journal(go, server):
    result = go(STORED / "debate.toml", reuse=STORED / "debate.jsonl", add="Moderately Dovish", rounds=1)
    assert result.totals.reused == 9
    assert [request.body["model"] for request in server.requests] == ["gpt-4o-mini"] * 3
