"""Many fits of one model: their options, how much they sample, and how they are spread over workers."""

from dataclasses import fields
from typing import Any

from beliefs.errors import HawkdoveError, unknown
from beliefs.features import Features
from beliefs.log import Log
from inference.fit import fit_design, options_for
from inference.model.design import Design
from inference.model.options import Options
from inference.model.pooling import Roster
from inference.result import Fit
from inference.sampling.convergence import Convergence
from inference.sampling.driver import Effort

MAX_RHAT = 1.05
MIN_ESS = 100
MAX_DIVERGENT = 0.01
STANDARD = f"R-hat up to {MAX_RHAT}, ESS from {MIN_ESS}, at most {MAX_DIVERGENT:.0%} of draws divergent"


def log_and_options(source: Log | Fit, verb: str) -> tuple[Log, dict[str, Any]]:
    """The log, and the options that a fit was made with."""
    if isinstance(source, Fit):
        return source.log, dict(vars(source.design.options))
    if not isinstance(source, Log):
        raise HawkdoveError(
            f"{verb} takes a log or a fit, not a {type(source).__name__}. Pass it through read_log first."
        )
    return source, {}


def options_of(log: Log, given: dict[str, Any]) -> Options:
    """The model that `fit` would make of these arguments."""
    known = [field.name for field in fields(Options)]
    for name in given:
        if name not in known:
            raise unknown("option", name, known)
    return options_for(log, **given)


def design_of(log: Log, options: Options) -> Design:
    """The design that `fit` would make."""
    return Design(log, options, Features.learn(log.evidence), Roster.of(log, options.drift))


def mixed(fit: Fit) -> bool:
    """Whether a fit meets `STANDARD`. Averages over many fits need less than the tails of one."""
    found: Convergence = fit.convergence
    few = found.divergences <= MAX_DIVERGENT * fit.draws.stats["diverging"].size
    return found.max_rhat <= MAX_RHAT and found.min_ess >= MIN_ESS and few and found.exact


def refit(design: Design, effort: Effort, seed: int) -> Fit:
    """Fit, and while the chains have not `mixed`, again with twice the draws and warm-up."""
    for retry in range(effort.retries + 1):
        if mixed(fit := fit_design(design, effort.doubled(retry), seed + retry)):
            break
    return fit
