from itertools import permutations

import hostile
import numpy as np
import pytest
from scipy.special import softmax

import hawkdove as hd

PARTS = ["persona", "evidence", "own_vote", "peers"]


def test_parts_add_up_to_the_belief(example_fit):
    table = hd.attribution(example_fit)
    np.testing.assert_allclose(table["start"] + table[PARTS].sum(axis=1), table["belief"], atol=1e-4)
    np.testing.assert_allclose(table["belief"], example_fit.beliefs()["before"], atol=0.06)
    assert (table.loc[table["round"] == 0, ["own_vote", "peers"]] == 0).all(axis=None)
    by_agent = table.groupby("agent")["persona"].mean()
    assert by_agent["strong_dove"] < by_agent["moderate_dove"] < 0 < by_agent["moderate_hawk"]


@pytest.mark.slow
def test_equals_every_order_of_the_papers_rule():
    log = hd.read_log(hostile.votes().drop(columns="arm").dropna(), labels=hostile.LABELS)
    fit = hostile.quick_fit(log, model="lemma2")
    draws, votes, s = fit.draws.some(80), log.votes, np.linspace(-1, 1, 5)
    meeting, agent = log.meetings[1], hostile.NAMES[2]
    opening = (
        votes[(votes["meeting"] == meeting) & (votes["round"] == 0)].set_index("agent")["label"].cat.codes
    )
    kappa, heard = draws["precision"][:, None], np.log(draws["emission"])
    scores = {
        "persona": kappa * draws["lean"][:, :, 2] * s,
        "evidence": kappa * draws["evidence"][:, :, 1] * s,
        "own_vote": heard[:, :, opening[agent]],
        "peers": heard[:, :, opening.drop(agent)].sum(2),
    }

    def stance(on):
        return (softmax(sum(scores[part] for part in on) - kappa * s**2 / 2, axis=1) @ s).mean()

    row = hd.attribution(fit, meeting).query("round == 1 and agent == @agent").iloc[0]
    for part in PARTS:
        gains = [stance(p[: p.index(part) + 1]) - stance(p[: p.index(part)]) for p in permutations(PARTS)]
        assert row[part] == pytest.approx(np.mean(gains), abs=1e-4)


def test_an_unknown_meeting_is_named(example_fit):
    with pytest.raises(hd.HawkdoveError, match="Unknown meeting '1066'"):
        hd.attribution(example_fit, ["2000-02-02", "1066"])
