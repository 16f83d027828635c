"""From FOMC tables through a run against a scripted server to its score."""

import json

import pytest
from scripted_server import ScriptedServer, fill

import hawkdove as hd
from hawkdove.cli import main

EXPERIMENTS = ["full", "no-text", "no-indicators", "no-rates", "no-personas", "no-debate"]
OPENINGS = [f"{arm}, no-debate" for arm in EXPERIMENTS[1:4]]
"""Without personas the committee agrees at once, so that arm holds no debate."""


def run(shared, path, script, **settings):
    """Three meetings by default: Hold, Raise, Hold."""
    settings = {"since": "2018-01", "until": "2018-05", "rounds": 2} | settings
    with ScriptedServer(script) as server:
        return hd.run(data=shared / "fomc", base_url=server.url, out=path, progress=False, **settings)


def doves_give_in(request):
    """All but the strong hawk hold at first, and then raise. From memory, the model holds."""
    holds = request.step == "recall" or (request.step == "opening" and "Strong Hawkish" not in request.prompt)
    return fill(request, label="Hold" if holds else "Raise")


def test_all_six_experiments_with_baselines_and_the_recall_audit(shared, tmp_path, capsys):
    done = run(shared, tmp_path / "run.jsonl", doves_give_in, model="m", experiments=True, recall=True)
    result = hd.score(done, shared / "fomc")
    scores = result["scores"]
    simple = ["always Hold", "repeat last", "indicators", "indicators and text", "date only: m"]
    assert list(scores.index) == [*EXPERIMENTS, *OPENINGS, *simple]
    hits = (3 * scores["accuracy"]).round()
    assert hits[["full", "no-debate", "no-personas", "repeat last", "date only: m"]].tolist() == [
        1,
        2,
        2,
        0,
        2,
    ]
    assert result["transitions"].loc["full"]["Raise"].to_dict() == {"Lower": 0, "Hold": 18, "Raise": 3}
    assert result["recall"].loc["full"][["cases", "accuracy"]].to_dict("index") == {
        False: {"cases": 1, "accuracy": 1},
        True: {"cases": 2, "accuracy": 0},
    }
    assert any("revised UNRATE and CPIAUCSL" in note for note in scores.attrs["notes"])
    assert main(["score", str(done.path), "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out)["recall"]) == 2 * len(EXPERIMENTS + OPENINGS)


@pytest.mark.slow
def test_each_arm_of_a_grid_is_split_by_its_own_models_recall(shared, tmp_path):
    def script(request):
        return fill(request, label="Hold" if request.body["model"] == "holder" else "Lower")

    grid = {"models": ["holder", "cutter"]}
    result = hd.score(run(shared, tmp_path / "run.jsonl", script, grid=grid, recall=True, repeats=2))
    assert result["recall"]["cases"].to_dict() == {
        ("holder", False): 1,
        ("holder", True): 2,
        ("cutter", False): 3,
    }
    assert result["confusion"].loc[("holder", "Hold"), "Hold"] == 4


@pytest.mark.slow
def test_an_unfinished_run_without_an_audit_says_so(shared, tmp_path):
    path = run(shared, tmp_path / "run.jsonl", doves_give_in, model="m").path
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:-1]))
    scores = hd.score(path)["scores"]
    assert scores.loc["full", "cases"] == 2
    assert all(word in " ".join(scores.attrs["notes"]) for word in ("unfinished", "no recall audit"))


@pytest.mark.slow
def test_the_next_meeting_is_scored_once_the_tables_hold_its_decision(shared, tmp_path):
    done = run(
        shared, tmp_path / "run.jsonl", doves_give_in, model="m", upcoming=True, since=None, until=None
    )
    with pytest.raises(hd.HawkdoveError, match="No meeting has a real decision"):
        hd.score(done)
    later = tmp_path / "later"
    later.mkdir()
    for name in ("raw/fred/UNRATE.csv", "raw/fred/CPIAUCSL.csv", "beige_book_releases.csv"):
        (later / name.rpartition("/")[2]).write_bytes((shared / "fomc" / name).read_bytes())
    made_up = "2026-07-29,True,3.5,3.75,3.75,4.0,25,Raise,,2026-07-15\n"
    (later / "meetings.csv").write_text((shared / "fomc/meetings.csv").read_text() + made_up)
    full = hd.score(done, later)["scores"].loc["full"]
    assert (full["accuracy"], full.isna()["accuracy_low"]) == (1, True)


@pytest.mark.slow
def test_a_minifed_journal_gets_that_papers_tables(shared, tmp_path):
    with ScriptedServer(fill) as server:
        settings = {"protocol": "minifed", "since": "2018-01", "until": "2018-01", "model": "m"}
        done = hd.run(
            data=shared / "fomc", base_url=server.url, out=tmp_path / "run.jsonl", progress=False, **settings
        )
    result = hd.score(done, shared / "fomc")
    assert "alignment" in result
    assert "alignment" in repr(result)
