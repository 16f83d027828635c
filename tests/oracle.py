"""The model in plain loops and NumPy, written from the formulas alone, as an independent answer.

`truth` builds a `Fit` whose every draw is one known set of parameters.
"""

import itertools
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import cache

import numpy as np
import pandas as pd

import hawkdove as hd
from beliefs.features import Features
from inference.model.design import Design
from inference.model.draws import Draws
from inference.model.options import Options
from inference.model.pooling import Roster
from inference.sampling.convergence import Convergence

LABELS = ["Lower", "Hold", "Raise"]
POSITIONS = np.linspace(-1, 1, 5)


def link(sharpness=3.0, lapse=0.02):
    below = 1 / (1 + np.exp(-4 * sharpness * (np.array([-0.75, 0.75]) - POSITIONS[:, None])))
    return (1 - lapse) * np.diff(below, prepend=0, append=1) + lapse / 3


@dataclass
class Committee:
    lean: dict
    openness: float = 0.4
    stubbornness: float = 0.5
    precision: float = 10.0
    g: float = 0.7
    h: float = 0.9
    adoption: float = 0.1
    crowding: float = 0.0
    anchoring: float = 0.0
    usual_peers: float = 1.0
    emission: np.ndarray = field(default_factory=link)
    fading: float = 0.0

    def belief(self, agent, u, peers, own, round_, first=None):
        """`peers` lists the codes heard, and `own` is a code or None."""
        log_e, s = np.log(self.emission), POSITIONS
        g, h = (self.g, self.h) if round_ else (1, 1)
        fade = max(round_, 1) ** -self.fading
        score = g * self.precision * ((h * self.lean[agent] + u) * s - s**2 / 2)
        for z in peers:
            score += fade * self.openness * (len(peers) / self.usual_peers) ** -self.crowding * log_e[:, z]
        if own is not None:
            score += self.stubbornness * log_e[:, own]
        if own is not None and first is not None:
            score += self.anchoring * (log_e[:, first] - log_e[:, own])
        belief = np.exp(score - score.max())
        belief /= belief.sum()
        if not peers:
            return belief
        adopted = sum(self.emission[:, z] / self.emission[:, z].sum() for z in peers) / len(peers)
        odds = fade * self.adoption / (1 - self.adoption)
        return (belief + odds * adopted) / (1 + odds)

    def chances(self, agent, u, last, round_, first=None):
        peers = [z for other, z in last.items() if other != agent]
        return self.belief(agent, u, peers, last.get(agent), round_, first) @ self.emission

    def debate(self, u, rounds, rng):
        last = first = {}
        for round_ in range(rounds):
            levels = zip(self.lean, rng.random(len(self.lean)), strict=True)
            last = {
                a: int(self.chances(a, u, last, round_, first.get(a)).cumsum()[:2].searchsorted(x))
                for a, x in levels
            }
            first = first or last
            yield last
            if len(set(last.values())) == 1:
                return

    def frame(self, evidence, rounds, seed):
        rng = np.random.default_rng(seed)
        rows = [
            (f"m{m:05}", round_, agent, agent.rstrip("0123456789"), LABELS[z])
            for m, u in enumerate(evidence)
            for round_, votes in enumerate(self.debate(u, rounds, rng))
            for agent, z in votes.items()
        ]
        return pd.DataFrame(rows, columns=["meeting", "round", "agent", "persona", "label"])

    def endings(self, u, rounds, turns=False, opening=None):
        """Every way that a debate can end, as {(votes, rounds played): probability}."""
        agents, live, ended = list(self.lean), {((), ()): 1.0}, defaultdict(float)
        chances = cache(lambda agent, last, *when: self.chances(agent, u, dict(last), *when))
        for round_ in range(rounds):
            following = defaultdict(float)
            for (first, state), weight in live.items():
                for votes in itertools.product(range(3), repeat=len(agents)):
                    last, p = dict(zip(agents, state, strict=False)), weight
                    for agent, z, z0 in itertools.zip_longest(agents, votes, first):
                        known = round_ == 0 and agent in (opening or {})
                        p *= (
                            float(opening[agent] == z)
                            if known
                            else chances(agent, tuple(last.items()), round_, z0)[z]
                        )
                        last = last | {agent: z} if turns else last
                    if len(set(votes)) == 1 or round_ == rounds - 1:
                        ended[votes, round_ + 1] += p
                    elif p:
                        following[first or votes, votes] += p
            live = following
        return ended


def decision(votes):
    """Plurality, then the median vote, then the label nearest the centre between the middle two."""
    (top, most), *rest = Counter(votes).most_common()
    if not rest or rest[0][1] < most:
        return top
    ordered = sorted(votes)
    return min(range(ordered[(len(votes) - 1) // 2], ordered[len(votes) // 2] + 1), key=lambda z: abs(z - 1))


def truth(log, committee, evidence, draws=100):
    design = Design(log, Options(), Features.learn(log.evidence), Roster.of(log))
    agents = design.roster.members["agent"]
    terms = {
        "lean": [[committee.lean[agent] for agent in agents]],
        "openness": [committee.openness] * len(agents),
        "stubbornness": [committee.stubbornness] * len(agents),
        "precision": committee.precision,
        "emission": committee.emission,
        "evidence_weight": [committee.g],
        "persona_weight": [committee.h],
        "adoption": [committee.adoption],
        "crowding": [committee.crowding],
        "anchoring": [committee.anchoring],
        "fading": [committee.fading],
        "intercept": [0.0],
        "slopes": np.full((1, len(design.features.names)), 0.5),
        "case_spread": 0.5,
    }

    def repeated(value):
        return np.tile(np.float32(value), (1, draws) + (1,) * np.ndim(value))

    found = Draws({name: repeated(value) for name, value in terms.items()}, repeated([evidence]), 1, {})
    return hd.Fit(design, found, Convergence(1.0, 1000.0, 0, "lean"), {"seed": 0})
