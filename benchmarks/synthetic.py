"""A simulated log from a vectorised NumPy committee that shares no code with hawkdove."""

import numpy as np
import pandas as pd

LEANS = np.array([-0.45, -0.2, -0.05, 0.0, 0.05, 0.2, 0.45])
PERSONAS = np.array(["strong dove", "dove", "neutral", "neutral", "neutral", "hawk", "strong hawk"])
POSITIONS = np.linspace(-1, 1, 5)
AT_MOST = 1 / (1 + np.exp(-16 * (np.array([-0.75, 0.75]) - POSITIONS[:, None])))
EMISSION = 0.98 * np.diff(AT_MOST, prepend=0, append=1) + 0.02 / 3


def debates(evidence, rng, rounds=3):
    """Votes ``[round, meeting, agent]``; −1 once a debate has ended in unanimity."""
    pull = (LEANS + evidence[:, None])[..., None] * POSITIONS - POSITIONS**2 / 2
    votes = np.full((rounds, len(evidence), len(LEANS)), -1)
    running = np.ones(len(evidence), bool)
    for round_ in range(rounds):
        own = (votes[round_ - 1, ..., None] == np.arange(3)).astype(float)
        peers = own.sum(1, keepdims=True) - own
        scores = 12 * (0.7 if round_ else 1) * pull + (0.15 * peers + 0.5 * own) @ np.log(EMISSION).T
        belief = np.exp(scores - scores.max(-1, keepdims=True))
        belief /= belief.sum(-1, keepdims=True)
        if round_:
            belief = 0.9 * belief + 0.1 * peers @ (EMISSION / EMISSION.sum(0)).T / (len(LEANS) - 1)
        drawn = ((belief @ EMISSION).cumsum(-1)[..., :2] < rng.random(own.shape[:2])[..., None]).sum(-1)
        votes[round_, running] = drawn[running]
        running &= (drawn != drawn[:, :1]).any(1)
    return votes


def tables(size, seed=0):
    """Whole debates with at least ``size`` votes, and their evidence."""
    rng = np.random.default_rng(seed)
    indicators = rng.normal(size=(size // len(LEANS) + 1, 3))
    votes = debates(indicators @ [0.4, -0.3, 0.0] + rng.normal(0, 0.5, len(indicators)), rng).swapaxes(0, 1)
    meetings = np.searchsorted((votes >= 0).sum((1, 2)).cumsum(), size) + 1
    meeting, round_, agent = np.nonzero(votes[:meetings] >= 0)
    names = np.char.add("m", np.arange(meetings).astype(str))
    log = {
        "meeting": names[meeting],
        "round": round_,
        "agent": np.char.add("agent ", agent.astype(str)),
        "persona": PERSONAS[agent],
        "label": np.array(["Lower", "Hold", "Raise"])[votes[meeting, round_, agent]],
    }
    evidence = pd.DataFrame(indicators[:meetings], columns=["inflation", "unemployment", "noise"])
    return pd.DataFrame(log), evidence.assign(meeting=names)
