"""The full model as a competent user writes it in NumPyro: θ summed out, non-centred, default NUTS."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro import deterministic, sample
from numpyro.infer import MCMC, NUTS
from prepared import TERMS, arguments


def normal(name, *shape):
    return sample(f"z_{name}", dist.Normal().expand(shape))


def bend(x):
    return jax.nn.softplus(2 * np.log(2) * x) / np.log(2)


def model(d):
    def plain(name, *shape, link=lambda x: x):
        median, sd = getattr(d, f"prior_{name}")
        return link(median) + sd * normal(name, *shape)

    def positive(name, *shape, prior=None):
        median, sd = getattr(d, f"prior_{prior or name}")
        return median * bend(sd * normal(name, *shape))

    def pooled(name, between, within):
        x = between * normal(f"{name}_persona", d.persona.max() + 1)[d.persona] + within * normal(
            f"{name}_agent", len(d.persona)
        )
        return x - x.mean()

    logit, s, features = jax.scipy.special.logit, d.positions, d.x.shape[1]
    lean = deterministic("lean", pooled("lean", positive("persona_spread"), positive("agent_spread")))
    spreads = positive("trait_spread", 4)
    openness = d.prior_openness[1] * normal("openness") + pooled("openness", *spreads[:2])
    openness = deterministic("openness", d.prior_openness[0] * bend(openness))
    stubbornness = deterministic("stubbornness", plain("stubbornness") + pooled("stubbornness", *spreads[2:]))
    anchoring = deterministic("anchoring", plain("anchoring"))
    g, h = (deterministic(name, positive(name)) for name in ("evidence_weight", "persona_weight"))
    adoption, lapse = (deterministic(n, jax.nn.sigmoid(plain(n, link=logit))) for n in ("adoption", "lapse"))
    crowding = sample("crowding", dist.Uniform())
    kappa = deterministic("precision", 1 / (jnp.exp(-plain("precision", link=np.log)) + 0.01))
    sharpness = deterministic("sharpness", positive("sharpness"))
    cuts = deterministic(
        "cutpoints", d.centres + d.half_gap * jnp.tanh(plain("cutpoints", len(d.centres)) / sharpness)
    )
    slopes = deterministic("slopes", plain("slopes", features) / features**0.5)
    residual = deterministic("case_spread", positive("case_spread")) * normal("case", len(d.x))
    u = deterministic("evidence", deterministic("intercept", plain("intercept")) + d.x @ slopes + residual)

    link = jnp.diff(jax.nn.sigmoid(sharpness * (len(s) - 1) * (cuts - s[:, None])), prepend=0.0, append=1.0)
    emission = (1 - lapse) * link + lapse / link.shape[1]
    heard = d.peers.sum(1, keepdims=True)
    pull = jnp.where(d.later, h, 1) * lean[d.agent] + u[d.case]
    scores = (jnp.where(d.later, g, 1) * kappa)[:, None] * (pull[:, None] * s - s**2 / 2)
    counts = openness[d.agent, None] * (np.maximum(heard, 1) / d.usual_peers) ** -crowding * d.peers
    counts += stubbornness[d.agent, None] * d.own + anchoring * d.switch
    omega = adoption * (heard > 0)
    belief = (1 - omega) * jax.nn.softmax(scores + counts @ jnp.log(emission).T)
    belief += omega * (d.peers / np.maximum(heard, 1)) @ (emission / emission.sum(0)).T
    sample("votes", dist.Categorical(probs=belief @ emission, validate_args=False), obs=d.label)


if __name__ == "__main__":
    data, out, chains, warmup, draws = arguments()
    numpyro.set_host_device_count(chains)
    mcmc = MCMC(NUTS(model), num_warmup=warmup, num_samples=draws, num_chains=chains, progress_bar=False)
    mcmc.run(jax.random.key(0), data, extra_fields=["num_steps"])
    found = mcmc.get_samples(group_by_chain=True)
    extra = mcmc.get_extra_fields()
    np.savez(
        out,
        divergences=extra["diverging"].sum(),
        steps=extra["num_steps"].mean(),
        **{name: found[name] for name in TERMS},
    )
