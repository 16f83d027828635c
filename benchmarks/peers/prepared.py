"""What every peer is handed: the log as arrays, one row per vote, and hawkdove's default priors."""

import sys
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np

TERMS = (
    *("lean", "openness", "stubbornness", "anchoring", "evidence_weight", "persona_weight", "adoption"),
    *(
        "crowding",
        "precision",
        "sharpness",
        "cutpoints",
        "lapse",
        "intercept",
        "slopes",
        "case_spread",
        "evidence",
    ),
)
"""The terms over which the smallest ESS is taken."""


def write(log, path):
    """Encode an ordered log of one arm. The peers are not charged for this."""
    from beliefs.features import Features
    from inference.design import Design
    from inference.fitting import options_for
    from inference.model import anchors
    from inference.roster import Roster

    design = Design(log, options_for(log), Features.learn(log.evidence), Roster.of(log))
    votes, stances = design.votes(design.readable), design.options.stances
    centres, half_gap = anchors(stances, len(log.labels))
    np.savez(
        path,
        **{f"prior_{name}": value for name, value in asdict(design.options.priors).items()},
        **{"agent": votes.spell, "case": votes.case, "label": votes.label.argmax(0), "later": votes.talking},
        **{"peers": votes.peers[0].T, "own": votes.own.T, "switch": votes.switch.T},
        **{"persona": design.pooling.persona, "x": design.regressors, "usual_peers": design.usual_peers},
        **{"positions": np.linspace(-1, 1, stances), "centres": centres, "half_gap": half_gap},
    )


def arguments():
    """The data, the file for the draws, and the chains, warm-up and draws from the command line."""
    source, out, *sizes = sys.argv[1:]
    return SimpleNamespace(**np.load(source)), out, *map(int, sizes)
