"""What every peer is handed: the log as arrays, one row per vote, and hawkdove's default priors."""

import sys
from dataclasses import asdict
from types import SimpleNamespace

import numpy as np

TERMS = (
    *("lean", "intercept", "slopes", "case_spread", "evidence"),
    *("lapse", "precision", "sharpness", "cutpoints"),
    *("openness", "stubbornness", "anchoring", "evidence_weight", "persona_weight"),
    *("adoption", "crowding", "fading"),
)
"""The terms over which the smallest ESS is taken, where the log's model has them."""


def write(log, path):
    """Encode a log of one arm. The peers are not charged for this."""
    from inference.checks.refits import design_of
    from inference.fit import options_for
    from inference.model.hierarchy import anchors

    design = design_of(log, options_for(log))
    votes, stances, spec = design.votes(design.readable), design.options.stances, design.spec
    (centres, half_gap), heard = anchors(stances, len(log.labels)), votes.heard
    np.savez(
        path,
        **{f"prior_{name}": value for name, value in asdict(design.options.priors).items()},
        **{"agent": votes.spell, "case": votes.case, "label": votes.label.argmax(0), "later": heard.talking},
        **{
            "peers": heard.peers[0].T,
            "own": heard.own.T,
            "switch": heard.switch.T,
            "log_round": heard.elapsed,
        },
        **{"persona": design.pooling.persona, "x": design.regressors, "usual_peers": design.usual_peers},
        **{"positions": np.linspace(-1, 1, stances), "centres": centres, "half_gap": half_gap},
        **{"ordered": log.ordered, "talks": design.talks, "axes": spec.axes, "unit": spec.unit},
    )


def arguments():
    """The data, the file for the draws, and the chains, warm-up and draws from the command line."""
    source, out, *sizes = sys.argv[1:]
    return SimpleNamespace(**{k: v[()] for k, v in np.load(source).items()}), out, *map(int, sizes)


def save(out, draws, seconds, diverging, steps):
    """Keep the draws, ``[chain, draw, ...]``, with the seconds that the sampling call took."""
    found = {name: draws[name] for name in TERMS if name in draws}
    np.savez(out, sampling=seconds, divergences=np.sum(diverging), steps=np.mean(steps), **found)
