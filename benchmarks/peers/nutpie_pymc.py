"""The full model as a competent user writes it in PyMC, sampled by nutpie with its defaults."""

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from prepared import TERMS, arguments


def normal(name, *shape):
    return pm.Normal(f"z_{name}", shape=shape)


def bend(x):
    return pt.softplus(2 * np.log(2) * x) / np.log(2)


def build(d):
    def plain(name, *shape, link=lambda x: x):
        median, sd = getattr(d, f"prior_{name}")
        return link(median) + sd * normal(name, *shape)

    def positive(name, *shape):
        median, sd = getattr(d, f"prior_{name}")
        return median * bend(sd * normal(name, *shape))

    def pooled(name, between, within):
        x = between * normal(f"{name}_persona", d.persona.max() + 1)[d.persona]
        x += within * normal(f"{name}_agent", len(d.persona))
        return x - x.mean()

    def logit(p):
        return np.log(p / (1 - p))

    keep, s, features = pm.Deterministic, d.positions, d.x.shape[1]
    lean = keep("lean", pooled("lean", positive("persona_spread"), positive("agent_spread")))
    spreads = positive("trait_spread", 4)
    openness = d.prior_openness[1] * normal("openness") + pooled("openness", spreads[0], spreads[1])
    openness = keep("openness", d.prior_openness[0] * bend(openness))
    stubbornness = keep(
        "stubbornness", plain("stubbornness") + pooled("stubbornness", spreads[2], spreads[3])
    )
    anchoring = keep("anchoring", plain("anchoring"))
    g, h = (keep(name, positive(name)) for name in ("evidence_weight", "persona_weight"))
    adoption, lapse = (keep(name, pt.sigmoid(plain(name, link=logit))) for name in ("adoption", "lapse"))
    crowding = pm.Uniform("crowding")
    kappa = keep("precision", 1 / (pt.exp(-plain("precision", link=np.log)) + 0.01))
    sharpness = keep("sharpness", positive("sharpness"))
    cuts = keep("cutpoints", d.centres + d.half_gap * pt.tanh(plain("cutpoints", len(d.centres)) / sharpness))
    slopes = keep("slopes", plain("slopes", features) / features**0.5)
    residual = keep("case_spread", positive("case_spread")) * normal("case", len(d.x))
    u = keep("evidence", keep("intercept", plain("intercept")) + pt.dot(d.x, slopes) + residual)

    at_most, edge = pt.sigmoid(sharpness * (len(s) - 1) * (cuts - s[:, None])), np.zeros((len(s), 1))
    link = pt.concatenate([at_most, edge + 1], 1) - pt.concatenate([edge, at_most], 1)
    emission = (1 - lapse) * link + lapse / (len(d.centres) + 1)
    heard = d.peers.sum(1, keepdims=True)
    pull = pt.where(d.later, h, 1) * lean[d.agent] + u[d.case]
    scores = (pt.where(d.later, g, 1) * kappa)[:, None] * (pull[:, None] * s - s**2 / 2)
    crowd = pt.exp(-crowding * np.log(np.maximum(heard, 1) / d.usual_peers))
    counts = (
        openness[d.agent][:, None] * crowd * d.peers
        + stubbornness[d.agent][:, None] * d.own
        + anchoring * d.switch
    )
    omega = adoption * (heard > 0)
    belief = (1 - omega) * pt.special.softmax(scores + pt.dot(counts, pt.log(emission).T), axis=1)
    belief += omega * pt.dot(d.peers / np.maximum(heard, 1), (emission / emission.sum(0)).T)
    pm.Potential("votes", pt.log((belief * emission.T[d.label]).sum(1)).sum())


if __name__ == "__main__":
    data, out, chains, warmup, draws = arguments()
    with pm.Model() as model:
        build(data)
    tree = nutpie.sample(
        nutpie.compile_pymc_model(model), draws=draws, tune=warmup, chains=chains, seed=1, progress_bar=False
    )
    stats, found = tree["sample_stats"], {name: tree["posterior"][name].to_numpy() for name in TERMS}
    np.savez(out, divergences=stats["diverging"].sum(), steps=stats["n_steps"].mean(), **found)
