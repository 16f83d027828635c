"""`fit`: from a log to a posterior."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any, Literal

import jax
from threadpoolctl import threadpool_limits

from beliefs.errors import HawkdoveError, unknown, whole
from beliefs.features import Features
from beliefs.log import Log
from inference.compiling import keep_compiled_code, refuse_fork
from inference.model.design import Design
from inference.model.draws import Draws
from inference.model.options import Model, Options, Sharing, Slopes
from inference.model.pooling import Roster
from inference.model.priors import Priors
from inference.result import Fit
from inference.sampling.approximation import approximate
from inference.sampling.convergence import Convergence
from inference.sampling.driver import Effort, sample

type Method = Literal["nuts", "approximate"]
type Drawing = Callable[[Design, Effort, int, bool], tuple[Draws, Convergence, dict[str, Any]]]

_METHODS: dict[str, Drawing] = {"nuts": sample, "approximate": approximate}


def fit(
    log: Log,
    model: Model = "full",
    seed: int = 0,
    *,
    method: Method = "nuts",
    stances: int | None = None,
    emission: Sharing = "shared",
    slopes: Slopes = "shared",
    speaker_weights: bool = False,
    drift: str | None = None,
    priors: Priors | None = None,
    chains: int = 4,
    draws: int = 1000,
    warmup: int = 160,
    retries: int = 3,
    progress: bool = True,
) -> Fit:
    """Infer the beliefs behind a log's votes.

    Args:
        model: ``"full"``; ``"lemma2"``, the paper's rule alone; or ``"no-peers"``, which ignores the debate.
        method: ``"approximate"`` is for very large logs: a Gaussian, checked against NUTS on some of the cases.
        stances: How many. Five by default, or one per label if there are more or they have no order.
        emission: ``"persona"`` gives each persona its own P(vote | stance).
        slopes: ``"persona"`` or ``"arm"`` gives each its own response to the evidence.
        speaker_weights: Whether some agents' votes weigh more with their peers than others'.
        drift: Lets leans move over time: ``"smooth"``, from year to year, or a column of the log's periods.
        draws: Per chain, as is ``warmup``.
        retries: How often a fit that has not converged may retune, or double its draws.
    """
    if not isinstance(log, Log):
        raise HawkdoveError(f"fit takes a log, not a {type(log).__name__}. Pass it through read_log first.")
    if method not in _METHODS:
        raise unknown("method", method, _METHODS)
    whole(0, seed=seed)
    effort = Effort(chains, draws, warmup, retries)
    options = options_for(
        log,
        model,
        stances,
        emission=emission,
        slopes=slopes,
        speaker_weights=speaker_weights,
        drift=drift,
        priors=priors,
    )
    design = Design(log, options, Features.learn(log.evidence), Roster.of(log, drift))
    return fit_design(design, effort, seed, progress, _METHODS[method])


def options_for(
    log: Log, model: Model = "full", stances: int | None = None, priors: Priors | None = None, **others: Any
) -> Options:
    """`fit`'s options, with the defaults that depend on the log."""
    labels = len(log.labels)
    if not log.ordered and stances not in (None, labels):
        raise HawkdoveError("Unordered labels have one stance each. Leave stances= out.")
    if not isinstance(priors, Priors | None):
        raise HawkdoveError("priors= takes a Priors, such as Priors(openness=(0.5, 1.0)).")
    if stances is None:
        stances = max(5, labels) if log.ordered else labels
    return Options(model, stances, priors=priors or Priors(), **others)


def fit_design(
    design: Design, effort: Effort, seed: int, progress: bool = False, draw: Drawing = sample
) -> Fit:
    """Draw from the posterior of a design."""
    if not len(design.readable):
        raise HawkdoveError("The log has no readable vote to fit.")
    refuse_fork()
    keep_compiled_code()
    # Sums that BLAS splits over threads round differently, and draws would then depend on the number of cores.
    with jax.enable_x64(), threadpool_limits(1, "blas"):
        found, convergence, settings = draw(design, effort, seed, progress)
    versions = {name: version(name) for name in ("hawkdove", "numpyro", "jax", "numpy")}
    return Fit(
        design,
        found,
        convergence,
        {"seed": int(seed), "warmup": int(effort.warmup), **settings, "versions": versions},
    )
