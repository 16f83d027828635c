"""A journal says who heard whom."""

from pathlib import Path

import pytest
from runs import cases
from scripted_server import fill

import hawkdove as hd

PLACEBO = Path(__file__).parent / "cases" / "placebo_journal.jsonl"


def test_heard_lists_the_peers_that_each_prompt_showed(go, server):
    def script(request):
        silent = request.step == "opening" and "Your outlook: Strong Dovish" in request.prompt
        return "Pass." if silent else fill(request)

    server.script = script
    members = ["Strong Hawkish", "Neutral", "Strong Dovish"]
    result = go(members=members, rounds=3, stop="never", grid={"ablations": ["full", "placebo"]})
    votes = result.log().votes.set_index(["meeting", "agent", "round"])
    personas = votes.groupby("agent", sort=False)["persona"].first()
    for row in hd.prompts(result).itertuples():
        shown = [agent for agent, persona in personas.items() if f"({persona})" in row.prompt]
        heard = votes["heard"].fillna("")[row.meeting, row.agent, row.round]
        assert heard == "|".join(agent for agent in shown if agent != row.agent)
    assert "heard" not in result.log("full").votes
    assert result.log("placebo").votes["heard"].isna().all()
    assert hd.read_log(result.path, where={"arm": "placebo"}).votes["heard"].isna().all()


def test_a_template_that_shows_no_peers_is_a_placebo(go, tmp_path):
    (tmp_path / "revision.txt").write_text("Think again: {{ text }}")
    assert go(cases=cases(1), templates=tmp_path, stop="never").log().votes["heard"].isna().all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.slow
def test_silencing_peers_changes_nothing_in_an_old_placebo_arm():
    fit = hd.fit(hd.read_log(PLACEBO), warmup=60, draws=40, chains=1, progress=False)
    changed = {arm: fit.what_if(peers=False, arm=arm).summary().loc["changed"] for arm in ("placebo", "full")}
    print(changed)
    assert changed["placebo"]["scenario"] == 0 < changed["full"]["scenario"]
