"""`methods`: a paragraph for a paper, with every number taken from the fit."""

from typing import TYPE_CHECKING, Literal

from beliefs.errors import unknown
from hawkdove.export import markup
from hawkdove.export.findings import count, series
from hawkdove.export.tables import Text
from inference.model import hierarchy
from inference.model.priors import UNORDERED_UNIT
from inference.model.terms import TERMS, WEIGHTS
from inference.result import Fit, require_fit
from inference.sampling.convergence import MAX_RHAT, MIN_ESS

if TYPE_CHECKING:
    from inference.model.design import Design

_PAPER = (
    "“Modeling Hawkish-Dovish Latent Beliefs in Multi-Agent Debate-Based LLMs "
    "for Monetary Policy Decision Classification”"
)


def data(fit: Fit) -> str:
    """What the log holds."""
    log, arms = fit.log, len(fit.design.roster.arms)
    who = "anonymous seats" if log.anonymous else count(log.votes["agent"].nunique(), "member")
    missing = f" ({log.missing:,} of them missing)" if log.missing else ""
    cases = f" on {count(len(log.cases), 'case')}" if len(log.cases) != len(log.meetings) else ""
    rounds = log.votes["round"].max() + 1
    length = f"up to {rounds} rounds" if rounds > 1 else "one round"
    return (
        f"The log holds {count(len(log.votes), 'vote')}{missing} by {who} at "
        f"{count(len(log.meetings), 'meeting')}{cases}{f' in {arms} arms' * (arms > 1)}, each of {length}, "
        f"with the {'ordered' if log.ordered else 'unordered'} labels {series(log.labels, 12)}."
    )


def _opening(design: "Design") -> list[str]:
    options, features = design.options, design.features
    if design.log.ordered:
        link = f"one of {options.stances} ordered stances from dove to hawk, through an ordered logistic link"
    else:
        link = "a stance, one for each label, which it reports"
    inputs = [series(features.indicators, 12)] * bool(features.indicators)
    if "axes" in features.arrays:
        inputs = [f"principal components of {len(features.indicators)} indicators"]
    inputs += [f"principal components of the TF-IDF weights of {name}" for name in features.texts]
    evidence = "a common mean"
    if inputs:
        evidence = (
            f"a regression on {count(len(features.names), 'standardised feature')} ({'; '.join(inputs)})"
        )
    pooled = "within personas" if design.roster.members["persona"].nunique() > 1 else "across members"
    shared = {"link": options.emission, "slopes": options.slopes}
    drifts = "as a random walk from year to year" if options.drift == "smooth" else f"by {options.drift}"
    return [
        f"We modelled each vote as a noisy expression of a latent belief: the member holds {link}, "
        "except for lapses in which it votes at random.",
        f"Its opening belief combines its lean, partially pooled {pooled} and centred on zero, "
        f"with the case's evidence, which is {evidence} plus a normal residual.",
        *(
            f"Each {by} has its own, partially pooled, {what}."
            for what, by in shared.items()
            if by != "shared"
        ),
        f"Leans vary over time, {drifts}." * bool(options.drift),
        "Seats that share a persona share their traits." * design.log.anonymous,
    ]


def _talking(design: "Design") -> list[str]:
    options = design.options
    if not design.talks:
        return ["Nobody had heard another vote, so no peer terms were fitted."]
    if options.model == "no-peers":
        return ["Later votes follow the same rule, whatever was heard (the no-peers model)."]
    start = "Later, that belief is multiplied by the likelihood of each peer's last vote and of its own"
    if options.model == "lemma2":
        return [f"{start}, each with a weight of one (the lemma2 model, after Lemma 2 of {_PAPER})."]
    return [
        f"{start}, raised to partially pooled powers (its openness and stubbornness; the full model).",
        *(weight.role for weight in WEIGHTS if weight.is_fitted(design.spec.structure)),
    ]


def _priors(design: "Design") -> list[str]:
    by_scale: dict[str, list[str]] = {}
    for term in TERMS.values():
        if term.prior and term.is_fitted(design.spec.structure):
            median, sd = design.options.priors.of(term.name)
            by_scale.setdefault(term.link.scale, []).append(f"{term.about} ({median:g}, {sd:g})")
    listed = "; ".join(f"on {scale} for {series(terms, 99)}" for scale, terms in by_scale.items())
    return [
        f"Priors, given as (median, SD), were normal: {listed}.",
        "The softplus scale matches the log scale at the median and is linear far above it.",
        "The slopes' SD was divided by the root of the number of features." * bool(design.features.names),
        f"The precision was softly capped at {hierarchy.MOST_PRECISION:g}."
        if design.log.ordered
        else f"Leans and evidence are log-odds, with priors in units of {UNORDERED_UNIT:g}.",
    ]


def _sampling(fit: Fit) -> list[str]:
    settings, health = fit.settings, fit.diagnostics
    chains, draws = fit.draws.terms["lean"].shape[:2]
    grid = f", and each case's residual was integrated out on a grid of {settings.get('nodes')} points"
    retried = f"The sampler was extended or retuned {count(settings.get('retries', 0), 'time')}."
    drawn = (
        f"We drew {count(chains, 'chain')} of {draws:,} draws with the No-U-Turn sampler, after "
        f"{settings['warmup']:,} warm-up steps (seed {settings['seed']})."
    )
    if not settings.get("nodes"):
        drawn += " Its steps alternated with Metropolis and Gibbs updates of the cases' evidence."
    if health.audit:
        drawn = (
            f"We took {draws:,} independent draws from a Gaussian variational approximation (seed "
            f"{settings['seed']}), and checked it against the No-U-Turn sampler on {health.audit.cases:,} "
            "random cases. The diagnostics that follow are those of that check."
        )
    return [
        f"Stances were summed out{grid * bool(settings.get('nodes'))}.",
        drawn,
        retried * bool(settings.get("retries")),
        f"The largest rank-normalised split R-hat was {health.max_rhat:.3f} and the smallest bulk "
        f"effective sample size {health.min_ess:,.0f}, with {count(health.divergences, 'divergence')}"
        f" (the criteria were at most {MAX_RHAT}, at least {MIN_ESS} and none).",
    ]


def methods(fit: Fit, to: Literal["text", "latex", "markdown"] = "text") -> str:
    """A methods paragraph: data, model, priors, sampler, diagnostics, versions, seed and the log's hash."""
    require_fit(fit, "methods")
    writers = {"text": markup.one_line, "latex": markup.latex, "markdown": markup.markdown}
    if to not in writers:
        raise unknown("format", to, writers)
    design, untested = fit.design, fit.diagnostics.untested
    open_terms = [term.replace("_", " ") for term in fit.diagnostics.on_prior if term in TERMS]
    open_terms += [f"the openness of {series(untested)}"] * bool(untested)
    sentences = [
        fit.diagnostics.warning,
        data(fit),
        *_opening(design),
        *_talking(design),
        *_priors(design),
        *_sampling(fit),
        f"The votes do not test these terms, which rest on the prior: {'; '.join(open_terms)}."
        * bool(open_terms),
        f"We used {series(f'{name} {number}' for name, number in fit.settings['versions'].items())}.",
        f"The log's SHA-256 digest is {fit.log.digest}.",
    ]
    text = writers[to](" ".join(filter(None, sentences)))
    if to == "latex":  # lets the digest break across lines
        parts = [fit.log.digest[at : at + 8] for at in range(0, 64, 8)]
        text = text.replace(fit.log.digest, r"\texttt{" + r"\allowbreak{}".join(parts) + "}")
    return Text(text)
