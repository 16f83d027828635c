"""The full model as a competent user writes it in PyMC, sampled by nutpie with its defaults."""

import time

import numpy as np
import nutpie
import pymc as pm
import pytensor.tensor as pt
from prepared import arguments, save
from scipy.special import logit, ndtri


def normal(name, *shape):
    return pm.Normal(f"z_{name}", shape=shape)


def unit_softplus(x):
    return pt.softplus(2 * np.log(2) * x) / np.log(2)


def build(d):
    def plain(name, *shape, link=lambda x: x):
        median, sd = getattr(d, f"prior_{name}")
        return link(median) + sd * normal(name, *shape)

    def positive(name, *shape):
        median, sd = getattr(d, f"prior_{name}")
        return median * unit_softplus(sd * normal(name, *shape))

    def pooled(name, between, within, *lead):
        x = within * normal(f"{name}_agent", *lead, len(d.persona))
        if d.persona.max():
            x += between * normal(f"{name}_persona", *lead, d.persona.max() + 1)[..., d.persona]
        return x - x.mean(-1, keepdims=True)

    def turned(x):
        return x if d.ordered else pt.dot(d.unit * d.axes, x)

    keep, s, (cases, features) = pm.Deterministic, d.positions, d.x.shape
    free, labels = d.axes.shape[1], d.peers.shape[1]
    lean = keep("lean", turned(pooled("lean", positive("persona_spread"), positive("agent_spread"), free)))
    residual = keep("case_spread", d.unit * positive("case_spread")) / d.unit * normal("case", free, cases)
    u = keep("intercept", turned(plain("intercept", free)))[:, None] + turned(residual)
    if features:
        u += pt.dot(keep("slopes", turned(plain("slopes", free, features)) / features**0.5), d.x.T)
    u = keep("evidence", u)
    lapse, link, g, h = keep("lapse", pt.sigmoid(plain("lapse", link=logit))), np.eye(labels), 1, 1
    if d.talks:
        g, h = (
            pt.where(d.later, keep(n, positive(n)), 1)[:, None] for n in ("evidence_weight", "persona_weight")
        )
    if d.ordered:
        kappa = keep("precision", 1 / (pt.exp(-plain("precision", link=np.log)) + 0.01))
        sharpness = keep("sharpness", positive("sharpness"))
        cuts = keep("cutpoints", d.centres + d.half_gap * pt.tanh(plain("cutpoints", labels - 1) / sharpness))
        at_most, edge = pt.sigmoid(sharpness * (len(s) - 1) * (cuts - s[:, None])), np.zeros((len(s), 1))
        link = pt.concatenate([at_most, edge + 1], 1) - pt.concatenate([edge, at_most], 1)
        scores = kappa * ((h * lean[0][d.agent][:, None] + u[0][d.case][:, None]) * s - s**2 / 2)
    else:
        scores = h * lean.T[d.agent] + u.T[d.case]
    emission = (1 - lapse) * link + lapse / labels
    if d.talks:
        spreads, heard = positive("trait_spread", 4), d.peers.sum(1, keepdims=True)
        openness = d.prior_openness[1] * normal("openness") + pooled("openness", spreads[0], spreads[1])
        openness = keep("openness", d.prior_openness[0] * unit_softplus(openness))
        stubbornness = plain("stubbornness") + pooled("stubbornness", spreads[2], spreads[3])
        crowding = keep("crowding", pm.math.invprobit(plain("crowding", link=ndtri)))
        faded = keep("fading", positive("fading")) * d.log_round[:, None]
        crowd = pt.exp(-crowding * np.log(np.maximum(heard, 1) / d.usual_peers) - faded)
        counts = openness[d.agent][:, None] * crowd * d.peers
        counts += keep("stubbornness", stubbornness)[d.agent][:, None] * d.own
        counts += keep("anchoring", plain("anchoring")) * d.switch
        log_odds = plain("adoption", link=logit)
        keep("adoption", pt.sigmoid(log_odds))
        omega = pt.sigmoid(log_odds - faded) * (heard > 0)
        belief = (1 - omega) * pt.special.softmax(g * scores + pt.dot(counts, pt.log(emission).T), axis=1)
        belief += omega * pt.dot(d.peers / np.maximum(heard, 1), (emission / emission.sum(0)).T)
    else:
        belief = pt.special.softmax(scores, axis=1)
    pm.Potential("votes", pt.log((belief * emission.T[d.label]).sum(1)).sum())


if __name__ == "__main__":
    data, out, chains, warmup, draws = arguments()
    with pm.Model() as model:
        build(data)
    compiled = nutpie.compile_pymc_model(model)
    start = time.perf_counter()
    tree = nutpie.sample(compiled, draws=draws, tune=warmup, chains=chains, seed=1, progress_bar=False)
    stats = tree["sample_stats"]
    save(out, tree["posterior"], time.perf_counter() - start, stats["diverging"], stats["n_steps"].to_numpy())
