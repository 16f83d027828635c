import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from beliefs.encode import history
from beliefs.log import Log
from beliefs.rules import Protocol

LABELS = ("a", "b", "c")
# Per agent and round: silent, or a turn and a label (None is unreadable).
SPEECH = st.none() | st.tuples(st.integers(0, 2), st.sampled_from([*LABELS, None]))
MEETINGS = st.lists(
    st.lists(st.lists(SPEECH, min_size=4, max_size=4), min_size=1, max_size=3), min_size=1, max_size=3
)


@given(MEETINGS, st.booleans(), st.none() | st.integers(0, 99))
def test_each_row_has_heard_the_latest_earlier_vote_of_every_other_agent(meetings, private, wiring):
    rows = sorted(
        (str(m), r, speech[0], agent, speech[1])
        for m, rounds in enumerate([[[(0, "a")]], *meetings])
        for r, speeches in enumerate(rounds)
        for agent, speech in enumerate(speeches)
        if speech
    )
    votes = pd.DataFrame(rows, columns=["meeting", "round", "turn", "agent", "label"])
    votes["label"] = pd.Categorical(votes["label"], LABELS)
    votes["agent"], listens = votes["agent"].astype("str"), np.ones((len(rows), 4), bool)
    if wiring is not None:
        listens = np.random.default_rng(wiring).random(listens.shape) < 0.6
        named = zip(listens, rows, strict=True)
        cells = ["|".join(str(a) for a in range(4) if on[a] and a != row[3]) for on, row in named]
        votes["heard"] = pd.Series([cell or None for cell in cells], dtype="str")
    log = Log(votes, LABELS, Protocol(3, "never", private_opening=private))
    pooled, apart = history(log), history(log, votes["agent"].to_numpy(int))
    for i, (meeting, round_, turn, agent, _) in enumerate(rows):
        latest = {a: (r, z) for m, r, t, a, z in rows if m == meeting and (r, t) < (round_, turn)}
        own = latest.pop(agent, (0, None))[1]
        expected = np.zeros(apart.peers.shape[:2])
        for speaker, (said_in, label) in latest.items():
            if label and listens[i, speaker] and not (private and said_in == 0):
                expected[speaker, LABELS.index(label)] = 1
        assert (apart.peers[..., i] == expected).all()
        assert (pooled.peers[0, :, i] == expected.sum(0)).all()
        assert pooled.own[i] == (LABELS.index(own) if own else -1)
        heard = pooled.heard(np.array([i]))
        assert heard.talking[0] == (round_ > 0)
        first = next(z for m, _, _, a, z in rows if (m, a) == (meeting, agent))
        assert heard.switch[:, 0].tolist() == [
            (z == first) - (z == own) if own and first else 0 for z in LABELS
        ]
