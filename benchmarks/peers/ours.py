"""hawkdove with its defaults, from the user's files."""

import sys

import numpy as np
from prepared import TERMS

import hawkdove as hd

if __name__ == "__main__":
    votes, evidence, out = sys.argv[1:]
    fit = hd.fit(hd.read_log(votes, evidence=evidence), progress=False)
    found, stats = fit.draws.terms | {"evidence": fit.draws.evidence}, fit.draws.stats
    np.savez(
        out,
        divergences=stats["diverging"].sum(),
        steps=stats["n_steps"].mean(),
        **{name: found[name] for name in TERMS},
    )
