"""`methods`: a paragraph for a paper, with every number taken from the fit."""

from dataclasses import fields
from typing import TYPE_CHECKING, Literal

from beliefs.errors import unknown
from hawkdove import markup
from hawkdove.findings import count, series
from hawkdove.tables import Text
from inference.model import hierarchy as model
from inference.sampling.convergence import MAX_RHAT, MIN_ESS
from inference.diagnostics import PEER_TERMS
from inference.model.priors import UNORDERED_UNIT
from inference.result import Fit
from inference.analysis.sweeps import require_fit

if TYPE_CHECKING:
    from inference.model.design import Design

_PLAIN, _LOG, _BENT, _ODDS = "their own scale", "the log scale", "a softplus scale", "the log-odds scale"
PRIORS = {
    "precision": ("the precision of stances", _LOG),
    "sharpness": ("the link's sharpness", _BENT),
    "cutpoints": ("cutpoint offsets", _PLAIN),
    "lapse": ("the lapse rate", _ODDS),
    "intercept": ("the mean evidence", _PLAIN),
    "slopes": ("slopes", _PLAIN),
    "case_spread": ("the residual's SD", _BENT),
    "persona_spread": ("the SD of leans between personas", _BENT),
    "agent_spread": ("the SD of leans between members", _BENT),
    "drift": ("the SD of drift", _BENT),
    "arm_lean": ("an arm's mean lean", _PLAIN),
    "openness": ("typical openness", _BENT),
    "stubbornness": ("mean stubbornness", _PLAIN),
    "anchoring": ("anchoring", _PLAIN),
    "trait_spread": ("the SDs of members' weights", _BENT),
    "evidence_weight": ("the later weight of the opening score", _BENT),
    "persona_weight": ("the further weight of the lean", _BENT),
    "adoption": ("the adoption rate", _ODDS),
}
"""For each field of `Priors`, what it is about and the scale on which it is normal."""
_OF_ORDER = ("precision", "sharpness", "cutpoints")
_OF_TALK = (*PEER_TERMS, "trait_spread")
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
        f"{start}, raised to partially pooled powers (its openness and stubbornness), and at a fitted "
        "rate the member instead adopts a peer's view (the full model).",
        "After the opening round the opening score and the lean are reweighted, and a member that has "
        "changed its vote leaves part of its stubbornness (anchoring) with its opening vote.",
        "Openness is scaled by the number of peers heard, relative to the log's mean, to a power (crowding) "
        "with a uniform prior from −1 to 0.",
        "Each speaker has a fitted weight with its peers." * options.speaker_weights,
    ]


def _priors_in_use(design: "Design") -> list[str]:
    options = design.options
    unused = {
        *_OF_ORDER * (not design.log.ordered),
        *_OF_TALK * (options.model != "full" or not design.talks),
        *["slopes"] * (not design.features.names),
        *["persona_spread"] * (design.roster.members["persona"].nunique() < 2),
        *["drift"] * (not options.drift),
        *["arm_lean"] * (len(design.roster.arms) < 2),
    }
    return [term.name for term in fields(options.priors) if term.name not in unused]


def _priors(design: "Design") -> list[str]:
    by_scale: dict[str, list[str]] = {}
    for name in _priors_in_use(design):
        (what, scale), (median, sd) = PRIORS[name], getattr(design.options.priors, name)
        by_scale.setdefault(scale, []).append(f"{what} ({median:g}, {sd:g})")
    listed = "; ".join(f"on {scale} for {series(terms, 99)}" for scale, terms in by_scale.items())
    return [
        f"Priors, given as (median, SD), were normal: {listed}.",
        "The softplus scale matches the log scale at the median and is linear far above it.",
        "The slopes' SD was divided by the root of the number of features." * bool(design.features.names),
        f"The precision was softly capped at {model.MOST_PRECISION:g}."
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
    design, open_terms = (
        fit.design,
        [term.replace("_", " ") for term in fit.diagnostics.on_prior if "[" not in term],
    )
    untested = [term.removeprefix("openness[")[:-1] for term in fit.diagnostics.on_prior if "[" in term]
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
