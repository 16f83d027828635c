"""The full model as a competent user writes it in NumPyro: θ summed out, non-centred, default NUTS."""

import os
import time

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import logit, ndtr, ndtri
from numpyro import deterministic as keep
from numpyro import sample
from numpyro.infer import MCMC, NUTS
from prepared import arguments, save


def normal(name, *shape):
    return sample(f"z_{name}", dist.Normal().expand(shape)) if all(shape) else jnp.zeros(shape)


def unit_softplus(x):
    return jax.nn.softplus(2 * np.log(2) * x) / np.log(2)


def model(d):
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

    s, (cases, features) = d.positions, d.x.shape
    axes, free, labels = d.unit * d.axes, d.axes.shape[1], d.peers.shape[1]
    lean = keep("lean", axes @ pooled("lean", positive("persona_spread"), positive("agent_spread"), free))
    intercept = keep("intercept", axes @ plain("intercept", free))
    slopes = keep("slopes", axes @ plain("slopes", free, features) / max(features, 1) ** 0.5)
    residual = keep("case_spread", d.unit * positive("case_spread")) * normal("case", free, cases)
    u = keep("evidence", intercept[:, None] + slopes @ d.x.T + d.axes @ residual)
    lapse, link, g, h = keep("lapse", jax.nn.sigmoid(plain("lapse", link=logit))), np.eye(labels), 1, 1
    if d.talks:
        g, h = (
            jnp.where(d.later, keep(n, positive(n)), 1)[:, None]
            for n in ("evidence_weight", "persona_weight")
        )
    scores = h * lean.T[d.agent] + u.T[d.case]
    if d.ordered:
        kappa = keep("precision", 1 / (jnp.exp(-plain("precision", link=np.log)) + 0.01))
        sharpness = keep("sharpness", positive("sharpness"))
        cuts = keep(
            "cutpoints", d.centres + d.half_gap * jnp.tanh(plain("cutpoints", labels - 1) / sharpness)
        )
        link = jnp.diff(
            jax.nn.sigmoid(sharpness * (len(s) - 1) * (cuts - s[:, None])), prepend=0.0, append=1.0
        )
        scores = kappa * (scores * s - s**2 / 2)
    emission = (1 - lapse) * link + lapse / labels
    if d.talks:
        spreads, heard = positive("trait_spread", 4), d.peers.sum(1, keepdims=True)
        openness = d.prior_openness[1] * normal("openness") + pooled("openness", *spreads[:2])
        openness = keep("openness", d.prior_openness[0] * unit_softplus(openness))
        stubbornness = keep("stubbornness", plain("stubbornness") + pooled("stubbornness", *spreads[2:]))
        crowding = keep("crowding", ndtr(plain("crowding", link=ndtri)))
        faded = keep("fading", positive("fading")) * d.log_round[:, None]
        crowd = jnp.exp(-crowding * np.log(np.maximum(heard, 1) / d.usual_peers) - faded)
        counts = openness[d.agent, None] * crowd * d.peers + stubbornness[d.agent, None] * d.own
        counts += keep("anchoring", plain("anchoring")) * d.switch
        log_odds = plain("adoption", link=logit)
        keep("adoption", jax.nn.sigmoid(log_odds))
        omega = jax.nn.sigmoid(log_odds - faded) * (heard > 0)
        belief = (1 - omega) * jax.nn.softmax(g * scores + counts @ jnp.log(emission).T)
        belief += omega * (d.peers / np.maximum(heard, 1)) @ (emission / emission.sum(0)).T
    else:
        belief = jax.nn.softmax(scores)
    sample("votes", dist.Categorical(probs=belief @ emission, validate_args=False), obs=d.label)


if __name__ == "__main__":
    data, out, chains, warmup, draws = arguments()
    # With XLA's YNNPACK fusions, parallel chains run at half the speed and hold on to gigabytes.
    os.environ["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type="
    numpyro.set_host_device_count(chains)
    mcmc = MCMC(NUTS(model), num_warmup=warmup, num_samples=draws, num_chains=chains, progress_bar=False)
    start = time.perf_counter()
    mcmc.run(jax.random.key(0), data, extra_fields=["num_steps"])
    found, extra = jax.device_get((mcmc.get_samples(group_by_chain=True), mcmc.get_extra_fields()))
    save(out, found, time.perf_counter() - start, extra["diverging"], extra["num_steps"])
