"""What the tests of the runner share."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from scripted_server import ScriptedServer

from debate.runs.runner import run


def cases(size=2):
    """Invented cases with the fields of the default templates."""
    return pd.DataFrame(
        {
            "case": f"c{i}",
            "month": "March",
            "text": f"Report number {i} finds steady growth.",
            "indicators": f"Prices rose by {i} points.",
            "rates": "The rate was left alone twice.",
            "inflation": i / 2,
            "truth": ["Lower", "Hold", "Raise"][i % 3],
        }
        for i in range(size)
    )


def records(path):
    """A journal's lines after the header, read without the package."""
    return [json.loads(line) for line in path.read_bytes().splitlines()[1:]]


def command(*words, **options):
    """Start ``hawkdove run`` as a process."""
    line = [sys.executable, "-m", "hawkdove", "run", "--quiet", *map(str, words)]
    return subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


@pytest.fixture
def server(monkeypatch):
    """A scripted server, which also stands in for the default address."""
    with ScriptedServer() as scripted:
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)
        yield scripted


@pytest.fixture
def go(server, tmp_path):
    """`run` against that server, on invented cases unless given others."""

    def go(config=None, out="run.jsonl", **settings):
        chosen = {} if config or "data" in settings else {"cases": cases(), "rounds": 2}
        return run(config, out=tmp_path / out, progress=False, **chosen | {"base_url": server.url} | settings)

    return go
