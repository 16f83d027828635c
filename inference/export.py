"""A fit as an ``xarray.DataTree`` in ArviZ's layout."""

from typing import Any

import jax
import numpy as np
import xarray as xr
from jax import Array
from numpyro import handlers

from beliefs.errors import HawkdoveError
from inference import summaries
from inference.compiling import compiled, refuse_fork
from inference.model import hierarchy
from inference.model.design import Data, Design
from inference.model.draws import stance_names
from inference.model.hierarchy import Terms
from inference.model.options import Spec
from inference.model.terms import TERMS, from_prior
from inference.posterior import Posterior

MOST_POINTWISE = 5e8
PRIOR_DRAWS = 1000


@compiled(0)
def _prior(spec: Spec, data: Data, keys: Array) -> Terms:
    return jax.vmap(lambda key: handlers.seed(hierarchy.prior, key)(spec, data))(keys)


def prior_draws(design: Design, draws: int, seed: int) -> dict[str, np.ndarray]:
    """Draws of every term but the cases' evidence from the prior."""
    refuse_fork()
    keys = jax.random.split(jax.random.key(seed), draws)
    return jax.device_get(_prior(design.spec.debated(), design.data(np.arange(1)), keys))


def _coordinates(design: Design) -> dict[str, Any]:
    log, roster = design.log, design.roster
    agents = np.array([": ".join(name) if isinstance(name, tuple) else name for name in roster.index], object)
    return {
        "agent": agents,
        "spell": agents[roster.spells["member"]] + ", " + roster.spells["period"].to_numpy(object),
        "arm": roster.arms,
        "stance": stance_names(design),
        "choice": list(log.labels),
        "direction": ["hawkish"] if log.ordered else list(log.labels),
        "cutpoint": [f"{below}|{above}" for below, above in zip(log.labels, log.labels[1:], strict=False)],
        "feature": design.features.names,
        "level": ["persona", "agent"],
        "case": log.cases.to_numpy(object),
    }


def dataset(design: Design, terms: dict[str, np.ndarray], stride: int = 1) -> xr.Dataset:
    """Draws that lead with ``[chain, draw]``, under named axes."""
    axes = {name: term.axes or () for name, term in TERMS.items()}
    data = xr.Dataset({k: (("chain", "draw", *axes.get(k, ()))[: v.ndim], v) for k, v in terms.items()})
    named = {name: values for name, values in _coordinates(design).items() if name in data.dims}
    steps = {axis: step for axis, step in {"chain": 1, "draw": stride}.items() if axis in data.dims}
    return data.assign_coords(
        {axis: step * np.arange(data.sizes[axis]) for axis, step in steps.items()} | named
    )


def _findings(design: Design, terms: dict[str, np.ndarray], stride: int = 1) -> xr.Dataset:
    """Without the terms that the model fixes, and without axes that have only one entry by construction."""
    data = dataset(design, {k: v for k, v in terms.items() if v.size and np.ptp(v, (0, 1)).any()}, stride)
    return data.squeeze([axis for axis in ("direction", "arm") if data.sizes.get(axis) == 1], drop=True)


def to_arviz(fit: Posterior, log_likelihood: bool) -> xr.DataTree:
    """See `Fit.to_arviz`."""
    design, draws = fit.design, fit.draws
    stride = draws.stride if log_likelihood else 1
    untested = from_prior(design.spec.structure)
    terms = {k: v[:, ::stride] for k, v in draws.terms.items() if k not in untested}
    rows = fit.log.votes.iloc[design.readable]
    where = {name: ("vote", rows[name].to_numpy()) for name in ("meeting", "round")}
    where |= {"voter": ("vote", rows["agent"].to_numpy()), "vote": ("vote", design.readable)}
    prior = prior_draws(design, PRIOR_DRAWS, fit.settings["seed"])
    groups = {
        "posterior": _findings(
            design, terms | ({"evidence": draws.evidence} if stride == draws.stride else {}), stride
        ),
        "prior": _findings(design, {name: values[None] for name, values in prior.items()}),
        "sample_stats": dataset(
            design, {name: values[:, ::stride] for name, values in draws.stats.items()}, stride
        ),
        "observed_data": xr.Dataset({"votes": ("vote", design.history.label[design.readable])}, where),
    }
    if log_likelihood:
        shape = (*draws.evidence.shape[:2], len(rows))
        if np.prod(shape) > MOST_POINTWISE:
            raise HawkdoveError(
                f"The pointwise log-likelihood would hold {np.prod(shape):,} numbers, and the limit is "
                f"{MOST_POINTWISE:,.0f}. Fit with fewer draws=."
            )
        pointwise = summaries.log_likelihood(design, draws.some(shape[0] * shape[1])).reshape(shape)
        coordinates = {axis: groups["posterior"][axis] for axis in ("chain", "draw")}
        groups["log_likelihood"] = xr.Dataset(
            {"votes": (("chain", "draw", "vote"), pointwise)}, coordinates | where
        )
    tree = xr.DataTree.from_dict({name: group for name, group in groups.items() if group})
    tree.attrs = {"model": design.options.model, "diagnostics": str(fit.diagnostics)}
    return tree
